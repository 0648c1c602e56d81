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
        rates = [*(1 / block for block in range(100, 4, -1)), 0.225, 0.25, 0.3, 0.4, 0.5, 1]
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
        print(f"the bar is cut by {statistics.median(cuts):.0%}; the alarm is {after} s early, from {before} s", cuts, early)
        self.assertGreaterEqual(statistics.median(cuts), 0.74)
        self.assertLess(after, before)
        self.assertGreaterEqual(min(early_after for _, early_after in early), 0)
