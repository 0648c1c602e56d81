"""Queries on sys.rejects that were stored before it had `sensor` and `seen` go on, with their open windows."""
from pathlib import Path

from kept_state import KeptState

KEPT = Path(__file__).parent / "v2/rejects-folder.tar.xz"
SCRIPT = """CREATE STREAM s (ts TIME, v REAL) REPLAY;
CREATE QUERY q AS FROM s POINT v < 50;
CREATE QUERY plain AS FROM sys.rejects;
CREATE QUERY tally AS FROM sys.rejects SMOOTH count(*) AS n, sum(CASE WHEN query = 'q' THEN 2 ELSE 0 END) AS twice
  OVER 5 ROWS;"""


class KeptRejects(KeptState):
    def record(self):
        self.keep(KEPT, SCRIPT, "s v=99 1000000000\n" * 3)

    def test_they_go_on_through_two_restarts(self):
        self.unpack(KEPT)
        for count in (4, 5):
            daemon = self.resume(SCRIPT)
            tally, plain, own = daemon.tail("tally"), daemon.tail("plain"), daemon.tail("sys.rejects")
            daemon.feed(f"s v={95 + count} 2000000000\n")
            self.assertEqual((plain.read()["reason"], own.read()["seen"]), ("point", "1970-01-01T00:00:02Z"))
            if count == 5:
                self.assertEqual(tuple(map(tally.read().get, ("n", "twice"))), (5, 10))
            daemon.stop()
