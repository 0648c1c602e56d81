"""Measure the models against NIST, R and their baselines, for the table of docs/reference/models.md."""
import csv
import json
import math
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from figures import DATA, DECANT, Figure, Part, Row, bar_of, report, rms, run_on_lines

RESPONSES = {"s1": "PT08.S1(CO)", "s2": "PT08.S2(NMHC)", "s3": "PT08.S3(NOx)", "s4": "PT08.S4(NO2)",
             "s5": "PT08.S5(O3)", "t": "T", "rh": "RH"}
GASES = {"NO2": "NO2(GT)", "CO": "CO(GT)", "benzene": "C6H6(GT)"}
REFITTED = "TRAIN OVER 1000 ROWS EVERY 100 ROWS"


@dataclass
class Table:
    """The target `y` comes first in each row. A missing value is NaN."""
    predictors: Sequence[str]
    rows: Sequence[Sequence[float]]

    def lines(self) -> list[str]:
        return [",".join(["ts", "y", *self.predictors]),
                *(",".join([str(3600 * place), *("" if math.isnan(cell) else repr(cell) for cell in row)])
                  for place, row in enumerate(self.rows))]

    def script(self, model: str) -> str:
        return (f"CREATE STREAM s (ts TIME, y REAL, {', '.join(name + ' REAL' for name in self.predictors)}) EVERY 1h;"
                f"CREATE MODEL m ON s PREDICT y FROM {', '.join(self.predictors)} {model};")

    def predict(self, model: str, stages: str = "SELECT predict(m) AS v, y AS truth") -> list[Row]:
        return run_on_lines(f"{self.script(model)} CREATE QUERY q AS FROM s {stages};", self.lines())

    def fit(self, family: str) -> Any:
        with tempfile.NamedTemporaryFile("w", suffix=".esp") as file:
            file.write(self.script(f"USING {family} TRAIN OVER {len(self.rows)} ROWS") + "SHOW MODEL m;"
                       "CREATE QUERY q AS FROM s WHERE false;")
            file.flush()
            done = subprocess.run([DECANT, "run", file.name, "--input=s=-"], input="\n".join(self.lines()) + "\n",
                                  capture_output=True, text=True, check=True)
        return json.loads(done.stderr.splitlines()[-1])["rows"][0]

    def in_r(self, code: str) -> list[str]:
        done = subprocess.run(["Rscript", "-e", f"d <- read.csv('stdin')[-1]; {code}"], text=True, check=True,
                              input="\n".join(self.lines()) + "\n", capture_output=True)
        return done.stdout.splitlines()


def air(gas: str) -> Table:
    with (DATA / "air/AirQualityUCI.csv").open() as file:
        rows = [[float(row[name].replace(",", ".")) for name in (GASES[gas], *RESPONSES.values())]
                for row in csv.DictReader(file, delimiter=";") if row["Date"]]
    return Table(list(RESPONSES), [[math.nan if cell == -200 else cell for cell in row] for row in rows])


def shuffled(table: Table, seed: int) -> Table:
    whole = [row for row in table.rows if not math.isnan(sum(row))]
    return Table(table.predictors, random.Random(seed).sample(whole, min(len(whole), 3_000)))


def meuse() -> Table:
    with (DATA / "air/meuse.csv").open() as file:
        rows = [[math.log(float(row["zinc"])), *(float(row[name]) for name in ("x", "y", "elev", "dist", "om"))]
                for row in csv.DictReader(file) if row["om"] not in ("", "NA")]
    return Table(["east", "north", "elev", "dist", "om"], rows)


def predicted(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row["v"] and row["truth"]]


def error_of(rows: Iterable[Row]) -> float:
    return rms(float(row["v"]) - float(row["truth"]) for row in predicted(rows))


def certified() -> Iterator[Figure]:
    for path in sorted(DATA.glob("nist/*.dat")):
        head, data = re.split(r"(?m)^Data: +y.*\n", path.read_text())
        wanted = {int(power): float(value) for power, value in re.findall(r"(?m)^ +B(\d+) +(\S+) +\S+ *$", head)}
        rows = [[float(cell) for cell in line.split()] for line in data.splitlines() if line.strip()]
        count = len(rows[0]) - 1
        options = f"select => 'all', intercept => {str(0 in wanted).lower()}"
        family = f"linear({options})" if count == max(wanted) else f"polynomial(degree => {max(wanted)}, {options})"
        terms = Table([f"x{number}" for number in range(count)], rows).fit(family)["terms"]
        worst = max(abs(terms[power]["coefficient"] / value - 1) for power, value in wanted.items())
        yield Figure(f"{path.stem}: digits of the worst coefficient", -math.log10(max(worst, 1e-15)),
                     least=5 if path.stem in ("Filip", "Wampler5") else 7)


