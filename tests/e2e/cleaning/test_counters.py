"""Counters with random faults: their increases add up to the true total."""
import collections
import itertools
import math
import random

from harness import Test

START = 1_767_225_600
PERIOD = 600
READINGS = 6 * 24 * 6
METERS = 40
HOUR = 3_600
WRAP = 4_096


class Meter:
    """Its readings, and the true total at each of their times."""

    def __init__(self, seed, faults):
        chance = random.Random(seed)
        start = START + chance.choice([0, 0, 7, 420])
        pace = chance.choice([1, 4, 20])
        shown, total, away_until, last_fault = chance.randrange(3_000, 4_000), 0, 0, -9
        shown += 50_000 if "long dip" in faults else 0
        low_until = depth = 0
        self.readings, self.totals = [], {}
        for number in range(READINGS):
            step = chance.randint(pace, 3 * pace)
            shown, total = shown + step, total + step
            is_inside = 12 < number < READINGS - 6
            fault = chance.choice(faults) if number - last_fault > 5 and chance.random() < 0.03 else None
            last_fault = number if fault else last_fault
            if fault == "reset" and is_inside:
                shown = chance.randint(0, step)
            if fault == "outage" and is_inside:
                away_until = min(number + chance.choice([3, 20, 170]), READINGS - 6)
            if fault == "long dip" and 12 < number < READINGS - 60:
                low_until, depth = number + chance.choice([3, 4, 8, 40]), pace * chance.choice([5, 11, 50, 400])
                last_fault = low_until
            if "wrap" in faults:
                shown %= WRAP
            wrong = {"dip": max(0, shown - step - 1), "zero": 0, "high": 4_294_967_295, "null": ""}
            self.totals[start + number * PERIOD] = total
            if number < low_until:
                fault, wrong = "low", {"low": shown - depth}
            if number >= away_until:
                self.readings.append((start + number * PERIOD, wrong.get(fault, shown) if is_inside else shown))
        self.total = total - self.totals[start]


