"""Replacing a query or reloading a table loses nothing, and REPROCESS applies the change to the past."""
import random

from harness import eventually
from kept import DAY, Kept, lines, minutes
from servers import InfluxDb, request

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1m LATENESS 0 REPLAY {};"
ENERGY = "CREATE OR REPLACE QUERY q AS FROM s POINT v < {} SMOOTH sum(v) AS v OVER 1h{};"
HOURLY = "CREATE OR REPLACE QUERY q AS FROM s SMOOTH sum(v) AS v OVER 1h;"
GAINS = """CREATE TABLE gains FROM 'gains.csv';
           CREATE QUERY q AS FROM s JOIN gains USING (id) SELECT v * gain AS v SMOOTH sum(v) AS v OVER 1h;"""
VOTE = """CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1m LATENESS 0 REPLAY;
          CREATE QUERY q AS FROM s POINT v < {} MERGE v USING auto;"""


class Replacing(Kept):
    def test_a_widened_point_leaves_influxdb_the_whole_hour(self):
        influx = InfluxDb(self).start()
        request(influx.port, "POST", "/query?q=CREATE+DATABASE+lab")
        daemon = self.serve(STREAM.format("") + ENERGY.format(10, " INTO db"),
                            sinks={"db": {"to": f"http://127.0.0.1:{influx.port}/write?db=lab"}})
        tail = daemon.tail("q")
        daemon.feed(minutes(0, 31))
        daemon.ask(ENERGY.format(100, " INTO db"))
        daemon.feed(minutes(31, 61))
        self.assertEqual([(row["v"], row["v_completeness"]) for row in tail.take(1)], [(60, 1)])
        eventually(lambda: daemon.show("SINKS")["written"] == 1)
        self.assertEqual(influx.ask("SELECT v FROM q")["series"][0]["values"], [[DAY, 60]])

    def test_the_open_window_gets_the_readings_that_the_old_query_refused(self):
        daemon = self.serve(STREAM.format("") + ENERGY.format(10, ""))
        daemon.feed(minutes(0, 60) + lines(range(3600, 5400, 60), 20))
        daemon.ask(ENERGY.format(100, ""))
        daemon.feed(minutes(90, 121))
        self.assertEqual(self.values(daemon, "q"), [60, 30 * 20 + 30])

    def test_a_window_that_the_history_does_not_hold_carries_over(self):
        for history in ("HISTORY 10m", "HISTORY NONE"):
            daemon = self.serve(STREAM.format(history) + ENERGY.format(10, ""))
            tail = daemon.tail("q")
            daemon.feed(minutes(0, 31))
            daemon.ask(ENERGY.format(100, ""))
            daemon.feed(minutes(31, 61))
            self.assertEqual([row["v"] for row in self.close(daemon, tail)], [60, 1])

    def test_a_table_gets_one_more_row_and_is_reloaded(self):
        self.write("gains.csv", "id,gain\na,2\n")
        daemon = self.serve(STREAM.format("") + GAINS)
        tail = daemon.tail("q")
        daemon.feed(minutes(0, 31))
        self.write("gains.csv", "id,gain\na,2\nb,3\n")
        daemon.reload()
        daemon.feed(minutes(31, 61))
        self.assertEqual([row["v"] for row in self.close(daemon, tail)], [120, 2])

    def test_a_biased_sensor_stays_outvoted(self):
        rng = random.Random(1)

        def room(first, end):
            return "".join(lines([60 * minute], rng.gauss(20, 0.1) + 5 * (mote == 2 and minute >= 200), mote)
                           for minute in range(first, end) for mote in range(6))

        daemon = self.serve(VOTE.format(50))
        health = daemon.tail("sys.health")
        daemon.feed(room(0, 400))
        self.assertEqual([(row["sensor"], row["event"]) for row in health.take(1)], [("2", "outvoted")])
        daemon.reload(VOTE.format(100))
        daemon.feed(room(400, 600))
        values = self.values(daemon, "q", "--key=id=2", f"--from={DAY + 400 * 60}")
        self.assertGreater(len(values), 150)
        self.assertLess(max(values), 21)
        daemon.stop()
        self.assertEqual(health.rest(), [])

    def test_a_joined_set_point_is_remembered_for_as_long_as_the_join_says(self):
        script = STREAM.format("") + """
            CREATE STREAM wanted (ts TIME, id KEY, target REAL STEPS) REPLAY;
            CREATE QUERY q AS FROM s POINT v < {} JOIN wanted USING (id) WITHIN 30d SELECT v - target AS v;"""
        daemon = self.serve(script.format(10))
        daemon.feed(f"wanted,id=a target=21 {DAY - 20 * 86400}000000000\n" + minutes(0, 100))
        daemon.reload(script.format(100))
        daemon.feed(minutes(100, 200))
        daemon.ask("FLUSH wanted;")
        daemon.ask("FLUSH s;")
        self.assertEqual(self.values(daemon, "q"), [-20] * 200)


