"""The optimizer under decant run and decant tune, on simulated and on real sensors."""
import math
import random
import re
import statistics
import subprocess
import sys
from datetime import datetime

from harness import ROOT, Test, json_rows, real_data

START = 1_700_000_000
Z = 2.5758
STREAM = "CREATE STREAM s (ts TIME, sensor KEY, v REAL) EVERY 1s;"
AVERAGE = "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER AUTO(2s TO 10m) "


def epoch(row):
    return datetime.fromisoformat(row["ts"].replace("Z", "+00:00")).timestamp()


def readings(seconds, sensors=100, sigma=lambda second: 1, loss=0):
    """CSV of sensors whose true value is 20."""
    chance = random.Random(1)
    return "ts,sensor,v\n" + "".join(f"{START + second},m{sensor},{chance.gauss(20, sigma(second)):.3f}\n"
                                     for second in range(seconds) for sensor in range(sensors)
                                     if not loss or chance.random() >= loss)


def analytic_window(sigma, limit):
    return (Z * sigma / limit) ** 2


def share(rows, holds):
    return sum(map(holds, rows)) / len(rows)


def within(column, limit):
    return lambda row: (row[column + "_confidence"] or math.inf) <= limit


class Tuned(Test):
    def tuned(self, script, *inputs):
        """The rows of q, those of sys.tuning, and the summary."""
        files = [f"--input={name}" if "=" in name[:20] else f"--input=s={self.write('s.csv', name)}" for name in inputs]
        done = self.decant("run", self.write("q.esp", script), *files, "--output=q", "--output=sys.tuning=tuning.json")
        return json_rows(done.stdout), json_rows((self.folder / "tuning.json").read_text()), done.stderr


class OneWindow(Tuned):
    def test_it_settles_and_follows_the_noise_up_and_down(self):
        phases = ((0, 1), (3000, 2), (9000, 1), (14000, 0.5), (17000, None))
        data = readings(phases[-1][0], sigma=lambda second: next(s for at, s in phases[::-1] if at <= second))
        rows, changes, _ = self.tuned(STREAM + AVERAGE + "REQUIRE confidence(v) <= 0.5;", data)
        for (begin, sigma), (end, _) in zip(phases, phases[1:]):
            window = [change["value"] for change in changes if epoch(change) < START + end][-1]
            settled = [row for row in rows if (begin + end) / 2 <= epoch(row) - START < end - window]
            kept = share(settled, within("v", 0.5))
            print(f"sigma {sigma}: {window} s against {analytic_window(sigma, 0.5):.1f}, {kept:.1%} comply")
            self.assertTrue(1 <= window / analytic_window(sigma, 0.5) <= 1.5)
            self.assertGreaterEqual(kept, 0.95)
        self.assertEqual(sum(row["v_amount"] for row in rows), 100 * phases[-1][0])
        held = share(rows, lambda row: abs(row["v"] - 20) <= (row["v_confidence"] or 0))
        print(f"{held:.2%} of {len(rows)} bars hold the truth")
        self.assertGreaterEqual(held, 0.985)

    def test_steady_data_gives_no_more_swaps(self):
        script = STREAM + AVERAGE + "REQUIRE confidence(v) <= 0.5;"
        rows, changes, summary = self.tuned(script, readings(42_000))
        rounds_to_settle = int(re.search(r"after (\d+) rounds", self.tuned(script, readings(1500))[2])[1])
        rounds = int(re.search(r"met after (\d+) rounds", summary)[1]) - rounds_to_settle
        later = [change for change in changes if epoch(change) >= START + 1500]
        print(f"{len(later)} swaps in {rounds} rounds; {share(rows, within('v', 0.5)):.1%} of all rows comply")
        self.assertGreaterEqual(rounds, 200)
        self.assertLessEqual(len(later), 2)
        self.assertGreaterEqual(share(rows, within("v", 0.5)), 0.95)


class RealMotes(Tuned):
    def test_it_samples_nearly_as_little_as_hindsight_would(self):
        def run(rate, goal=""):
            script = ("CREATE STREAM s (ts TIME, mote KEY, t REAL FROM 'truth') EVERY 30s;"
                      f"CREATE QUERY q AS FROM s SAMPLE {rate} SMOOTH avg(t) AS t OVER 1h {goal};")
            rows = self.tuned(script, f"s={real_data('faults/intel.csv')}")[0]
            kept = sum(row["t_amount"] for row in rows if epoch(row) >= epoch(rows[0]) + 86_400)
            return kept, share(rows, within("t", 0.2))

        kept, complying = run("AUTO(0.01 TO 1)", "REQUIRE confidence(t) <= 0.2 MINIMIZE work")
        rates = [round(kept_of_hour / 120, 8) for kept_of_hour in range(2, 121)]
        fewest = next(fixed for fixed, its_share in map(run, rates) if its_share >= 0.95)
        print(f"{complying:.1%} comply; {kept} readings, against {fewest} at the best fixed rate")
        self.assertGreaterEqual(complying, 0.93)
        self.assertLessEqual(kept, 1.5 * fewest)


