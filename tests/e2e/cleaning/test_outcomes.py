"""Both `auto`s: real events survive, lasting faults are found, and health names the faulty and no others."""
import itertools
import math
import random

from harness import Test, json_rows

ALONE = "SMOOTH v USING auto"
BOTH = ALONE + " MERGE v USING auto"


def noisy(count, signal=lambda t: 20 + 3 * math.sin(t / 50), sigma=0.1, seed=1):
    chance = random.Random(seed)
    return [round(signal(t) + chance.gauss(0, sigma), 2) for t in range(count)]


def with_stretch(values, start, stretch):
    return values[:start] + list(stretch) + values[start + len(stretch):]


def office_co2(chance, days):
    """Four people come, have lunch and go, each at about the same time every day."""
    people = [0] * (days * 1_440)
    for day in range(4 * days):
        come, lunch, go = (day // 4 * 1_440 + int(chance.gauss(*when)) for when in ((510, 30), (730, 20), (1_050, 50)))
        for t in (*range(come, lunch), *range(lunch + 45, go)):
            people[t] += 1
    levels = itertools.accumulate(people, lambda level, count: level + (200 * count - level) / 50)
    return [round(420 + level + chance.gauss(0, 6)) for level in levels]


def lines_of(group):
    return "".join(f"{1_700_000_000 + 60 * t},{n},{value}\n"
                   for t, values in enumerate(zip(*group)) for n, value in enumerate(values))


class Cleaning(Test):
    def script(self, stages, kind="", options=""):
        return (f"CREATE STREAM s (ts TIME, id KEY, v REAL {kind}) EVERY 1m {options};"
                f"CREATE QUERY q AS FROM s {stages} VIRTUALIZE cause(v) AS why;")

    def cleaned(self, *group, stages=ALONE, **declared):
        """The rows of the first sensor."""
        return [row for row in self.run_query(self.script(stages, **declared), s=lines_of(group)) if row["id"] == "0"]

    def alerts(self, *group, stages="", **declared):
        done = self.decant("run", self.write("q.esp", self.script(stages, **declared)),
                           f"--input=s={self.write('s.csv', lines_of(group))}", "--output=sys.health")
        return [(row["sensor"], row["event"], row["detail"].split(" since")[0]) for row in json_rows(done.stdout)]

    def assert_kept(self, rows, values):
        self.assertEqual([row["v"] for row in rows], values)

    def assert_bars_hold(self, rows, truth):
        for row, true in zip(rows, truth):
            self.assertLessEqual(abs(row["v"] - true), row["v_confidence"], row)


class RealEvents(Cleaning):
    def test_a_pulse_that_decays_is_kept_and_its_bar_reaches_the_base(self):
        values = with_stretch(noisy(600, lambda t: 5), 400, [60, 35, 18, 9])
        rows = self.cleaned(values)
        self.assert_kept(rows, values)
        self.assertEqual(rows[400]["why"], "doubtful")
        self.assert_bars_hold(rows[400:402], [5, 5])

    def test_a_kettle_loses_only_its_first_boil(self):
        for sigma in (0, 3):
            values = noisy(4_000, lambda t: 100 + 2_000 * (150 <= t % 200 < 153), sigma)
            rows = self.cleaned(values)
            self.assertEqual([row["why"] for row in rows[150:153]], ["spike"] * 3)
            self.assert_kept(rows[200:], values[200:])

    def test_one_kettle_among_steady_households_is_kept(self):
        homes = [noisy(2_000, lambda t: 100, 3, seed) for seed in range(3)]
        homes[0] = [value + 2_000 * (150 <= t % 200 < 153) for t, value in enumerate(homes[0])]
        self.assert_kept(self.cleaned(*homes, stages=BOTH)[200:], homes[0][200:])

    def test_a_pump_that_runs_for_one_reading_loses_only_its_first_run(self):
        values = noisy(2_000, lambda t: 3 * (t % 47 == 40), 0.01)
        rows = self.cleaned(values)
        self.assertEqual([t for t, row in enumerate(rows) if row["v"] != values[t]], [40])

    def test_a_kettle_that_draws_1999_is_no_marker(self):
        values = [1_999 if 150 <= t % 200 < 153 else value for t, value in enumerate(noisy(1_000, lambda t: 100, 3))]
        self.assert_kept(self.cleaned(values)[200:], values[200:])

    def test_a_machine_that_cycles_is_soon_no_longer_doubted(self):
        values = noisy(3_000, lambda t: 12 + 25 * (t % 30 >= 27), 0.3)
        rows = self.cleaned(values)
        self.assert_kept(rows[500:], values[500:])
        self.assertEqual({row["why"] for row in rows[500:2_980]}, {None})

    def test_the_inrush_of_a_fridge_is_no_shift(self):
        chance = random.Random(3)
        values = [2 if t % 45 < 30 else round(chance.gauss(92, 2) + chance.uniform(0, 500) * (t % 45 == 30), 1)
                  for t in range(20_000)]
        self.assertLessEqual(len(self.alerts(values, stages=ALONE)), 3)

    def test_a_pump_that_starts_among_idle_ones_is_kept(self):
        pumps = [[abs(value) for value in noisy(900, lambda t: 0, 0.02, seed)] for seed in range(3)]
        pumps[0] = with_stretch(pumps[0], 300, noisy(300, lambda t: 15))
        self.assert_kept(self.cleaned(*pumps, stages=BOTH), pumps[0])

    def test_lights_that_are_switched_in_turn_are_soon_left_alone(self):
        rooms = [[value if 500 + 10 * n <= t % 1_440 < 1_040 + 10 * n else 37
                  for t, value in enumerate(noisy(5 * 1_440, lambda t: 457, 3, n))] for n in range(3)]
        rows = self.run_query(self.script(BOTH), s=lines_of(rooms))
        self.assertNotIn("jammed", {row["why"] for row in rows})
        self.assertEqual({row["v_repaired"] for row in rows[3 * 2 * 1_440:]}, {False})

    def test_a_long_meeting_in_one_room_is_no_drift(self):
        rooms = [noisy(4_000, lambda t: 650 + 200 * math.sin(t / 229), 5, seed) for seed in range(4)]
        for t in range(1_000):
            meeting = 350 * (1 - math.exp(-min(t, 240) / 40)) * math.exp(-max(t - 240, 0) / 40)
            rooms[0][3_000 + t] = round(rooms[0][3_000 + t] + meeting, 2)
        self.assert_kept(self.cleaned(*rooms, stages=BOTH), rooms[0])

    def test_offices_that_differ_now_and_then_are_no_twins(self):
        for seed in range(6):
            chance = random.Random(seed)
            rows = self.run_query(self.script(BOTH), s=lines_of([office_co2(chance, 7) for _ in range(4)]))
            self.assertLess(sum(row["v_repaired"] for row in rows), 0.0005 * len(rows), seed)

    def test_a_drive_that_comes_to_rest_first_is_trusted_once_the_others_do(self):
        drives = [[value if 500 <= t % 1_440 < 1_040 - 10 * (n == 0) else 100
                   for t, value in enumerate(noisy(1_900, lambda t: 457, 3, n))] for n in range(4)]
        self.assertEqual({row["why"] for row in self.cleaned(*drives, stages=BOTH)[1_090:]}, {None})

    def test_a_flood_that_comes_at_once_is_kept_once_it_falls(self):
        sites = [noisy(1_200, lambda t: 8 + math.sin(t / 40), 0.15, seed) for seed in range(4)]
        sites[0][600:] = [round(value + 200 * math.exp(-t / 60), 2) for t, value in enumerate(sites[0][600:])]
        rows = self.cleaned(*sites, stages=BOTH)
        self.assert_kept(rows[604:], sites[0][604:])
        self.assert_bars_hold(rows[600:604], sites[0][600:604])

    def test_the_inrush_of_a_motor_that_speeds_up_is_kept(self):
        values = with_stretch(noisy(800, lambda t: 10 + 8 * (t >= 500)), 500, [30])
        self.assert_kept(self.cleaned(values), values)

    def test_the_next_level_of_a_coarse_sensor_is_no_jam(self):
        values = [20 + t % 2 for t in range(300)] + [22] * 15 + [21, 20] * 20
        self.assert_kept(self.cleaned(values), values)

    def test_a_pump_that_stops_reads_zero(self):
        for stop in (60, 1_500):
            pumps = [noisy(2_000, lambda t: 15, 0.3, seed) for seed in range(3)]
            pumps[0] = with_stretch(pumps[0], stop, [0] * 400)
            rows = self.cleaned(*pumps, stages=BOTH)
            self.assert_kept(rows, pumps[0])
            self.assertEqual({row["why"] for row in rows[stop:stop + 400]}, {None})
            self.assertEqual(self.alerts(*pumps, stages=BOTH), [])

    def test_a_flood_at_one_site_is_doubted_and_among_twins_mended(self):
        sites = [noisy(1_500, lambda t: 8 + math.sin(t / 4), 0.15, seed) for seed in range(4)]
        truth = [8 + math.sin(t / 4) for t in range(1_500)]
        sites[0] = [round(value + 200 * math.exp(-((t - 1_000) / 25) ** 2), 2) for t, value in enumerate(sites[0])]
        rows = self.cleaned(*sites, stages=BOTH)
        self.assert_kept(rows, sites[0])
        self.assertEqual({row["why"] for row in rows[960:1_040]}, {"doubtful"})
        self.assert_bars_hold(rows[960:1_040], truth[960:1_040])
        rows = self.cleaned(*sites, stages=BOTH, options="TWINS")
        self.assertEqual({row["why"] for row in rows[960:1_040]}, {"outvoted"})
        self.assertLess(max(row["v"] for row in rows), 11)

    def test_a_rough_flood_is_no_burst_of_noise(self):
        chance = random.Random(5)
        sites = [noisy(1_500, lambda t: 8 + math.sin(t / 4), 0.15, seed) for seed in range(4)]
        sites[0] = [round(value + 200 * math.exp(-((t - 1_000) / 25) ** 2) * chance.gauss(1, 0.05), 2)
                    for t, value in enumerate(sites[0])]
        self.assert_kept(self.cleaned(*sites, stages=BOTH)[950:1_050], sites[0][950:1_050])

    def test_a_peak_that_the_whole_group_saw_is_real(self):
        group = [noisy(1_500, lambda t: 8 + 90 * (t % 400 == 399), 0.3, seed) for seed in range(3)]
        group[0][1_000] = 99
        rows = self.cleaned(*group, stages=BOTH)
        changed = [(t, row["why"]) for t, row in enumerate(rows) if row["v"] != group[0][t] or row["v_repaired"]]
        self.assertEqual(changed, [(1_000, "spike")])

    def test_a_level_that_keeps_coming_back_is_real_unless_it_is_a_marker(self):
        for level, blanked, alerts in ((2_000, 2 * 8, 2), (7_999, 10 * 8, 10)):
            values = [level if 150 <= t % 200 < 158 else value for t, value in enumerate(noisy(2_000, lambda t: 80, 2))]
            self.assertEqual(sum(row["v"] is None for row in self.cleaned(values)), blanked)
            self.assertEqual([event for _, event, _ in self.alerts(values)].count("stuck"), alerts)

    def test_loads_that_step_are_soon_left_alone(self):
        chance = random.Random(4)
        levels = [[chance.choice((10, 20, 30, 40)) for _ in range(13)] for _ in range(5)]
        loads = [noisy(3_000, lambda t: own[(t + 50 * n) // 250], 0.2, n) for n, own in enumerate(levels)]
        rows = self.run_query(self.script(BOTH), s=lines_of(loads))
        self.assertLess(sum(row["v_repaired"] for row in rows[5 * 1_500:]), 0.02 * 5 * 1_500)

    def test_a_coarse_sensor_is_left_alone(self):
        for sigma in (0.3, 0.8):
            values = [round(0.05 + 0.33 * round(steps), 2) for steps in noisy(2_000, lambda t: 0, sigma)]
            self.assertLessEqual(sum(row["v_repaired"] for row in self.cleaned(values)), 10)

    def test_an_early_step_is_real(self):
        for before in (3, 5, 8):
            values = [10] * before + [50] * 20
            self.assert_kept(self.cleaned(values), values)

    def test_a_ceiling_that_is_reached_smoothly_is_real(self):
        values = [min(value, 100) for value in noisy(1_500, lambda t: 80 - 25 * math.cos(t / 200))]
        self.assertGreater(values.count(100), 200)
        self.assert_kept(self.cleaned(values), values)
        self.assertEqual(self.alerts(values), [])


class LastingFaults(Cleaning):
    def test_a_jam_is_blanked_from_its_first_reading_until_the_sensor_is_back(self):
        values = with_stretch(noisy(900), 400, [7999] * 99 + [5000, 7999, 7999])
        rows = self.cleaned(values)
        self.assertEqual({(row["v"], row["why"]) for row in rows[400:502]}, {(None, "jammed")})
        self.assert_kept(rows[:400] + rows[502:], values[:400] + values[502:])
        self.assertEqual(self.alerts(values, stages=ALONE),
                         [("0", "stuck", "jammed at 7999"), ("0", "recovered", "it changes again")])

    def test_a_sensor_may_be_jammed_from_its_start(self):
        values = [7999] * 50 + noisy(200)
        rows = self.cleaned(values)
        self.assertEqual({(row["v"], row["why"]) for row in rows[1:50]}, {(None, "jammed")})
        self.assert_kept(rows[50:], values[50:])

    def test_an_error_code_is_a_jam_however_often_it_comes(self):
        for code in (-127, -200, 85):
            values = [code if t % 400 >= 370 else value for t, value in enumerate(noisy(2_400))]
            rows = self.cleaned(values)
            self.assertEqual([row["v"] for row in rows], [None if value == code else value for value in values])

    def test_a_wild_value_is_not_good_in_a_sensor_that_has_seldom_changed(self):
        slow = [20 + t // 20 % 8 / 10 for t in range(700)]
        self.assertEqual({row["why"] for row in self.cleaned(slow + [-127] * 50)[700:]}, {"jammed"})
        self.assertNotIn(None, {row["why"] for row in self.cleaned(slow + [85] * 50)[700:]})

    def test_a_jam_ends_though_the_signal_has_moved_on(self):
        values = with_stretch(noisy(900, lambda t: t / 10), 300, [500] * 300)
        self.assert_kept(self.cleaned(values)[600:], values[600:])

    def test_an_early_burst_does_not_teach_that_a_jam_is_usual(self):
        for start in (0, 4, 20, 90):
            values = with_stretch(with_stretch(noisy(1_200), start, [5_000] * 3), 1_000, [5_000] * 15)
            self.assertEqual({row["why"] for row in self.cleaned(values)[1_000:1_015]}, {"jammed"}, start)

    def test_a_freeze_on_a_trend_is_doubted(self):
        values = noisy(1_000, lambda t: t / 7)
        rows = self.cleaned(values[:600] + [values[600]] * 400)
        self.assertEqual({row["why"] for row in rows[620:]}, {"doubtful"})

    def test_a_far_step_that_goes_on_varying_is_doubted_until_it_is_the_usual(self):
        values = noisy(900, lambda t: 20 + 30 * (t >= 400))
        rows = self.cleaned(values)
        self.assert_kept(rows, values)
        self.assert_bars_hold(rows[400:490], [20] * 90)
        self.assertEqual({row["why"] for row in rows[510:]}, {None})

    def test_a_freeze_is_blanked_and_neighbours_fill_it(self):
        group = [noisy(1_200, seed=seed) for seed in range(3)]
        truth = group[0]
        group[0] = with_stretch(truth, 630, [truth[630]] * 200)
        self.assertEqual({(row["v"], row["why"]) for row in self.cleaned(group[0])[650:830]}, {(None, "frozen")})
        rows = self.cleaned(*group, stages=BOTH)[650:830]
        self.assertEqual({(row["v_repaired"], row["why"]) for row in rows}, {(True, "frozen")})
        self.assertLess(max(abs(row["v"] - true) for row, true in zip(rows, truth[650:])), 0.6)

    def test_zero_is_a_jam_only_in_a_sensor_that_sticks_and_has_never_been_off(self):
        stuck = with_stretch(noisy(1_500), 700, [85] * 150)
        values = with_stretch(stuck, 1_100, [0] * 100)
        self.assertEqual({row["why"] for row in self.cleaned(values)[1_100:1_200]}, {"jammed"})
        values = with_stretch(values, 300, [0] * 100)
        self.assertEqual({(row["v"], row["why"]) for row in self.cleaned(values)[1_100:1_200]}, {(0, None)})

    def test_a_sensor_that_keeps_spiking_is_named_and_one_spike_is_not(self):
        once = with_stretch(noisy(2_000), 500, [85])
        often = [85 if 500 <= t < 800 and t % 10 == 0 else value for t, value in enumerate(noisy(2_000))]
        self.assertEqual([alert[:2] for alert in self.alerts(once, often)], [("1", "spiking"), ("1", "recovered")])


class Gaps(Cleaning):
    def test_only_short_gaps_are_filled(self):
        for gap, method, is_filled in ((10, "auto", True), (11, "auto", False), (96, "auto", False),
                                       (29, "auto(max_gap => 30m)", True), (30, "auto(max_gap => 30m)", False),
                                       (2, "auto(max_gap => 2m)", False)):
            with self.subTest(gap=gap, method=method):
                rows = self.cleaned(with_stretch(noisy(500), 300, [""] * gap), stages=f"SMOOTH v USING {method}")
                self.assertEqual({(row["v"] is not None, row["why"]) for row in rows[300:300 + gap]},
                                 {(True, "filled") if is_filled else (False, None)})


class Kinds(Cleaning):
    def test_pulses_and_steps_are_neither_mended_nor_filled(self):
        group = [noisy(900, seed=seed) for seed in range(3)]
        group[0] = with_stretch(with_stretch(group[0], 300, [90, 20, "", 20]), 500, [22] * 200)
        for kind in ("PULSES", "STEPS"):
            rows = self.cleaned(*group, stages=BOTH, kind=kind)
            self.assert_kept(rows, [None if value == "" else value for value in group[0]])
            self.assertEqual({row["why"] for row in rows}, {None})
            self.assertEqual(self.alerts(*group, stages=BOTH, kind=kind), [])

    def test_a_direction_is_mended_round_the_circle(self):
        group = [[round(value % 360, 2) for value in noisy(900, lambda t: 9 * math.sin(t / 40), 1, seed)]
                 for seed in range(4)]
        truth = group[0]
        group[0] = with_stretch(with_stretch(truth, 377, [180]), 600, [(value + 90) % 360 for value in truth[600:700]])
        rows = self.cleaned(*group, stages=BOTH, kind="ANGLE")
        # The bias may be a pulse for its first five readings.
        self.assertEqual([t for t, row in enumerate(rows[:700]) if row["v_repaired"]], [377, *range(605, 700)])
        for row, true in zip(rows, truth):
            self.assertTrue(0 <= row["v"] <= 360, row)
            most = row["v_confidence"] if row["why"] == "doubtful" else 5
            self.assertLess(abs(math.remainder(row["v"] - true, 360)), most, row)

    def test_a_vane_that_reads_zero_in_a_calm_is_not_jammed(self):
        values = with_stretch(noisy(1_500, lambda t: 200, 15), 1_000, [0] * 60)
        self.assert_kept(self.cleaned(values, kind="ANGLE"), values)

    def test_a_counter_loses_its_glitches_and_keeps_its_leaps_rests_and_resets(self):
        truth = [*range(1_000, 1_300), *range(1_800, 1_900), *[1_900] * 200, *range(200)]
        values = with_stretch(with_stretch(truth, 100, [0]), 200, [999_999])
        self.assert_kept(self.cleaned(values, kind="COUNTER"), truth)
        self.assertEqual(self.alerts(values, stages=ALONE, kind="COUNTER"), [])
