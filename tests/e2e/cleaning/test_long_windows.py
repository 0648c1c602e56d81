"""Aggregates that need all the values of a window, on windows that have too many to keep."""
import itertools
import math
import random

from harness import IS_SANITIZED, Test, json_rows

DAY = 86_400
COUNT = 3_000 if IS_SANITIZED else 12_000
SHARES = {"low": 0.01, "median": 0.5, "high": 0.9}
QUANTILES = "quantile(v, 0.01) AS low, median(v) AS median, quantile(v, 0.9) AS high"
SHAPES = {
    "ramp": lambda t, chance: t,
    "noise": lambda t, chance: chance.gauss(20, 3),
    "skewed": lambda t, chance: chance.lognormvariate(0, 1.5),
    "stepped": lambda t, chance: 10 * (t * 4 // COUNT),
    "saw": lambda t, chance: t % 64,
}


def quantile(values, share):
    ordered, rank = sorted(values), share * (len(values) - 1)
    return ordered[int(rank)] + rank % 1 * (ordered[math.ceil(rank)] - ordered[int(rank)])


def time_average(readings):
    area = sum((b - a) * (u + v) / 2 for (a, u), (b, v) in itertools.pairwise(readings))
    return area / (readings[-1][0] - readings[0][0])


def increase(readings):
    """For counters whose every drop is a reset."""
    return sum(v if v < u else v - u for (_, u), (_, v) in itertools.pairwise(readings))


def lines(series):
    return "".join(f"s,id={name} v={v} {t}000000000\n" for name, readings in series.items() for t, v in readings)


def shapes():
    chance = random.Random(1)
    return {name: [(DAY + t, shape(t, chance)) for t in range(COUNT)] for name, shape in SHAPES.items()}


def script(stages, column="NOISE 0", options=""):
    return f"CREATE STREAM s (ts TIME, id KEY, v REAL {column}) {options} REPLAY; CREATE QUERY q AS FROM s {stages};"


class Summaries(Test):
    def summed_up(self, text, series, *options):
        """A window keeps only 512 values."""
        return self.run_query(text, "--limit=exact_values=1", *options, s=lines(series))

    def check_quantiles(self, row, values, most_blur):
        for name, share in SHARES.items():
            bar = row[name + "_confidence"]
            self.assertLessEqual(abs(row[name] - quantile(values, share)), bar * 1.001, (name, row))
            widest = quantile(values, min(1, share + most_blur)) - quantile(values, max(0, share - most_blur))
            self.assertLessEqual(bar, widest * 1.001, (name, row))

    def test_the_bar_holds_the_exact_quantile_and_is_narrow(self):
        series = shapes()
        rows = self.summed_up(script(f"SMOOTH {QUANTILES}, quantile(v, 1) AS top OVER 1d"), series)
        self.assertEqual(len(rows), len(series))
        for row in rows:
            values = [value for _, value in series[row["id"]]]
            self.check_quantiles(row, values, 0.03)
            self.assertAlmostEqual(row["top"], max(values), 6)
            self.assertEqual(row["median_completeness"], 1)

    def test_so_it_does_in_sliding_windows(self):
        series, hop = shapes(), COUNT // 10
        for window in (f"{COUNT}s EVERY {hop}s", f"{COUNT} ROWS EVERY {hop} ROWS"):
            rows = self.summed_up(script(f"SMOOTH {QUANTILES}, count(*) AS n OVER {window}"),
                                  {name: [(t - DAY + 10 * COUNT, v) for t, v in series[name]] for name in series})
            whole = [row for row in rows if row["n"] == COUNT]
            self.assertEqual(len(whole), len(series))
            for row in whole:
                self.check_quantiles(row, [value for _, value in series[row["id"]]], 0.06)

    def test_a_merge_of_like_sensors_does_not_average_their_errors_out(self):
        ramp = shapes()["ramp"]
        (row,) = self.summed_up(script("SMOOTH median(v) AS v OVER 1d MERGE avg(v) AS v"), dict.fromkeys("abcd", ramp))
        (alone,) = self.summed_up(script("MERGE median(v) AS v OVER 1d"), {"a": ramp})
        self.assertLessEqual(abs(row["v"] - (COUNT - 1) / 2), row["v_confidence"])
        self.assertAlmostEqual(row["v_confidence"] / alone["v_confidence"], 1, 2)

    def test_the_bar_still_allows_for_what_noise_does_to_a_quantile(self):
        chance = random.Random(2)
        signals = {"flat": lambda t: 20, "wave": lambda t: 20 + 2 * math.sin(t / 300), "ramp": lambda t: t / 500}
        series = {name: [(DAY + t, signal(t) + chance.gauss(0, 1)) for t in range(COUNT)]
                  for name, signal in signals.items()}
        for row in self.summed_up(script(f"SMOOTH {QUANTILES} OVER 1d", "NOISE 1"), series):
            for name, share in SHARES.items():
                error = abs(row[name] - quantile([signals[row["id"]](t) for t in range(COUNT)], share))
                slack = 4 if name == "low" else 1.5
                self.assertTrue(error <= row[name + "_confidence"] <= error + slack, (name, row))

    def test_time_averages_and_increases_stay_exact(self):
        chance = random.Random(3)
        series = {name: [one for one in readings if chance.random() < 0.8] for name, readings in shapes().items()}
        for row in self.summed_up(script("SMOOTH time_avg(v) AS a OVER 1d"), series):
            self.assertAlmostEqual(row["a"] / time_average(series[row["id"]]), 1, 8)
            self.assertEqual(row["a_confidence"], 0)
        counters = {name: series[name] for name in ("ramp", "stepped", "saw")}
        glitches = [(t, {3: 0, 50: 1e9}.get(t % 97, 5_000 + v)) for t, v in series["ramp"][1:-1]]
        counters["glitchy"] = [(DAY, 5_000)] + glitches + [(DAY + COUNT, 5_000 + COUNT)]
        for row in self.summed_up(script("SMOOTH increase(v) AS b OVER 1d"), counters):
            self.assertAlmostEqual(row["b"], COUNT if row["id"] == "glitchy" else increase(series[row["id"]]), 6)
            # Only a reset leaves anything open.
            self.assertEqual(row["b_confidence"] == 0, row["id"] != "saw", row)

    def test_readings_that_come_long_after_their_time(self):
        def run(stage, readings):
            after_outage = readings[:1000] + readings[2000:] + readings[1000:2000]
            scattered = sorted(readings, key=lambda one: one[0] % 1000 == 7)
            rows = self.summed_up(script(stage), {"outage": after_outage, "scattered": scattered}, "--as-arrived")
            return {row["id"]: row for row in rows}

        readings = [(DAY + t, t * t % 1000) for t in range(COUNT)]
        rows = run("SMOOTH time_avg(v) AS a OVER 1d", readings)
        self.assertAlmostEqual(rows["outage"]["a"], time_average(readings), 5)
        self.assertEqual(rows["outage"]["a_confidence"], 0)
        self.assertLessEqual(abs(rows["scattered"]["a"] - time_average(readings)), rows["scattered"]["a_confidence"])
        readings = [(DAY + t, t % 407) for t in range(COUNT)]
        rows = run("SMOOTH increase(v) AS b OVER 1d", readings)
        self.assertEqual(rows["outage"]["b"], increase(readings))
        self.assertLessEqual(abs(rows["scattered"]["b"] - increase(readings)), rows["scattered"]["b_confidence"])

    def test_batches_workers_and_a_restart_change_nothing(self):
        text = script(f"SMOOTH {QUANTILES}, time_avg(v) AS a, increase(v) AS b OVER 2h EVERY 1h", "", "EVERY 1s")
        series, limit = shapes(), 40_000
        # Sensors that join later lower the capacity in the middle of a pane.
        feed = [f"s,id={name} v={series[name][t][1]} {DAY + t}000000000\n"
                for t in range(COUNT) for start, name in enumerate(series) if t >= start * 500]
        expected = self.run_query(text, f"--limit=exact_values={limit}", "--as-arrived", s="".join(feed))
        for workers, part in ((1, feed[:777]), (3, feed[777:7001]), (2, feed[7001:])):
            daemon = self.serve(text.replace("EVERY 1h;", "EVERY 1h INTO out;"), state="state", workers=workers,
                                limits={"exact_values": limit}, sinks={"out": {"to": "file:out.json"}})
            daemon.feed("".join(part))
            if part[-1] is feed[-1]:
                daemon.ask("FLUSH s;")
            daemon.stop()
        rows = json_rows((self.folder / "out.json").read_text())
        self.assertEqual(rows, expected)
