"""A script on Spark Structured Streaming: grouped by the planner's keys, with Decant's snapshot as Spark's state."""
import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial, reduce
from typing import Any

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.streaming.state import GroupState, GroupStateTimeout

from .groups import Split, State
from .library import Error
from .session import InputColumn, Script, Stream, find_stream, plain_time_name, time_column

TYPES = {"TIME": "timestamp", "KEY": "string", "TEXT": "string", "REAL": "double", "INT": "long", "BOOL": "boolean"}
REJECT_SCHEMA = "stream string, reason string, query string, detail string, raw string, sensor string, seen timestamp"
JSON_OPTIONS = {"ignoreNullFields": "false", "timeZone": "UTC", "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"}
DAY_S = 86_400
LATEST_S = 5_680_281_600  # Decant's times end in 2150.


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _find(frame: DataFrame, stream: Stream, column: InputColumn) -> Column:
    """As Decant finds it in the row's JSON."""
    source = column["from"][0]
    for wanted in [source, plain_time_name(stream)] if column["type"] == "TIME" else [source]:
        if names := [name for name in frame.columns if name.lower() == wanted.lower()]:
            return frame[_quoted(wanted if wanted in names else names[0])]
    if "." not in source:
        raise Error("unknown_column", f"the frame for {stream['name']} has no column {source!r}")
    return frame[".".join(map(_quoted, source.split(".")))]


def _readings(frame: DataFrame, stream: Stream, keys: list[str]) -> DataFrame:
    declared = time_column(stream)
    assert declared is not None
    time = _find(frame, stream, declared)
    if (kind := frame.select(time).dtypes[0][1]) != "timestamp":
        raise Error("type_mismatch", f"the time of {stream['name']} is {kind}, and Spark's watermark needs a "
                                     "timestamp; convert it with to_timestamp or timestamp_millis")
    by_name = {column["name"].lower(): column for column in stream["columns"]}
    group = [sql.coalesce(_find(frame, stream, by_name[key.lower()]).cast("string"), sql.lit("")) for key in keys]
    time_name = plain_time_name(stream)
    others = [frame[_quoted(name)] for name in frame.columns if name.lower() != time_name.lower()]
    # One wrong clock must not take the watermark into the future, where every other reading is late.
    now = sql.current_timestamp()
    is_plausible = sql.unix_seconds(time) <= sql.unix_seconds(now) + DAY_S
    return frame.select(
        sql.to_json(sql.array(*group)).alias("group"),
        sql.lit(stream["name"]).alias("stream"),
        sql.to_json(sql.struct(time.alias(time_name), *others), JSON_OPTIONS).alias("line"),
        sql.coalesce(sql.unix_millis(time), sql.lit(0)).alias("time_ms"),
        sql.when(is_plausible, sql.least(time, now)).otherwise(sql.timestamp_seconds(sql.lit(0))).alias("time"),
    ).withWatermark("time", f"{math.ceil(stream['lateness'] * 1000)} milliseconds")


def _step(split: Split, _key: Any, batches: Iterable[pd.DataFrame], kept: GroupState) -> Iterator[pd.DataFrame]:
    readings = ((str(stream), int(rows["time_ms"].max()), "\n".join(rows["line"]).encode())
                for batch in batches for stream, rows in batch.groupby("stream"))
    watermark_ms = kept.getCurrentWatermarkMs()
    state, rows, rejects = split.step(State(*kept.get) if kept.exists else None, readings, watermark_ms)
    if state is None:
        kept.remove()
    else:
        kept.update(tuple(state))
        # So that it is called whenever the watermark moves, with readings or without.
        kept.setTimeoutTimestamp(max(watermark_ms, 1))
    if rows or rejects:
        yield pd.DataFrame({"is_reject": [False] * len(rows) + [True] * len(rejects), "line": rows + rejects})


def clean(data: DataFrame | Mapping[str, DataFrame], script: Script, output: str | None = None, *,
          rejects: bool = False) -> DataFrame:
    """Gives the rows of the script's last query, or of `output`, as a streaming frame in append mode.

    `data` is a streaming frame, or one for each stream by name. `script` is a path on the driver, or the text itself.
    With `rejects` it gives those instead. Either way the query's progress counts them, as the metric "decant".
    """
    split = Split.of(script, output)
    streams, keys = split.description["streams"], split.description["keys"]
    given = data.items() if isinstance(data, Mapping) else [(None, data)]
    inputs = [(frame, find_stream(streams, name)) for name, frame in given]
    if not all(frame.isStreaming for frame, _ in inputs):
        raise Error("usage", "this is no streaming frame; read it with readStream, or use decant.clean on pandas")
    readings = reduce(DataFrame.union, (_readings(frame, stream, keys) for frame, stream in inputs))
    # Spark would drop the rows whose marked time is late. None is, so Decant gets to use them, or to reject them.
    never_late = sql.timestamp_seconds(sql.greatest(sql.unix_seconds("time"), sql.lit(LATEST_S)))
    readings = readings.select("group", "stream", "line", "time_ms",
                               never_late.alias("time", metadata=readings.schema["time"].metadata))
    lines = readings.groupBy("group").applyInPandasWithState(
        partial(_step, split), "is_reject boolean, line string", "checksum long, newest_ms long, snapshot binary",
        "append", GroupStateTimeout.EventTimeTimeout)
    lines = lines.observe("decant", sql.count_if(~lines.is_reject).alias("emitted"),
                          sql.count_if(lines.is_reject).alias("rejected"))
    columns = ", ".join(_quoted(column["name"]) + " " + TYPES[column["type"]]
                        for column in split.description["columns"])
    parsed = sql.from_json("line", REJECT_SCHEMA if rejects else columns, {"mode": "FAILFAST"})
    return lines.where(lines.is_reject == rejects).select(parsed.alias("row")).select("row.*")
