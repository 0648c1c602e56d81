"""`decant run` on pandas frames."""
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from .cells import from_csv, to_json_lines
from .library import TIME_NAME, Error
from .metadata import describe
from .session import Report, Script, Session, Stream, find_stream, plain_time_name, read_script, time_column

ROWS_PER_PUSH = 65_536
REJECTS = "sys.rejects"


class RejectWarning(UserWarning):
    """Readings were rejected, and not by a rule of the script."""


@dataclass(frozen=True)
class Result:
    rows: pd.DataFrame
    rejects: pd.DataFrame
    """One row for each: stream, reason, query, detail, raw, and the reading's own sensor and time (seen)."""
    report: Report
    """The counts of each stream, query and model."""


def _with_plain_time(frame: pd.DataFrame, stream: Stream) -> pd.DataFrame | None:
    """With its times under `plain_time_name`, if they are datetimes."""
    time = time_column(stream)
    if time is None:
        return None
    plain_name = plain_time_name(stream)
    by_name = {str(name).lower(): column for name, column in frame.items()}
    times = by_name.get(time["from"][0].lower()) if len(time["from"]) == 1 else None
    if times is None:
        times = by_name.get(plain_name.lower())
    if times is None and time["from"][0].lower() not in by_name:
        times = frame.index.to_series()
    if times is None or (times.dtype.kind != "M" and pd.api.types.infer_dtype(times) not in ("datetime", "date")):
        return None
    plain = frame.loc[:, [str(name).lower() != plain_name.lower() for name in frame.columns]].copy(deep=False)
    plain[plain_name] = times.array
    return plain


def index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """With a column for each level of the index that has a name."""
    frame = frame.copy(deep=False)
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            frame[name] = frame.index.get_level_values(level)
    return frame


def _push(session: Session, stream: Stream, frame: pd.DataFrame) -> None:
    frame = index_as_columns(frame)
    plain = _with_plain_time(frame, stream)
    frame = frame if plain is None else plain
    if len(frame) > 0 and frame.columns.empty:
        raise Error("no_rows", f"the frame for {stream['name']} has no columns")
    present = {str(name).lower() for name in frame.columns}
    lacking = [column["name"] for column in stream["columns"] if column is not time_column(stream) and column["from"]
               and present.isdisjoint({column["from"][0].lower(), column["from"][0].split(".")[0].lower()})]
    names_itself = any("{" in path for column in stream["columns"] for path in column["from"])
    if len(frame) > 0 and not names_itself and (lacking := [name for name in lacking if not name.startswith("_")]):
        warnings.warn(f"the frame for {stream['name']} has no column {', '.join(lacking)}", stacklevel=2)
    for first in range(0, len(frame), ROWS_PER_PUSH):
        session.push(stream["name"], to_json_lines(frame.iloc[first:first + ROWS_PER_PUSH]),
                     plain_time=plain is not None, continued=first > 0,
                     time_apart=plain is not None and plain_time_name(stream) == TIME_NAME)


def _take(session: Session, output: str | None) -> pd.DataFrame:
    return describe(from_csv(session.take(output), session.describe(output)["columns"]), session, output)


def _run(session: Session, data: pd.DataFrame | Mapping[str, pd.DataFrame]) -> Report:
    streams = session.describe()["streams"]
    for name, frame in data.items() if isinstance(data, Mapping) else [(None, data)]:
        _push(session, find_stream(streams, name), frame)
    for stream in session.report()["streams"]:
        if stream["rejected"] > 0 and stream["waiting"] == 0:
            raise Error("no_rows", f"no row for {stream['name']} could be read: " + min(stream["examples"].values()))
    session.finish()
    return session.report()


def run(data: pd.DataFrame | Mapping[str, pd.DataFrame], script: Script, output: str | None = None) -> Result:
    """As `clean`, with every reject beside the rows."""
    with Session.compile(*read_script(script), sort=True) as session:
        names = {session.describe(output)["name"], REJECTS}
        for name in names:
            session.follow(name, "csv")
        report = _run(session, data)
        frames = {name: _take(session, name) for name in names}
        return Result(frames[session.describe(output)["name"]], frames[REJECTS].drop(columns=["ts", "timeliness"]),
                      report)


def clean(data: pd.DataFrame | Mapping[str, pd.DataFrame], script: Script, output: str | None = None) -> pd.DataFrame:
    """Gives the rows of the script's last query, or of `output`, with their quality.

    `data` is a frame, or one for each stream by name. `script` is a path, or the text itself.
    The result's attrs["rejected"] counts the rejects by reason. If a limit has cost rows, it raises an Error.
    """
    with Session.compile(*read_script(script), sort=True) as session:
        session.follow(output, "csv")
        report = _run(session, data)
        rows = _take(session, output)
    rejected: Counter[str] = Counter()
    for part in report["streams"] + report["queries"] + report["models"]:
        rejected.update(part.get("reasons", {}))
        for reason, example in part.get("examples", {}).items():
            if reason == "limit":
                raise Error("limit", f"{part['name']} lost {part['reasons'][reason]} rows: {example}. "
                                     "decant.run gives the rows that are left")
            if reason not in ("point", "outlier"):
                warnings.warn(f"{part['name']} rejected {part['reasons'][reason]} as {reason}, such as: {example}. "
                              "decant.run gives them all", RejectWarning, stacklevel=2)
    rows.attrs["rejected"] = dict(rejected)
    return rows