class Reshaping(Kept):
    """The sensor has sent 1 each minute for five hours, but for ten minutes from 01:10."""

    def start(self, stream=STREAM.format("")):
        daemon = self.serve(stream + HOURLY)
        daemon.feed(minutes(0, 70) + minutes(80, 301))
        return daemon

    def test_a_late_reading_takes_whole_windows_of_the_old_size(self):
        daemon = self.start()
        daemon.ask(HOURLY.replace("1h", "30m"))
        daemon.feed(minutes(70, 80))
        self.assertEqual(self.values(daemon, "q"), [60, 30, 30, 60, 60, 60])

    def test_so_does_a_reprocess(self):
        for size, values in (("30m", [30, 30, 20, 30, 30, 30, 60, 60]), ("3h", [170, 60, 60])):
            daemon = self.start()
            daemon.ask(HOURLY.replace("1h", size))
            daemon.ask("REPROCESS q FROM '2023-11-15 00:30' TO '2023-11-15 02:30';")
            self.assertEqual(self.values(daemon, "q")[:len(values)], values)

    def test_other_keys_can_be_reprocessed(self):
        daemon = self.start()
        daemon.ask(HOURLY.replace("1h", "1h MERGE max(v) AS v"))
        daemon.ask("REPROCESS q;")
        self.assertEqual(self.values(daemon, "q"), [60, 50, 60, 60, 60])

    def test_a_new_query_can_be_reprocessed_with_its_open_window(self):
        daemon = self.start()
        daemon.ask(HOURLY.replace(" q ", " new "))
        daemon.ask("REPROCESS new;")
        self.assertEqual(self.values(daemon, "new"), [60, 50, 60, 60, 60])
        daemon.feed(minutes(301, 361))
        self.assertEqual(self.values(daemon, "new")[5:], [60])

    def test_a_query_that_is_dropped_and_created_gives_no_window_twice(self):
        daemon = self.start()
        daemon.ask("DROP QUERY q;")
        daemon.ask(HOURLY)
        tail = daemon.tail("q")
        daemon.feed(minutes(70, 80))
        self.assertEqual(self.values(daemon, "q"), [60])
        self.assertEqual(self.close(daemon, tail), [])

    def test_a_renamed_result_keeps_its_values(self):
        daemon = self.start()
        daemon.ask(HOURLY.replace("AS v", "AS total"))
        daemon.ask(HOURLY)
        self.assertEqual(self.values(daemon, "q"), [60, 50, 60, 60, 60])

    def test_a_renamed_column_revises_nothing(self):
        daemon = self.start()
        daemon.reload(STREAM.format("").replace("v REAL", "mm REAL FROM 'v'") + HOURLY.replace("(v)", "(mm)"))
        daemon.feed(minutes(70, 71))
        daemon.ask("REPROCESS q;")
        self.assertEqual(self.values(daemon, "q")[:5], [60, 50, 60, 60, 60])
        self.assertEqual({**daemon.show("STREAMS")["reasons"], **daemon.show("QUERIES")["reasons"]}, {"late": 1})

    def test_whole_numbers_can_become_measurements(self):
        daemon = self.start(STREAM.format("").replace("REAL", "INT"))
        daemon.reload(STREAM.format("") + HOURLY)
        daemon.feed(minutes(70, 80) + minutes(301, 361))
        self.assertEqual(self.values(daemon, "q"), [60] * 6)

    def test_a_changed_stream_keeps_its_alerts(self):
        daemon = self.start()
        daemon.feed(minutes(301, 330, "b"))
        self.assertEqual([row["state"] for row in daemon.ask("SHOW SENSORS;")["rows"]], ["silent", "ok"])
        health = daemon.tail("sys.health")
        daemon.reload(STREAM.format("HISTORY 9d") + HOURLY)
        daemon.feed(minutes(330, 331))
        self.assertEqual([(row["sensor"], row["event"]) for row in health.take(1)], [("a", "recovered")])

    def test_a_reprocess_ends_when_its_query_loses_its_history(self):
        daemon = self.start()
        edit = HOURLY.replace(";", " HISTORY NONE;")
        shown = daemon.ask(f"SCRIPT 'REPROCESS q; {edit} SHOW QUERIES;';")["results"][2]["rows"][0]
        self.assertEqual((shown["revising"], shown.get("reprocess")), (False, None))


