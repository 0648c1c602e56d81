"""How few rows are sent for a stated error, on real sensors. docs/internals/optimizer.md gives the method."""
import math
import sys
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean

from devices import obey
from field import Series, air, buoy, iso, labelled_river, motes, raw_motes, river, run_series, stations
from figures import Figure, Row, report, rms

HOUR, DAY = 3600, 86400
LATENESS = 5
SITES = ("MainStreet", "Mendon", "BlackSmithFork")
Points = list[tuple[int, float]]


def rivers(name: str) -> list[Series]:
    return [river(site, name) for site in SITES]


def fewest_rows(points: Points, tolerance: float) -> int:
    """The shortest path over all pairs of readings whose line passes near those between them."""
    rows = [1] + [len(points)] * (len(points) - 1)
    for i, (start, level) in enumerate(points):
        low, high = -math.inf, math.inf
        for j in range(i + 1, len(points)):
            span, change = points[j][0] - start, points[j][1] - level
            if low <= change / span <= high:
                rows[j] = min(rows[j], rows[i] + 1)
            low, high = max(low, (change - tolerance) / span), min(high, (change + tolerance) / span)
            if low > high:
                break
    return rows[-1]


def misses(points: Points, rows: list[Row], holds: bool = False) -> Iterator[float]:
    """How far each reading lies from the lines between the rows, or from the last row."""
    kept = [(iso(row["ts"]), float(row["v"])) for row in rows if row["v"]]
    times = [time for time, _ in kept]
    for time, value in points:
        i = max(bisect_right(times, time) - 1, 0)
        (start, level), (end, next_level) = kept[i], kept[min(i + 1, len(kept) - 1)]
        slope = 0 if holds or end == start else (next_level - level) / (end - start)
        yield abs(value - level - slope * (time - start))


def within(name: str, series: Series, tolerance: float) -> Iterator[Figure]:
    points = series.known()
    rows, banded = (run_series([series], f"SELECT v {stage} {tolerance}")[0]
                    for stage in ("COMPRESS v WITHIN", "DEADBAND v"))
    yield Figure(f"{name} within {tolerance}: largest error", max(misses(points, rows)), most=tolerance + 1e-9)
    yield Figure(f"{name} within {tolerance}: rows over the fewest", len(rows) / fewest_rows(points, tolerance),
                 most=1.25)
    yield Figure(f"{name} within {tolerance}: rows of DEADBAND over them", len(banded) / len(rows))


def tolerances() -> Iterator[Figure]:
    yield from within("A mote", motes()[0], 0.2)
    yield from within("River temperature", river("MainStreet", "temp"), 0.2)
    yield from within("PM2.5", air("PM2.5")[1], 2)


