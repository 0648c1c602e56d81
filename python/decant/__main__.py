"""`decant run`, with Parquet and netCDF files among its inputs and outputs.

All other words go to the program `decant`, which is found on the PATH or named by DECANT.
"""
import argparse
import contextlib
import glob
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .cells import from_csv, to_json_lines
from .files import replacing, require
from .frames import ROWS_PER_PUSH, index_as_columns
from .library import Error
from .metadata import describe
from .netcdf import read_netcdf, to_netcdf
from .parquet import read_parquet, to_parquet
from .session import Session, read_script

PARQUET = (".parquet", ".parq", ".pq")
NETCDF = (".nc",)


def _is_foreign(file: str) -> bool:
    return file.lower().endswith(PARQUET + NETCDF)


def _files_named(word: str) -> list[str]:
    found = [word] if os.path.exists(word) else sorted(glob.glob(word))
    if not found:
        raise Error("cannot_read", f"no file fits {word}")
    return found


def _as_json_lines(file: str, folder: str) -> str:
    """The copy has the file's name, for KEY FROM FILE."""
    try:
        frame = index_as_columns(read_parquet(file) if file.lower().endswith(PARQUET) else read_netcdf(file))
    except ValueError as error:
        raise Error("cannot_read", f"cannot read {file}: {error}") from error
    copy = Path(tempfile.mkdtemp(dir=folder)) / Path(file).name
    with copy.open("wb") as lines:
        for first in range(0, len(frame), ROWS_PER_PUSH):
            lines.write(to_json_lines(frame.iloc[first:first + ROWS_PER_PUSH]))
    return str(copy)


def _input_words(inputs: list[list[str]], outputs: list[str], folder: str) -> list[str]:
    words = []
    for first, *more in inputs:
        stream, has_file, file = first.partition("=")
        if not has_file:
            raise Error("usage", f"--input takes STREAM=FILE, not {first!r}")
        words += ["--input", stream + "="]
        for word in filter(None, [file, *more]):
            files = _files_named(word) if _is_foreign(word) else [word]
            if any(os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)
                   for one in files for other in outputs):
                raise Error("usage", f"{word} is an input, and would be overwritten")
            words += [_as_json_lines(one, folder) if _is_foreign(one) else one for one in files]
    return words


def _attributes(settings: list[str]) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
    """The global ones, and those of each column."""
    by_column: dict[str, dict[str, str]] = {}
    for setting in settings:
        place, has_value, value = setting.partition("=")
        column, _, name = place.rpartition(":")
        if not has_value or not name:
            raise Error("usage", f"--attribute takes [COLUMN:]NAME=VALUE, not {setting!r}")
        by_column.setdefault(column, {})[name] = value
    return by_column.pop("", {}), by_column


def _run(options: argparse.Namespace, others: list[str], stack: contextlib.ExitStack) -> None:
    program = os.environ.get("DECANT") or shutil.which("decant")
    if program is None:
        raise Error("no_program", "the program decant is not on the PATH; install it, or name it in DECANT")
    outputs = [(name, file) for name, _, file in (output.partition("=") for output in options.output)]
    foreign = [(name, file) for name, file in outputs if _is_foreign(file)]
    if foreign and options.quality != "inline":
        raise Error("usage", "Parquet and netCDF files always have their quality inline")
    if len({os.path.realpath(file) for _, file in foreign}) < len(foreign):
        raise Error("usage", "two outputs would go to one place")
    # Whatever can be refused is refused before the run.
    for _, file in foreign:
        require("Parquet" if file.lower().endswith(PARQUET) else "netCDF")
    drafts = [stack.enter_context(replacing(file)) for _, file in foreign]
    session = stack.enter_context(Session.compile(*read_script(Path(options.script))))
    known = {column["name"] for name, _ in foreign for column in session.describe(name)["columns"]}
    attributes, by_column = _attributes(options.attribute)
    if unknown := sorted(set(by_column) - known):
        raise Error("usage", f"no output has the column {unknown[0]!r} of --attribute")

    # Not in /tmp, which is often memory.
    folder = stack.enter_context(tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")))
    words = _input_words(options.input, [file for _, file in outputs], folder)
    words += [f"--output={name}={file}" if file else f"--output={name}"
              for name, file in outputs if not _is_foreign(file)]
    words += [f"--output={name}={folder}/{number}.csv" for number, (name, _) in enumerate(foreign)]
    command = [program, "run", options.script, *words, f"--quality={options.quality}", *others]
    if status := subprocess.run(command).returncode:
        raise SystemExit(max(status, 1))
    for number, ((name, file), draft) in enumerate(zip(foreign, drafts)):
        text = Path(f"{folder}/{number}.csv").read_bytes()
        rows = describe(from_csv(text, session.describe(name)["columns"]), session, name)
        if file.lower().endswith(PARQUET):
            to_parquet(rows, draft)
        else:
            to_netcdf(rows, draft, attributes, {column: its for column, its in by_column.items() if column in rows})


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m decant", description=__doc__, allow_abbrev=False)
    parser.add_argument("command", choices=["run"])
    parser.add_argument("script", metavar="SCRIPT")
    parser.add_argument("--input", metavar="STREAM=FILE", action="append", nargs="+", required=True)
    parser.add_argument("--output", metavar="NAME=FILE", action="append", default=[],
                        help="the file may end in .parquet or .nc")
    parser.add_argument("--attribute", metavar="[COLUMN:]NAME=VALUE", action="append", default=[], help="for netCDF")
    parser.add_argument("--quality", default="inline", help=argparse.SUPPRESS)
    options, others = parser.parse_known_args()
    try:
        with contextlib.ExitStack() as stack:
            _run(options, others, stack)
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, Error) and error.code == "usage" else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
