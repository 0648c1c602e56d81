"""The whole program's error bars against a known truth."""
import math
import random
import subprocess
import sys
from datetime import datetime

from harness import ROOT, Test, json_rows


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


class LearnedNoise(Test):
    def learned(self, value_at):
        """The standard deviation that the last of 3,000 readings is given."""
        rng = random.Random(3)
        feed = "".join(f"{second},{value_at(second, rng.gauss(0, 1))}\n" for second in range(3000))
        return self.run_query("CREATE STREAM s (ts TIME, v REAL) EVERY 1s;", s=feed)[-1]["v_confidence"] / 2.5758

    def test_it_is_unmoved_by_trend_spikes_and_steps_and_follows_a_change(self):
        for name, value_at, expected in (("trend", lambda at, noise: 50 * at + noise, 1),
                                         ("spikes", lambda at, noise: noise + 80 * (at % 50 == 7), 1),
                                         ("steps", lambda at, noise: noise + 30 * (at // 100 % 2), 1),
                                         ("louder", lambda at, noise: noise * (3 if at > 2000 else 1), 3),
                                         ("quieter", lambda at, noise: noise * (1 if at > 2000 else 3), 1)):
            self.assertAlmostEqual(self.learned(value_at), expected, delta=0.1 * expected, msg=name)

    def test_rounding_that_noise_does_not_even_out_stays_in_the_bar(self):
        rng = random.Random(4)
        feed = "".join(f"{second},{level},{round(20 + level / 100 + rng.gauss(0, 0.03), 1)}\n"
                       for second in range(6000) for level in range(10))
        rows = self.run_query("CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s;"
                              "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 5m;", s=feed)
        held = [abs(row["v"] - 20 - int(row["id"]) / 100) <= row["v_confidence"] < 0.1 for row in rows]
        self.assertGreaterEqual(sum(held) / len(held), 0.985)


class LensLine(Test):
    def test_the_alarm_comes_before_the_failure_and_not_long_before(self):
        sample = ROOT / "samples/lens"
        told = subprocess.check_output([sys.executable, "-B", sample / "simulate.py", self.folder], text=True)
        failure = epoch({"ts": told.split()[-1]})
        inputs = [f"--input={name}={name}.csv" for name in ("centre", "edges", "axial")]
        fixed = self.write("fixed.esp", (sample / "lens.esp").read_text() +
                           "ALTER QUERY maintenance SET sample.rate = 0.5,"
                           "sample2.rate = 0.5, sample3.rate = 0.5, smooth2.window = 15, smooth3.window = 30;")
        rows = json_rows(self.decant("run", fixed, *inputs).stdout)
        early = [failure - epoch(row) for row in rows if row["service_due"]]
        print(f"the first alarm is {early[0]} s before the failure")
        self.assertTrue(0 < early[0] < 1200, early)
        self.assertTrue(all(row["service_due"] for row in rows if epoch(row) >= failure))
        self.assertGreaterEqual(sum(row["drift_completeness"] >= 0.9 for row in rows) / len(rows), 0.95)
