"""What both `auto`s and health do to real readings: the faults that they find, and the harm that they do."""
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby

from field import Series, air, labelled_river, run_series, solar, stations, sunshine
from figures import Figure, Part, Row

ALONE = "SMOOTH v USING auto"
BOTH = ALONE + " MERGE v USING auto"
SITES = ("MainStreet", "Mendon", "BlackSmithFork")
MEASUREMENTS = ("temp", "cond", "ph", "do", "turb", "stage")
# A peak is the highest reading within so many on each side.
REACH = 15


def stretches(flags: Iterable[object]) -> Iterator[range]:
    start = 0
    for is_set, run in groupby(flags, bool):
        end = start + len(list(run))
        if is_set:
            yield range(start, end)
        start = end


def peaks(series: Series) -> Iterator[tuple[int, float]]:
    """The place and half height of each peak that is ten usual steps high, and that a second good reading saw."""
    values = [value for _, value in series.points]
    known = [value for _, value in series.known()]
    least = 10 * statistics.median(abs(a - b) for a, b in zip(known, known[1:]) if a != b)
    for i in range(100, len(values) - REACH):
        before, top, after = values[i - 1:i + 2]
        if before is None or top is None or after is None or top <= before or top < after:
            continue
        around = [value for value in values[i - REACH:i + REACH + 1] if value is not None]
        base = statistics.median(around)
        if top == max(around) and top - base >= least and max(before, after) > (top + base) / 2 and \
                all(series.is_faulty(j) is False for j in range(i - 2, i + 3)):
            yield i, (top + base) / 2


def tally(series: Series, rows: Sequence[Row]) -> Counter[str]:
    by_place = {int(row["i"]): row for row in rows}
    cleaned = [float(by_place[i]["v"]) if by_place[i]["v"] else None for i in range(len(series.points))]
    count: Counter[str] = Counter()
    for i, (_, value) in enumerate(series.points):
        if series.is_faulty(i) is not None:
            kind = "faulty" if series.is_faulty(i) else "good"
            outcome = "changed" if cleaned[i] != value else "doubted" if by_place[i]["why"] else "passed"
            count.update([kind, f"{kind} {outcome}"])
    for fault in stretches(map(series.is_faulty, range(len(cleaned)))):
        if len(fault) <= 5:
            count.update({"short": 1, "short told": any(by_place[i]["why"] for i in fault)})
    for i, half in peaks(series):
        count.update({"peaks": 1, "lost": all(value is None or value < half for value in cleaned[i - 2:i + 3])})
    return count


def scored(name: str, group: list[Series], stages: str, **targets: float) -> Iterator[Figure]:
    """The targets are `found` and `told` at least, and `changed`, `doubted` and `lost` at most."""
    count: Counter[str] = Counter()
    for part in [group] if stages == BOTH else [[series] for series in group]:
        for series, rows in zip(part, run_series(part, stages + " VIRTUALIZE cause(v) AS why")):
            count += tally(series, rows)

    def least(target: str) -> float:
        return targets.get(target, float("-inf"))

    def most(target: str) -> float:
        return targets.get(target, float("inf"))

    yield Figure(f"{name}: good readings changed, %", 100 * count["good changed"] / count["good"], most("changed"))
    yield Figure("Good readings doubted, %", 100 * count["good doubted"] / count["good"], most("doubted"))
    if count["peaks"]:
        yield Figure(f"Real peaks lost, of {count['peaks']:,}", count["lost"], most("lost"))
    if count["faulty"]:
        yield Figure("Faulty readings mended or blanked, %", 100 * count["faulty changed"] / count["faulty"],
                     least=least("found"))
    if count["short"]:
        yield Figure("Short faults given a cause, %", 100 * count["short told"] / count["short"], least=least("told"))


def in_view() -> Iterator[Figure]:
    yield from scored("Two river sites, each series alone",
                      [labelled_river(site, name) for site in SITES[:2] for name in MEASUREMENTS], ALONE,
                      found=65, told=80, changed=0.2, doubted=3, lost=15)
    yield from scored("Turbidity of three sites", [labelled_river(site, "turb") for site in SITES], BOTH,
                      told=80, changed=0.3, doubted=15, lost=5)
    yield from scored("Solar power and sunshine", [solar(), sunshine()], ALONE, changed=1.2, lost=0)
    yield from scored("PM2.5 of three air sensors", air("PM2.5"), BOTH, changed=0.2, doubted=3, lost=3)
    yield from scored("Their ozone", air("O3"), BOTH, changed=0.2, doubted=3)
    yield from scored("Their temperature", air("TEMP"), BOTH, changed=0.2, doubted=6, lost=3)
    yield from scored("Temperature of seven stations", stations("Temperatuur"), BOTH, found=65, changed=0.5, doubted=3)


def held_out() -> Iterator[Figure]:
    """No constant may be chosen on these, so they have no targets."""
    yield from scored("A third river site, without turbidity",
                      [labelled_river(SITES[2], name) for name in MEASUREMENTS if name != "turb"], ALONE)
    for name, column in (("NO2", "NO2"), ("Humidity", "RH"), ("Dew point", "DP")):
        yield from scored(f"{name} of three air sensors", air(column), BOTH)
    for name, column in (("Humidity", "Vochtigheid"), ("Pressure", "Luchtdruk")):
        yield from scored(f"{name} of seven stations", stations(column), BOTH)


def alerts_of(group: list[Series]) -> list[list[Row]]:
    return [[row for row in rows if row["event"] not in ("recovered", "forgotten")]
            for rows in run_series(group, BOTH, output="sys.health")]


def alerts() -> Iterator[Figure]:
    for name in ("TEMP", "PM2.5"):
        yield Figure(f"Most alerts of an air sensor's {name} in a month", max(map(len, alerts_of(air(name)))), 3)
    group = stations("Temperatuur")
    raised = []
    for series, own in zip(group, alerts_of(group)):
        seen = [datetime.fromisoformat(row["seen"]).timestamp() for row in own if row["event"] == "stuck"]
        for freeze in stretches(series.faults):
            start, end = series.points[freeze[0]][0], series.points[freeze[-1]][0]
            if end - start >= 2 * 3_600:
                raised.append(any(start <= time <= end for time in seen))
    yield Figure(f"Of {len(raised)} freezes of two hours, those that raise an alert, %", 100 * statistics.fmean(raised),
                 least=90)


PARTS: list[Part] = [held_out, in_view, alerts]
