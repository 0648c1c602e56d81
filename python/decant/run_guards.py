"""Keeps `python -m decant run` from overwriting what it reads or writes. The program sees only stand-ins for Parquet
and netCDF files, so its own checks do not cover them."""
import os
import re
from pathlib import Path

from .files import is_same_file, kind_by_name, require
from .library import Error
from .metadata import ATTRIBUTE
from .run_inputs import Entry

TOKEN = re.compile(r"""--[^\n]*|'(?:[^']|'')*'|"[^"]*"|\w+|\S""")


def _files_in_script(text: str, folder: Path) -> list[str]:
    """Those of its tables and models."""
    tokens = [token for token in TOKEN.findall(text) if not token.startswith("--")]
    return [os.path.join(folder, token[1:-1].replace("''", "'")) for before, token in zip(tokens, tokens[1:])
            if before.upper() in ("FROM", "TO") and token.startswith("'")]


def _is_result(entry: Entry) -> bool:
    """Whether Decant wrote it."""
    try:
        if entry.kind == "Parquet":
            return ATTRIBUTE.encode() in (require("Parquet")[1].read_schema(entry.path).metadata or {})
        with require("netCDF")[1].Dataset(entry.path) as file:
            return ATTRIBUTE in file.ncattrs()
    except (ValueError, OSError):
        return os.path.getsize(entry.path) == 0


def _overwritten(path: str) -> Error:
    return Error("usage", f"{path} is an input, and would be overwritten")


def check_outputs(foreign: list[str], plain: list[str], script: str, text: str) -> None:
    """`foreign` has the Parquet and netCDF outputs. `plain` has the others, and the report."""
    for number, file in enumerate(foreign):
        if any(is_same_file(file, other) for other in foreign[:number] + plain):
            raise Error("usage", "two outputs would go to one place")
        if any(is_same_file(file, other) for other in [script, *_files_in_script(text, Path(script).parent)]):
            raise _overwritten(file)


def check_input(entry: Entry, foreign: list[str], plain: list[str]) -> str | None:
    """Gives the one of `foreign` that the entry is, if an earlier run left it where a folder or a pattern finds it."""
    if entry.kind and any(is_same_file(entry.path, file) for file in plain):
        raise _overwritten(entry.path)
    if entry.kind and os.path.isdir(entry.path):
        for file in foreign + plain:
            if Path(file).resolve().is_relative_to(Path(entry.path).resolve()):
                raise Error("usage", f"{file} would be written into the input {entry.path}")
    output = next((file for file in foreign if is_same_file(entry.path, file)), None)
    if output and not (entry.is_found and entry.kind == kind_by_name(output) and _is_result(entry)):
        raise _overwritten(entry.path)
    return output
