"""The methods of repair: the faults of the field, and sys.health."""
import math
import random

from harness import Test, json_rows

METHODS = ("auto", "hampel", "trend", "kalman", "speed(max => 2)")
STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s KEEP REPEATS;"


def group(seconds, value_of, sensors=6):
    chance = random.Random(3)
    return "".join(f"{t},{n},{value_of(t, n, 20 + n + 3 * math.sin(t / 50) + chance.gauss(0, 0.1))}\n"
                   for t in range(seconds) for n in range(sensors))


class OneSensor(Test):
    def cleaned(self, values, method, times=None):
        lines = "".join(f"{time},a,{value}\n" for time, value in zip(times or range(len(values)), values))
        return self.run_query(f"{STREAM} CREATE QUERY q AS FROM s SMOOTH v USING {method};", s=lines)

    def check(self, values, expected):
        for method in METHODS:
            with self.subTest(method):
                rows = self.cleaned(values, method)
                self.assertEqual([row["v"] for row in rows], expected)
                self.assertEqual([row["v_repaired"] for row in rows], [a != b for a, b in zip(values, expected)])

    def test_a_real_step_is_followed(self):
        self.check([10] * 50 + [50] * 50, [10] * 50 + [50] * 50)

    def test_a_bad_start_is_mended(self):
        self.check([4000] + [20] * 30, [20] * 31)

    def test_a_spike_goes(self):
        self.check([21, 85, 21], [21] * 3)
        self.check([21] * 30 + [85] + [21] * 30, [21] * 61)

    def test_auto_mends_a_first_burst(self):
        chance = random.Random(1)
        for length in range(2, 6):
            values = [chance.gauss(20, 0.1) + 3 * (350 <= place < 350 + length) for place in range(600)]
            self.assertLess(max(row["v"] for row in self.cleaned(values, "auto")), 20.5, length)

    def test_a_ramp_stays(self):
        self.check([84, 85, 86], [84, 85, 86])
        self.check(list(range(100)), list(range(100)))

    def test_no_spread_makes_no_outlier(self):
        for before in (3, 40):
            self.check([20] * before + [20.1, 20], [20] * before + [20.1, 20])

    def test_good_readings_pass_bit_for_bit_on_an_uneven_grid(self):
        chance = random.Random(1)
        times = sorted(chance.sample(range(1500), 1000))
        truth = [10 * math.sin(time / 40) + chance.gauss(0, 0.05) for time in times]
        values = [{50: 99, 75: ""}.get(place % 100, value) for place, value in enumerate(truth)]
        for method in METHODS:
            with self.subTest(method):
                rows = self.cleaned(values, method, times)
                self.assertEqual([row["v"] for row in rows if not row["v_repaired"]],
                                 [value for row, value in zip(rows, values) if not row["v_repaired"]])
                for row, value, true in zip(rows, values, truth):
                    if value != true:
                        self.assertTrue(row["v_repaired"])
                        self.assertAlmostEqual(row["v"], true, delta=0.3 if method != "trend" else 1.5)

    def test_wild_numbers_and_equal_times_harm_nothing_after_them(self):
        values = [1e308, -1e308, 1e308, 1e-300, 0, 5, 5] * 5 + [20 + place % 3 for place in range(300)]
        for method in METHODS:
            with self.subTest(method):
                rows = self.cleaned(values, method, [place // 2 for place in range(len(values))])
                self.assertEqual(len(rows), len(values))
                self.assertTrue(all(20 <= row["v"] <= 22 for row in rows[-100:]))

    def test_the_bars_of_good_readings_forget_the_outliers(self):
        chance = random.Random(2)
        values = [chance.uniform(0, 100) if chance.random() < 0.2 else chance.gauss(50, 0.1) for _ in range(2000)]
        bars = [row["v_confidence"] for row in self.cleaned(values, "auto")[1000:] if not row["v_repaired"]]
        self.assertAlmostEqual(sum(bars) / len(bars), 0.258, delta=0.06)


class Health(Test):
    def events(self, stages, lines):
        queries = "".join(f"CREATE QUERY q{number} AS FROM s {stage};" for number, stage in enumerate(stages))
        done = self.decant("run", self.write("q.esp", STREAM + queries), f"--input=s={self.write('s.csv', lines)}",
                           "--output=sys.health")
        return [(row["sensor"], row["column"], row["event"]) for row in json_rows(done.stdout)]

    def test_a_sensor_that_sticks(self):
        lines = group(300, lambda t, n, value: 7 if n == 2 and 100 <= t < 200 else value)
        self.assertEqual(self.events([""], lines), [("2", "v", "stuck"), ("2", "v", "recovered")])

    def test_a_column_of_nulls(self):
        lines = group(300, lambda t, n, value: "" if n == 2 and 100 <= t < 200 else value)
        self.assertEqual(self.events([""], lines), [("2", "v", "silent"), ("2", "v", "recovered")])

    def test_a_step_is_told_once(self):
        lines = group(300, lambda t, n, value: value + 9 * (n == 2 and t >= 100))
        self.assertEqual(self.events(["SMOOTH v USING auto", "SMOOTH v USING kalman"], lines), [("2", "v", "shifted")])

    def test_two_queries_that_outvote_a_sensor_tell_it_once(self):
        lines = group(900, lambda t, n, value: value + 30 * (n == 2 and 500 <= t < 700))
        self.assertEqual(self.events(["MERGE v USING auto", "MERGE avg(v) AS v REJECT OUTLIERS"], lines),
                         [("2", "v", "outvoted"), ("2", "v", "recovered")])

    def test_a_daemon_shows_who_is_outvoted(self):
        daemon = self.serve(STREAM[:-1] + " REPLAY; CREATE QUERY q AS FROM s MERGE v USING auto;")
        self.decant("send", "s", self.write("s.csv", group(600, lambda t, n, v: v + 5 * (n == 2 and t > 500))),
                    daemon.server)
        rows = daemon.ask("SHOW SENSORS;")["rows"]
        self.assertEqual([row["state"] for row in rows], ["ok", "ok", "outvoted", "ok", "ok", "ok"])
        self.assertAlmostEqual(rows[0]["columns"]["v"]["confidence"], 0.258, delta=0.08)
        daemon.ask("DROP QUERY q;")
        self.assertEqual({row["state"] for row in daemon.ask("SHOW SENSORS s;")["rows"]}, {"ok"})


class Neighbours(Test):
    def repaired(self, lines, after=0):
        rows = self.run_query(STREAM + "CREATE QUERY q AS FROM s MERGE v USING auto;", s=lines)
        return [row for row in rows[after:] if row["v_repaired"]]

    def test_a_step_that_all_sensors_see_is_real(self):
        self.assertEqual(self.repaired(group(800, lambda t, n, value: value + 10 * (t >= 500))), [])

    def test_a_majority_that_moves_together_is_soon_believed(self):
        lines = group(800, lambda t, n, value: value + 10 * (t >= 500 and n >= 2))
        rows = self.run_query(STREAM + "CREATE QUERY q AS FROM s MERGE v USING auto WHERE cause(v) IS NOT NULL;",
                              s=lines)
        self.assertEqual({row["id"] for row in rows if row["ts"] >= "1970-01-01T00:08:40"}, {"0", "1"})

    def test_a_majority_that_fails_each_in_its_own_way_is_not(self):
        lines = group(800, lambda t, n, value: value + 4 * n * (t >= 500 and n >= 2))
        self.assertEqual(sorted(row["id"] for row in self.repaired(lines)), sorted("2345" * 300))

    def test_a_bad_start_is_forgotten(self):
        for start in (1, 12):
            lines = group(800, lambda t, n, value: 85 if n == 0 and t < start else value + 3 * (n == 0 and t >= 700))
            self.assertEqual([row["id"] for row in self.repaired(lines)], ["0"] * 100)

    def test_a_signal_may_move_within_a_window(self):
        lines = group(3000, lambda t, n, value: value - n + 9 * (n == 0 and t >= 2400))
        for method in ("auto", "buddy"):
            rows = self.run_query(f"{STREAM} CREATE QUERY q AS FROM s VIRTUALIZE v AS raw "
                                  f"MERGE v OVER 1m USING {method} WHERE v_repaired;", s=lines)
            self.assertEqual([row["id"] for row in rows], ["0"] * 600)
            self.assertLess(max(abs(row["v"] - (row["raw"] - 9)) for row in rows), 0.6)

    def test_reject_outliers_comes_round_to_a_majority_that_agrees(self):
        lines = group(500, lambda t, n, value: value - n + 30 * (n < 3 and t > 300 + 5 * n), sensors=5)
        rows = self.run_query(STREAM + "CREATE QUERY q AS FROM s MERGE avg(v) AS v REJECT OUTLIERS;", s=lines)
        self.assertAlmostEqual(rows[-1]["v"], 50 + 3 * math.sin(499 / 50), delta=0.3)

    def test_a_large_group(self):
        lines = group(700, lambda t, n, value: value + 3 * (t >= 600 and n % 10 == 0), sensors=60)
        self.assertEqual(sorted(int(row["id"]) for row in self.repaired(lines)), sorted([*range(0, 60, 10)] * 100))