class Counters(Test):
    def increases(self, faults, column, window="1h", stream=""):
        meters = {f"m{seed}": Meter(seed, faults) for seed in range(METERS)}
        lines = sorted((time, name, value) for name, meter in meters.items() for time, value in meter.readings)
        rows = self.run_query(f"CREATE STREAM s (ts TIME {'MARKS END' if stream == 'ends' else ''}, id KEY,"
                              f" v REAL NOISE 0 {column}) EVERY 10m {stream if stream != 'ends' else ''};"
                              f"CREATE QUERY q AS FROM s SMOOTH increase(v) AS v OVER {window};",
                              s="ts,id,v\n" + "".join(f"{time},{name},{value}\n" for time, name, value in lines))
        by_meter = collections.defaultdict(list)
        for row in rows:
            self.assertGreaterEqual(row["v"], 0)
            by_meter[row["id"]].append(row)
        self.assertEqual(by_meter.keys(), meters.keys())
        return [(meters[name], own) for name, own in by_meter.items()]

    def test_dips_glitches_and_outages_cost_nothing(self):
        faults = ["dip", "zero", "high", "null", "outage"]
        shapes = [("1h", ""), ("1h", "ends"), ("1h", "CLOCK PER SENSOR"), ("1d ZONE 'Asia/Kathmandu'", ""),
                  ("5 ROWS", "")]
        for column, (window, stream) in itertools.product(("", "COUNTER"), shapes):
            with self.subTest(column=column, window=window, stream=stream):
                for meter, rows in self.increases(faults, column, window, stream):
                    self.assertAlmostEqual(sum(row["v"] for row in rows), meter.total, 3)

    def test_long_dips_cost_nothing(self):
        for column in ("", "COUNTER"):
            with self.subTest(column=column):
                for meter, rows in self.increases(["long dip", "zero", "high", "null"], column):
                    self.assertAlmostEqual(sum(row["v"] for row in rows), meter.total, 3, rows[0]["id"])

    def steady(self, meters, column, before=""):
        """The whole hours of meters that gain 1 in 15 minutes. Each has the readings that it gets wrong."""
        lines = "".join(f"{START + 900 * number},{name},{wrong.get(number, 50_000 + number)}\n"
                        for number in range(101) for name, wrong in meters.items())
        rows = self.run_query(f"CREATE STREAM s (ts TIME, id KEY, v REAL NOISE 0 {column}) EVERY 15m;"
                              f"CREATE QUERY q AS FROM s {before} SMOOTH increase(v) AS v OVER 1h;",
                              s="ts,id,v\n" + lines)
        return {name: [row for row in rows if row["id"] == name][:25] for name in meters}

    def assert_four_an_hour(self, hours, furthest, widest=math.inf):
        for name, rows in hours.items():
            self.assertAlmostEqual(sum(row["v"] for row in rows), 100, 6, name)
            for number, row in enumerate(rows):
                self.assertLessEqual(abs(row["v"] - 4), row["v_confidence"] + 1e-6, (name, number))
                self.assertLessEqual(abs(row["v"] - 4), furthest, (name, number))
                self.assertLessEqual(row["v_confidence"], widest, (name, number))

    def test_each_hour_of_a_dip_is_within_its_bar(self):
        meters = {f"{depth}-{first}-{length}": {at: 50_000 + at - depth for at in range(first, first + length)}
                  for depth in (2, 3, 5, 11, 12, 20, 50, 500) for first in range(40, 44)
                  for length in (1, 2, 3, 4, 5, 8, 30)}
        for column in ("", "COUNTER"):
            with self.subTest(column=column):
                self.assert_four_an_hour(self.steady(meters, column), 11, 30)

    def test_made_up_rows_do_not_confirm_a_glitch(self):
        meters = {f"{value}-{at}": {at: value} for value in (0, 49_990, 50_500, 9_000_000) for at in range(40, 44)}
        stages = ("RESAMPLE EVERY 1m", "RESAMPLE EVERY 1m USING hold", "SAMPLE 10")
        for column, before in itertools.product(("", "COUNTER"), stages):
            with self.subTest(column=column, before=before):
                self.assert_four_an_hour(self.steady(meters, column, before), 2)

    def test_a_glitch_off_the_grid_is_no_consumption(self):
        meters = [(wrong, at) for wrong in (0, 9_000_000) for at in range(40, 48)]
        lines = "".join(f"{START + 900 * number + (20 if number % 2 else -20) * (0 < number < 100)},{wrong}-{at},"
                        f"{wrong if number == at else 50_000 + number}\n"
                        for number in range(101) for wrong, at in meters)
        for column in ("", "COUNTER"):
            rows = self.run_query(f"CREATE STREAM s (ts TIME, id KEY, v REAL NOISE 0 {column}) EVERY 15m;"
                                  "CREATE QUERY q AS FROM s RESAMPLE EVERY 1m SMOOTH increase(v) AS v OVER 1h;",
                                  s="ts,id,v\n" + lines)
            for wrong, at in meters:
                total = sum(row["v"] for row in rows if row["id"] == f"{wrong}-{at}")
                self.assertAlmostEqual(total, 100, 3, (column, wrong, at))

    def test_with_resets_and_wraps_the_total_is_within_the_bars(self):
        faults = ["dip", "zero", "high", "null", "outage", "reset"]
        wrapping = faults + ["wrap"]
        for column, own in (("", faults), ("", wrapping), ("COUNTER", faults), (f"COUNTER WRAPS AT {WRAP}", wrapping)):
            with self.subTest(column=column, faults=own):
                errors = []
                for meter, rows in self.increases(own, column):
                    error = abs(sum(row["v"] for row in rows) - meter.total)
                    self.assertLessEqual(error, sum(row["v_confidence"] for row in rows), rows[0]["id"])
                    errors.append(error / meter.total)
                self.assertLess(sorted(errors)[METERS // 2], 0.02)

    def test_each_hour_of_a_declared_counter_is_within_its_bar(self):
        held = exact = hours = 0
        for meter, rows in self.increases(["dip", "zero", "high", "outage", "wrap"], f"COUNTER WRAPS AT {WRAP}"):
            if START not in meter.totals:
                continue
            self.assertEqual(len(rows), READINGS * PERIOD // HOUR)
            for number, row in enumerate(rows[:-1]):
                truth = meter.totals[START + (number + 1) * HOUR] - meter.totals[START + number * HOUR]
                hours += 1
                held += abs(row["v"] - truth) <= row["v_confidence"] + 1e-6
                exact += row["v_confidence"] == 0
        self.assertGreaterEqual(held / hours, 0.99)
        self.assertGreater(exact / hours, 0.4)


class Glitches(Test):
    def total(self, values, column):
        rows = self.run_query(f"CREATE STREAM s (ts TIME, v REAL {column}) EVERY 1m;"
                              "CREATE QUERY q AS FROM s SMOOTH increase(v) AS v OVER 1h;",
                              s="".join(f"{START + 60 * t},{value}\n" for t, value in enumerate(values)))
        return sum(row["v"] or 0 for row in rows)

    def test_an_error_code_that_lasts_is_no_consumption(self):
        for column, code, length in itertools.product(("", "COUNTER"), (65_535, 50_000), (4, 10, 100)):
            with self.subTest(column=column, code=code, length=length):
                values = [code if 70 <= t < 70 + length else 8_000 + t for t in range(301)]
                self.assertAlmostEqual(self.total(values, column), 300)

    def test_a_counter_may_wrap_from_its_first_readings(self):
        for start in (0, 128, 246):
            values = [(start + 100 * t) % 256 for t in range(12)]
            self.assertAlmostEqual(self.total(values, "COUNTER WRAPS AT 256"), 1_100, msg=start)
