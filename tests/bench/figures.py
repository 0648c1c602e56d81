"""Run scripts, and print figures beside their targets."""
import argparse
import csv
import io
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("DECANT_DATA", ROOT.parent / "shared" / "data"))
DECANT = os.environ.get("DECANT", str(ROOT / "build" / "decant"))

Row = dict[str, str]


@dataclass
class Figure:
    name: str
    value: float
    most: float = math.inf
    least: float = -math.inf
    before: float = math.nan

    def holds(self) -> bool:
        return self.least <= self.value <= self.most

    def line(self) -> str:
        target = f"≤ {self.most:.4g}" if self.most < math.inf else f"≥ {self.least:g}" if self.least > -math.inf else ""
        before = "" if math.isnan(self.before) else f"{self.before:.3g}"
        return f"| {self.name} | {before} | {self.value:.3g} | {target}{'' if self.holds() else ' MISSED'} |"


def run(script: str, files: Iterable[Path], *options: str) -> list[Row]:
    with tempfile.NamedTemporaryFile("w", suffix=".esp") as file:
        file.write(script)
        file.flush()
        done = subprocess.run([DECANT, "run", file.name, "--format=csv", *(f"--input=s={path}" for path in files),
                               *options], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return list(csv.DictReader(io.StringIO(done.stdout)))


def run_on_lines(script: str, lines: Iterable[str], *options: str) -> list[Row]:
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        file.writelines(line + "\n" for line in lines)
        file.flush()
        return run(script, [Path(file.name)], *options)


def rms(errors: Iterable[float]) -> float:
    return math.sqrt(statistics.fmean(error * error for error in errors))


def bar_of(row: Row) -> float:
    return float(row["v_accuracy"]) + float(row["v_confidence"] or math.inf)


Part = Callable[[], Iterator[Figure]]


def report(title: str, baseline: str, real: Sequence[Part], simulated: Sequence[Part]) -> int:
    parser = argparse.ArgumentParser(description=title)
    parser.add_argument("parts", nargs="*", help=", ".join(part.__name__ for part in (*real, *simulated)))
    wanted = parser.parse_args().parts
    if not DATA.exists():
        print(f"The real data is not at {DATA}, so only simulations run. Set DECANT_DATA.", file=sys.stderr)
    print(f"| Case | {baseline} | Decant | Target |\n|---|---|---|---|")
    holds = True
    for part in (*(real if DATA.exists() else ()), *simulated):
        for figure in part() if not wanted or part.__name__ in wanted else ():
            print(figure.line(), flush=True)
            holds = holds and figure.holds()
    return 0 if holds else 1
