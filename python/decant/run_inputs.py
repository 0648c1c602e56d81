"""The inputs of `python -m decant run`.

If some are Parquet or netCDF, the program reads them all in a mirror: a temporary tree with the same paths, whose links
lead to the text files, and to text copies of the others. So its rules for folders, braces and KEY FROM FILE hold.
"""
import ctypes
import errno
import os
import re
from dataclasses import dataclass
from pathlib import Path

from .cells import to_json_lines
from .files import kind_by_name
from .frames import ROWS_PER_PUSH, index_as_columns
from .library import Error
from .netcdf import read_netcdf
from .parquet import read_parquet

GLOB_ABORTED = 2
NETCDF_STARTS = (b"\x89HDF", b"CDF\x01", b"CDF\x02", b"CDF\x05")


class _Glob(ctypes.Structure):
    _fields_ = [("count", ctypes.c_size_t), ("paths", ctypes.POINTER(ctypes.c_char_p)), ("rest", ctypes.c_void_p * 16)]


def _paths_that_fit(pattern: str) -> list[str]:
    """Python's glob reads escapes and brackets otherwise than the program, which uses that of C."""
    wildcards = re.sub(r"(\\.)|\{[^}]*\}", lambda part: part[1] or "?*", pattern, flags=re.DOTALL)
    is_fatal = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_int)(
        lambda _, error: error not in (errno.ENOENT, errno.ENOTDIR))
    libc, found = ctypes.CDLL(None), _Glob()
    outcome = libc.glob(os.fsencode(wildcards), 0, is_fatal, ctypes.byref(found))
    paths = [os.fsdecode(found.paths[number]) for number in range(found.count)]
    libc.globfree(ctypes.byref(found))
    if outcome == GLOB_ABORTED:
        raise Error("cannot_read", f"cannot read a folder on the way to {pattern}")
    return paths


def _escaped(path: str) -> str:
    return re.sub(r"[*?[{\\]", r"\\\g<0>", path)


def _kind_of(path: str) -> str | None:
    """None for what the program reads, or passes over, by itself."""
    named = kind_by_name(path)
    if os.path.isdir(path):
        return named if named == "Parquet" else None  # A dataset, as Spark writes it.
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    if named:
        return named
    with open(path, "rb") as file:
        start = file.read(4)
        # A header of CSV may start with PAR1 too.
        if start == b"PAR1":
            file.seek(max(os.path.getsize(path) - 5, 0))
            return "Parquet" if file.read() == b"\0PAR1" else None
    return "netCDF" if start in NETCDF_STARTS else None


@dataclass
class Entry:
    path: str
    kind: str | None
    is_found: bool  # A folder or a pattern led to it.


class Word:
    """A file, a folder or a pattern of --input, and what it leads to."""

    def __init__(self, text: str) -> None:
        self.text = text.rstrip("/") if _kind_of(text.rstrip("/")) and os.path.isdir(text) else text
        self.is_pattern = bool(re.search(r"[*?[{]", text)) and not os.path.lexists(text)
        self.is_folder = text != "-" and os.path.isdir(text) and not _kind_of(self.text)
        if self.is_pattern:
            self.entries = [Entry(path, _kind_of(path), True) for path in _paths_that_fit(text)]
        elif self.is_folder:
            paths = {name: os.path.join(text, name) for name in sorted(os.listdir(text))}
            self.entries = [Entry(path, None if name.startswith(".") else _kind_of(path), True)
                            for name, path in paths.items()]
        elif text == "-":
            self.entries = [Entry("/dev/stdin", None, False)]
        else:
            self.entries = [Entry(self.text, _kind_of(self.text), False)]


def find_inputs(arguments: list[list[str]]) -> list[tuple[str, list[Word]]]:
    """The stream and the words of each --input."""
    inputs: list[tuple[str, list[Word]]] = []
    for words in arguments:
        if "=" not in words[0]:
            raise Error("usage", f"--input takes STREAM=FILE, not {words[0]!r}")
        for number, word in enumerate(words):
            # A shell makes `s=a.nc s=b.nc` of `s={a,b}.nc`.
            if number == 0 or (re.match(r"[^/*?[{]*=", word) and not os.path.exists(word.partition("/")[0])):
                stream, _, word = word.partition("=")
                inputs.append((stream, []))
            if word:
                inputs[-1][1].append(Word(word))
    return inputs


class Mirror:
    def __init__(self, folder: str, words: list[Word]) -> None:
        self._folder = folder
        # So deep that no `..` leads out of it.
        depth = "/_" * max((word.text.count("/") + 2 for word in words), default=0)
        self._absolute, self._relative = f"{folder}/absolute{depth}", f"{folder}/relative{depth}/"
        self._copies: dict[tuple[int, int], str] = {}
        # What turns its paths back into the user's.
        self.names = {text: "" for root in (self._absolute, self._relative) for text in (root, _escaped(root))}

    def word_for(self, word: Word) -> str:
        if word.text == "-":
            return word.text
        root = self._root(word.text)
        if word.is_folder:
            os.makedirs(root + word.text, exist_ok=True)
        return (_escaped(root) if word.is_pattern else root) + word.text

    def add(self, entry: Entry, stand_in: str | None = None) -> None:
        place = self._root(entry.path) + entry.path
        # A link to a folder would let later entries be made among the user's files.
        if not entry.kind and os.path.isdir(entry.path):
            os.makedirs(place, exist_ok=True)
        elif os.path.lexists(entry.path):
            target = stand_in or (self._copy(entry) if entry.kind else os.path.join(os.getcwd(), entry.path))
            os.makedirs(os.path.dirname(place), exist_ok=True)
            if not os.path.lexists(place):
                os.symlink(target, place)
            elif os.path.realpath(place) != os.path.realpath(target):
                raise Error("usage", f"cannot tell {entry.path} from another input; write its path without ..")

    def _root(self, path: str) -> str:
        return self._absolute if os.path.isabs(path) else self._relative

    def _copy(self, entry: Entry) -> str:
        """One for each file, so that the program knows it under any name."""
        status = os.stat(entry.path)
        identity = status.st_dev, status.st_ino
        if identity not in self._copies:
            try:
                frame = index_as_columns((read_parquet if entry.kind == "Parquet" else read_netcdf)(entry.path))
            except (ValueError, OSError) as error:
                raise Error("cannot_read", f"cannot read {entry.path}: {error}") from error
            self._copies[identity] = f"{self._folder}/{len(self._copies)}.json"
            with Path(self._copies[identity]).open("wb") as lines:
                for first in range(0, len(frame), ROWS_PER_PUSH):
                    lines.write(to_json_lines(frame.iloc[first:first + ROWS_PER_PUSH]))
        return self._copies[identity]
