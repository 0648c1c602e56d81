"""Puts the user's names in place of the temporary ones, in what the program prints and in its report."""
import contextlib
import gzip
import json
import os
import re
import shlex
import subprocess
import sys
import tty
from pathlib import Path

from .files import is_same_file, replacing

DATA = re.compile(r'(<script type="application/json" id="data">)([^<]*)')
COMMAND_CHARACTERS = 20_000


def _renamed(text: str, names: dict[str, str]) -> str:
    for temporary, name in names.items():
        text = text.replace(temporary, name)
    return text


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in text)


def run_renaming(command: list[str], names: dict[str, str]) -> int:
    # The program shows its progress only on a terminal.
    reader, writer = os.openpty() if sys.stderr.isatty() else os.pipe()
    if os.isatty(writer):
        tty.setraw(writer)
    shown = {temporary: _printable(name) for temporary, name in names.items()}
    # An input may be a descriptor, as from a shell's <(...).
    with (open(reader, errors="replace", newline="") as messages,
          subprocess.Popen(command, stderr=writer, close_fds=False) as program):
        os.close(writer)
        # A terminal ends with an error.
        with contextlib.suppress(OSError):
            for message in messages:
                print(_renamed(message, shown), end="", file=sys.stderr, flush=True)
        messages.close()
        return program.wait()


def rename_in_report(report: str, names: dict[str, str], command: list[str]) -> None:
    """What went to a pipe or to standard output cannot be changed."""
    if not os.path.isfile(report) or is_same_file(report, "/dev/stdout"):
        return
    is_gzip = report.endswith(".gz")
    content = Path(report).read_bytes()
    in_json = {json.dumps(temporary, ensure_ascii=False)[1:-1]: json.dumps(_printable(name))[1:-1]
               for temporary, name in names.items()}

    def rewritten(element: re.Match[str]) -> str:
        data = json.loads(_renamed(element[2], in_json))
        line = _printable(shlex.join(command))
        data["command"] = line if len(line) <= COMMAND_CHARACTERS else line[:COMMAND_CHARACTERS] + "…"
        for file in data["files"]:
            if file["bytes"] is not None:
                file["bytes"] = os.path.getsize(file["path"]) if os.path.isfile(file["path"]) else None
        # With no `<`, no text can end the element that holds it.
        return element[1] + json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")

    page = DATA.sub(rewritten, (gzip.decompress(content) if is_gzip else content).decode(), count=1).encode()
    with replacing(report) as draft:
        draft.write_bytes(gzip.compress(page) if is_gzip else page)