class LensLine(Tuned):
    def test_tuning_narrows_the_drift_and_brings_the_alarm_closer(self):
        sample = ROOT / "samples/lens"
        told = subprocess.check_output([sys.executable, "-B", sample / "simulate.py", self.folder], text=True)
        failure = epoch({"ts": told.split()[-1]})
        chance = random.Random(1)

        def random_start(auto):
            lowest, highest = float(auto[1]), float(auto[2])
            start = lowest * (highest / lowest) ** chance.random()
            return f"AUTO({auto[1]} TO {auto[2]} START {round(start, 2) if lowest < 1 else round(start)})"

        def run(script):
            rows = self.tuned(script, *(f"{name}={name}.csv" for name in ("centre", "edges", "axial")))[0]
            bars = [row["drift_accuracy"] + (row["drift_confidence"] or math.inf)
                    for row in rows if epoch(row) > failure - 1200 and row["drift"] is not None]
            alarms = [epoch(row) for row in rows if row["service_due"] and epoch(row) > failure - 1800]
            return statistics.median(bars), failure - alarms[0]

        cuts, early = [], []
        for _ in range(21):
            script = (sample / "lens.esp").read_text().replace("maintenance AS", "q AS")
            script = re.sub(r"AUTO\(([\d.]+) TO ([\d.]+)[^)]*\)", random_start, script)
            (bar_before, early_before), (bar, early_after) = run(script + "ALTER QUERY q PAUSE;"), run(script)
            cuts.append(1 - bar / bar_before)
            early.append((early_before, early_after))
        before, after = (statistics.median(side) for side in zip(*early))
        print(f"the bar is cut by {statistics.median(cuts):.0%}; the alarm is {after} s early, from {before} s")
        self.assertGreaterEqual(statistics.median(cuts), 0.74)
        self.assertLess(after, before)
        self.assertGreaterEqual(min(early_after for _, early_after in early), 0)


