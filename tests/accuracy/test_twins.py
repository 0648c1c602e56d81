"""Bars that are measured from instruments which see the same thing."""
import math
import random
import statistics
from datetime import datetime

from harness import Test

START = 1_699_999_980
SECONDS = 24_000


def signal(box, second):
    return 20 + 30 * box + 8 * math.sin(second / 900)


def slow_noise(chance, length):
    """With a standard deviation of 1, and too slow for one stream to tell from a signal."""
    alike, value = math.exp(-1 / length), chance.gauss(0, 1)
    while True:
        value = alike * value + math.sqrt(1 - alike ** 2) * chance.gauss(0, 1)
        yield value


def readings(boxes=4, lasers="ab", change=lambda laser, second, value: value, late=0.0):
    chance = random.Random(1)
    errors = {(box, laser): slow_noise(chance, 150) for box in range(boxes) for laser in lasers}
    values = ((second + (late if laser == "b" else 0), box, laser, next(error) + chance.gauss(0, 0.5))
              for second in range(SECONDS) for (box, laser), error in errors.items())
    changed = ((second, box, laser, change(laser, second, signal(box, second) + error))
               for second, box, laser, error in values)
    return [f"{START + second},{box},{laser},{value:.3f}\n" for second, box, laser, value in changed if value]


class Twins(Test):
    def judged(self, lines, options="TWINS BY (box)", laser="a", since=6000, until=SECONDS):
        """The coverage of one laser's means of a minute, and their mean bar."""
        rows = self.run_query(f"CREATE STREAM s (ts TIME, box KEY, laser KEY, v REAL) EVERY 1s {options};"
                              "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 1m;", s="".join(lines))
        held, bars = [], []
        for row in rows:
            second = round(datetime.fromisoformat(row["ts"].replace("Z", "+00:00")).timestamp()) - START
            if row["laser"] == laser and since <= second < until:
                truth = statistics.mean(signal(int(row["box"]), second + i) for i in range(60))
                held.append(abs(row["v"] - truth) <= row["v_confidence"])
                bars.append(row["v_confidence"])
        print(f"{options}: {statistics.mean(held):.1%} held, bars of {statistics.mean(bars):.2f}")
        return statistics.mean(held), statistics.mean(bars)

    def assert_holds(self, judged):
        # A mean of 60 has a standard deviation of 0.94, so a perfect bar is 2.4. Two cannot tell whose error it is.
        self.assertGreater(judged[0], 0.99)
        self.assertLess(judged[1], 2 * 2.4)

    def test_a_slow_error_is_covered_only_with_twins(self):
        lines = readings()
        self.assertLess(self.judged(lines, "")[0], 0.95)
        self.assert_holds(self.judged(lines))

    def test_another_offset_gain_and_moment_of_reading_are_no_error(self):
        self.assert_holds(self.judged(
            readings(change=lambda laser, second, value: 2 * value + 7 if laser == "b" else value, late=0.4)))

    def test_bars_go_on_while_the_twin_is_silent(self):
        self.assert_holds(self.judged(
            readings(change=lambda laser, second, value: None if laser == "b" and second > 12000 else value),
            since=13000))

    def test_a_jam_widens_the_bars_of_both_while_it_lasts(self):
        lines = readings(change=lambda laser, second, value: 7999 if laser == "b" and 9000 <= second < 9600 else value)
        self.assertEqual(self.judged(lines, laser="b", since=9060, until=9600)[0], 1)
        self.assert_holds(self.judged(lines, since=14000))

    def test_one_noisy_twin_of_three_leaves_the_others_alone(self):
        chance = random.Random(2)
        lines = readings(2, "abc", lambda laser, second, value: value + (laser == "c") * 20 * chance.gauss(0, 1))
        self.assert_holds(self.judged(lines))
        self.assertGreater(self.judged(lines, laser="c")[1], 2.576 * 20 / math.sqrt(60))

    def test_a_spike_widens_no_bar_for_long_even_at_the_start(self):
        spikes = {0: 85, 5: 7999, 9000: 7999}
        self.assert_holds(self.judged(
            readings(change=lambda laser, second, value: spikes.get(second, value) if laser == "b" else value)))

    def test_a_copy_is_no_twin(self):
        own = readings(2, "a")
        lines = [copy for line in own for copy in (line, line.replace(",a,", ",b,"))]
        self.assertAlmostEqual(self.judged(lines)[1], self.judged(own, "")[1])
