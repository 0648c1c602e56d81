"""How often the 99% error bars hold on real sensors. docs/internals/calibration.md gives the method."""
import math
import random
import sys
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import permutations
from statistics import fmean, linear_regression

from field import Series, air, iso, motes, river, run_series, solar
from figures import Figure, Row, report

HOUR, DAY = 3600, 86400
LEARNING = 1000  # Readings.
Means = dict[int, tuple[float, float]]  # A window's value and error bar, by its start.
Trials = list[tuple[float, float]]  # Errors, each with its bar.


def bar(row: Row) -> float:
    """One that is unknown holds nothing."""
    return float(row["v_accuracy"] or 0) + float(row["v_confidence"] or 0)


def judged(name: str, trials: Trials, coverage: float = -math.inf, width: float = math.inf) -> Iterator[Figure]:
    errors = sorted(abs(error) for error, _ in trials if math.isfinite(error))
    yield Figure(f"{name}: coverage, %", 100 * fmean(abs(error) <= size + 1e-9 for error, size in trials),
                 least=coverage)
    yield Figure(f"{name}: width", fmean(size for _, size in trials) / errors[math.ceil(0.99 * len(errors)) - 1],
                 most=width)


def means(group: list[Series], window: int, after: int, completeness: float = 0, options: str = "") -> list[Means]:
    return [{iso(row["ts"]): (float(row["v"]), bar(row)) for row in rows
             if row["v"] and iso(row["ts"]) >= after and float(row["v_completeness"] or 1) >= completeness}
            for rows in run_series(group, f"SMOOTH avg(v) AS v OVER {window}s", options)]


def differences(own: Means, other: Means, with_its_bar: bool) -> Trials:
    """Less the best offset and gain in hindsight, which ACCURACY is for."""
    starts = sorted(own.keys() & other.keys())
    gain, offset = linear_regression([other[start][0] for start in starts], [own[start][0] for start in starts])
    return [(own[start][0] - offset - gain * other[start][0],
             math.hypot(own[start][1], with_its_bar * gain * other[start][1])) for start in starts]


def each_alone(pair: list[Series], window: int) -> Trials:
    first, second = (means([series], window, series.points[LEARNING][0], 0.85)[0] for series in pair)
    return differences(first, second, with_its_bar=True)


def two_of_three(units: list[Series], judges: Container[int] = (0, 1, 2)) -> Trials:
    """Each pair as twins, after a week, against the third unit."""
    trials = []
    for own, twin, judge in permutations(range(3)):
        if judge in judges:
            after = units[own].points[0][0] + 7 * DAY
            trials += differences(means([units[own], units[twin]], HOUR, after, 0.75, "TWINS")[0],
                                  means([units[judge]], HOUR, after, 0.75)[0], with_its_bar=False)
    return trials