def against_r() -> Iterator[Figure]:
    for name, table in {**{gas: air(gas) for gas in GASES}, "meuse": meuse()}.items():
        draws = [shuffled(table, seed) for seed in range(10 if name == "meuse" else 1)]
        count = len(draws[0].rows)
        theirs = draws[0].in_r(f"w <- summary(leaps::regsubsets(y ~ ., head(d, {count - count // 4})))$which[, -1];"
                               "cat(apply(w, 1, function(r) paste(names(which(r)), collapse = ' ')), sep = '\\n')")
        ours = [" ".join(subset["predictors"]) for subset in draws[0].fit("linear(outliers => 'keep')")["subsets"]]
        yield Figure(f"{name}: sizes whose subset is that of leaps", sum(map(str.__eq__, ours, theirs)),
                     least=len(table.predictors))
        known = count * 2 // 3
        smooths = " + ".join(f"s({predictor})" for predictor in table.predictors)
        errors, their_errors = [], []
        for draw in draws:
            rows = draw.predict(f"USING gam TRAIN OVER {known} ROWS")[known:]
            misses = draw.in_r(f"m <- mgcv::gam(y ~ {smooths}, data = head(d, {known})); rest <- tail(d, -{known});"
                               "cat(predict(m, rest) - rest$y, sep = '\\n')")
            errors.append(error_of(rows))
            their_errors.append(rms(float(miss) for miss, row in zip(misses, rows) if row["v"]))
        yield Figure(f"{name}: `gam` on held-out rows, beside mgcv", rms(errors), 1.05 * rms(their_errors),
                     before=rms(their_errors))


def refitted() -> Iterator[Figure]:
    for gas, most in zip(GASES, (23.0, 0.51, 0.3)):
        table = air(gas)
        line = predicted(table.predict(f"USING linear(select => 'all', outliers => 'keep') {REFITTED}"))
        best = predicted(table.predict(f"USING best {REFITTED}"))
        possible = sum(not math.isnan(sum(row)) for row in table.rows[1_000:])
        held = statistics.fmean(abs(float(row["v"]) - float(row["truth"])) <= bar_of(row) for row in best)
        yield Figure(f"{gas}: `best`, beside the refitted line", error_of(best), most, before=error_of(line))
        yield Figure(f"{gas}: rows with a prediction, %", 100 * len(best) / possible, least=99)
        yield Figure(f"{gas}: bars that hold the reference, %", 100 * held, least=95)


def spiked() -> Iterator[Figure]:
    clean, chance = air("NO2"), random.Random(1)
    model = f"USING best {REFITTED}"
    sigma = error_of(clean.predict(model))
    spikes = [chance.choice((-8, 8)) * sigma if chance.random() < 0.05 else 0 for _ in clean.rows]
    table = Table(clean.predictors, [[row[0] + spike, *row[1:]] for row, spike in zip(clean.rows, spikes)])
    rows = table.predict(model, "VIRTUALIZE predict(m) AS v, y AS raw SMOOTH y USING model(m)")
    cases = [(row, spike, true[0]) for row, spike, true in zip(rows, spikes, clean.rows) if row["v"] and row["raw"]]
    for name, are_spikes, bounds in (("Spikes", True, (math.inf, 95)), ("Good values", False, (2, -math.inf))):
        share = statistics.fmean(row["y_repaired"] == "true" for row, spike, _ in cases if bool(spike) == are_spikes)
        yield Figure(f"{name} that `model` replaces, %", 100 * share, *bounds)
    # The kinder of the two readings of that rule: its sigma is not raised by the spikes.
    limit = 3 * rms(float(row["v"]) - true for row, _, true in cases)
    batch = rms(float(row["v" if abs(float(row["raw"]) - float(row["v"])) > limit else "raw"]) - true
                for row, _, true in cases)
    yield Figure("Its error, beside that with σ over the whole file",
                 rms(float(row["y"]) - true for row, _, true in cases), 1.05 * batch, before=batch)


def speed() -> Iterator[Figure]:
    chance = random.Random(1)
    inputs = [[chance.gauss(0, 1) for _ in range(15)] for _ in range(10_000)]
    table = Table([f"x{number}" for number in range(15)],
                  [[row[0] + math.sin(2 * row[1]) + row[2] ** 2 + chance.gauss(0, 0.5), *row] for row in inputs])
    for family in ("linear", "best"):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        table.fit(family)
        yield Figure(f"CPU-seconds to read 10,000 rows of 15 predictors and select with `{family}`",
                     sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, 1)


REAL: list[Part] = [certified, against_r, refitted, spiked]

if __name__ == "__main__":
    sys.exit(report(__doc__, "Baseline", REAL, [speed]))
