"""Measure the methods of repair on real and simulated data, for the table of docs/reference/methods.md."""
import math
import random
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import outcomes
from figures import DATA, Figure, Part, Row, bar_of, report, rms, run, run_on_lines

SHARES = ("05", "10", "20")


def error_of(rows: Sequence[Row], column: str = "v") -> float:
    return rms(float(row[column]) - float(row["truth"]) for row in rows)


def repairs_in(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["v_repaired"] == "true"]


def per_cent_repaired(rows: Sequence[Row]) -> float:
    return 100 * len(repairs_in(rows)) / len(rows)


def per_cent_held(rows: Sequence[Row]) -> float:
    return 100 * statistics.fmean(abs(float(row["v"]) - float(row["truth"])) <= bar_of(row) for row in rows)


def clean(path: Path, column: str, stages: str, keys: str = "", every: str = "") -> list[Row]:
    return run(f"CREATE STREAM s (ts TIME, {keys} {column} REAL{'' if column == 'truth' else ', truth REAL'}) {every};"
               f"CREATE QUERY q AS FROM s SELECT {column} AS v, {column} AS raw, truth {stages};", [path])


def clean_motes(column: str, stages: str = "SMOOTH v USING auto MERGE v USING auto") -> list[Row]:
    return clean(DATA / "faults/intel.csv", column, stages, "mote KEY,", "EVERY 30s")


def spikes() -> Iterator[Figure]:
    targets = {"speed(max => 0.05)": (0.0040, 0.0073, 0.0157), "auto": (0.015, 0.025, 0.05)}
    for method in (*targets, "hampel", "kalman", "trend"):
        every_row: list[Row] = []
        for share, most in zip(SHARES, targets.get(method, (math.inf,) * 3)):
            draws = [clean(path, "value", f"SMOOTH v USING {method}")
                     for path in sorted(DATA.glob(f"repair/temperature-{share}pct-*.csv"))]
            every_row += (row for rows in draws for row in rows)
            yield Figure(f"`{method}`, {int(share)}% replaced", statistics.fmean(map(error_of, draws)), most,
                         before=statistics.fmean(error_of(rows, "raw") for rows in draws))
        yield Figure(f"`{method}`: repairs that hold the truth, %", per_cent_held(repairs_in(every_row)), least=95)


def harm() -> Iterator[Figure]:
    stage = "SMOOTH v USING auto"
    temperature = clean(DATA / "repair/temperature-05pct-1.csv", "truth", stage)
    yield Figure("`auto` changes of the true temperatures, %", per_cent_repaired(temperature), 0.5)
    yield Figure("`auto` changes of the ten true motes, %", per_cent_repaired(clean_motes("truth", stage)), 0.5)
    stock = clean(DATA / "repair/stock.csv", "value", stage)
    yield Figure("`auto` on stock prices", error_of(stock), 0.06, before=error_of(stock, "raw"))


def noise() -> Iterator[Figure]:
    chance = random.Random(1)
    lines = [f"{second},{sensor},{chance.gauss(20, 1)}" for second in range(2_000) for sensor in range(10)]
    for stage in ("SMOOTH", "MERGE"):
        rows = run_on_lines("CREATE STREAM s (ts TIME, id KEY, v REAL);"
                            f"CREATE QUERY q AS FROM s {stage} v USING auto;", lines)
        yield Figure(f"`{stage}` with `auto` changes of normal noise, %", per_cent_repaired(rows), 0.5)


def neighbours() -> Iterator[Figure]:
    for column, most in (("mixed", 0.55), ("bias", 0.85), ("truth", 0.015)):
        rows = clean_motes(column)
        yield Figure(f"Both `auto`s on ten motes, {column}", error_of(rows), most, before=error_of(rows, "raw"))
        if column != "truth":
            mended = repairs_in(rows)
            faulty = [row for row in rows if abs(float(row["raw"]) - float(row["truth"])) > 0.05]
            yield Figure(f"{column}: faulty rows whose bar holds the truth, %", per_cent_held(faulty), least=97)
            yield Figure(f"{column}: repairs that hold the truth, %", per_cent_held(mended), least=95)
            bars = [bar for bar in map(bar_of, mended) if bar < math.inf]
            yield Figure(f"{column}: their mean bar over their error", statistics.fmean(bars) / error_of(mended), 4)


