"""`decant run`, with Parquet and netCDF files among its inputs and outputs.

All other words go to the program `decant`, which is found on the PATH or named by DECANT.
"""
import argparse
import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from .cells import from_csv
from .files import is_same_file, kind_by_name, replacing, require
from .library import Error
from .metadata import describe
from .netcdf import to_netcdf
from .parquet import to_parquet
from .run_guards import check_input, check_outputs
from .run_inputs import Mirror, Word, find_inputs
from .run_names import rename_in_report, run_renaming
from .session import Session, read_script


def _input_words(inputs: list[tuple[str, list[Word]]], mirror: Mirror, stand_ins: dict[str, str],
                 plain: list[str]) -> list[str]:
    """Fills the mirror. An earlier result leads to its output's stand-in there, so the program passes over it."""
    entries = [entry for _, words in inputs for word in words for entry in word.entries]
    outputs = [check_input(entry, list(stand_ins), plain) for entry in entries]
    # In an output's folder the program would meet our draft.
    has_draft = any(word.is_folder and is_same_file(word.text, os.path.dirname(os.path.realpath(file)))
                    for _, words in inputs for word in words for file in stand_ins)
    if not has_draft and not any(entry.kind for entry in entries):
        return [text for stream, words in inputs for text in ("--input", stream + "=", *(word.text for word in words))]
    for entry, output in zip(entries, outputs):
        # The program's standard error is not ours, so it would not know our log.
        if not (entry.is_found and is_same_file(entry.path, "/dev/stderr")):
            mirror.add(entry, stand_ins[output] if output else None)
    return [text for stream, words in inputs for text in ("--input", stream + "=", *map(mirror.word_for, words))]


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
    foreign = [(name, file) for name, file in outputs if kind_by_name(file)]
    if foreign and options.quality != "inline":
        raise Error("usage", "Parquet and netCDF files always have their quality inline")
    # Whatever can be refused is refused before the run.
    if options.report and (kind := kind_by_name(options.report)):
        raise Error("usage", f"--report writes a web page, and {options.report} is the name of a {kind} file")
    plain = [file for _, file in outputs if not kind_by_name(file)]
    plain += [] if options.report is None else [options.report]
    plain = ["/dev/stdout" if file in ("", "-") else file for file in plain]
    script, script_folder = read_script(Path(options.script))
    check_outputs([file for _, file in foreign], plain, options.script, script)
    for kind in filter(None, (kind_by_name(file) for _, file in foreign)):
        require(kind)
    inputs = find_inputs(options.input)
    drafts = [stack.enter_context(replacing(file)) for _, file in foreign]
    session = stack.enter_context(Session.compile(script, script_folder))
    known = {column["name"] for name, _ in foreign for column in session.describe(name)["columns"]}
    attributes, by_column = _attributes(options.attribute)
    if unknown := sorted(set(by_column) - known):
        raise Error("usage", f"no output has the column {unknown[0]!r} of --attribute")

    # Not in /tmp, which is often memory.
    folder = stack.enter_context(tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")))
    folder = os.path.abspath(folder)
    stand_ins = {file: f"{folder}/{number}.csv" for number, (_, file) in enumerate(foreign)}
    for stand_in in stand_ins.values():
        Path(stand_in).touch()
    mirror = Mirror(folder, [word for _, words in inputs for word in words])
    words = _input_words(inputs, mirror, stand_ins, plain)
    words += [f"--output={name}={stand_ins.get(file, file)}" if file else f"--output={name}" for name, file in outputs]
    words += [] if options.report is None else [f"--report={options.report}"]
    names = mirror.names | {stand_in: file for file, stand_in in stand_ins.items()}
    if status := run_renaming([program, "run", options.script, *words, f"--quality={options.quality}", *others], names):
        raise SystemExit(max(status, 1))
    if options.report not in (None, "-"):
        rename_in_report(options.report, names, ["python", "-m", "decant", *sys.argv[1:]])
    for (name, file), draft in zip(foreign, drafts):
        text = Path(stand_ins[file]).read_bytes()
        rows = describe(from_csv(text, session.describe(name)["columns"]), session, name)
        if kind_by_name(file) == "Parquet":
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
    parser.add_argument("--report", metavar="FILE", help="also write a web page on the quality")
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
