"""Ordinary jobs at their full size, with the default limits."""
from harness import IS_SANITIZED, Test, beyond_quick

DAY = 86_400
STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s REPLAY;"


def second_of(sensors):
    """The lines of one second, with places for its value and its time."""
    return "".join(f"s,id={n} v=@ #000000000\n" for n in range(sensors))


class LargeJobs(Test):
    def setUp(self):
        super().setUp()
        beyond_quick("time and memory")

    def test_a_daily_median_of_60_sensors_at_1_hz(self):
        script = STREAM + "CREATE QUERY q AS FROM s SMOOTH median(v) AS v OVER 1d;"
        sensors = 2 if IS_SANITIZED else 60
        second = second_of(sensors)
        feed = "".join(second.replace("@", str(t)).replace("#", str(DAY + t)) for t in range(DAY))
        daemon = self.serve(script)
        tail = daemon.tail("q")
        daemon.feed(feed)
        daemon.ask("FLUSH s;")
        for rows in (tail.take(sensors), self.run_query(script, s=feed)):
            self.assertEqual(len(rows), sensors)
            for row in rows:
                self.assertEqual(row["v_completeness"], 1)
                self.assertTrue(abs(row["v"] - 43199.5) <= row["v_confidence"] < 20, row)

    def test_150_000_sensors_under_auto(self):
        sensors, seconds = 200 if IS_SANITIZED else 150_000, 16
        second = second_of(sensors)
        for stage in ("SMOOTH", "MERGE"):
            daemon = self.serve(STREAM + f"CREATE QUERY q AS FROM s {stage} v USING auto;")
            for t in range(seconds):
                daemon.feed(second.replace("@", str(20 + t * 7 % 5 / 10)).replace("#", str(DAY + t)))
            daemon.ask("FLUSH s;")
            query = daemon.show("QUERIES")
            self.assertEqual((query["emitted"], query["rejected"]), (sensors * seconds, 0), query)
            daemon.stop()
