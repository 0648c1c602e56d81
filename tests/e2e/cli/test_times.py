"""Times as loggers and spreadsheets write them, in files and over sockets."""
from datetime import datetime, timedelta, timezone

from harness import Test, json_rows, source

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def unix(seconds):
    return (EPOCH + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def lines(times):
    return "".join(f"{time},{number}\n" for number, time in enumerate(times))


class Times(Test):
    def run_file(self, times, options="", *flags, status=0):
        script = self.write("s.esp", f"CREATE STREAM s (ts TIME {options}, v REAL);")
        data = self.write("s.csv", "ts,v\n" + lines(times))
        return self.decant("run", script, f"--input=s={data}", *flags, status=status)

    def read(self, times, options="", rejected=0):
        """The times that come out, in the order of the file."""
        done = self.run_file(times, options)
        self.assertIn(f" accepted, {rejected} rejected", done.stderr)
        return [row["ts"] for row in sorted(json_rows(done.stdout), key=lambda row: row["v"])]

    def over_socket(self, *packets, options=""):
        """The times that come out, and the stream's counts."""
        daemon = self.serve(f"CREATE STREAM s (ts TIME {options}, v REAL) MAX AHEAD 3650d REPLAY;",
                            [source(form="csv", stream="s")])
        tail = daemon.tail("s")
        for packet in packets:
            daemon.feed(lines(packet))
        daemon.ask("FLUSH s;")
        counts = daemon.show("STREAMS")
        return [row["ts"] for row in tail.take(counts["accepted"])], counts


class Stamps(Times):
    def test_a_short_year_needs_a_format(self):
        self.assertEqual(self.read([2403011000], "FORMAT '%y%m%d%H%M'"), ["2024-03-01T10:00:00Z"])
        self.assertEqual(self.read([2403011059, 2403011060]), [unix(2403011059), unix(2403011060)])
        script = self.write("short.esp", "CREATE STREAM s (ts TIME, v REAL); CREATE QUERY q AS FROM s;")
        done = self.decant("run", script, "--input=s=-", stdin="2403011000,1\n2403011010,2\n", status=1)
        self.assertIn("could be a date with a short year", done.stderr)

    def test_digits_that_spell_a_date_are_that_date(self):
        for stamp, time in (("20240301", "00:00:00"), ("2024030122", "22:00:00"), ("202403011005", "10:05:00"),
                            ("20240301100507", "10:05:07"), ("20240301100507250", "10:05:07.25"),
                            ("2024022924", "00:00:00"), ("2024030122.0", "22:00:00")):
            self.assertEqual(self.read([stamp]), [f"2024-03-01T{time}Z"], stamp)
        self.assertEqual(self.read([1951070112], "ZONE '+01:00'"), ["1951-07-01T11:00:00Z"])

    def test_a_slip_among_dates_is_rejected_wherever_it_comes(self):
        good = [2024030121, 2024030122, 2024030123]
        for slip in (2024023022, 2024030199):
            for place in range(4):
                self.assertEqual(self.read(good[:place] + [slip] + good[place:], rejected=1),
                                 [f"2024-03-01T{hour}:00:00Z" for hour in (21, 22, 23)])

    def test_counts_that_pass_through_dates_stay_counts(self):
        for first, step, count in ((2024030100, 1, 200), (2024030122, 60, 3), (2024030122, 3600, 30),
                                   (2024030090, 1, 30), (18999990, 37, 400), (1700000000, 1, 3)):
            times = range(first, first + step * count, step)
            self.assertEqual(self.read(times), list(map(unix, times)), first)
        self.assertEqual(self.read([2024030122], "UNIT s"), [unix(2024030122)])

    def test_over_a_socket(self):
        times, _ = self.over_socket([2024030122], [2024030123, 2024030200])
        self.assertEqual(times, ["2024-03-01T22:00:00Z", "2024-03-01T23:00:00Z", "2024-03-02T00:00:00Z"])
        counts = range(2024030095, 2024030130)
        self.assertEqual(self.over_socket(counts)[0], list(map(unix, counts)))

    def test_the_time_of_day_settles_a_live_count(self):
        self.decant("test", self.write("a.test", f"""CREATE STREAM s (ts TIME, v REAL);
test a
clock {unix(2024030122)}
feed s
  2024030122,1
expect s
  ts
  {unix(2024030122)}
"""))


class DayNumbers(Times):
    def test_they_are_refused_until_a_unit_settles_them(self):
        for flags in ((), ("--as-arrived",)):
            done = self.run_file([45352.25, 45352.75, 45353], "", *flags, status=1)
            self.assertIn("UNIT days or UNIT s", done.stderr)
            self.assertEqual(done.stdout, "")
        times, counts = self.over_socket([45352.25, 45353])
        self.assertEqual((times, counts["reasons"]), ([], {"bad_time": 2}))
        self.assertEqual(self.read([45352], "UNIT s"), [unix(45352)])

    def test_days_are_local_and_rounded_to_what_was_meant(self):
        for number, time in (("45352", "00:00:00"), ("45352.25", "06:00:00"), ("45352.4166666667", "10:00:00"),
                             ("45352.41666666666", "10:00:00"), ("45352.4167", "10:00:00"), ("45352.005", "00:07:12"),
                             ("45352.500012", "12:00:01"), ("45352.5000028935", "12:00:00.25"),
                             ('"45352,25"', "06:00:00")):
            self.assertEqual(self.read([number], "UNIT days"), [f"2024-03-01T{time}Z"], number)
        self.assertEqual(self.read([45352.5, 45474.5], "UNIT days ZONE 'Europe/Rome'"),
                         ["2024-03-01T11:00:00Z", "2024-07-01T10:00:00Z"])

    def test_seconds_that_pass_through_them_stay_seconds(self):
        for times in (range(0, 90000, 1800), range(43200, 90000, 1800), range(60000, -1, -5000)):
            self.assertEqual(self.read(times), list(map(unix, times)))

    def test_seconds_go_on_after_a_restart(self):
        for times, accepted in (([29000, 30500], 2), ([31000, 32000], 4)):
            daemon = self.serve("CREATE STREAM s (ts TIME, v REAL) REPLAY;", [source(form="csv", stream="s")],
                                state="state")
            daemon.feed(lines(times))
            self.assertEqual(daemon.show("STREAMS")["accepted"], accepted)
            daemon.ask("CHECKPOINT;")
            daemon.crash()


class ShortDates(Times):
    def test_they_are_refused_until_a_format_settles_them(self):
        for times, form, second in (([202312, 202401], "%Y%m", "2024-01-01"),
                                    ([240229, 240301], "%y%m%d", "2024-03-01"),
                                    ([2024060, 2024061], "%Y%j", "2024-03-01")):
            for spelled in (times, [float(time) for time in times]):
                done = self.run_file(spelled, status=1)
                self.assertIn("could be a date, or seconds", done.stderr)
                self.assertEqual(done.stdout, "")
            self.assertEqual(self.over_socket(times)[1]["reasons"], {"bad_time": 2})
            self.assertEqual(self.read(times, f"FORMAT '{form}'")[1], second + "T00:00:00Z")
            self.assertEqual(self.read(times, "UNIT s"), list(map(unix, times)))

    def test_years_are_refused_in_a_file_and_are_seconds_in_a_live_feed(self):
        years = [2023, 2024]
        for spelled in (years, [float(year) for year in years]):
            done = self.run_file(spelled, status=1)
            self.assertIn("could be a date, or seconds", done.stderr)
            self.assertEqual(done.stdout, "")
        self.assertEqual(self.read(years, "FORMAT '%Y'"), ["2023-01-01T00:00:00Z", "2024-01-01T00:00:00Z"])
        self.assertEqual(self.read(years, "UNIT s"), list(map(unix, years)))
        self.assertEqual(self.over_socket(years)[0], list(map(unix, years)))

    def test_seconds_that_pass_through_them_stay_seconds(self):
        for times in (range(202390, 202420), range(202401, 202420), range(2024001, 2024400), range(240310, 240290, -1),
                      range(0, 3000, 100), range(2000, 2200), range(2050, 1500, -10), [2000, 3000]):
            self.assertEqual(self.read(times), list(map(unix, times)))


class UnsetClocks(Times):
    GOOD = [1559206139000, 1559206141000, 1559206142000]

    def test_in_a_file(self):
        for bad in (1559206140, 0, "1970-01-01 00:00:07"):
            for place in range(4):
                times = self.GOOD[:place] + [bad] + self.GOOD[place:]
                self.assertEqual(self.read(times, "UNIT ms", rejected=1), [unix(ms // 1000) for ms in self.GOOD])
        self.assertIn("clock may be unset", self.run_file([0, *self.GOOD]).stderr)

    def test_more_of_them_than_a_batch_holds(self):
        good = range(1559206139, 1559206139 + 1000)
        self.assertEqual(self.read([*range(5000), *good], rejected=5000), list(map(unix, good)))

    def test_in_a_daemon(self):
        first, *rest = self.GOOD
        for packets in (([first], [1559206140], rest, [5], [6]), ([first, 1559206140, *rest, 5, 6],)):
            times, counts = self.over_socket(*packets, options="UNIT ms")
            self.assertEqual((times, counts["reasons"]), ([unix(ms // 1000) for ms in self.GOOD], {"bad_time": 3}))

    def test_small_numbers_and_old_records_are_kept(self):
        self.assertEqual(self.read([*range(20), 1559206139]), list(map(unix, [*range(20), 1559206139])))
        years = [f"{year}-01-01T00:00:00Z" for year in range(1970, 2020)]
        self.assertEqual(self.read(years), years)
        done = self.run_file(years[::-1], "", "--as-arrived")
        self.assertIn("50 accepted", done.stderr)


class Formats(Times):
    def test_day_of_the_year_and_hours_without_their_zeros(self):
        self.assertEqual(
            self.read(["2024 60 2330", "2024 60 2400", "2024 61 30", "2024 61 130", "2024 366 5", "2023 366 5"],
                      "FORMAT '%Y %j %H%M'", rejected=1),
            ["2024-02-29T23:30:00Z", "2024-03-01T00:00:00Z", "2024-03-01T00:30:00Z", "2024-03-01T01:30:00Z",
             "2024-12-31T00:05:00Z"])
        self.assertEqual(self.read(["2023060"], "FORMAT '%Y%j'"), ["2023-03-01T00:00:00Z"])

    def test_hour_24_ends_the_day(self):
        self.assertEqual(self.read(["24-03-2024 24:00", "31-12-2024 24:00", "24-03-2024 24:24", "24-24-2024 00:00"],
                                   "FORMAT '%d-%m-%Y %H:%M' ZONE 'Europe/Rome'", rejected=2),
                         ["2024-03-24T23:00:00Z", "2024-12-31T23:00:00Z"])


class RepeatedHour(Times):
    LOCAL = [f"2022-10-30 {time}" for time in ("00:30", "01:00", "01:30", "01:00", "01:30", "02:00", "02:30")]
    UTC = [unix(1667086200 + 1800 * step) for step in range(7)]
    ZONE = "ZONE 'Europe/London'"

    def test_in_either_order_wherever_the_file_starts(self):
        for end in (7, 6, 5):
            self.assertEqual(self.read(self.LOCAL[:end][::-1], self.ZONE), self.UTC[:end][::-1])
        for start in (0, 1, 2):
            self.assertEqual(self.read(self.LOCAL[start:], self.ZONE), self.UTC[start:])

    def test_sensors_side_by_side_and_files_that_overlap(self):
        text = "ts,id,v\n" + "".join(f"{self.LOCAL[step]},{id},{step}\n" for step in range(6, -1, -1) for id in "ab")
        script = self.write("s.esp", f"CREATE STREAM s (ts TIME {self.ZONE}, id KEY, v REAL) KEEP REPEATS;")
        done = self.decant("run", script, *(f"--input=s={self.write(name, text)}" for name in ("1.csv", "2.csv")))
        self.assertEqual([(row["ts"], row["v"]) for row in json_rows(done.stdout)],
                         [(time, step) for step, time in enumerate(self.UTC) for _ in range(4)])

    def test_the_zones_own_abbreviations(self):
        self.assertEqual(self.read(["2022-10-30 01:30 GMT", "2022-10-30 01:30 BST", "2022-10-30 01:30 EST"],
                                   self.ZONE, rejected=1), [self.UTC[4], self.UTC[2]])


class Since(Test):
    def test_a_tail_starts_at_a_time_in_the_streams_zone(self):
        daemon = self.serve("CREATE STREAM s (ts TIME ZONE '-05:00', v REAL) REPLAY; CREATE QUERY q AS FROM s;",
                            [source(form="csv", stream="s")])
        daemon.feed("2024-05-01 09:30,9\n2024-05-01 10:00,10\n")
        tail = daemon.connect()
        self.assertTrue(tail.ask("TAIL q SINCE '2024-05-01 10:00';")["ok"])
        self.assertEqual(tail.read()["v"], 10)


class Units(Test):
    def test_a_query_keeps_the_units_that_still_hold(self):
        daemon = self.serve("""
            CREATE STREAM s (ts TIME, id KEY, t REAL UNIT '°C', u REAL UNIT '°C', p REAL UNIT 'hPa') EVERY 1s;
            CREATE QUERY q AS FROM s SMOOTH t USING auto
              SMOOTH avg(t) AS t, max(u) AS u, last(p) AS p, count(t) AS n, slope(p) AS trend OVER 1m
              VIRTUALIZE t - u AS gap, t + 273.15 AS kelvin, t + p AS mixed, coalesce(t, u, 0) AS either;
            CREATE QUERY r AS FROM q MERGE median(t) AS middle;""")
        units = {"t": "°C", "u": "°C", "p": "hPa", "trend": "hPa/s", "gap": "°C", "either": "°C"}
        self.assertEqual([row["units"] for row in daemon.ask("SHOW QUERIES;")["rows"]], [units, {"middle": "°C"}])
        self.assertEqual(daemon.ask("EXPLAIN q;")["units"], units)
