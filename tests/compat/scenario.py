"""What a daemon goes through before and after its state is kept, and how a kept state is played on."""
import json
import os
import random
import tarfile
from pathlib import Path

from harness import ROOT, Test, eventually, json_rows, source

VERSIONS = sorted(Path(__file__).parent.glob("v*"))
START = 1_700_000_000
SINKS = {"rows": {"to": "file:out/rows.json"}, "runs": {"to": "file:out/runs.json", "quality": "windows"},
         "others": {"to": "file:out/others.txt"}}
# A watched file is remembered by its whole path. This one is the same in whichever folder the test runs.
SOURCES = [source(unmatched="others"), {"watch": "/proc/self/cwd/logger.csv", "stream": "watched"}]


def line(stream, keys, fields, second):
    return f"{stream},{keys} {fields} {START + second}000000000\n"


def readings(first, end):
    """Sensor d falls silent and comes back, and e is stuck for a while."""
    lines = []
    for second in range(first, end):
        chance = random.Random(second)
        for sensor in "abcde":
            w = round(second / 10 + chance.gauss(0, 1), 2)
            v = 85 if chance.random() < 0.03 else round(2 * w + chance.gauss(0, 0.3), 2)
            fields = f'v={7 if sensor == "e" and 70 < second < 130 else v},w={w},label="{chance.choice("xy")}"'
            if chance.random() > 0.05 and not (sensor == "d" and 90 < second < 125):
                lines.append(line("s", f"site={sensor < 'c'},id={sensor}", fields, second))
        for sensor, lag in (("near", 0), ("far", 45)):
            lines.append(line("loggers", f"id={sensor}", f"v={chance.gauss(0, 0.2):.3f}", second - lag))
        if not 100 < second < 120:
            fields = f"c={7 * second % 100},a={11 * second % 360},k={second // 9 % 3}"
            lines.append(line("kinds", "id=a", fields, second))
    # Two come out of order.
    lines[-9], lines[-2] = lines[-2], lines[-9]
    return "".join(lines)


def jumps(*seconds):
    return "".join(line("jumps", f"id={sensor}", f"v={second}", second) for sensor, second in seconds)


def logger(first, end):
    return "".join(f"{START + second},{second}\n" for second in range(first, end))


def present_scenario():
    """Its files, and its steps up to a checkpoint, in the log, and after the crash."""
    script = "".join((ROOT / "tests" / name).read_text()
                     for name in ("support/every_stage.esp", "compat/more_stages.esp"))
    steady = [(sensor, second) for second in range(5) for sensor in "abc"]
    return {
        "files": {"start.esp": script, "places.csv": "id,room\na,lab\nb,hall\nc,lab\nd,lab\n",
                  "doors.csv": "id,door\na,north\n"},
        "before": [
            ("ask", "CREATE TABLE doors FROM 'doors.csv';"),
            ("ask", "CREATE QUERY q26 AS FROM s JOIN doors USING (id) VIRTUALIZE 26 AS q INTO rows;"),
            ("feed", readings(0, 107) + "s,id=a v=oops 1\nelsewhere v=1\n" + jumps(*steady, ("a", 90_000))),
            ("write", "ts,v\n" + logger(0, 5), 5),
            ("ask", "CHECKPOINT;"),
            ("feed", readings(107, 113) + "s,id=a v=oops 2\nelsewhere v=2\n"),
            ("write", logger(5, 8), 8),
            ("ask", "CREATE QUERY q27 AS FROM s SMOOTH avg(v) AS v OVER 40s VIRTUALIZE 27 AS q INTO rows;"),
            ("ask", "CREATE QUERY passing AS FROM s;"),
            ("ask", "ALTER QUERY q19 SET smooth.window = 30s;"),
            ("ask", "FLUSH loggers;"),
            ("ask", "DROP QUERY passing;"),
            ("feed", readings(113, 116))],
        "after": [
            ("feed", readings(116, 170) + jumps(("b", 90_000), ("c", 90_001), ("a", 90_001))),
            ("write", logger(8, 10), 10)]}


class Scenario(Test):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)

    def start(self, scenario):
        for name, text in scenario["files"].items():
            self.write(name, text)
        return self.serve(scenario["files"]["start.esp"], SOURCES, sinks=SINKS, state="state")

    def streams(self, daemon):
        return {row["name"]: row for row in daemon.ask("SHOW STREAMS;")["rows"]}

    def play(self, daemon, steps):
        for action, text, *rows in steps:
            if action == "write":
                with (self.folder / "logger.csv").open("a") as file:
                    file.write(text)
                eventually(lambda: self.streams(daemon)["watched"]["received"] >= rows[0])
            else:
                getattr(daemon, action)(text)

    def record(self, archive):
        """The sinks cannot be written, so every row so far is in a spool."""
        scenario = present_scenario()
        self.write("out", "")
        daemon = self.start(scenario)
        self.play(daemon, scenario["before"])
        eventually(lambda: all(row["synced"] == row["received"] for row in self.streams(daemon).values()))
        daemon.crash()
        self.write("scenario.json", json.dumps(scenario))
        with tarfile.open(archive, "x:xz") as tar:
            for name in ("scenario.json", "logger.csv", "state"):
                tar.add(name)

    def finish(self, daemon):
        """All that a user can see of it."""
        # Older state has no counts of causes. tests/e2e/cleaning/test_causes.py restarts a daemon that has.
        seen = {"sensors": [{name: value for name, value in row.items() if "causes" not in name and name != "condition"}
                            for row in daemon.ask("SHOW SENSORS s;")["rows"]]}
        # Older versions kept this rough figure in double precision.
        for column in (column for row in seen["sensors"] for column in row["columns"].values()):
            column["confidence"] = column["confidence"] and round(column["confidence"], 3)
        for stream in self.streams(daemon):
            daemon.ask(f"FLUSH {stream};")
        for subject in ("STREAMS", "QUERIES"):
            seen[subject] = [{name: row.get(name) for name in ("name", "received", "emitted", "reasons")}
                             for row in daemon.ask(f"SHOW {subject};")["rows"]]
        eventually(lambda: all(sink["queued"] == 0 for sink in daemon.ask("SHOW SINKS;")["rows"]))
        daemon.stop()
        self.assertNotRegex(daemon.log.read_text(), "warning|error")
        # The order of q22's sensors depends on when its late readings are revised.
        seen["rows"] = sorted(json_rows((self.folder / "out/rows.json").read_text()),
                              key=lambda row: (row["q"], row["id"] if row["q"] == 22 else ""))
        seen["runs"] = json_rows((self.folder / "out/runs.json").read_text())
        # Without their times of arrival, which no two runs share.
        seen["others"] = [text.split()[:2] for text in (self.folder / "out/others.txt").read_text().splitlines()]
        return seen
