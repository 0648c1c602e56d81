"""This build beside an earlier release: the standard workload over TCP, and a checkpoint of 100,000 sensors."""
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

from speed.daemon import serving, wait_until
from speed.peers import Unavailable
from speed.setting import Setting
from speed.sockets import connect
from speed.table import Figure
from speed.tcp import FORMATS, cpu_seconds, run_decant

SENSORS = 100_000
SECONDS = 25  # Of readings, so that the last window is half full.
CHECKPOINTS = 5


@dataclass
class Checkpoint:
    megabytes: float
    wall_seconds: float
    cpu_seconds: float


def run_checkpoint(setting: Setting, readings: bytes) -> Checkpoint:
    with serving(setting, logged=True) as daemon:
        with connect(daemon.source_port) as link:
            link.sendall(readings)
        wait_until(lambda: daemon.count("synced") == SENSORS * SECONDS, "every reading is in the log")
        daemon.ask("CHECKPOINT;")  # This one also clears the log away.
        began, used = time.monotonic(), daemon.thread_seconds()
        for _ in range(CHECKPOINTS):
            daemon.ask("CHECKPOINT;")
        wall, cpu = time.monotonic() - began, daemon.thread_seconds() - used
        size = max(path.stat().st_size for path in (daemon.folder / "state").glob("checkpoint-*"))
        daemon.stop()
    return Checkpoint(size / 1e6, wall / CHECKPOINTS, cpu / CHECKPOINTS)


def measure(setting: Setting) -> Iterator[Figure]:
    if setting.release is None:
        raise Unavailable("name the build folder of an earlier release, with --release")
    builds = (replace(setting, build=setting.release), setting)
    for form, name in FORMATS.items():
        for logged in (False, True):
            theirs, ours = setting.take_turns(*(partial(run_decant, build, form, logged) for build in builds))
            yield Figure(f"{name}{' with the log' if logged else ''}: CPU time against the release's",
                         cpu_seconds(ours) / cpu_seconds(theirs), "×", {"≤": 1.05})
    readings = "".join(f"env,room=r{sensor // 10},sensor=s{sensor} temp={20 + (sensor * 7 + second**2) % 101 / 100} "
                       f"{1_700_000_000 + second}000000000\n"
                       for second in range(SECONDS) for sensor in range(SENSORS)).encode()
    runs = setting.take_turns(*(partial(run_checkpoint, build, readings) for build in builds))
    for name, field, unit in (("size", "megabytes", "MB"), ("wall time", "wall_seconds", "s"),
                              ("CPU time", "cpu_seconds", "s")):
        before, now = (median(getattr(run, field) for run in its) for its in runs)
        yield Figure(f"A checkpoint of {SENSORS:,} sensors: {name}", now, unit)
        yield Figure("Against the release's", now / before, "×", {"≤": 1.2})