class Reprocessing(Kept):
    def start(self):
        return self.serve(STREAM.format("") + GAINS, state="state")

    def correct(self, hours):
        self.write("gains.csv", "id,gain\na,2\n")
        daemon = self.start()
        daemon.feed(minutes(0, 60 * hours + 1))
        self.write("gains.csv", "id,gain\na,3\n")
        daemon.reload()
        return daemon

    def test_it_revises_its_period_and_gives_a_plain_tail_nothing(self):
        daemon = self.correct(4)
        plain, marked = daemon.tail("q"), daemon.tail("q", "WITH REVISIONS")
        self.assertEqual(self.values(daemon, "q"), [120] * 4)
        daemon.ask("REPROCESS q FROM '2023-11-15T01:00Z' TO '2023-11-15T03:00Z';")
        self.assertEqual(self.values(daemon, "q"), [120, 180, 180, 120])
        self.assertEqual([(row["v"], row["revision"]) for row in marked.take(2)], [(180, 1)] * 2)
        self.assertEqual([row["v"] for row in self.close(daemon, plain)], [3])

    def test_it_shows_its_progress_and_survives_a_crash(self):
        daemon = self.correct(160)
        job = daemon.ask("SCRIPT 'REPROCESS q; SHOW QUERIES;';")["results"][1]["rows"][0]["reprocess"]
        self.assertEqual(job, {"from": "2023-11-15T00:00:00Z", "to": "2023-11-21T16:00:00Z", "progress": 0})
        daemon.crash()
        self.assertEqual(self.values(self.start(), "q"), [180] * 160)

    def test_it_leaves_the_rows_whose_readings_are_gone(self):
        daemon = self.serve(STREAM.format("HISTORY 150m") + ENERGY.format(10, " HISTORY 1d"))
        daemon.feed(minutes(0, 301))
        daemon.ask(ENERGY.format(10, " HISTORY 1d").replace("sum(v)", "max(v)"))
        daemon.ask("REPROCESS q;")
        self.assertEqual(self.values(daemon, "q"), [60, 60, 60, 1, 1])

    def test_it_is_refused_with_no_history(self):
        for history, settings in (("HISTORY NONE", {}), ("", {"state": "none"})):
            daemon = self.serve(STREAM.format(history) + ENERGY.format(10, ""), **settings)
            self.assertEqual(daemon.control.ask("REPROCESS q;")["error"]["code"], "no_history")
