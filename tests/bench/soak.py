"""Endurance under 512 MB: soak.py BUILD_FOLDER daemon [MINUTES], or soak.py BUILD_FOLDER sort."""
import itertools
import json
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

CAP_BYTES = 512 << 20
CAPPED = ["prlimit", f"--data={CAP_BYTES}"]
SENSORS = 1000
SCRIPT = """CREATE STREAM s (ts TIME, room KEY, id KEY, v REAL, w REAL) EVERY 1s FORGET AFTER 2m REPLAY;
CREATE QUERY kept AS FROM s POINT v < 80 SMOOTH avg(v) AS v OVER 10s MERGE avg(v) AS v BY room INTO file, down;
CREATE QUERY plain AS FROM s INTO down;
CREATE MODEL m ON s PREDICT v FROM w USING linear TRAIN OVER 2000 ROWS EVERY 50000 ROWS;"""
PASSING = ["SMOOTH median(v) AS v OVER 30s", "SMOOTH v USING auto", "SMOOTH v USING model(m)", "DEDUPLICATE",
           "SMOOTH avg(v) AS v OVER AUTO(2s TO 1m) REQUIRE confidence(v) <= 0.5", "MERGE v BY room USING buddy"]


def readings(second: int, chance: random.Random) -> bytes:
    """Each sensor lives for 100 seconds, and then another takes its place."""
    lines = [f"s,room={n // 10},id={n}-{(second + n) // 100} v={85 if chance.random() < 0.01 else chance.random():.2f},"
             f"w={chance.random():.2f} {1_700_000_000 + second}000000000\n" for n in range(SENSORS)]
    return ("".join(lines) + f"unknown{second} v=1\ns,id=x v=\n").encode()


def resident_mb(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def keep_busy(pid: int, ports: list[int], minutes: float) -> list[float]:
    control, feed = (socket.create_connection(("127.0.0.1", port)) for port in ports)
    replies, chance, sizes = control.makefile(), random.Random(1), []
    stalled: deque[socket.socket] = deque()
    start = time.monotonic()

    def ask(statement: str) -> None:
        control.sendall(statement.encode())
        assert json.loads(replies.readline())["ok"], statement

    for second in itertools.takewhile(lambda _: time.monotonic() - start < minutes * 60, itertools.count()):
        feed.sendall(readings(second, chance))
        time.sleep(max(0, start + second / 20 - time.monotonic()))
        if second % 50 > 0:
            continue
        turn = second // 50
        ask(f"CREATE QUERY q{turn} AS FROM s {PASSING[turn % len(PASSING)]};")
        if turn >= len(PASSING):
            ask(f"DROP QUERY q{turn - len(PASSING)};")
        stalled.append(socket.create_connection(("127.0.0.1", ports[0])))
        stalled[-1].sendall(f"TAIL {('plain', 's', 'sys.rejects', f'q{turn}')[turn % 4]};".encode())
        if len(stalled) > 12:
            stalled.popleft().close()
        sizes.append(resident_mb(pid))
    print(f"{second * SENSORS:,} readings, {second * SENSORS // 100:,} sensors, {turn} queries")
    return sizes


def soak(decant: Path, folder: Path, minutes: str = "20") -> bool:
    (folder / "a.esp").write_text(SCRIPT)
    (folder / "a.yaml").write_text(json.dumps({
        "control": ":0", "state": "state", "sources": [{"listen": ":0"}], "scripts": ["a.esp"],
        "sinks": {"file": {"to": "file:out.json"}, "down": {"to": "file:/dev/full", "spool": "64MB"}}}))
    with (folder / "log").open("w") as log, subprocess.Popen([*CAPPED, decant, "serve", folder / "a.yaml"],
                                                             stdout=subprocess.PIPE, stderr=log) as daemon:
        try:
            assert daemon.stdout and daemon.stdout.readline()
            ports = [int(port) for port in re.findall(r"127.0.0.1:(\d+)", (folder / "log").read_text())]
            sizes = keep_busy(daemon.pid, ports, float(minutes))
        finally:
            daemon.terminate()
    quarters = [statistics.median(sizes[len(sizes) * n // 4:len(sizes) * (n + 1) // 4]) for n in range(4)]
    print(f"resident MB by quarter: {', '.join(f'{size:.0f}' for size in quarters)}; at most {max(sizes):.0f}")
    return daemon.returncode == 0 and quarters[3] <= 1.1 * quarters[1]


def sort_time(decant: Path, folder: Path, copies: int) -> float:
    """Each copy of the shuffled workload comes 5,000 seconds later, and their rows take turns."""
    later = 'NR == 1 { print "ts,room,sensor,temp" } { for (n = 0; n < copies; n++) ' \
            'printf "%.0f,%s,%s,%s\\n", $1 + (n + NR) % copies * 5000000, $2, $3, $4 }'
    with (folder / "input.csv").open("w") as text:
        subprocess.run(["awk", "-F,", "-v", f"copies={copies}", later, folder / "shuffled.csv"], stdout=text,
                       check=True)
    start = time.monotonic()
    with (folder / "out.json").open("w") as output:
        run = subprocess.Popen([*CAPPED, decant, "run", Path(__file__).with_name("standard.esp"),
                                f"--input=env={folder}/input.csv"], stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(run.pid, 0)
    seconds = time.monotonic() - start
    with (folder / "out.json").open() as output:
        values = [json.loads(row)["temp"] for row in output]
    assert status == 0 and len(values) == 50_000 * copies and abs(sum(values) / copies - 997478.8927) < 0.01
    print(f"{5 * copies} million readings: {seconds:.1f} s, at most {usage.ru_maxrss / 1024:.0f} MB")
    return seconds


def sort(decant: Path, folder: Path) -> bool:
    workload = Path(__file__).with_name("workload.py")
    subprocess.run(f"'{sys.executable}' '{workload}' csv | tail -n +2 | shuf > shuffled.csv", shell=True, cwd=folder,
                   check=True)
    ratio = 1 / sort_time(decant, folder, 1) * sort_time(decant, folder, 10)
    print(f"ten times as many take {ratio:.1f} times as long")
    return ratio <= 12


def main(build: str, what: str = "daemon", *arguments: str) -> int:
    with tempfile.TemporaryDirectory(dir=build) as folder:
        places = Path(build).resolve() / "decant", Path(folder).resolve()
        return 0 if (sort(*places) if what == "sort" else soak(*places, *arguments)) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
