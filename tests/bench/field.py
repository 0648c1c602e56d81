"""Series from real sensors. docs/internals/development.md has the credits."""
import csv
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import cache
from itertools import groupby

from figures import DATA, Row, run_on_lines

Point = tuple[int, float | None]


@dataclass
class Series:
    points: list[Point]
    period: int
    faults: list[bool | None] = field(default_factory=list)  # None where it is not known. Default: no faults.

    def is_faulty(self, place: int) -> bool | None:
        return None if self.points[place][1] is None else self.faults[place] if self.faults else False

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
def labelled_river(site: str, name: str) -> Series:
    """All readings. Faulty: the technicians deleted or interpolated it. Good: they gave it no qualifier."""
    def label(kept: str, qualifier: str) -> bool | None:
        if kept == "-9999" or qualifier == "1":
            return True
        return False if qualifier == "NULL" and kept != "NULL" else None

    rows = table(f"field/logan/{site}2019.csv")
    faults = [label(row[name + "_cor"], row[name + "_qual"]) for row in rows]
    if (site, name) == ("Mendon", "do"):  # It froze with the rest of its sonde, and was left unlabelled.
        faults = [None if other and not own else own for own, other in zip(faults, labelled_river(site, "cond").faults)]
    return Series([(iso(row["datetime"]), number(row[name])) for row in rows], 900, faults)


@cache
def stations(name: str) -> list[Series]:
    """Seven weather stations. Model-labelled by a rule: faulty where a station's whole record repeats for an hour."""
    record = ("Temperatuur", "Vochtigheid", "Luchtdruk", "Windrichting", "Windsnelheid")
    found: dict[str, Series] = defaultdict(lambda: Series([], 300))
    rows = sorted(table("field/vlinder/datafile.csv"), key=lambda row: row["Vlinder"])
    for (station, *_), same in groupby(rows, lambda row: [row[column] for column in ("Vlinder", *record)]):
        points = [(iso(f"{row['Datum']} {row['Tijd (UTC)']}"), number(row[name])) for row in same]
        found[station].points += points
        found[station].faults += [False, *[True if len(points) > 12 else None] * (len(points) - 1)]
    return list(found.values())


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
def sunshine() -> Series:
    return Series([(month_first(f"{row['DATE (MM/DD/YYYY)']} {row['MST']}"), number(row["Global PSP [W/m^2]"]))
                   for row in table("field/solar/midc_20181014.txt")], 60)


@cache
def motes() -> list[Series]:
    """The temperatures of ten motes, before faults were injected."""
    points = defaultdict(list)
    for row in table("faults/intel.csv"):
        points[row["mote"]].append((iso(row["ts"]), number(row["truth"])))
    return [Series(own, 30) for own in points.values()]


@cache
def raw_motes() -> list[Series]:
    """Nine motes as they reported, with heavy loss, until their temperatures leave 0 to 50 °C."""
    def points(lines: list[str]) -> list[Point]:
        records = (line.split() for line in lines)
        return sorted({iso(f"{record[0]} {record[1][:8]}"): float(record[4]) for record in records
                       if len(record) > 4 and 0 <= float(record[4]) <= 50}.items())

    return [Series(points(path.read_text().splitlines()), 31) for path in sorted(DATA.glob("intel-lab/Node*.txt"))]


@cache
def buoy(name: str) -> Series:
    """Six weeks of a weather buoy."""
    header, _, *records = (line.split() for line in (DATA / "devices/ndbc/44013.txt").read_text().splitlines())
    place = header.index(name)
    return Series(sorted((iso("{}-{}-{} {}:{}".format(*record)), float(record[place]))
                         for record in records if record[place] != "MM"), 600)


def run_series(group: list[Series], stages: str, options: str = "", output: str = "q") -> list[list[Row]]:
    """The rows of each series, as a sensor of one stream with the measurement `v`. `i` is a reading's place."""
    lines = (f"{time},{sensor},{place},{'' if value is None else value}"
             for sensor, series in enumerate(group) for place, (time, value) in enumerate(series.points))
    script = (f"CREATE STREAM s (ts TIME UNIT s, sensor KEY, i INT, v REAL) EVERY {group[0].period}s {options};"
              f"CREATE QUERY q AS FROM s {stages};")
    found: list[list[Row]] = [[] for _ in group]
    for row in run_on_lines(script, ["ts,sensor,i,v", *lines], f"--output={output}"):
        found[int(row["sensor"])].append(row)
    return found
