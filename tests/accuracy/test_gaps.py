"""The bars of values that stand for readings which are missing, or were dropped on purpose."""
import math
import random
import statistics
from datetime import datetime

from harness import Test

START = 1_699_920_000  # A midnight.


def second_of(row):
    return round(datetime.fromisoformat(row["ts"].replace("Z", "+00:00")).timestamp()) - START


def bar(row, name="v"):
    return row[name + "_accuracy"] + row[name + "_confidence"]


class Gaps(Test):
    def rows(self, stages, points, options="EVERY 1s", declared=""):
        feed = "ts,v\n" + "".join(f"{START + second},{value}\n" for second, value in points)
        script = f"CREATE STREAM s (ts TIME, v REAL {declared}) {options}; CREATE QUERY q AS FROM s {stages};"
        return self.run_query(script, s=feed)

    def test_a_day_that_lacks_its_afternoon_holds_the_mean_of_all_its_hours(self):
        chance = random.Random(1)
        for first in (0, 6, 12, 18):
            hours = [hour for hour in range(6 * 24) if not first <= hour - 4 * 24 < first + 6]
            day = self.rows("SMOOTH avg(v) AS v OVER 1d",
                            [(3600 * hour, 15 - 6 * math.cos((hour - 3) * math.pi / 12) + chance.gauss(0, 0.1))
                             for hour in hours], "EVERY 1h")[4]
            self.assertEqual(day["v_completeness"], 0.75)
            self.assertTrue(abs(day["v"] - 15) <= bar(day) < 4, day)

    def test_a_sum_reaches_over_what_is_missing_and_a_count_stays_exact(self):
        whole, part = self.rows("SMOOTH sum(v) AS v, count(v) AS n OVER 10s",
                                [(second, 3) for second in range(20) if second not in (12, 13)], declared="NOISE 0")
        self.assertEqual((whole["v"], bar(whole), part["v"], part["n"], bar(part, "n")), (30, 0, 24, 8, 0))
        self.assertAlmostEqual(bar(part), 6)

    def test_what_deadband_dropped_is_within_the_bars_of_what_stands_for_it(self):
        chance, value, values = random.Random(2), 0, []
        for second in range(6000):
            value += chance.gauss(0, 0.1) + (chance.choice((-9, 9)) if second % 500 == 250 else 0)
            values.append(value)
        points = list(enumerate(values))
        for options in ("EVERY 1s", ""):
            for stage in ("RESAMPLE EVERY 1s USING hold", "RESAMPLE EVERY 1s MAX GAP 1h"):
                rows = self.rows("DEADBAND v 2 " + stage, points, options, "NOISE 0.01")
                self.assertGreater(len(rows), 5000)
                self.assertEqual([row for row in rows if abs(row["v"] - values[second_of(row)]) > bar(row)], [])
                if "hold" in stage:
                    self.assertLess(max(map(bar, rows)), 2.1)
        for row in self.rows("DEADBAND v 2 SMOOTH avg(v) AS v OVER 10m", points, declared="NOISE 0.01")[1:]:
            self.assertLessEqual(abs(row["v"] - statistics.mean(values[second_of(row):][:600])), bar(row))

    def test_few_readings_that_are_well_spread_give_a_bar_within_the_range_of_the_signal(self):
        chance = random.Random(5)
        values = [5 * math.sin(second / 300) + chance.gauss(0, 0.1) for second in range(12000)]
        points = list(enumerate(values))
        for stage, kept in (("DEADBAND v 1", points), ("", points[::60]), ("", sorted(chance.sample(points, 1200))),
                            ("", [point for point in points if point[0] % 100 < 10])):
            for row in self.rows(stage + " SMOOTH avg(v) AS v OVER 10m", kept)[1:-1]:
                error = abs(row["v"] - statistics.mean(values[second_of(row):][:600]))
                self.assertTrue(error <= bar(row) < 10, (stage, len(kept), row))

    def test_a_band_does_not_cancel_in_a_slope(self):
        rows = self.rows("DEADBAND v 1 RESAMPLE EVERY 1s USING hold SMOOTH slope(v) AS v OVER 30s",
                         [(second, second / 100) for second in range(3000)], declared="NOISE 0.001")
        self.assertGreater(len(rows), 90)
        self.assertEqual([row for row in rows if not abs(row["v"] - 0.01) <= bar(row) < 0.15], [])

    def test_a_value_that_is_held_through_an_outage_ages(self):
        def truth(second):
            return 10 * math.sin(second / 200)

        chance = random.Random(3)
        rows = self.rows("RESAMPLE EVERY 1s USING hold", [(second, truth(second) + chance.gauss(0, 0.3))
                                                          for second in range(20000) if second % 1000 < 900])
        held = [row for row in rows if second_of(row) % 1000 >= 900]
        self.assertGreater(statistics.mean(abs(row["v"] - truth(second_of(row))) <= bar(row) for row in held), 0.98)
        self.assertLess(statistics.median(bar(row) for row in rows[100:] if second_of(row) % 1000 < 900), 0.9)

    def test_the_maximum_of_skewed_noise_holds(self):
        chance = random.Random(4)
        for name, draw in (("exponential", lambda: chance.expovariate(1) - 1),
                           ("lognormal", lambda: chance.lognormvariate(0, 0.8) - math.exp(0.32))):
            rows = self.rows("SMOOTH max(v) AS v OVER 200s", [(second, 20 + draw()) for second in range(60000)])[2:]
            self.assertGreater(statistics.mean(row["v"] - 20 <= bar(row) for row in rows), 0.975, name)