def without(series: Series, lost: set[int], window: int, after: int) -> Trials:
    """The means of windows that lack the readings at the times `lost`, against those of all their readings."""
    whole = defaultdict(list)
    for time, value in series.known():
        whole[time - time % window].append(value)
    damaged = {time - time % window for time in lost}
    kept = Series([(time, value) for time, value in series.known() if time not in lost], series.period)
    return [(value - fmean(whole[start]), size) for start, (value, size) in means([kept], window, after)[0].items()
            if start in damaged and len(whole[start]) == window // series.period]


def block_losses(series: Series, readings: int) -> Trials:
    """A fifth of all readings are lost, in blocks of a quarter and of three quarters of a window."""
    times, chance = [time for time, _ in series.known()], random.Random(1)
    lost: set[int] = set()
    at = 0
    while at < len(times):
        size = chance.choice((readings // 4, 3 * readings // 4))
        at += 1 + int(chance.expovariate(1 / (4 * size)))
        lost.update(times[at:at + size])
        at += size
    return without(series, lost, readings * series.period, times[LEARNING])


def lost_hours(series: Series) -> Trials:
    """From the second week on, every third day loses 5 to 7 hours."""
    def is_lost(time: int) -> bool:
        day = time // DAY - series.points[0][0] // DAY
        chance = random.Random(day)
        start = chance.uniform(0, 17) * HOUR
        return day >= 7 and day % 3 == 0 and start <= time % DAY < start + chance.uniform(5, 7) * HOUR

    return without(series, {time for time, _ in series.known() if is_lost(time)}, DAY, 0)


def filled(series: Series) -> Trials:
    """Readings are blanked in runs of 1 to 5. One that `auto` leaves empty is a miss."""
    points, chance = series.known(), random.Random(1)
    blanked: dict[int, float] = {}
    at = LEARNING
    while (at := at + chance.randint(30, 60)) < len(points) - 20:
        blanked.update(points[at:at + chance.randint(1, 5)])
    holed = Series([(time, None if time in blanked else value) for time, value in points], series.period)
    return [(float(row["v"]) - blanked[iso(row["ts"])], bar(row)) if row["v"] else (math.inf, 0)
            for row in run_series([holed], "SMOOTH v USING auto")[0] if iso(row["ts"]) in blanked]


def alone() -> Iterator[Figure]:
    for name in ("PM2.5", "O3", "TEMP"):
        yield from judged(f"{name} alone, 10 min", each_alone(air(name)[1:], 600), 90, 2.5)
        yield from judged(f"{name} alone, 1 h", each_alone(air(name)[1:], HOUR), 85, 2.5)
    # Wide bars alone must not pass.
    sizes = [size for own in means(motes(), HOUR, motes()[0].points[LEARNING][0]) for _, size in own.values()]
    yield Figure("Motes, 1 h: bars within 0.2 °C, %", 100 * fmean(0 < size <= 0.2 for size in sizes), least=95)


def twins() -> Iterator[Figure]:
    for name in ("PM2.5", "O3", "TEMP"):
        yield from judged(f"{name} as twins, 1 h", two_of_three(air(name)), 96, 2)


def gaps() -> Iterator[Figure]:
    for name, series, readings in (("river temperature", river("MainStreet", "temp"), 24),
                                   ("river conductance", river("MainStreet", "cond"), 24),
                                   ("PM2.5", air("PM2.5")[1], 60), ("TEMP", air("TEMP")[1], 60),
                                   ("solar power", solar(), 24)):
        yield from judged(f"Blocks lost, {name}", block_losses(series, readings), 98, 1.5)
        yield from judged(f"Fills, {name}", filled(series), 98, 1.5)
    for site in ("MainStreet", "Mendon"):
        yield from judged(f"Hours lost, {site} temp", lost_hours(river(site, "temp")), 97.5, 2)


def held_out() -> Iterator[Figure]:
    """No constant was chosen on these."""
    for name in ("NO2", "RH", "DP"):
        yield from judged(f"{name} alone, 10 min", each_alone(air(name)[1:], 600))
        yield from judged(f"{name} alone, 1 h", each_alone(air(name)[1:], HOUR))
        yield from judged(f"{name} as twins, 1 h", two_of_three(air(name)))
        yield from judged(f"{name} as twins, 1 h, not judged by the first unit", two_of_three(air(name), (1, 2)))
    others = [(f"{site} {name}", river(site, name), 24)
              for site in ("Mendon", "BlackSmithFork") for name in ("temp", "cond", "ph", "do", "turb", "stage")]
    for name, series, readings in [*others, *((name, air(name)[1], 60) for name in ("NO2", "RH", "DP"))]:
        yield from judged(f"Blocks lost, {name}", block_losses(series, readings))
        yield from judged(f"Fills, {name}", filled(series))
    for name in ("temp", "cond", "do"):
        yield from judged(f"Hours lost, BlackSmithFork {name}", lost_hours(river("BlackSmithFork", name)))


TARGETS = (alone, twins, gaps)

if __name__ == "__main__":
    sys.exit(report(__doc__, "", (*TARGETS, held_out), ()))
