"""Totals of rows, bytes and values for each hour or day."""
import random
from collections import Counter

from harness import Test, eventually, json_rows

MIDNIGHT = 1_700_006_400
DAY = 86_400
STREAM = "CREATE STREAM s (ts TIME, sensor KEY, v REAL) EVERY 1m REPLAY;"


def walks(days, sensors=4):
    """Line protocol, by minute. The random walks are five times as lively in the afternoon."""
    chance, values, minutes = random.Random(1), [20.0] * sensors, []
    for minute in range(days * 1440):
        values = [value + chance.gauss(0, 0.25 if 720 <= minute % 1440 < 1080 else 0.05) for value in values]
        minutes.append("".join(f"s,sensor=m{sensor} v={value:.3f} {MIDNIGHT + 60 * minute}000000000\n"
                               for sensor, value in enumerate(values)))
    return minutes


class Caps(Test):
    def start(self, stages):
        self.daemon = self.serve(f"{STREAM} CREATE QUERY q AS FROM s {stages} INTO link;", state="state",
                                 sinks={"link": {"to": "file:link.json"}})

    def sent(self):
        """What the sink has written so far."""
        rows = self.daemon.show("QUERIES")["emitted"]
        path = self.folder / "link.json"
        return eventually(lambda: (text := path.read_text()).count("\n") >= rows and text)

    def limit(self):
        return self.daemon.ask("SHOW QUALITY q;")["rows"][0]

    def spending(self, stages, size, days=4, crash_at=None):
        """By the day of sending."""
        self.start(stages)
        minutes, totals = walks(days), [0]
        for day in range(days):
            if day == crash_at:
                self.daemon.feed("".join(minutes[day * 1440:day * 1440 + 900]))
                self.daemon.ask("CHECKPOINT;")
                self.daemon.crash()
                self.start(stages)
            self.daemon.feed("".join(minutes[day * 1440 + (900 if day == crash_at else 0):(day + 1) * 1440]))
            self.assertEqual((self.limit()["status"], self.limit()["dropped"]), ("met", 0))
            totals.append(size(self.sent()))
        return [after - before for before, after in zip(totals, totals[1:])]

    def assert_spent(self, days, cap):
        self.assertLessEqual(max(days), cap, days)
        self.assertGreaterEqual(min(days[1:]), 0.9 * cap, days)

    def test_a_cap_on_rows_is_spent_and_outlasts_a_crash(self):
        self.assert_spent(self.spending("COMPRESS v WITHIN AUTO(0.01 TO 10) REQUIRE rows <= 500/d",
                                        lambda text: text.count("\n"), crash_at=2), 500)

    def test_bytes_are_those_of_the_sink(self):
        self.assert_spent(self.spending("COMPRESS v WITHIN AUTO(0.01 TO 10) REQUIRE bytes <= 100KB/d", len), 100_000)

    def test_a_deadband_spends_its_volume(self):
        values_in_a_row = 3 + 4 / 20  # The time, the key and the value, and a record of quality for 20 rows.
        self.assert_spent(self.spending("DEADBAND v AUTO(0.01 TO 10) REQUIRE volume <= 1600/d",
                                        lambda text: values_in_a_row * text.count("\n")), 1600)

    def test_a_window_spends_its_rows(self):
        self.assert_spent(self.spending("SMOOTH avg(v) AS v OVER AUTO(1m TO 6h) REQUIRE rows <= 500/d",
                                        lambda text: text.count("\n")), 500)


class LastResort(Test):
    def run_on(self, stages):
        done = self.decant("run", self.write("q.esp", f"{STREAM} CREATE QUERY q AS FROM s {stages};"),
                           f"--input=s={self.write('s.lp', ''.join(walks(1)))}", "--output=q",
                           "--output=sys.rejects=rejects.json")
        return json_rows(done.stdout), json_rows((self.folder / "rejects.json").read_text()), done.stderr

    def test_rows_over_a_hard_cap_are_dropped_and_counted(self):
        rows, rejects, summary = self.run_on("SAMPLE AUTO(0.5 TO 1) REQUIRE rows <= 1000/d")
        self.assertEqual(len(rows), 1000)
        self.assertGreaterEqual(len(rows) + len(rejects), 4 * 720)
        self.assertEqual(Counter(reject["reason"] for reject in rejects).keys(), {"over_cap"})
        self.assertRegex(summary, r"(?s)unmet.* is at 28\d\d/d.* rows have been dropped")

    def test_a_fixed_tolerance_is_never_broken(self):
        free, _, _ = self.run_on("COMPRESS v WITHIN 0.1")
        rows, rejects, summary = self.run_on("COMPRESS v WITHIN 0.1 REQUIRE rows <= 100/d")
        self.assertEqual((rows, rejects), (free, []))
        self.assertIn("unmet", summary)

    def test_a_volume_drops_nothing(self):
        rows, rejects, summary = self.run_on("SAMPLE AUTO(0.5 TO 1) REQUIRE volume <= 7000/d")
        self.assertGreaterEqual(len(rows), 4 * 720)
        self.assertEqual(rejects, [])
        self.assertIn("unmet", summary)
