"""Tuned queries go on from stored state, and so do queries that read sys.tuning before it had `sensor` and `period`."""
import math
import tarfile
from pathlib import Path

from harness import eventually
from kept_state import KeptState
from scenario import VERSIONS

READERS = Path(__file__).parent / "v3/tuning-readers-folder.tar.xz"
READING = """CREATE STREAM s (ts TIME, v REAL) EVERY 1s REPLAY;
CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER AUTO(2s TO 1m);
CREATE QUERY tally AS FROM sys.tuning SMOOTH sum(value) AS seconds OVER 3 ROWS;"""
TUNED = """CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1m REPLAY;
CREATE QUERY capped AS FROM s COMPRESS v WITHIN AUTO(0.001 TO 5) REQUIRE rows <= 100/d;
CREATE QUERY lines AS FROM s COMPRESS v WITHIN 100;
CREATE QUERY asleep AS FROM s SAMPLE AUTO(0.1 TO 1) AT SOURCE SMOOTH avg(v) AS v OVER 1h
  REQUIRE confidence(v) <= 1 TUNE PER SENSOR;"""
MIDNIGHT = 1_700_006_400


def waves(minutes):
    return "".join(f"s,id={name} v={size * math.sin(minute / 20):.4f} {MIDNIGHT + 60 * minute}000000000\n"
                   for minute in minutes for name, size in (("calm", 0.1), ("wild", 10)))


class KeptReaders(KeptState):
    def record(self, archive):
        daemon = self.serve(READING, state="state")
        for window in (5, 7):
            daemon.ask(f"ALTER QUERY q SET smooth.window = {window}s;")
        daemon.stop()
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(self.folder / "state", "state")

    def test_an_open_window_of_swaps_goes_on(self):
        self.unpack(READERS)
        daemon = self.resume(READING)
        tally = daemon.tail("tally")
        daemon.ask("ALTER QUERY q SET smooth.window = 11s;")
        self.assertEqual(tally.read()["seconds"], 5 + 7 + 11)


class KeptTuning(KeptState):
    def record(self, archive):
        """Half a day is in the checkpoint, and a quarter in the log."""
        daemon = self.serve(TUNED, state="state")
        daemon.feed(waves(range(720)))
        daemon.ask("CHECKPOINT;")
        daemon.feed(waves(range(720, 1080)))
        eventually(lambda: daemon.show("STREAMS")["synced"] == 2 * 1080)
        daemon.crash()
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(self.folder / "state", "state")

    def test_totals_open_lines_and_periods_go_on(self):
        for archive in filter(Path.exists, (version / "tuning-folder.tar.xz" for version in VERSIONS)):
            self.unpack(archive)
            daemon = self.resume(TUNED)
            sent = {query["name"]: query["emitted"] for query in daemon.ask("SHOW QUERIES;")["rows"]}
            self.assertEqual(daemon.ask("SHOW QUALITY capped;")["rows"][0]["spent"], sent["capped"])
            self.assertIn("calm", daemon.ask("SHOW QUALITY asleep;")["sensor_parameters"])
            lines = daemon.tail("lines")
            daemon.feed(waves(range(1080, 1090)))
            daemon.ask("FLUSH s;")
            self.assertEqual([row["v_amount"] for row in lines.take(2)], [1089, 1089])
            daemon.stop()
            (self.folder / "state").rename(self.folder / archive.parent.name)
        self.assertTrue((self.folder / "v4").exists())
