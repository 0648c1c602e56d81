"""Frames to the text that Decant reads, and its text to frames. No digit is lost either way."""
import datetime
import io
import json
import math
import re
from typing import Any

import numpy as np
import pandas as pd

from .session import Column

DTYPES = {"TIME": "str", "KEY": "str", "TEXT": "str", "REAL": "float64", "INT": "Int64", "BOOL": "boolean"}
# The apostrophe that keeps a cell of CSV from running as a formula, as engine/formats/csv_formulas.h writes it.
ESCAPE = re.compile(r"\A'(?='*(?:[=@\t\r]|[+-](?![.,]*[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?\Z)))")


def _json_value(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return "null"
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    if isinstance(value, (float, np.floating)):
        if not math.isfinite(value):
            return "null"
        # One gap makes floats of a column of ints, and a key must not become '7.0' for it.
        return str(int(value)) if abs(float(value)) < 2**63 and value == int(value) else str(value)
    if isinstance(value, (int, np.integer)):
        return str(value)
    if isinstance(value, datetime.date):
        return json.dumps(value.isoformat())
    if isinstance(value, bytes):
        return json.dumps(value.decode(errors="backslashreplace"))
    return json.dumps(value if isinstance(value, dict) else str(value), default=str)


def _json_values(column: "pd.Series[Any]") -> list[str]:
    has_zone = isinstance(column.dtype, pd.DatetimeTZDtype)
    if has_zone or (isinstance(column.dtype, np.dtype) and column.dtype.kind == "M"):
        times = np.datetime_as_string((column.dt.tz_convert(None) if has_zone else column).to_numpy()).tolist()
        return ["null" if time == "NaT" else f'"{time}Z"' if has_zone else f'"{time}"' for time in times]
    if str(column.dtype).lower() == "float32":
        # As it is printed: 21.3, and not 21.299999237060547.
        return list(map(_json_value, column.to_numpy("float32", na_value=np.nan)))
    return list(map(_json_value, column.tolist()))


def to_json_lines(frame: pd.DataFrame) -> bytes:
    line = "{" + ",".join(json.dumps(str(name)).replace("%", "%%") + ":%s" for name in frame.columns) + "}\n"
    columns = [_json_values(column) for _, column in frame.items()]
    return "".join(line % cells for cells in zip(*columns)).encode()


def from_csv(text: bytes, columns: list[Column]) -> pd.DataFrame:
    # pandas' parser ends a cell at a NUL. So a NUL passes through it as SOH 0, and a SOH as SOH 1.
    has_nul = b"\0" in text
    if has_nul:
        text = text.replace(b"\x01", b"\x011").replace(b"\0", b"\x010")
    frame = pd.read_csv(io.BytesIO(text), header=0, names=[column["name"] for column in columns],
                        dtype={column["name"]: DTYPES[column["type"]] for column in columns},
                        na_values={column["name"]: [""] for column in columns if column["type"] != "KEY"},
                        keep_default_na=False, float_precision="round_trip")
    for name in (column["name"] for column in columns if has_nul and column["type"] in ("KEY", "TEXT")):
        frame[name] = frame[name].str.replace("\x010", "\0", regex=False).str.replace("\x011", "\x01", regex=False)
    for name in (column["name"] for column in columns if b"'" in text and column["type"] in ("KEY", "TEXT")):
        frame[name] = frame[name].map(lambda cell: ESCAPE.sub("", cell), na_action="ignore").astype(frame[name].dtype)
    for name in (column["name"] for column in columns if column["type"] == "TIME"):
        frame[name] = pd.to_datetime(frame[name], format="ISO8601", utc=True).dt.as_unit("ns")
    return frame
