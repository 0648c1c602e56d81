"""What the writers and readers of files share."""
import contextlib
import importlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .library import Error

File = str | os.PathLike[str]
MODULES = {"Parquet": ("pyarrow", "pyarrow.parquet"), "netCDF": ("xarray", "netCDF4")}
ENDINGS = {"Parquet": (".parquet", ".parq", ".pq"), "netCDF": (".nc",)}


def kind_by_name(path: str) -> str | None:
    return next((kind for kind, endings in ENDINGS.items() if path.lower().endswith(endings)), None)


def is_same_file(one: str, other: str) -> bool:
    """Neither needs to exist yet."""
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def require(kind: str) -> list[Any]:
    """Imports the modules for a kind of file, which only an extra of the package installs."""
    try:
        return [importlib.import_module(module) for module in MODULES[kind]]
    except ImportError as error:
        packages = " and ".join(module for module in MODULES[kind] if "." not in module)
        raise Error("no_package", f"{kind} files need {packages}, which pip can install: {error}") from error


@contextlib.contextmanager
def replacing(path: File) -> Iterator[Path]:
    """Gives a place to write to. The file gets that content only if nothing is raised."""
    target = Path(path).resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise Error("cannot_write", f"cannot write {os.fspath(path)}: it must be a plain file, in a folder that exists")
    with tempfile.TemporaryDirectory(prefix=".decant-", dir=target.parent) as folder:
        draft = Path(folder) / "draft"
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
