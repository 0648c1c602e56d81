"""The whole program's error bars against a known truth."""
import math
import random
from datetime import datetime

from harness import Test


def epoch(row):
    return round(datetime.fromisoformat(row["ts"].replace("Z", "+00:00")).timestamp())


class UndeclaredNoise(Test):
    def test_the_interval_of_a_smoothed_and_merged_value_holds_the_truth(self):
        def truth(room, second):
            return 20 + room + 3 * math.sin(second / 500)

        script = """CREATE STREAM s (ts TIME, room KEY, id KEY, v REAL) EVERY 1s;
                    CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER {}s MERGE avg(v) AS v BY room;"""
        for window, sensors, loss in ((2, 2, 0), (10, 4, 0), (10, 4, 0.2)):
            with self.subTest(window=window, sensors=sensors, loss=loss):
                rng = random.Random(window + loss)
                feed = "".join(f"{second},{room},{sensor},{truth(room, second) + rng.gauss(0, 0.2 + sensor / 4):.4f}\n"
                               for second in range(500 * window) for room in range(10) for sensor in range(sensors)
                               if rng.random() >= loss)
                rows = self.run_query(script.format(window), s=feed)
                held = sum(row["v_confidence"] is not None and row["v_confidence"] >= abs(
                    row["v"] - sum(truth(int(row["room"]), epoch(row) + i) for i in range(window)) / window)
                    for row in rows)
                print(f"window {window}, {sensors} sensors, loss {loss}: {held / len(rows):.2%} of {len(rows)}")
                self.assertEqual(len(rows), 5000)
                self.assertTrue(0.98 <= held / len(rows) <= 0.999, held / len(rows))
