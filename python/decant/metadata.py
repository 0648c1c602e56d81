"""What a frame of rows says about itself in attrs["decant"], so that a file can say it too."""
from typing import TypedDict, cast

import pandas as pd

from .library import Error, version
from .session import Session

ATTRIBUTE = "decant"
DEFAULT_LEVEL = 0.99


class Metadata(TypedDict):
    name: str
    time: str
    keys: list[str]
    units: dict[str, str]
    kinds: dict[str, str]
    quality_level: float | None
    """None if it is not the default, and there is no row to tell it."""
    script: str
    version: str


def describe(rows: pd.DataFrame, session: Session, output: str | None) -> pd.DataFrame:
    """Gives the rows of that output their metadata."""
    description, report = session.describe(output), session.report()
    parts = {part["name"].lower(): part for part in report["streams"] + report["queries"]}
    shown = parts.get(description["name"].lower(), {})
    has_level = description["columns"][-1] == {"name": "quality_level", "type": "REAL"}
    rows.attrs[ATTRIBUTE] = Metadata(
        name=description["name"], time=description["columns"][0]["name"],
        keys=[column["name"] for column in description["columns"] if column["type"] == "KEY"],
        units=shown.get("units", {}), kinds=shown.get("kinds", {}),
        quality_level=next(iter(rows["quality_level"]), None) if has_level else DEFAULT_LEVEL,
        script=description["script"], version=version())
    return rows


def metadata_of(rows: pd.DataFrame) -> Metadata:
    if ATTRIBUTE not in rows.attrs:
        raise Error("usage", f"the frame has no attrs[{ATTRIBUTE!r}]; copy attrs from the result of decant.clean")
    if not rows.columns.is_unique or not all(isinstance(name, str) for name in rows.columns):
        raise Error("usage", "the names of the frame's columns must be text, and all differ")
    if any(name is not None for name in rows.index.names):
        raise Error("usage", "the frame's index would be lost; call reset_index first")
    return cast(Metadata, rows.attrs[ATTRIBUTE])
