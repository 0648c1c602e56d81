"""Send the standard workload over TCP to Decant and to floor.cpp, check both answers, and compare their CPU time."""
import argparse
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
READINGS = 5_000_000
ANSWER = (50_000, "997478.8927")
LEAST_RATIO = 0.3
MOST_MEGABYTES = 50
LEAST_WHILE_TUNING = 0.9
# The start keeps the limit, so the answer stays the same, and this search never rests.
BUSY = "REQUIRE confidence(temp) <= 10 TUNE USING montecarlo(replays => 100000);"


@dataclass
class Run:
    cpu_seconds: float
    megabytes: float = 0
    seconds: float = 0
    optimizer_seconds: float = 0


def workload(build: Path, form: str) -> Path:
    path = build / f"workload.{form}"
    if not path.exists():
        with path.with_suffix(".part").open("wb") as out:
            subprocess.run([sys.executable, HERE / "workload.py", form], stdout=out, check=True)
        path.with_suffix(".part").rename(path)
    return path


def send(path: Path, port: int) -> None:
    with socket.create_connection(("127.0.0.1", port)) as link, path.open("rb") as data:
        link.sendfile(data)
        link.shutdown(socket.SHUT_WR)
        link.recv(1)


def cpu_seconds(process: "subprocess.Popen[Any]") -> float:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return float(usage.ru_utime + usage.ru_stime)


def check_answer(who: str, rows: int, total: str) -> None:
    if (rows, total) != ANSWER:
        sys.exit(f"{who} gave {rows} rows that sum to {total}, not {ANSWER}")


def run_floor(build: Path) -> Run:
    path = workload(build, "line")
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        pool.submit(send, path, server.getsockname()[1])
        with server.accept()[0] as link:
            floor = subprocess.Popen([build / "floor"], stdin=link.fileno(), stdout=subprocess.PIPE, text=True)
        assert floor.stdout is not None
        rows, total = floor.stdout.read().split()
    check_answer("floor", int(rows), total)
    return Run(cpu_seconds(floor))


def tail_while_sending(path: Path, control_port: int, source_port: int) -> list[bytes]:
    with socket.create_connection(("127.0.0.1", control_port)) as tail, ThreadPoolExecutor(1) as pool:
        tail.sendall(b"TAIL room_temp;")
        rows = tail.makefile("rb")
        rows.readline()
        received = pool.submit(rows.readlines)
        send(path, source_port)
        with socket.create_connection(("127.0.0.1", control_port)) as control:
            control.sendall(b"FLUSH env; DROP QUERY room_temp;")
            return received.result()


def optimizer_seconds(daemon: int) -> float:
    threads = [task for task in Path(f"/proc/{daemon}/task").iterdir() if (task / "comm").read_text() == "optimizer\n"]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in threads) / 1e9


def run_decant(build: Path, form: str, script: Path = HERE / "standard.esp") -> Run:
    path = workload(build, form)
    source = {"listen": "tcp://127.0.0.1:0", "format": form, **({} if form == "line" else {"stream": "env"})}
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as config:
        json.dump({"control": "127.0.0.1:0", "sources": [source], "scripts": [str(script)]}, config)
        config.flush()
        daemon = subprocess.Popen([build / "decant", "serve", config.name], text=True,
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert daemon.stdout is not None
        start = "".join(daemon.stdout.readline() for _ in range(3))
    try:
        began = time.monotonic()
        lines = tail_while_sending(path, *map(int, re.findall(r"127.0.0.1:(\d+)", start)))
        seconds, tuning = time.monotonic() - began, optimizer_seconds(daemon.pid)
        peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[0])
    finally:
        daemon.terminate()
    rows = [json.loads(line) for line in lines]
    check_answer("decant", sum(row["temp_confidence"] > 0 for row in rows), f"{sum(row['temp'] for row in rows):.4f}")
    return Run(cpu_seconds(daemon), peak_kb * 1024 / 1e6, seconds, tuning)


def compare_with_tuning(build: Path, rounds: int) -> bool:
    busy = build.resolve() / "busy.esp"
    script = (HERE / "standard.esp").read_text().replace("OVER 10s", "OVER AUTO(10s TO 10m)")
    busy.write_text(script.rstrip(";\n") + "\n" + BUSY)
    pairs = [(run_decant(build, "line"), run_decant(build, "line", busy)) for _ in range(rounds)]
    kept = statistics.median(idle.seconds / tuning.seconds for idle, tuning in pairs)
    share = statistics.median(tuning.optimizer_seconds / tuning.seconds for _, tuning in pairs)
    print(f"With the optimizer busy ({share:.0%} of a core, {max(run.megabytes for _, run in pairs):.0f} MB at most), "
          f"ingest keeps {kept:.0%} of its readings a second.")
    print(f"Target ({LEAST_WHILE_TUNING:.0%}):", "met" if kept >= LEAST_WHILE_TUNING else "MISSED")
    return kept >= LEAST_WHILE_TUNING


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--formats", default="line", help="any of line,json,csv; the floor always reads line")
    options = parser.parse_args()
    forms = options.formats.split(",")
    runs: dict[str, list[Run]] = {name: [] for name in ["floor", *forms]}
    for _ in range(options.rounds):
        for name, results in runs.items():
            results.append(run_floor(options.build) if name == "floor" else run_decant(options.build, name))

    rates = {name: READINGS / statistics.median(run.cpu_seconds for run in results) for name, results in runs.items()}
    print(f"{READINGS:,} readings over TCP, median of {options.rounds}. Every answer was right: "
          f"{ANSWER[0]:,} rows that sum to {ANSWER[1]}.")
    print(f"floor.cpp      {rates['floor'] / 1e6:5.2f}M readings per CPU-second")
    met = True
    for form in forms:
        ratio, peak = rates[form] / rates["floor"], max(run.megabytes for run in runs[form])
        print(f"decant, {form:6} {rates[form] / 1e6:5.2f}M readings per CPU-second, {ratio:.2f} of the floor, "
              f"{peak:.0f} MB at most")
        met = met and peak < MOST_MEGABYTES and (form != "line" or ratio >= LEAST_RATIO)
    print(f"Target ({LEAST_RATIO} of the floor on line protocol, under {MOST_MEGABYTES} MB):",
          "met" if met else "MISSED")
    return 0 if compare_with_tuning(options.build, options.rounds) and met else 1


if __name__ == "__main__":
    sys.exit(main())
