"""What a JOIN adds to the error bar of a partner that is older than the row."""
import random
from itertools import accumulate
from statistics import NormalDist, mean, median

from harness import Test

Z = NormalDist().inv_cdf(0.995)
SENSORS = range(40)
STREAMS = ("CREATE STREAM own (ts TIME, id KEY, v REAL NOISE 0) EVERY 2s;"
           "CREATE STREAM other (ts TIME, id KEY, w REAL NOISE {}) EVERY 2s;")


class OldPartners(Test):
    def rows(self, noise, signals, query):
        """The signals have a value for each second. `other` reads the even ones, and `own` asks at the odd ones."""
        def readings(column, first):
            return f"ts,id,{column}\n" + "".join(f"{second},{sensor},{signals[sensor][second]}\n"
                                                 for second in range(first, len(signals[0]), 2) for sensor in SENSORS)

        return self.run_query(STREAMS.format(noise) + f"CREATE QUERY q AS FROM own {query};",
                              own=readings("v", 1), other=readings("w", 0))

    def test_noise_is_not_taken_for_movement_where_sampled_rows_lie_close(self):
        chance = random.Random(1)
        signals = [[chance.gauss(0, 1) for _ in range(4000)] for _ in SENSORS]

        def bars(stages):
            rows = self.rows(1, signals, f"SAMPLE 0.05 JOIN (FROM other SAMPLE 0.05 {stages}) USING (id) WITHIN 1h")
            return [mean(row["w_confidence"] for row in rows if row["id"] == str(sensor) and row["w_confidence"])
                    for sensor in SENSORS]

        # Blocks of SAMPLE lie on a grid. The stages after it give rows at the times of the readings that it picked.
        on_grid = bars("")
        self.assertLess(mean(on_grid), 1.1 * Z)
        for stages in ("SMOOTH avg(w) AS w OVER 1 ROWS", "SAMPLE 1.1"):
            for bar, regular in zip(bars(stages), on_grid):
                self.assertLess(bar, 1.2 * regular, stages)

    def test_the_lag_on_a_walk_averages_out_and_that_on_a_drift_does_not(self):
        def means(drift):
            chance = random.Random(2)
            signals = [list(accumulate(chance.gauss(drift, 1) for _ in range(4000))) for _ in SENSORS]
            return self.rows(0, signals, "JOIN other USING (id) WITHIN 1m SMOOTH avg(v) AS v, avg(w) AS w OVER 800s")

        for drift in (0, 0.4):
            rows = means(drift)
            self.assertEqual(len(rows), 200)
            self.assertGreaterEqual(mean(abs(row["v"] - row["w"]) <= row["w_confidence"] for row in rows), 0.97)
        # The error is the mean of 400 steps of 1.
        self.assertLess(median(row["w_confidence"] for row in means(0)), 1.5 * Z / 20)
