"""Series from real sensors. docs/internals/development.md has the credits."""
import csv
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cache

from figures import DATA, Row, run_on_lines

Point = tuple[int, float | None]


@dataclass
class Series:
    points: list[Point]
    period: int

    def known(self) -> list[tuple[int, float]]:
        return [(time, value) for time, value in self.points if value is not None]


def table(name: str, skip: int = 0) -> list[Row]:
    return list(csv.DictReader((DATA / name).read_text(encoding="utf-8-sig").splitlines()[skip:]))


def number(cell: str) -> float | None:
    return None if cell in ("", "NULL", "NA", "-9999") else float(cell)


@cache
def iso(text: str) -> int:
    time = datetime.fromisoformat(text)
    return int((time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp())


@cache
def month_first(text: str) -> int:
    month, day, year, hour, minute = map(int, text.replace("/", " ").replace(":", " ").split()[:5])
    return int(datetime(year, month, day, hour, minute, tzinfo=timezone.utc).timestamp())


@cache
def river(site: str, name: str) -> Series:
    """The readings that the observatory's technicians kept, and gave no qualifier."""
    return Series([(iso(row["datetime"]), number(row[name])) for row in table(f"field/logan/{site}2019.csv")
                   if row[name + "_qual"] == "NULL" and row[name + "_cor"] not in ("NULL", "-9999")], 900)


@cache
def air(measurement: str) -> list[Series]:
    """Three low-cost units, side by side for a month."""
    units = []
    for unit in (1, 2, 3):
        rows = table(f"field/epa/toco_toucan_RT0{unit}_raw.csv", skip=6)
        name = next(name for name in rows[0] if name.startswith(measurement))
        units.append(Series(list({month_first(row["Time"]): number(row[name]) for row in rows}.items()), 60))
    return units


@cache
def solar() -> Series:
    return Series([(iso(row["measured_on"]), number(row["ac_power"]))
                   for row in table("field/solar/serf_east_15min_ac_power.csv")], 900)


@cache
def motes() -> list[Series]:
    """The temperatures of ten motes, before faults were injected."""
    points = defaultdict(list)
    for row in table("faults/intel.csv"):
        points[row["mote"]].append((iso(row["ts"]), number(row["truth"])))
    return [Series(own, 30) for own in points.values()]


def run_series(group: list[Series], stages: str, options: str = "") -> list[list[Row]]:
    """The rows of each series, when they are the sensors of one stream with the measurement `v`."""
    lines = (f"{time},{sensor},{'' if value is None else value}"
             for sensor, series in enumerate(group) for time, value in series.points)
    found: list[list[Row]] = [[] for _ in group]
    for row in run_on_lines(f"CREATE STREAM s (ts TIME UNIT s, sensor KEY, v REAL) EVERY {group[0].period}s {options};"
                            f"CREATE QUERY q AS FROM s {stages};", ["ts,sensor,v", *lines]):
        found[int(row["sensor"])].append(row)
    return found