def capped(name: str, group: list[Series], stages: str, cap: int, error: float = math.inf) -> Iterator[Figure]:
    """A day counts if the sensors reported for nine tenths of it, and through the day before."""
    outputs = run_series(group, f"SELECT v {stages} REQUIRE rows <= {cap}/d")
    is_window = "OVER" in stages
    sent: Counter[int] = Counter()
    for rows in outputs:
        for row, following in zip(rows, [*rows[1:], rows[-1]]):
            leaves = iso(following["ts"]) + LATENESS if is_window else iso(row["ts"]) + float(row["timeliness"])
            sent[int(min(leaves, iso(row["ts"]) + DAY) if is_window else leaves) // DAY] += 1
    readings = Counter(time // DAY for series in group for time, _ in series.known())
    whole = {day for day, count in readings.items() if count >= 0.9 * sorted(readings.values())[len(readings) * 3 // 4]}
    name = f"{name}, {stages.split()[0]}, {cap} rows a day"
    yield Figure(f"{name}: fullest day, %", 100 * max(sent.values()) / cap, most=100)
    yield Figure(f"{name}: spent, %", 100 * fmean(sent[day] for day in whole if day - 1 in readings) / cap, least=90)
    if not is_window:
        yield Figure(f"{name}: error", rms(miss for series, rows in zip(group, outputs)
                                           for miss in misses(series.known(), rows, "DEADBAND" in stages)), most=error)


def caps() -> Iterator[Figure]:
    yield from capped("Ten motes", motes(), "COMPRESS v WITHIN AUTO(0 TO 5)", 500, 0.2)
    yield from capped("Ten motes", motes(), "DEADBAND v AUTO(0 TO 5)", 500)
    yield from capped("Ten motes", motes(), "SMOOTH avg(v) AS v OVER AUTO(30s TO 6h)", 500)
    yield from capped("Three rivers' temperature", rivers("temp"), "COMPRESS v WITHIN AUTO(0 TO 5)", 60)
    yield from capped("Three rivers' turbidity", rivers("turb"), "COMPRESS v WITHIN AUTO(0 TO 200)", 60)
    yield from capped("The buoy's pressure", [buoy("PRES")], "COMPRESS v WITHIN AUTO(0 TO 5)", 30)
    yield from capped("The buoy's wind", [buoy("WSPD")], "DEADBAND v AUTO(0 TO 10)", 30)


def asleep(name: str, group: list[Series], window: int, limit: float, most: float = math.inf,
           tune: str = "TUNE PER SENSOR", lag: int = 0) -> Iterator[Figure]:
    """The truth is the mean of all of a window's readings, in the windows that have nine tenths of them."""
    outcome = obey(group, f"SAMPLE AUTO(0.01 TO 1) AT SOURCE SMOOTH avg(v) AS v OVER {window}s "
                          f"REQUIRE confidence(v) <= {limit} MINIMIZE work {tune}", lag)
    windows: dict[tuple[int, int], list[float]] = defaultdict(list)
    for sensor, series in enumerate(group):
        for time, value in series.known():
            windows[sensor, time - time % window].append(value)
    errors: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for row in outcome.rows:
        readings = windows[int(row["sensor"]), iso(row["ts"])]
        if len(readings) >= 0.9 * window / group[0].period:
            errors[int(row["sensor"])].append((abs(row["v"] - fmean(readings)), row["v_confidence"] or math.inf))
    name = f"{name} within {limit}"
    yield Figure(f"{name}: sent, %", 100 * outcome.sent / sum(len(series.known()) for series in group), most=most)
    yield Figure(f"{name}: the worst sensor's means within it, %",
                 100 * min(fmean(error <= limit for error, _ in own) for own in errors.values()), least=97)
    yield Figure(f"{name}: bars that hold, %",
                 100 * fmean(error <= bar + 1e-9 for own in errors.values() for error, bar in own), least=98)
    yield Figure(f"{name}: bars within it, %", 100 * fmean(bar <= limit for own in errors.values() for _, bar in own))


def sleep() -> Iterator[Figure]:
    yield from asleep("Hourly means of ten motes", motes(), HOUR, 0.2, 15)
    yield from asleep("Daily means of three rivers", rivers("temp"), DAY, 0.3, 15)


def own_rates(name: str, group: list[Series], window: int, limit: float) -> Iterator[Figure]:
    """In hindsight, a sensor has the lowest of some 20 rates at which 95% of its rows keep the limit, or else all."""
    def run(rate: str, goal: str = "") -> list[tuple[float, float]]:
        return [(sum(float(row["v_amount"]) for row in rows),
                 fmean(float(row["v_confidence"] or math.inf) <= limit for row in rows))
                for rows in run_series(group, f"SAMPLE {rate} SMOOTH avg(v) AS v OVER {window}s {goal}")]

    slots = window / group[0].period
    counts = sorted({round(1.2 ** step) for step in range(int(math.log(slots, 1.2)))})
    fixed = [*(run(f"{count / slots:.8f}") for count in counts), run("1")]
    best = [next((one for one in own if one[1] >= 0.95), own[-1]) for own in zip(*fixed)]
    tuned = run("AUTO(0.01 TO 1)", f"REQUIRE confidence(v) <= {limit} MINIMIZE work TUNE PER SENSOR")
    name = f"{name} within {limit}"
    yield Figure(f"{name}: readings over those of the best rates",
                 sum(kept for kept, _ in tuned) / sum(kept for kept, _ in best), most=1.5)
    yield Figure(f"{name}: rows that keep it, of the worst sensor that can, %",
                 100 * min(own[1] for own, other in zip(tuned, best) if other[1] >= 0.95), least=90)


def per_sensor() -> Iterator[Figure]:
    yield from own_rates("Daily turbidity of three rivers", [labelled_river(site, "turb") for site in SITES], DAY, 15)
    yield from own_rates("Hourly means of the raw motes", raw_motes(), HOUR, 0.5)


def held_out() -> Iterator[Figure]:
    """Other signals and limits. They have the same targets, but no test holds them."""
    yield from within("A raw mote", raw_motes()[2], 0.2)
    yield from within("River conductance", river("Mendon", "cond"), 5)
    yield from capped("Three rivers' stage", rivers("stage"), "DEADBAND v AUTO(0 TO 20)", 40)
    yield from capped("Three rivers' oxygen", rivers("do"), "SAMPLE AUTO(0.01 TO 1)", 60)
    yield from capped("Seven stations", stations("Temperatuur"), "COMPRESS v WITHIN AUTO(0 TO 5)", 200)
    yield from capped("Three PM2.5 units", air("PM2.5"), "COMPRESS v WITHIN AUTO(0 TO 50)", 100)
    yield from asleep("Hourly means of ten motes, at one rate,", motes(), HOUR, 0.2, tune="")
    yield from asleep("Hourly means of ten motes, told an hour late,", motes(), HOUR, 0.2, lag=HOUR)
    yield from asleep("Hourly PM2.5 of three units", air("PM2.5"), HOUR, 1)
    yield from asleep("Daily oxygen of three rivers", rivers("do"), DAY, 0.1)
    for limit in (5, 10, 15, 25):
        yield from own_rates("Daily turbidity of three rivers, cleaned,", rivers("turb"), DAY, limit)
    yield from own_rates("Hourly means of ten motes", motes(), HOUR, 0.2)
    yield from own_rates("Hourly means of the raw motes", raw_motes(), HOUR, 1)


TARGETS = (tolerances, caps, sleep, per_sensor)

if __name__ == "__main__":
    sys.exit(report(__doc__, "", (*TARGETS, held_out), ()))
