"""Limits hold for each sensor, and the status says how they stand."""
import math
import random
import statistics
from datetime import datetime

from harness import Test, eventually, json_rows

START = 1_700_006_400
STREAM = "CREATE STREAM s (ts TIME, sensor KEY, v REAL) EVERY 1s REPLAY;"
AVERAGE = "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER AUTO(2s TO 10m) "


def noisy(sigmas, seconds, seed=1):
    noise = random.Random(seed).gauss
    return "".join(f"s,sensor={name} v={noise(20, sigma):.3f} {START + second}000000000\n"
                   for second in seconds for name, sigma in sigmas.items())


def wave(period_s, second):
    return 10 * math.sin(2 * math.pi * second / period_s)


class Status(Test):
    def test_one_sensor_in_fifty_breaks_a_limit(self):
        daemon = self.serve(STREAM + "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 30s "
                                     "REQUIRE confidence(v) <= 1;")
        daemon.feed(noisy({**{f"m{n}": 1 for n in range(49)}, "loud": 10}, range(900)))
        quality = daemon.ask("SHOW QUALITY q;")
        self.assertEqual((quality["status"], quality["rows"][0]["sensors"]), ("unmet", ["loud"]))
        self.assertIn("'loud'", quality["reason"])

    def test_it_says_what_it_waits_for_and_follows_a_swap_within_ten_rows(self):
        daemon = self.serve(STREAM + AVERAGE + "REQUIRE confidence(v) <= 0.7; ALTER QUERY q SET smooth.window = 2s;")
        self.assertIn("waits for", daemon.ask("SHOW QUALITY q;")["reason"])
        daemon.feed(noisy({"a": 1}, range(1200)))
        self.assertEqual(daemon.ask("SHOW QUALITY q;")["status"], "unmet")
        daemon.ask("ALTER QUERY q SET smooth.window = 60s;")
        daemon.feed(noisy({"a": 1}, range(1200, 1200 + (10 * 60)), seed=2))
        self.assertEqual(daemon.ask("SHOW QUALITY q;")["status"], "met")

    def test_a_front_is_refused_while_sensors_are_tuned_apart(self):
        daemon = self.serve(STREAM + AVERAGE + "REQUIRE confidence(v) <= 1 TUNE PER SENSOR;")
        reply = daemon.control.ask("ALTER QUERY q MINIMIZE PARETO (confidence(v), volume);")
        self.assertIn("PER SENSOR", reply["error"]["message"])

    def test_a_long_search_starves_no_other(self):
        endless = ("CREATE QUERY endless AS FROM s SAMPLE AUTO(0.1 TO 1) DEADBAND v AUTO(0.01 TO 1) "
                   "MINIMIZE volume + error(v) TUNE USING montecarlo(replays => 100000);")
        daemon = self.serve(STREAM + endless + AVERAGE + "REQUIRE confidence(v) <= 0.5;", tuning={"cpu": "100%"})
        seconds = iter(range(0, 10 ** 6, 20))

        def is_met():
            first = next(seconds)
            daemon.feed(noisy({f"m{n}": 1 for n in range(100)}, range(first, first + 20), seed=first))
            return daemon.ask("SHOW QUALITY q;")["status"] == "met"
        eventually(is_met)
        self.assertLess(daemon.ask("SHOW QUALITY endless;")["tuning"]["replays"], 100_000)
        self.assertLess(*(daemon.ask(f"SHOW QUALITY {name};")["tuning"]["rounds"] for name in ("endless", "q")))


class Recorded(Test):
    def tuned(self, query, data):
        done = self.decant("run", self.write("q.esp", STREAM + query), f"--input=s={self.write('s.lp', data)}",
                           "--output=q", "--output=sys.tuning=tuning.json")
        return json_rows(done.stdout), json_rows((self.folder / "tuning.json").read_text())

    def test_each_sensor_gets_the_window_that_its_noise_needs(self):
        sigmas = {"calm": 0.7, "loud": 2}
        rows, changes = self.tuned(AVERAGE + "REQUIRE confidence(v) <= 0.5 TUNE PER SENSOR;",
                                   noisy(sigmas, range(20_000)))
        for name, sigma in sigmas.items():
            own = [row for row in rows if row["sensor"] == name]
            self.assertEqual(sum(row["v_amount"] for row in own), 20_000)
            window = [change["value"] for change in changes if change["sensor"] == name][-1]
            self.assertTrue(1 <= window / (2.5758 * sigma / 0.5) ** 2 <= 2, window)
            self.assertGreater(statistics.mean(row["v_confidence"] <= 0.5 for row in own[-100:-1]), 0.9)

    def test_a_rate_keeps_the_error_of_straight_lines(self):
        """A chord over h seconds lies up to A (2 pi h / P)^2 / 8 from a sine: 0.1 at h = 0.045 P.
        A row is picked at random from each block, so the best block is between h / 2 and h."""
        periods = {"slow": 1000, "fast": 200}
        data = "".join(f"s,sensor={name} v={wave(period, second):.4f} {START + second}000000000\n"
                       for second in range(12_000) for name, period in periods.items())
        for clause, best in (("", {"slow": 9, "fast": 9}), ("TUNE PER SENSOR", {"slow": 45, "fast": 9})):
            rows, _ = self.tuned("CREATE QUERY q AS FROM s SAMPLE AUTO(0.01 TO 1) REQUIRE error(v) <= 0.1 "
                                 f"MINIMIZE rows {clause};", data)
            for name, gap in best.items():
                late = [row for row in rows if row["sensor"] == name and row["ts"] >= "2023-11-15T02:30"]
                self.assertTrue(0.5 <= 3000 / len(late) / gap <= 1.15, (clause, name, 3000 / len(late)))

    def test_a_tolerance_is_as_wide_as_the_error_allows_if_rows_are_to_be_few(self):
        data = "".join(f"s,sensor=a v={wave(500, second):.4f} {START + second}000000000\n" for second in range(20_000))
        for objective, lowest, highest in (("MINIMIZE rows", 0.35, 0.5), ("", 0.01, 0.01)):
            rows, _ = self.tuned("CREATE QUERY q AS FROM s COMPRESS v WITHIN AUTO(0.01 TO 5) "
                                 f"REQUIRE error(v) <= 0.5 {objective};", data)
            self.assertTrue(lowest <= rows[-2]["v_accuracy"] <= highest, rows[-2])

    def test_a_tuned_deadband_states_the_band_that_holds_after_each_row(self):
        data = "".join(f"s,sensor=a v={wave(500, second):.4f} {START + second}000000000\n" for second in range(9000))
        rows, changes = self.tuned("CREATE QUERY q AS FROM s DEADBAND v AUTO(0.01 TO 5) REQUIRE rows <= 500/h;", data)
        self.assertGreater(len(changes), 3)
        seconds = [int(datetime.fromisoformat(row["ts"]).timestamp()) - START for row in rows]
        for row, begin, end in zip(rows, seconds, seconds[1:]):
            self.assertLessEqual(max(abs(wave(500, second) - row["v"]) for second in range(begin, end)),
                                 row["v_accuracy"] + 1e-4, row)
