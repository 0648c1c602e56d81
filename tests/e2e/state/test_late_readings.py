"""Late readings give first rows to everyone, and revisions to those who can take them."""
import random
import time

from harness import eventually
from kept import DAY, HOUR, Kept, lines, minutes
from servers import request

RAIN = """CREATE STREAM s (ts TIME, id KEY, v REAL PULSES) EVERY 1h CLOCK PER SENSOR REPLAY;
          CREATE QUERY hourly AS FROM s SMOOTH sum(v) AS v OVER 2h;
          CREATE QUERY direct AS FROM s SMOOTH sum(v) AS v OVER 1d;
          CREATE QUERY second AS FROM hourly SMOOTH sum(v) AS v OVER 1d;"""
SUMS = """CREATE STREAM s (ts TIME, id KEY, v REAL NOISE 0.1) EVERY 1m LATENESS 0 REPLAY {};
          CREATE QUERY q AS FROM s SMOOTH sum(v) AS v OVER 10m;"""


def hours(first, end):
    return lines(range(first * HOUR, end * HOUR, HOUR))


def fleet(first, end):
    return "".join(lines([60 * minute], sensor=f"m{number}") for minute in range(first, end) for number in range(50))


class Late(Kept):
    def test_a_sender_buffers_through_an_outage(self):
        daemon = self.serve("""CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s;
                               CREATE QUERY q AS FROM s SMOOTH count(v) AS v OVER 10s;""", http="127.0.0.1:0")
        start = int(time.time()) // 10 * 10 - 70 - DAY
        for sensor, seconds in (("a", range(18)), ("b", range(70)), ("a", range(18, 70))):
            body = lines([start + second for second in seconds], sensor=sensor)
            self.assertEqual(request(daemon.ports("http")[0], "POST", "/write", body)[0], 204)
        rows = self.export(daemon, "q", "--key=id=a")[:6]
        self.assertEqual([(row["v"], row["v_completeness"]) for row in rows], [(10, 1)] * 6)
        self.assertEqual((daemon.show("STREAMS")["rejected"], daemon.show("QUERIES")["rejected"]), (0, 0))

    def test_an_older_card_is_found_after_a_newer_one(self):
        daemon = self.serve(RAIN)
        tail = daemon.tail("second")
        daemon.feed(hours(46, 110))
        daemon.feed(hours(0, 46))
        for name in ("direct", "second"):
            self.assertEqual(self.values(daemon, name), [24] * 4)
        self.assertEqual([(row["ts"][8:10], row["v"]) for row in self.close(daemon, tail, "second")[:4]],
                         [("16", 2), ("17", 24), ("18", 24), ("15", 24)])

    def test_only_the_late_sensor_is_revised(self):
        daemon = self.serve(SUMS.format(""))
        plain, marked = daemon.tail("q"), daemon.tail("q", "WITH REVISIONS")
        daemon.feed(minutes(0, 4) + minutes(0, 31, "b"))
        daemon.feed(minutes(4, 20))
        self.assertEqual(self.values(daemon, "q", "--key=id=a"), [10, 10])
        self.assertEqual([(row["id"], row["v"], row.get("revision")) for row in marked.take(6)[4:]],
                         [("a", 10, 1), ("a", 10, None)])
        self.assertEqual([row["v"] for row in self.close(daemon, plain) if row["id"] == "a"], [4, 10])

    def test_a_reading_beyond_the_history_is_late(self):
        daemon = self.serve(SUMS.format("HISTORY 1h"))
        daemon.feed(minutes(0, 5) + minutes(6, 150) + minutes(151, 200))
        daemon.feed(minutes(5, 6) + minutes(150, 151))
        self.assertEqual(self.values(daemon, "q"), [9] + [10] * 18)
        self.assertEqual(daemon.show("STREAMS")["reasons"], {"late": 1})

    def test_a_window_is_not_revised_from_part_of_its_input(self):
        daemon = self.serve(SUMS.format("HISTORY 1h").replace("10m", "2h"))
        daemon.feed(minutes(0, 110) + minutes(111, 125))
        daemon.feed(minutes(110, 111))
        self.assertEqual(self.values(daemon, "q"), [119])
        self.assertEqual(daemon.show("STREAMS")["reasons"], {"late": 1})

    def test_with_history_none_a_late_reading_is_counted(self):
        daemon = self.serve(SUMS.format("HISTORY NONE"))
        daemon.feed(minutes(1, 15))
        daemon.feed(minutes(0, 1))
        self.assertEqual(daemon.show("STREAMS")["reasons"], {"late": 1})
        self.assertIn("keeps no history", self.decant("export", daemon.server, "s", status=1).stderr)

    def test_a_lone_sensors_backlog_does_not_move_the_clock_back(self):
        daemon = self.serve(SUMS.format(""))
        daemon.feed(minutes(0, 70) + minutes(80, 371))
        daemon.feed(minutes(70, 80))
        self.assertEqual(self.values(daemon, "q"), [10] * 37)

    def test_readings_that_were_accepted_are_used_although_an_import_runs_on(self):
        daemon = self.serve(SUMS.format("HISTORY 2h"))
        tail = daemon.tail("q")
        daemon.feed(minutes(0, 60) + minutes(0, 20, "b") + minutes(60, 2000))
        self.assertEqual([row["v"] for row in self.close(daemon, tail) if row["id"] == "b"], [10, 10])

    def test_a_late_level_holds_until_the_next(self):
        daemon = self.serve("""CREATE STREAM s (ts TIME, id KEY, v REAL, level REAL STEPS) EVERY 1m LATENESS 0 REPLAY;
                               CREATE QUERY q AS FROM s SMOOTH time_avg(level) AS v OVER 1h;""")
        daemon.feed(lines([0]).replace("v=", "level=") + minutes(1, 301))
        daemon.feed(lines([HOUR], 5).replace("v=", "level="))
        self.assertEqual(self.values(daemon, "q"), [1, 5, 5, 5, 5])

    def test_a_backlog_raises_no_alert(self):
        rng = random.Random(1)

        def noisy(sensors, first, end):
            return "".join(lines([60 * minute], rng.random(), its) for minute in range(first, end) for its in sensors)

        daemon = self.serve(SUMS.format(""))
        daemon.feed(noisy("abc", 0, 150) + noisy("bc", 150, 400) + noisy("abc", 400, 700))
        health = daemon.tail("sys.health")
        daemon.feed(minutes(150, 400))
        daemon.feed(noisy("abc", 700, 730))
        daemon.stop()
        self.assertEqual(health.rest(), [])

    def test_readings_that_differ_are_both_used_and_counted(self):
        daemon = self.serve(SUMS.format(""))
        daemon.feed(minutes(0, 11))
        daemon.feed(lines([60], 5))
        self.assertEqual(self.values(daemon, "q"), [15])
        self.assertEqual(daemon.show("STREAMS")["conflicting"], 1)

    def test_keep_repeats_counts_both(self):
        for option, total in (("", 10), ("KEEP REPEATS", 20)):
            daemon = self.serve(SUMS.format(option))
            for _ in range(2):
                daemon.feed(minutes(0, 11))
            self.assertEqual(self.values(daemon, "q"), [total])

    def test_a_tail_reads_the_history_after_a_crash_and_goes_on(self):
        daemon = self.serve(SUMS.format(""), state="state")
        daemon.feed(fleet(0, 6001))
        daemon.ask("CHECKPOINT;")
        daemon.crash()
        daemon = self.serve(SUMS.format(""), state="state")
        tail = daemon.connect()
        self.assertEqual(tail.ask("TAIL q SINCE 7d;"), {"ok": True, "complete": True})
        self.assertEqual({row["v"] for row in tail.take(600 * 50)}, {10})
        daemon.feed(fleet(6001, 6015))
        self.assertEqual([row["v"] for row in tail.take(50)], [10] * 50)


