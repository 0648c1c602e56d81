"""Rows in Parquet files, through pyarrow."""
import json
import os

import pandas as pd

from .files import File, replacing, require
from .metadata import ATTRIBUTE, metadata_of


def to_parquet(rows: pd.DataFrame, path: File) -> None:
    """Writes the result of `clean`, with its units, kinds, quality level and script."""
    arrow, parquet = require("Parquet")
    metadata = metadata_of(rows)
    table = arrow.Table.from_pandas(rows, preserve_index=False)
    fields = []
    for field in table.schema:
        # Spark and other readers refuse nanoseconds, so they are kept only where they matter.
        if arrow.types.is_timestamp(field.type) and not rows[field.name].dt.nanosecond.fillna(0).any():
            field = field.with_type(arrow.timestamp("us", field.type.tz))
        notes = {"unit": metadata["units"].get(field.name), "kind": metadata["kinds"].get(field.name)}
        fields.append(field.with_metadata({name: text for name, text in notes.items() if text}))
    schema = arrow.schema(fields, {**table.schema.metadata, ATTRIBUTE: json.dumps(metadata)})
    with replacing(path) as draft:
        parquet.write_table(table.cast(schema), draft, version="2.6", compression="zstd")


def read_parquet(path: File) -> pd.DataFrame:
    """Reads any Parquet file for `clean`. One from `to_parquet` gives the frame that was written."""
    arrow, parquet = require("Parquet")
    table = parquet.read_table(os.fspath(path))
    # As floats, large whole numbers beside a null would lose digits.
    rows = table.to_pandas(types_mapper={arrow.int64(): pd.Int64Dtype(), arrow.uint64(): pd.UInt64Dtype()}.get)
    if stored := (table.schema.metadata or {}).get(ATTRIBUTE.encode()):
        rows.attrs[ATTRIBUTE] = json.loads(stored)
        for name in rows.select_dtypes(["datetime", "datetimetz"]):
            rows[name] = rows[name].dt.as_unit("ns")
    return rows
