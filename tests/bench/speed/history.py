"""The history: its size, one sensor's export beside all, and the wait of live rows beside a backlog."""
import os
import random
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from speed.daemon import Daemon, serving
from speed.inputs import BENCH, SENSORS, STANDARD_SCRIPT, STANDARD_SECONDS
from speed.processes import PATIENCE_SECONDS
from speed.setting import Setting
from speed.sockets import LOOPBACK, connect, send_file
from speed.table import Fault, Figure

START = 1_700_000_000
CLEANING_SCRIPT = STANDARD_SCRIPT.replace("SMOOTH", "SMOOTH temp USING auto MERGE temp USING auto BY room SMOOTH")


def feed(daemon: Daemon, path: Path) -> None:
    with connect(daemon.source_port) as link:
        link.settimeout(PATIENCE_SECONDS)
        send_file(link, path)
        link.recv(1)


def query_of(daemon: Daemon) -> Any:
    return daemon.ask("SHOW QUERIES;")["rows"][0]


def generate(path: Path, seconds: int, sensors: int, period: int) -> Path:
    with path.open("wb") as out:
        subprocess.run([sys.executable, BENCH / "workload.py", "line", *map(str, (seconds, sensors, period))],
                       stdout=out, check=True)
    return path


def bytes_of_a_reading(setting: Setting) -> float:
    """All of the file counts, with the query's rows."""
    with serving(setting, logged=True) as daemon:
        feed(daemon, setting.workload.file("line"))
        daemon.stop()
        return sum(file.stat().st_size for file in daemon.folder.glob("state/history.db*")) / setting.workload.readings


def time_export(setting: Setting, daemon: Daemon, rows: int, *options: str) -> float:
    began = time.monotonic()
    with subprocess.Popen([setting.build / "decant", "export", f"--server={LOOPBACK}:{daemon.control_port}", "env",
                           "--format=csv", *options], stdout=subprocess.PIPE) as export:
        lines = int(subprocess.run(["wc", "-l"], stdin=export.stdout, capture_output=True, check=True).stdout)
    if export.returncode != 0 or lines != rows + 1:
        raise Fault(f"the export has {lines - 1} rows, not {rows}")
    return time.monotonic() - began


def measure_exports(setting: Setting) -> Iterator[Figure]:
    minutes = 2 * setting.workload.seconds
    with serving(setting, STANDARD_SCRIPT.replace("EVERY 1s", "EVERY 1m"), logged=True) as daemon:
        feed(daemon, generate(daemon.folder / "week.lp", 60 * minutes, SENSORS, 60))
        whole, one = (median(times) for times in setting.take_turns(
            partial(time_export, setting, daemon, minutes * SENSORS),
            partial(time_export, setting, daemon, minutes, "--key=sensor=s0500")))
    yield Figure(f"Export of {minutes * SENSORS:,} readings", whole, "s")
    yield Figure("Export of one sensor's week, against all", one / whole, "×", {"<": 0.1})


def longest_wait(daemon: Daemon, second: int, backlog: Path | None) -> tuple[float, int]:
    """The longest time between two rows of the second room, while a window closes every 20 ms and the backlog is sent
    and revised. Also gives the time that the readings have reached."""
    def note_rows() -> None:
        with link.makefile("rb") as rows:
            times.extend(time.monotonic() for row in rows if b'"r001"' in row)

    times, rng = [time.monotonic()], random.Random(second)
    with daemon.tail() as link, connect(daemon.source_port) as live, ThreadPoolExecutor(2) as pool:
        pool.submit(note_rows)
        upload = pool.submit(feed, daemon, backlog or Path(os.devnull))
        while time.monotonic() < times[0] + 1 or not upload.done() or query_of(daemon)["revising"]:
            live.sendall("".join(
                f"env,room=r{n // 10:03d},sensor=s{n:04d} temp={rng.uniform(14, 16):.2f} {now}000000000\n"
                for now in range(second, second + 10) for n in range(20)).encode())
            second += 10
            time.sleep(0.02)
        times.append(time.monotonic())
        link.shutdown(socket.SHUT_RDWR)
    return max(later - earlier for earlier, later in pairwise(times)), second


def measure_backlog(setting: Setting, name: str, script: str) -> Iterator[Figure]:
    """Two rooms, in which one sensor of the first has been away."""
    day = 86_400 * setting.workload.seconds // STANDARD_SECONDS // 10 * 10
    with serving(setting, script, logged=True) as daemon:
        lines = generate(daemon.folder / "day.lp", day, 20, 1).read_text().splitlines(keepends=True)
        (daemon.folder / "late.lp").write_text("".join(lines[::20]))
        del lines[::20]
        (daemon.folder / "day.lp").write_text("".join(lines))
        feed(daemon, daemon.folder / "day.lp")
        usual, second = longest_wait(daemon, START + day, None)
        began = time.monotonic()
        busy, _ = longest_wait(daemon, second, daemon.folder / "late.lp")
        if query_of(daemon)["revised"] < 0.9 * day / 10:
            raise Fault("the backlog has not revised its room's rows")
        yield Figure(f"{name}: time to revise a day's backlog", time.monotonic() - began, "s")
    yield Figure(f"{name}: longest pause in another room's rows, with no backlog", 1000 * usual, "ms")
    yield Figure(f"{name}: the same, while the backlog is revised", 1000 * busy, "ms", {"≤": 1000})


def measure(setting: Setting) -> Iterator[Figure]:
    yield Figure("History of a reading", bytes_of_a_reading(setting), "bytes", {"≤": 6})
    yield from measure_exports(setting)
    yield from measure_backlog(setting, "Standard query", STANDARD_SCRIPT)
    yield from measure_backlog(setting, "With both `auto`s", CLEANING_SCRIPT)
