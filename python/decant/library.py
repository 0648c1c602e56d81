"""Finds libdecant, and calls it."""
import ctypes
import functools
import os
from pathlib import Path

ABI = 1
SORT = 1
PLAIN_TIME = 2
TIME_APART = 4
CONTINUED = 8
TIME_NAME = "decant:time"


class Error(Exception):
    """A request that Decant refuses. Programs may match on its `code`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Bytes(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("size", ctypes.c_size_t)]

    def copy(self) -> bytes:
        return bytes((ctypes.c_char * self.size).from_address(self.data))


@functools.cache
def library() -> ctypes.CDLL:
    own = Path(__file__).with_name("libdecant.so")
    path = os.environ.get("DECANT_LIBRARY") or (str(own) if own.exists() else f"libdecant.so.{ABI}")
    try:
        loaded = ctypes.CDLL(path)
    except OSError as error:
        raise Error("no_library", f"{error}; install Decant on this machine, or set DECANT_LIBRARY") from None
    if loaded.decant_abi() != ABI:
        raise Error("no_library", f"{path} has the ABI {loaded.decant_abi()}, and this package needs {ABI}")
    for function in (loaded.decant_version, loaded.decant_error_code, loaded.decant_error_message):
        function.restype = ctypes.c_char_p
    loaded.decant_close.restype = None
    return loaded


def call(function: str, *arguments: object) -> None:
    """An int is passed as a C int, and a str as UTF-8."""
    if any(isinstance(argument, str) and "\0" in argument for argument in arguments):
        raise Error("usage", "a script or a name cannot hold a NUL")
    encoded = [text.encode(errors="surrogateescape") if isinstance(text, str) else text for text in arguments]
    if getattr(library(), "decant_" + function)(*encoded) != 0:
        raise Error(library().decant_error_code().decode(), library().decant_error_message().decode(errors="replace"))


def version() -> str:
    """The release of libdecant."""
    return str(library().decant_version().decode())
