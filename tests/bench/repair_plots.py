"""Draw the plots of docs/reference/methods.md with gnuplot, from simulated readings."""
import math
import random
import subprocess
from collections.abc import Iterable, Sequence

from figures import ROOT, Row, run_on_lines
from repairs import repairs_in

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL);"
KEPT = "VIRTUALIZE v AS raw, ts - '1970-01-01' AS second"
STYLE = """set terminal svg size 900,{height} font 'sans,12' background 'white'
set output '{path}'
set multiplot layout {rows},2
set key top left reverse Left samplen 1
set xlabel 'seconds'
set bars 0
set pointintervalbox 0
"""


def series(rows: Iterable[Row], *columns: str) -> str:
    return "".join(" ".join(row[column] or "NaN" for column in ("second", *columns)) + "\n" for row in rows) + "e\n"


def before(title: str, *sensors: Sequence[Row]) -> str:
    dots = ", ".join(f"'-' with points pt 7 ps 0.3 lc '{'#999999' if number else '#d55e00'}' notitle"
                     for number in range(len(sensors)))
    return f"set title '{title}'\nplot {dots}\n" + "".join(series(rows, "raw") for rows in sensors)


def after(title: str, rows: Sequence[Row]) -> str:
    return (f"set title '{title}'\nplot '-' with yerrorbars pt 7 ps 0.3 lc '#e69f00' title 'repair, with its bar', "
            "'-' with lines lc '#0072b2' title 'cleaned'\n"
            + series(repairs_in(rows), "v", "v_confidence") + series(rows, "v"))


def draw(name: str, top: int, panels: Sequence[str]) -> None:
    lines = len(panels) // 2
    style = STYLE.format(height=260 * lines, rows=lines, path=ROOT / "docs/plots" / name)
    subprocess.run(["gnuplot"], input=f"{style}set yrange [14:{top}]\n{''.join(panels)}", text=True,
                   check=True)


def one_sensor() -> None:
    chance = random.Random(1)
    lines = []
    for second in range(240):
        value = 19 + 2 * math.sin(second / 20) + 6 * (second >= 150) + chance.gauss(0, 0.15)
        is_wild = chance.random() < 0.08 or 60 <= second < 64
        lines.append(f"{second},a,{'' if 100 <= second < 108 else chance.uniform(15, 32) if is_wild else value}")
    cleaned = {method: run_on_lines(f"{STREAM} CREATE QUERY q AS FROM s {KEPT} SMOOTH v USING {method};", lines)
               for method in ("auto", "hampel", "kalman", "trend", "speed(max => 0.8)")}
    draw("smooth.svg", 34, [before("Spikes, a burst, nulls and a real step", cleaned["auto"]),
                            *(after(method, rows) for method, rows in cleaned.items())])


def neighbours() -> None:
    chance = random.Random(2)
    lines = [f"{second},{n},{18 + n / 4 + 2 * math.sin(second / 40) + chance.gauss(0, 0.1) + drift}"
             for second in range(500) for n in range(4) for drift in [0.04 * max(0, second - 300) * (n == 0)]]
    rows = run_on_lines(f"{STREAM[:-1]} TWINS; CREATE QUERY q AS FROM s {KEPT} MERGE v USING auto;", lines)
    sensors = [[row for row in rows if row["id"] == str(n)][::3] for n in range(4)]
    draw("merge.svg", 28, [before("One of four twins drifts", *sensors), after("MERGE v USING auto", sensors[0])])


if __name__ == "__main__":
    one_sensor()
    neighbours()
