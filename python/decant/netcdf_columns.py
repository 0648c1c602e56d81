"""A frame's columns as the values of netCDF variables, which have no nulls, and back with no loss."""
import json
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .library import Error

NO_INT = -2**63
NO_BYTE = -127
TIME_UNITS = {"seconds": 10**9, "milliseconds": 10**6, "microseconds": 10**3, "nanoseconds": 1}
QARTOD = {1: "pass", 2: "not_evaluated", 3: "suspect", 4: "fail", 9: "missing"}
# Their order gives each the same number in every file. Any other cause gets a number after them.
CAUSES = ("doubtful", "spike", "jammed", "frozen", "outvoted", "filled", "point", "range", "rate", "flat",
          "climatology", "attenuated", "marked")


@dataclass
class Encoded:
    values: Any
    recipe: dict[str, Any]
    """What `decode` needs beside the values."""
    attributes: dict[str, Any] = field(default_factory=dict)


def _flag_attributes(meanings: dict[int, str]) -> dict[str, Any]:
    return {"flag_values": np.array(list(meanings), "int8"), "flag_meanings": " ".join(meanings.values())}


def _whole(column: "pd.Series[Any]", dtype: str, form: str, attributes: dict[str, Any]) -> Encoded:
    fill = np.dtype(dtype).type(NO_BYTE if dtype == "int8" else NO_INT)
    numbers = column.astype("Int64")
    if (numbers == fill).any():
        raise Error("usage", f"{column.name} holds {fill}, which stands for null in the file")
    # xarray reads a variable that has a fill value as floats.
    masking = {"_FillValue": fill} if numbers.hasnans else {}
    return Encoded(numbers.to_numpy(dtype, na_value=fill), {"form": form}, {**attributes, **masking})


def _times(column: "pd.Series[Any]") -> Encoded:
    counts = pd.Series(column.dt.as_unit("ns").array.asi8, dtype="Int64").mask(column.isna().to_numpy())
    unit, size = next((unit, size) for unit, size in TIME_UNITS.items() if not (counts % size).any())
    encoded = _whole(counts // size, "int64", "time", {"units": f"{unit} since 1970-01-01 00:00:00",
                                                       "calendar": "standard", "units_metadata": "leap_seconds: none"})
    encoded.recipe["nanoseconds"] = size
    return encoded


def _texts(column: "pd.Series[Any]") -> Encoded:
    codes, found = pd.factorize(column)
    texts = list(found)
    if not all(isinstance(text, str) for text in texts):
        raise Error("usage", f"{column.name} holds values that are no numbers, times or text")
    # netCDF ends a text at a NUL, and an empty one stands for null unless the column has both.
    is_json = any("\0" in text for text in texts) or ("" in texts and column.hasnans)
    if is_json:
        texts = [json.dumps(text, ensure_ascii=False) for text in texts]
    return Encoded(np.array([*texts, ""], object if len(column) > 0 else str)[codes],
                   {"form": "text", "is_json": is_json, "has_nulls": bool(column.hasnans)},
                   {"comment": "Each text is a JSON string."} if is_json else {})


def as_grades(column: "pd.Series[Any]") -> Encoded | None:
    if column.dtype.kind not in "iu" or not column.dropna().isin(QARTOD).all():
        return None
    return _whole(column, "int8", "number", _flag_attributes(QARTOD))


def as_causes(column: "pd.Series[Any]") -> Encoded | None:
    found = set(column.dropna().unique())
    if column.dtype.kind != "O" or len(found) > 100 or not all(
            isinstance(cause, str) and cause != "none" and re.fullmatch("[a-z_]+", cause) for cause in found):
        return None
    meanings = ["none", *CAUSES, *sorted(found.difference(CAUSES))]
    codes = pd.Index(meanings).get_indexer(column.astype(object).fillna("none"))
    return Encoded(codes.astype("int8"), {"form": "cause", "meanings": meanings},
                   _flag_attributes(dict(enumerate(meanings))))


def encode(column: "pd.Series[Any]") -> Encoded:
    kind = column.dtype.kind
    if kind == "M":
        return _times(column)
    if kind == "b":
        return _whole(column, "int8", "number", _flag_attributes({0: "false", 1: "true"}))
    if kind in "iu":
        return _whole(column, "int64", "number", {})
    if kind == "f":
        return Encoded(column.to_numpy("float64", na_value=np.nan), {"form": "real"})
    return _texts(column)


def decode(values: Any, recipe: dict[str, Any], dtype: str) -> "pd.Series[Any]":
    form = recipe["form"]
    if form == "real":
        return pd.Series(values).astype(dtype)
    if form == "time":
        counts = np.where(values == NO_INT, NO_INT, np.where(values == NO_INT, 0, values) * recipe["nanoseconds"])
        times = pd.Series(counts.view("datetime64[ns]"))
        return (times.dt.tz_localize("UTC") if "," in dtype else times).astype(dtype)
    if form == "number":
        is_null = values == (NO_BYTE if values.dtype == "int8" else NO_INT)
        return pd.Series(pd.arrays.IntegerArray(values.astype("int64"), is_null)).astype(dtype)
    if form == "cause":
        return pd.Series(np.array([np.nan, *recipe["meanings"][1:]], object)[values], dtype=object).astype(dtype)
    texts = pd.Series(values, dtype=object)
    if recipe["has_nulls"]:
        texts = texts.mask(texts == "")
    return (texts.map(json.loads, na_action="ignore") if recipe["is_json"] else texts).astype(dtype)
