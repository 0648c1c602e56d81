"""Devices that replay real series to a daemon, and sleep for as long as sys.tuning tells them."""
import heapq
import json
import re
import select
import socket
import subprocess
import tempfile
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from field import Series
from figures import DECANT

Json = dict[str, Any]


class Line:
    """A connection to the control socket."""

    def __init__(self, link: socket.socket) -> None:
        self.link, self.unread = link, b""

    def ask(self, statement: str) -> Json:
        self.link.sendall(statement.encode())
        while b"\n" not in self.unread:
            self.unread += self.link.recv(1 << 16)
        reply, _, self.unread = self.unread.partition(b"\n")
        return dict(json.loads(reply))

    def take(self) -> list[Json]:
        """The rows that have come."""
        while select.select([self.link], [], [], 0)[0] and (more := self.link.recv(1 << 16)):
            self.unread += more
        *lines, self.unread = self.unread.split(b"\n")
        return [json.loads(line) for line in lines]


@dataclass
class Outcome:
    sent: int = 0
    rows: list[Json] = field(default_factory=list)
    changes: list[Json] = field(default_factory=list)
    alerts: list[Json] = field(default_factory=list)
    quality: Json = field(default_factory=dict)


@contextmanager
def serve(script: str) -> Iterator[list[int]]:
    """Gives the ports for control and for readings."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "q.esp").write_text(script)
        (folder / "decant.yaml").write_text(json.dumps({"control": "127.0.0.1:0", "state": "none", "scripts": ["q.esp"],
                                                        "sources": [{"listen": "tcp://127.0.0.1:0"}]}))
        with (folder / "log").open("w") as log, \
                subprocess.Popen([DECANT, "serve", folder / "decant.yaml"], stdout=subprocess.PIPE,
                                 stderr=log) as daemon:
            try:
                if daemon.stdout is None or not daemon.stdout.readline():
                    raise RuntimeError((folder / "log").read_text())
                yield [int(port) for port in re.findall(r" on \w+://127.0.0.1:(\d+)", (folder / "log").read_text())]
            finally:
                daemon.terminate()


def obey(group: list[Series], stages: str, lag: int = 0) -> Outcome:
    """The stream is `s (sensor, v)`. A device hears of its period up to `lag` seconds after its reading."""
    every = group[0].period
    points = [series.known() for series in group]
    times = [[time for time, _ in own] for own in points]
    periods = [float(every)] * len(group)
    due = [(own[0], sensor, 0) for sensor, own in enumerate(times)]
    heapq.heapify(due)
    outcome = Outcome()
    script = f"CREATE STREAM s (ts TIME, sensor KEY, v REAL) EVERY {every}s REPLAY; CREATE QUERY q AS FROM s {stages};"
    with serve(script) as (control_port, port), ExitStack() as stack:
        address = ("127.0.0.1", control_port)
        control, rows, tuning, health = (Line(stack.enter_context(socket.create_connection(address)))
                                         for _ in range(4))
        for tail, name in ((rows, "q"), (tuning, "sys.tuning"), (health, "sys.health")):
            tail.ask(f"TAIL {name};")

        def wake_again(sensor: int, place: int) -> None:
            later = bisect_left(times[sensor], times[sensor][place] + periods[sensor] - every / 2, lo=place + 1)
            if later < len(times[sensor]):
                heapq.heappush(due, (times[sensor][later], sensor, later))

        while due:
            until, lines, waiting = due[0][0] + lag, [], []
            while due and due[0][0] <= until:
                time, sensor, place = heapq.heappop(due)
                lines.append(f"s,sensor={sensor} v={points[sensor][place][1]} {time}000000000\n")
                if time + periods[sensor] <= until:
                    wake_again(sensor, place)
                else:
                    waiting.append((sensor, place))
            with socket.create_connection(("127.0.0.1", port)) as link:
                link.sendall("".join(lines).encode())
                link.shutdown(socket.SHUT_WR)
                link.recv(1)
            outcome.sent += len(lines)
            control.ask("SHOW TABLES;")
            for change in tuning.take():
                outcome.changes.append(change)
                for sensor in range(len(group)) if change["sensor"] is None else [int(change["sensor"])]:
                    periods[sensor] = change["period"]
            outcome.rows += rows.take()
            for sensor, place in waiting:
                wake_again(sensor, place)
        outcome.quality = control.ask("SHOW QUALITY q;")
        outcome.alerts = health.take()
    return outcome
