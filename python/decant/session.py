"""The C API as a class. decant.h says what each call does."""
from __future__ import annotations

import ctypes
import json
import os
from pathlib import Path
from typing import Any, Literal, TypedDict, cast

from .library import CONTINUED, PLAIN_TIME, SORT, TIME_APART, TIME_NAME, Bytes, Error, call, library

Script = str | os.PathLike[str]
Column = TypedDict("Column", {"name": str, "type": str})
InputColumn = TypedDict("InputColumn", {"name": str, "type": str, "from": list[str]})


class Stream(TypedDict):
    name: str
    columns: list[InputColumn]
    lateness: float


class Description(TypedDict):
    name: str
    columns: list[Column]
    keys: list[str]
    cannot_split: str | None
    script: str
    checksum: int
    memory: float
    streams: list[Stream]


Report = dict[str, list[dict[str, Any]]]


def read_script(script: Script) -> tuple[str, Path]:
    """Gives its text, and the folder in which its paths start."""
    if isinstance(script, str) and (";" in script or not script.endswith(".esp")):
        return script, Path.cwd()
    return Path(script).read_text(encoding="utf-8-sig", errors="surrogateescape"), Path(script).resolve().parent


class Session:
    """A running script, for one thread at a time. Make one with `compile` or `restore`."""

    def __init__(self) -> None:
        self._handle = ctypes.c_void_p()

    @classmethod
    def compile(cls, text: str, folder: str | os.PathLike[str] | None = None, *, sort: bool = False) -> Session:
        session = cls()
        call("compile", text, None if folder is None else os.fspath(folder), SORT if sort else 0,
             ctypes.byref(session._handle))
        return session

    @classmethod
    def restore(cls, snapshot: bytes) -> Session:
        session = cls()
        call("restore", bytes(snapshot), ctypes.c_size_t(len(snapshot)), ctypes.byref(session._handle))
        return session

    def follow(self, output: str | None = None, format: Literal["json", "csv", "line"] = "json") -> None:
        call("follow", self._handle, output, format)

    def take(self, output: str | None = None) -> bytes:
        return self._ask("take", output)

    def push(self, stream: str, data: bytes, format: Literal["json", "csv", "line", "senml"] = "json", *,
             plain_time: bool = False, time_apart: bool = False, continued: bool = False) -> None:
        call("push", self._handle, stream, format, memoryview(data).tobytes(), ctypes.c_size_t(len(data)),
             (TIME_APART if time_apart else PLAIN_TIME if plain_time else 0) | (CONTINUED if continued else 0))

    def advance(self, time_ns: int) -> None:
        # ctypes would wrap it round.
        call("advance", self._handle, ctypes.c_int64(max(-2**63, min(time_ns, 2**63 - 1))))

    def finish(self) -> None:
        call("finish", self._handle)

    def describe(self, output: str | None = None) -> Description:
        return cast(Description, json.loads(self._ask("describe", output)))

    def report(self) -> Report:
        return cast(Report, json.loads(self._ask("report")))

    def snapshot(self) -> bytes:
        return self._ask("snapshot")

    def close(self) -> None:
        if self._handle:
            library().decant_close(self._handle)
            self._handle = ctypes.c_void_p()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _ask(self, function: str, *arguments: object) -> bytes:
        reply = Bytes()
        call(function, self._handle, *arguments, ctypes.byref(reply))
        return reply.copy()


def find_stream(streams: list[Stream], name: str | None) -> Stream:
    """With no name, the only one."""
    found = [stream for stream in streams if name is None or stream["name"].lower() == name.lower()]
    names = ", ".join(stream["name"] for stream in streams)
    if not found:
        raise Error("unknown_stream", f"no stream {name!r}; there is {names}")
    if len(found) > 1:
        raise Error("usage", f"the script has the streams {names}; give a dict with a frame for each")
    return found[0]


def time_column(stream: Stream) -> InputColumn | None:
    return next((column for column in stream["columns"] if column["type"] == "TIME"), None)


def plain_time_name(stream: Stream) -> str:
    """The name under which datetimes are pushed: the TIME column's own, unless another column is read from that."""
    time = time_column(stream)
    if time is None:
        return ""
    read = {name.lower() for column in stream["columns"] if column is not time
            for path in column["from"] for name in (path, path.split(".")[0])}
    return TIME_NAME if time["name"].lower() in read else time["name"]
