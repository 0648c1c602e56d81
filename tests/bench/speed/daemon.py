"""A daemon with one source, for the length of a run."""
import json
import re
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from speed.inputs import STANDARD_SCRIPT, Workload
from speed.processes import PATIENCE_SECONDS, Command, Cost, Process
from speed.setting import Setting
from speed.sockets import LOOPBACK, connect
from speed.table import Fault

QUERY = "room_temp"


def wait_until(holds: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 30
    while not holds():
        if time.monotonic() > deadline:
            raise Fault(f"gave up waiting until {what}")
        time.sleep(0.05)


def answer_to(statement: str, link: socket.socket) -> Any:
    link.settimeout(PATIENCE_SECONDS)
    link.sendall(statement.encode())
    with link.makefile("rb", buffering=0) as replies:
        reply = replies.readline()
    link.settimeout(None)
    if not reply.startswith(b'{"ok":true'):
        raise Fault(f"{statement} got {reply!r}")
    return json.loads(reply)


class Daemon:
    def __init__(self, process: Process, folder: Path) -> None:
        self.process = process
        self.folder = folder
        wait_until(lambda: "ready" in process.output() or process.child.poll() is not None, "the daemon is ready")
        if process.child.returncode is not None:
            raise process.fault("did not start")
        self.control_port, self.source_port = map(int, re.findall(rf"{LOOPBACK}:(\d+)", process.errors())[:2])

    def ask(self, statement: str) -> Any:
        with connect(self.control_port) as link:
            return answer_to(statement, link)

    def count(self, name: str) -> int:
        return int(next(row[name] for row in self.ask("SHOW STREAMS;")["rows"] if row["name"] == "env"))

    @contextmanager
    def tail(self) -> Iterator[socket.socket]:
        with connect(self.control_port) as link:
            answer_to(f"TAIL {QUERY};", link)
            yield link

    def rows_of(self, feed: Callable[[], object]) -> list[bytes]:
        """Tails the query while it is fed, and then closes its last windows."""
        with self.tail() as link, link.makefile("rb") as rows, ThreadPoolExecutor(1) as pool:
            received = pool.submit(rows.readlines)
            try:
                feed()
                self.ask("FLUSH env;")
                self.ask(f"DROP QUERY {QUERY};")
                return received.result(PATIENCE_SECONDS)
            finally:
                if not received.done():
                    link.shutdown(socket.SHUT_RDWR)

    def thread_seconds(self, name: str = "") -> float:
        """The CPU time of the threads of this name, or of all."""
        tasks = Path(f"/proc/{self.process.child.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks
                   if not name or (task / "comm").read_text() == name + "\n") / 1e9

    def stop(self) -> Cost:
        self.process.child.terminate()
        return self.process.finish()


@contextmanager
def serving(setting: Setting, script: str = STANDARD_SCRIPT, form: str = "line", transport: str = "tcp",
            logged: bool = False, prefix: Command = ()) -> Iterator[Daemon]:
    source = {"listen": f"{transport}://{LOOPBACK}:0", "format": form, **({} if form == "line" else {"stream": "env"})}
    config = {"control": f"{LOOPBACK}:0", "sources": [source], "scripts": ["bench.esp"]}
    with setting.scratch() as folder:
        (folder / "bench.esp").write_text(script)
        # Release 0.1.0 keeps no state by default, and would take `none` for a folder.
        state = {"state": "state"} if logged else {} if setting.build == setting.release else {"state": "none"}
        (folder / "bench.yaml").write_text(json.dumps({**config, **state}))
        with Process([*prefix, setting.build / "decant", "serve", folder / "bench.yaml"]) as process:
            yield Daemon(process, folder)


def check_tailed(workload: Workload, lines: list[bytes]) -> None:
    rows = [json.loads(line) for line in lines]
    workload.check_rows("Decant", rows)
    if not all(row.get("temp_confidence") for row in rows):
        raise Fault("Decant gave rows with no confidence")