def drifts() -> Iterator[Figure]:
    """Nine sensors with their own offsets and gains. From half way, three drift by 0.003 a second or are off by 1.5."""
    faults: dict[str, Callable[[int], float]] = {"drift": lambda age: 0.003 * age, "are biased": lambda age: 1.5}
    for name, fault in faults.items():
        chance = random.Random(2)
        sensors = [(chance.uniform(-2, 2), chance.uniform(0.8, 1.2)) for _ in range(9)]
        lines = []
        for second in range(3_000):
            for number, (offset, gain) in enumerate(sensors):
                truth = 20 + offset + gain * 4 * math.sin(second / 150) + chance.gauss(0, 0.1)
                value = truth + (fault(second - 1_500) if second >= 1_500 and number % 3 == 0 else 0)
                lines.append(f"{second},{number},{value},{truth}")
        rows = run_on_lines("CREATE STREAM s (ts TIME, id KEY, v REAL, truth REAL);"
                            "CREATE QUERY q AS FROM s VIRTUALIZE v AS raw MERGE v USING auto;", lines)
        before = error_of(rows, "raw")
        yield Figure(f"`MERGE` with `auto` when three of nine {name}", error_of(rows), before / 5, before=before)
        yield Figure("Its repairs that hold the truth, %", per_cent_held(repairs_in(rows)), least=95)


def failing_lab() -> Iterator[Figure]:
    def means(pick: str, reject: str) -> dict[str, float]:
        rows = run("CREATE STREAM s (ts TIME FROM ('date', 'time'), mote KEY, temp REAL) EVERY 31s;"
                   f"CREATE QUERY q AS FROM s {pick} POINT temp BETWEEN 0 AND 50 SMOOTH avg(temp) AS temp OVER 5m "
                   f"MERGE avg(temp) AS temp {reject};", sorted(DATA.glob("intel-lab/Node*.txt")),
                   "--columns=date,time,epoch,mote,temp,humidity,light,volt")
        return {row["ts"]: float(row["temp"]) for row in rows if "2004-03-18" <= row["ts"] < "2004-03-23"}

    healthy = means("WHERE mote IN ('1', '22', '45')", "")
    after, before = (rms(got[time] - healthy[time] for time in healthy if time in got)
                     for got in (means("", "REJECT OUTLIERS"), means("", "")))
    yield Figure("`REJECT OUTLIERS` as six motes fail, 18 to 22 March", after, 1.1, before=before)


def simulate_shelves(seed: int, mean_stay: int) -> tuple[list[str], list[list[int]]]:
    """Three shelves in a row. A reader hears its own tags at 20 to 90%, and those next door a third as often."""
    chance = random.Random(seed)
    shelves, tags, epochs = 3, 45, 3_000
    places = [chance.randrange(shelves) for _ in range(tags)]
    rates = [chance.uniform(0.2, 0.9) for _ in range(tags)]
    reads, counts = [], []
    for epoch in range(epochs):
        for tag in range(tags):
            if chance.random() < 1 / mean_stay:
                # One place in four is out of every reader's reach.
                places[tag] = chance.choice([place for place in (-2, 0, 1, 2) if place != places[tag]])
                rates[tag] = chance.uniform(0.2, 0.9)
            for shelf in range(shelves):
                if chance.random() < rates[tag] * {0: 1, 1: 1 / 3}.get(abs(shelf - places[tag]), 0):
                    reads.append(f"{epoch * 200},{shelf},t{tag}")
        counts.append([places.count(shelf) for shelf in range(shelves)])
    return reads, counts


def count_error(reads: list[str], counts: list[list[int]], stages: str, window_epochs: int = 1) -> float:
    rows = run_on_lines(f"CREATE STREAM s (ts TIME UNIT ms, shelf KEY, tag KEY); CREATE QUERY q AS FROM s {stages} "
                        "MERGE count(*) AS n BY shelf SELECT n, ts - '1970-01-01' AS second;", reads)
    # A window has the label of its start, and is known at its end.
    got = {(round(float(row["second"]) * 5) + window_epochs - 1, int(row["shelf"])): int(row["n"]) for row in rows}
    return rms(got.get((epoch, shelf), 0) - count
               for epoch in range(100, len(counts)) for shelf, count in enumerate(counts[epoch]))


def shelves() -> Iterator[Figure]:
    arbitrate = "ARBITRATE shelf FOR tag BY read_rate"
    for mean_stay in (300, 1_000, 3_000):
        reads, counts = simulate_shelves(1, mean_stay)
        raw = count_error(reads, counts, "SMOOTH count(*) AS read_rate OVER 200ms")
        fixed = min(count_error(reads, counts, f"SMOOTH count(*) AS read_rate OVER {size * 200}ms EVERY 200ms "
                                + arbitrate, size) for size in (5, 10, 15, 20, 25, 35, 50))
        adaptive = count_error(reads, counts, f"SMOOTH USING presence(epoch => 200ms) {arbitrate}")
        # No window can follow quicker moves so closely.
        most = raw / 5 if mean_stay >= 3_000 else math.inf
        yield Figure(f"`presence`: items on a shelf, stays of {mean_stay:,} epochs", adaptive, most, before=raw)
        yield Figure("The same over the best fixed window", adaptive / fixed, 1.2)


SIMULATED: list[Part] = [noise, drifts, shelves]
REAL: list[Part] = [spikes, harm, neighbours, failing_lab, *outcomes.PARTS]

if __name__ == "__main__":
    sys.exit(report(__doc__, "Uncleaned", REAL, SIMULATED))