class Counters(Kept):
    """A meter gains 1 a minute. Whatever is revised, the first rows add up to its increase."""

    def start(self, kind):
        self.origin = int(time.time()) // HOUR * HOUR - 5 * HOUR - DAY
        daemon = self.serve(f"""CREATE STREAM s (ts TIME, id KEY, v REAL {kind}) EVERY 1m LATENESS 0;
                                CREATE QUERY q AS FROM s SMOOTH increase(v) AS v OVER 10m;""")
        return daemon, daemon.tail("q")

    def send(self, daemon, first, end, sensors="ab"):
        daemon.feed("".join(lines([self.origin + 60 * minute], 1000 + minute, sensor)
                            for minute in range(first, end) for sensor in sensors))

    def check(self, daemon, tail):
        eventually(lambda: not daemon.show("QUERIES")["revising"])
        self.send(daemon, 53, 76)
        self.assertEqual([round(value, 6) for value in self.values(daemon, "q", "--key=id=a")], [10] * 7)
        daemon.ask("FLUSH s;")
        self.assertAlmostEqual(sum(row["v"] for row in self.close(daemon, tail) if row["id"] == "a"), 75)

    def test_a_backlog_comes_while_the_window_after_the_gap_is_open(self):
        for kind in ("", "COUNTER"):
            daemon, tail = self.start(kind)
            self.send(daemon, 0, 15)
            self.send(daemon, 15, 51, "b")
            self.send(daemon, 51, 53)
            self.send(daemon, 15, 51, "a")
            self.check(daemon, tail)

    def test_an_outage_is_shared_out_in_revisions(self):
        daemon, tail = self.start("COUNTER")
        self.send(daemon, 0, 15)
        self.send(daemon, 15, 51, "b")
        self.send(daemon, 51, 53)
        self.check(daemon, tail)
