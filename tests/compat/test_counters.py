"""Windows of `increase` and rows of RESAMPLE that were stored before counters were judged go on."""
from pathlib import Path

from kept_state import KeptState

KEPT = Path(__file__).parent / "v2/counters-folder.tar.xz"
SCRIPT = """CREATE STREAM s (ts TIME, v REAL NOISE 0) EVERY 1s LATENESS 0 REPLAY;
CREATE QUERY brief AS FROM s SMOOTH increase(v) AS v OVER 10s;
CREATE QUERY summed AS FROM s SMOOTH increase(v) AS v OVER 1h;
CREATE QUERY grid AS FROM s RESAMPLE EVERY 500ms;"""
LIMITS = {"exact_values": 1}
AWAY = KEPT.with_name("away-counter-folder.tar.xz")
AWAY_SCRIPT = """CREATE STREAM s (ts TIME, id KEY, v REAL NOISE 0) EVERY 15m LATENESS 0 REPLAY;
CREATE QUERY q AS FROM s SMOOTH increase(v) AS v OVER 1h WHERE id = 'away';"""


def readings(first, end):
    """It gains 2 in a second, and is reset once."""
    return "".join(f"s v={2 * (second % 1000)} {second}000000000\n" for second in range(first, end))


def two_meters(first, end):
    """Each gains 1 in a period. One is away for longer than FORGET AFTER."""
    return "".join(f"s,id={name} v={5000 + number} {900 * (number + 4)}000000000\n" for number in range(first, end)
                   for name in ("here", "away") if name == "here" or not 50 < number < 220)


class AwayCounter(KeptState):
    def record(self):
        self.keep(AWAY, AWAY_SCRIPT, two_meters(0, 60))

    def test_its_last_value_outlives_forgetting(self):
        self.unpack(AWAY)
        daemon = self.resume(AWAY_SCRIPT)
        rows = daemon.tail("q")
        daemon.feed(two_meters(60, 224))
        daemon.ask("FLUSH s;")
        self.assertEqual(rows.read()["v"], 223 - 50)


class KeptCounters(KeptState):
    def record(self):
        self.keep(KEPT, SCRIPT, readings(100, 1505), limits=LIMITS)

    def test_nothing_is_lost_or_counted_twice(self):
        self.unpack(KEPT)
        daemon = self.resume(SCRIPT, limits=LIMITS)
        brief, summed, grid = (daemon.tail(name) for name in ("brief", "summed", "grid"))
        daemon.feed(readings(1505, 1525))
        daemon.ask("FLUSH s;")
        # The last stored window ended with the reading of second 1499, so the next one has eleven steps.
        self.assertEqual([row["v"] for row in brief.take(3)], [22, 20, 8])
        self.assertEqual(summed.read()["v"], 2 * (999 - 100) + 2 * 524)
        self.assertEqual([row["v"] for row in grid.take(3)], [1007, 1008, 1009])
