"""The daemon's tests of its own error bars."""
import math
import random
import re
import urllib.request

from harness import Test

SCRIPT = """CREATE STREAM s (ts TIME, id KEY, v REAL {}) EVERY 1s REPLAY {};
            CREATE QUERY filled AS FROM s SMOOTH v USING auto;
            CREATE QUERY q AS FROM filled SMOOTH avg(v) AS v OVER 20s;"""


class Calibration(Test):
    def audited(self, declared="", options="", **settings):
        """On noise with a standard deviation of 1."""
        chance = random.Random(1)
        daemon = self.serve(SCRIPT.format(declared, options), **settings)
        self.assertEqual(daemon.ask("SHOW CALIBRATION q;"), {"ok": True, "level": 0.99, "coverage": None, "rows": []})
        daemon.feed("".join(
            f"s,id={sensor} v={20 + 3 * math.sin(second / 400) + chance.gauss(0, 1)} {second}000000000\n"
            for second in range(1_700_000_000, 1_700_004_000) for sensor in range(8)))
        daemon.ask("FLUSH s;")
        return daemon, daemon.ask("SHOW CALIBRATION q;")

    def test_sound_bars_hold_in_every_kind_of_test_and_metrics_say_the_same(self):
        daemon, reply = self.audited(options="TWINS", http="127.0.0.1:0", workers=2)
        self.assertEqual([row["test"] for row in reply["rows"]],
                         ["reading", "mean", "gap", "fill", "twin", "twin_mean"])
        with urllib.request.urlopen(f"http://127.0.0.1:{daemon.ports('http')[0]}/metrics") as response:
            metrics = response.read().decode()
        for row in reply["rows"]:
            self.assertGreater(row["coverage"], 0.97, row)
            self.assertGreater(row["tests"], 200, row)
            for metric, part in (("coverage", "coverage"), ("tests_total", "tests"), ("held_total", "held")):
                series = f'decant_calibration_{metric}{{query="q",column="v",test="{row["test"]}"}}'
                self.assertEqual(float(re.search(re.escape(series) + " (.*)", metrics)[1]), row[part])

    def test_noise_that_is_declared_at_a_third_shows(self):
        reply = self.audited("NOISE 0.333", "TWINS")[1]
        coverage = {row["test"]: row["coverage"] for row in reply["rows"]}
        for test in ("reading", "mean", "twin", "twin_mean"):
            self.assertAlmostEqual(coverage[test], math.erf(2.576 / 3 / math.sqrt(2)), delta=0.04, msg=test)
        self.assertEqual(reply["coverage"], min(coverage.values()))
