"""A history of every version opens whole, with the revisions that were under way."""
import tarfile

from harness import eventually
from kept import Kept, lines
from kept_state import KeptState
from scenario import VERSIONS

SCRIPT = """CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1m LATENESS 0 REPLAY;
            CREATE QUERY sums AS FROM s SMOOTH sum(v) AS v OVER 1h;
            CREATE QUERY counted AS FROM s SMOOTH sum(v) AS v OVER 100 ROWS;"""
MISSING = (70, 130, 190, 250)


def readings(minutes, sensors="abc"):
    return "".join(lines([60 * minute], minute / 4, sensor) for minute in minutes for sensor in sensors)


def sums(size, end):
    return [sum(range(first, first + size)) / 4 for first in range(0, end - size + 1, size)]


class KeptHistory(KeptState, Kept):
    def record(self, archive):
        """One late reading has been worked in, one waits in the checkpoint, and one is in the log."""
        daemon = self.serve(SCRIPT, state="state")
        daemon.feed("".join(readings([minute], "abc"[minute in MISSING:]) for minute in range(3030)))
        daemon.feed(readings(MISSING[:1], "a"))
        eventually(lambda: not any(query["revising"] for query in daemon.ask("SHOW QUERIES;")["rows"]))
        daemon.feed(readings(MISSING[1:2], "a"))
        daemon.ask("CHECKPOINT;")
        daemon.feed(readings(MISSING[2:3], "a"))
        eventually(lambda: daemon.show("STREAMS")["synced"] == 3 * 3030 - 1)
        daemon.crash()
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(self.folder / "state", "state")

    def test_it_has_its_readings_and_goes_on(self):
        for archive in filter(lambda path: path.exists(), (version / "history-folder.tar.xz" for version in VERSIONS)):
            self.unpack(archive)
            daemon = self.resume(SCRIPT)
            daemon.feed(readings(MISSING, "a") + readings(range(3030, 3130)))
            self.assertEqual(daemon.show("STREAMS")["reasons"], {"repeat": 3})
            self.assertEqual(self.values(daemon, "s", "--key=id=a"), [minute / 4 for minute in range(3130)])
            self.assertEqual(self.values(daemon, "sums", "--key=id=a"), sums(60, 3130))
            self.assertEqual(self.values(daemon, "counted", "--key=id=a"), sums(100, 3130))
            daemon.stop()
            (self.folder / "state").rename(self.folder / archive.parent.name)
        self.assertTrue((self.folder / "v3").exists())