class Goals(Tuned):
    def last(self, changes):
        return {change["parameter"]: change["value"] for change in changes}

    def test_every_method_and_mode_meets_the_limit(self):
        data = readings(2000, sensors=20)
        for way in ("USING guided(replays => 150)", "USING qes(replays => 100)", "USING montecarlo(replays => 60)",
                    "USING guided(replays => 150) MODE continuous", "MODE continuous", "PARTITION 5m"):
            with self.subTest(way):
                changes = self.tuned(f"{STREAM}{AVERAGE} REQUIRE confidence(v) <= 0.5 TUNE {way};", data)[1]
                self.assertTrue(27 <= changes[-1]["value"] <= 45, changes)

    def test_the_same_input_gives_the_same_rows(self):
        script = STREAM + AVERAGE + "MINIMIZE 2 * confidence(v) + granularity;"
        first = self.tuned(script, readings(1000, sensors=20))
        self.assertTrue(first[1])
        self.assertEqual(first, self.tuned(script, readings(1000, sensors=20)))

    def test_a_limit_that_the_data_defeats_runs_on_the_closest_setting(self):
        script = STREAM + AVERAGE.replace("10m", "20s") + "REQUIRE confidence(v) <= 0.1;"
        _, changes, summary = self.tuned(script, readings(1000, sensors=20))
        self.assertGreaterEqual(changes[-1]["value"], 19)
        self.assertRegex(summary, r"(?s)unmet after.*confidence\(v\) <= 0.1 is at 0.6\d*: on the present data")

    def test_the_last_limit_gives_way(self):
        data = readings(2000, sensors=20)
        for limits, least, most in (("confidence(v) <= 0.5, granularity <= 10s", 27, 40),
                                    ("granularity <= 10s, confidence(v) <= 0.5", 10, 10)):
            _, changes, summary = self.tuned(f"{STREAM}{AVERAGE} REQUIRE {limits};", data)
            self.assertTrue(least <= changes[-1]["value"] <= most, changes)
            self.assertIn(limits.split(", ")[1] + " is at", summary)

    def test_completeness_under_loss_is_met_without_flapping(self):
        # With a tenth lost, the 5th percentile of n readings is about 0.9 - 1.645 * 0.3 / sqrt(n).
        script = STREAM + AVERAGE + "REQUIRE completeness(v) >= 0.8;"
        _, changes, summary = self.tuned(script, readings(20_000, sensors=10, loss=0.1))
        self.assertRegex(summary, r"\bmet after")
        self.assertTrue(24 <= changes[-1]["value"] <= 80, changes)
        self.assertLessEqual(sum(epoch(change) > START + 3000 for change in changes), 2)

    def test_a_stuck_sensor_does_not_hold_the_others_back(self):
        data = re.sub(r",m0,.*", ",m0,20", readings(3000, sensors=10))
        _, changes, summary = self.tuned(STREAM + AVERAGE + "REQUIRE confidence(v) <= 0.5;", data)
        self.assertTrue(27 <= changes[-1]["value"] <= 45, changes)
        self.assertIn("stuck sensor", summary)

    def test_an_outage_is_no_cause_for_a_swap(self):
        lines = readings(9000, sensors=3).splitlines(keepends=True)
        data = "".join(lines[:1 + 3 * 3000] + lines[1 + 3 * 6000:])
        changes = self.tuned(STREAM + AVERAGE + "REQUIRE confidence(v) <= 0.5;", data)[1]
        self.assertLess(max(change["value"] for change in changes), 60)

    def test_a_partition_that_is_too_short_is_the_reason(self):
        script = STREAM + AVERAGE + "REQUIRE confidence(v) <= 0.5 TUNE PARTITION 1s;"
        self.assertIn("PARTITION is too short", self.tuned(script, readings(300, sensors=3))[2])

    def test_a_volume_limit_counts_the_quality_records(self):
        # 20 sensors give rows of 3 values, and 4 more in each quality window: 60 + 80 / w a second.
        script = STREAM + "CREATE QUERY q AS FROM s REQUIRE volume <= 70/s QUALITY WINDOW AUTO(1 TO 100);"
        data = readings(200, sensors=20)
        self.assertTrue(8 <= self.tuned(script, data)[1][-1]["value"] <= 10)
        rows = self.run_query(script, "--quality=windows", s=data)
        runs = [row["_quality"]["rows"] for row in rows if "_quality" in row]
        self.assertEqual(runs[0], 1)
        self.assertTrue(8 <= max(runs) <= 10)

    def test_rates_that_meet_at_a_join_are_matched(self):
        script = (STREAM + "CREATE STREAM f (ts TIME, w REAL) EVERY 250ms;"
                  "CREATE QUERY q AS FROM s SAMPLE AUTO(0.05 TO 1) JOIN (FROM f SAMPLE AUTO(0.01 TO 1)) WITHIN 1m "
                  "SMOOTH avg(v + w) AS x OVER 60s REQUIRE confidence(x) <= 1 MINIMIZE work;")
        noise = random.Random(2).gauss
        self.write("f.csv", "ts,w\n" + "".join(f"{START + i / 4},{noise(0, 1):.3f}\n" for i in range(24_000)))
        rates = self.last(self.tuned(script, readings(6000, sensors=10), "f=f.csv")[1])
        self.assertLess(rates["sample.rate"], 0.6)
        self.assertAlmostEqual(rates["sample.rate"], 4 * rates["sample2.rate"], places=5)

    def test_tune_prints_the_best_parameters_and_the_front(self):
        script = self.write("q.esp", STREAM + AVERAGE + "REQUIRE confidence(v) <= 0.5;")
        data = f"--input=s={self.write('s.csv', readings(3000, sensors=20))}"
        report, = json_rows(self.decant("tune", script, data).stdout)
        self.assertEqual(report["status"], "met")
        self.assertTrue(27 <= int(report["parameters"]["smooth.window"][:-1]) <= 40, report)
        self.assertGreater(len(report["front"]), 10)
        for point in report["front"]:
            self.assertAlmostEqual(point["confidence(v)"] * math.sqrt(point["granularity"]) / Z, 1, delta=0.1)
        untuned = self.write("fixed.esp", STREAM + AVERAGE + ";")
        self.assertIn("needs an AUTO, and REQUIRE", self.decant("tune", untuned, data, status=1).stderr)
        short = f"--input=s={self.write('s.csv', readings(8, sensors=2))}"
        self.assertIn("too little data", self.decant("tune", script, short, status=1).stderr)


class CorrelatedNoise(Tuned):
    def test_it_settles_and_keeps_its_limit_against_the_truth(self):
        seconds, limit = 40_000, 0.8
        for correlation in (0.5, 0.9):
            chance, errors, lines = random.Random(5), [0] * 20, ["ts,sensor,v\n"]
            for second in range(seconds):
                errors = [correlation * error + chance.gauss(0, math.sqrt(1 - correlation ** 2)) for error in errors]
                lines += [f"{START + second},m{sensor},{20 + error:.3f}\n" for sensor, error in enumerate(errors)]
            rows, changes, _ = self.tuned(STREAM + AVERAGE + f"REQUIRE confidence(v) <= {limit};", "".join(lines))
            needed = analytic_window(1, limit) * (1 + correlation) / (1 - correlation)
            settled = [row for row in rows if seconds / 4 <= epoch(row) - START < seconds - 600]
            kept, true = share(settled, within("v", limit)), share(settled, lambda row: abs(row["v"] - 20) <= limit)
            print(f"{correlation}: {changes[-1]['value']} s against {needed:.0f} after {len(changes)} swaps, "
                  f"{kept:.1%} comply, {true:.1%} truly")
            self.assertTrue(0.9 <= changes[-1]["value"] / needed <= 2.5)
            self.assertLessEqual(sum(epoch(change) - START > seconds / 2 for change in changes), 2)
            self.assertGreaterEqual(kept, 0.95)
            self.assertGreaterEqual(true, 0.99)
