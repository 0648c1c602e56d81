"""The workload over TCP: Decant in each format, with and without its state folder, beside the floor."""
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median

from speed.daemon import check_tailed, serving, wait_until
from speed.inputs import STANDARD_SCRIPT
from speed.processes import PATIENCE_SECONDS, Process
from speed.setting import Setting
from speed.sockets import connect, offering, send_file
from speed.table import Figure, Sign, speed

FORMATS = {"line": "Line protocol", "json": "JSON", "csv": "CSV"}
LEAST_OF_FLOOR: dict[str, dict[Sign, float]] = {"line": {"≥": 0.5}, "json": {"≥": 0.35}, "csv": {}}


@dataclass
class Run:
    cpu_seconds: float
    megabytes: float = 0
    ingest_seconds: float = 0
    optimizer_seconds: float = 0


def cpu_seconds(runs: list[Run]) -> float:
    return median(run.cpu_seconds for run in runs)


def run_floor(setting: Setting) -> Run:
    with offering(setting.workload.file("line")) as port, connect(port) as link:
        with Process([setting.build / "floor"], stdin=link) as floor:
            cost = floor.finish()
            rows, total = floor.output().split()
    setting.workload.check_totals("floor.cpp", int(rows), float(total))
    return Run(cost.cpu_seconds)


def run_decant(setting: Setting, form: str = "line", logged: bool = False, script: str = STANDARD_SCRIPT) -> Run:
    def feed() -> None:
        with connect(daemon.source_port) as link:
            link.settimeout(PATIENCE_SECONDS)
            send_file(link, path)
            link.recv(1)  # The daemon hangs up once it has read it all.

    path = setting.workload.file(form)
    with serving(setting, script, form, logged=logged) as daemon:
        began = time.monotonic()
        lines = daemon.rows_of(feed)
        seconds, tuning = time.monotonic() - began, daemon.thread_seconds("optimizer")
        if logged:
            wait_until(lambda: daemon.count("synced") == setting.workload.readings, "every reading is in the log")
        peak = daemon.process.megabytes("VmHWM")
        cost = daemon.stop()
    check_tailed(setting.workload, lines)
    return Run(cost.cpu_seconds, peak, seconds, tuning)


def measure(setting: Setting) -> Iterator[Figure]:
    cases = [(form, logged) for form in FORMATS for logged in (False, True)]
    floor, *ours = setting.take_turns(partial(run_floor, setting),
                                      *(partial(run_decant, setting, *case) for case in cases))
    runs = dict(zip(cases, ours))
    yield speed("`floor.cpp`", setting.workload.readings, cpu_seconds(floor))
    for form, name in FORMATS.items():
        plain, with_log = cpu_seconds(runs[form, False]), cpu_seconds(runs[form, True])
        yield speed(name, setting.workload.readings, plain)
        yield Figure(f"{name}, against the floor", cpu_seconds(floor) / plain, "×", LEAST_OF_FLOOR[form])
        yield Figure(f"{name}, with state and history, against the floor", cpu_seconds(floor) / with_log, "×",
                     {"≥": 0.3} if form == "line" else {})
    for logged, name, most in ((False, "Peak memory", 50), (True, "Peak memory with state and history", 80)):
        yield Figure(name, max(run.megabytes for form in FORMATS for run in runs[form, logged]), "MB", {"<": most})
