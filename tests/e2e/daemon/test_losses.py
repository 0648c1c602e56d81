"""What a query loses to a limit shows in its rows and fails `run`, and what it holds is kept."""
import itertools
import signal
import threading
import time
from pathlib import Path

from harness import Test, eventually, json_rows

UNPLANNED = "CREATE STREAM s (ts TIME, id KEY, v REAL NOISE 1) LATENESS 0 REPLAY;"
PLANNED = UNPLANNED.replace("LATENESS", "EVERY 1s LATENESS")


def lines(seconds, sensors):
    return "".join(f"s,id={n} v={t % 97} {t}000000000\n" for t in seconds for n in range(sensors))


def query(daemon, name="q"):
    return next(row for row in daemon.ask("SHOW QUERIES;")["rows"] if row["name"] == name)


class InARun(Test):
    def lossy(self, script, feed, limit, command="run"):
        done = self.decant(command, self.write("a.esp", script), "--input=s=-", "--as-arrived", f"--limit={limit}",
                           stdin=feed, status=1)
        self.assertRegex(done.stderr, rf"lost \d+ rows: the limit {limit.replace('=', ', ')}, is reached; raise it")
        return json_rows(done.stdout)

    def test_a_merge_shows_the_sensors_that_the_stream_had_no_room_for(self):
        for stream in (PLANNED, UNPLANNED):
            for stages in ("MERGE avg(v) AS v OVER 10s", "SMOOTH avg(v) AS v OVER 5s MERGE avg(v) AS v",
                           "MERGE avg(v) AS v"):
                rows = self.lossy(f"{stream} CREATE QUERY q AS FROM s {stages};", lines(range(20), 25), "sensors=20")
                self.assertEqual({(row["v_completeness"], row["v_confidence"]) for row in rows}, {(0.8, None)}, stages)

    def test_so_does_one_in_a_later_query(self):
        script = PLANNED + "CREATE QUERY a AS FROM s SMOOTH avg(v) AS v OVER 10s; " \
                           "CREATE QUERY q AS FROM a MERGE sum(v) AS v;"
        rows = self.lossy(script, lines(range(20), 25), "sensors=20")
        self.assertEqual([(row["v_completeness"], row["v_confidence"]) for row in rows], [(0.8, None)] * 2)

    def test_the_other_sensors_keep_their_bars(self):
        rows = self.lossy(PLANNED + "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 10s;", lines(range(20), 25),
                          "sensors=20")
        self.assertEqual({(row["v_completeness"], row["v_confidence"] is None) for row in rows}, {(1, False)})

    def test_tune_fails_too(self):
        script = PLANNED + "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER AUTO(2s TO 9s) REQUIRE confidence(v) <= 1;"
        self.lossy(script, lines(range(100), 25), "sensors=20", "tune")

    def test_rows_that_could_not_wait_to_be_sorted(self):
        script = UNPLANNED.replace("LATENESS 0", "LATENESS 1m") + \
            "CREATE QUERY q AS FROM s DEDUPLICATE SMOOTH count(*) AS n, avg(v) AS v OVER 1m;"
        (row,) = self.lossy(script, lines(range(50), 1), "stored_rows=20")
        self.assertEqual((row["n"], row["v_completeness"], row["v_confidence"], row["n_confidence"]),
                         (20, 0.4, None, None))

    def test_windows_of_rows_and_spectra_that_span_a_loss(self):
        stream = UNPLANNED.replace("LATENESS 0", "LATENESS 1m MAX AHEAD 1h")
        # Seconds 16 to 19 find no room. Second 100 lets the waiting rows go on.
        feed = lines([*range(20), *range(100, 116)], 1)
        for stage, column in (("SMOOTH avg(v) AS v OVER 12 ROWS", "v"), ("SPECTRUM v OVER 12 ROWS", "amplitude")):
            rows = self.lossy(f"{stream} CREATE QUERY q AS FROM s {stage};", feed, "stored_rows=16")
            first, second = (next(row for row in rows if row["ts"].endswith(start)) for start in ("00Z", "12Z"))
            self.assertEqual((first[column + "_completeness"], first[column + "_confidence"] is None), (1, False))
            self.assertAlmostEqual(second[column + "_completeness"], 12 / 16, 3)
            self.assertIsNone(second[column + "_confidence"])

    def test_a_read_rate_that_spans_a_loss(self):
        stream = "CREATE STREAM s (ts TIME, id KEY) LATENESS 1m MAX AHEAD 1h REPLAY;"
        # Second 8 comes last and finds no room, so it would pass for a miss.
        rows = self.lossy(stream + "CREATE QUERY q AS FROM s DEDUPLICATE SMOOTH USING presence(epoch => 1s);",
                          lines([*range(8), *range(9, 17)] * 2 + [8], 1), "stored_rows=32")
        has_bar = {row["ts"][14:19]: row["read_rate_confidence"] is not None for row in rows}
        self.assertEqual((has_bar["00:07"], has_bar["00:09"]), (True, False))

    def test_panes_that_could_not_be_opened(self):
        script = UNPLANNED + "CREATE QUERY q AS FROM s SMOOTH count(*) AS n OVER 1m EVERY 1s;"
        rows = self.lossy(script, lines(range(600, 620), 1), "open_panes=16")
        cut = [row for row in rows if row["n_confidence"] is None]
        self.assertEqual([row["n_completeness"] for row in cut if row["n"] == 16][-1], 0.8)
        self.assertEqual({row["n_completeness"] for row in rows if row not in cut}, {1})
        self.assertEqual(len(rows) - len(cut), 16)


class InADaemon(Test):
    def test_a_window_shows_the_rows_that_its_query_was_refused_also_after_a_restart(self):
        seconds, sensors = 2_000, 100
        script = UNPLANNED + "CREATE QUERY q AS FROM s SMOOTH median(v) AS v, count(*) AS n OVER 1d;" \
                             "CREATE QUERY all_of_them AS FROM q MERGE avg(v) AS v;"
        settings = {"limits": {"query_bytes": "1MB"}, "state": "state"}
        daemon = self.serve(script, **settings)
        for start in range(0, seconds, 100):
            daemon.feed(lines(range(start, start + 100), sensors))
        daemon.stop()
        daemon = self.serve(script, **settings)
        own, merged = daemon.tail("q"), daemon.tail("all_of_them")
        daemon.ask("FLUSH s;")
        for row in own.take(sensors):
            self.assertLess(row["n"], seconds)
            self.assertAlmostEqual(row["v_completeness"], row["n"] / seconds, 3)
            self.assertIsNone(row["v_confidence"])
        row = merged.read()
        self.assertEqual((row["v_completeness"] < 1, row["v_confidence"]), (True, None))

    def test_a_suspended_query_keeps_its_windows_and_goes_on_by_itself(self):
        script = PLANNED + "CREATE QUERY q AS FROM s RESAMPLE EVERY 1ms MAX GAP 1m SMOOTH count(*) AS n OVER 1d;"
        settings = {"limits": {"reading_micros": 1}, "state": "state"}
        daemon = self.serve(script, **settings)
        daemon.feed("s,id=early v=1 0\ns,id=early v=1 1000000000\n")
        daemon.feed(lines(range(60, 80_000, 50), 20))
        self.assertTrue(query(daemon)["suspended"])
        eventually(lambda: not query(daemon)["suspended"], 0.2)
        daemon.stop()
        daemon = self.serve(script, **settings)
        tail = daemon.tail("q")
        daemon.ask("FLUSH s;")
        rows = {row["id"]: row for row in tail.take(query(daemon)["emitted"])}
        self.assertEqual((rows["early"]["n"], rows["early"]["n_confidence"]), (1001, 0))
        self.assertIsNone(rows["0"]["n_confidence"])

    def test_windows_that_take_too_long_to_close_are_put_off_and_not_lost(self):
        script = PLANNED + """CREATE QUERY q AS FROM s SMOOTH median(v) AS v, count(*) AS n OVER 1d EVERY 1s
                              HISTORY NONE;"""
        daemon = self.serve(script, limits={"reading_micros": 200}, state="state")
        tail = daemon.tail("q")
        # The newest comes first, so no window closes before the flush.
        daemon.feed(lines(range(86_400, 81_400, -1), 1))
        daemon.ask("FLUSH s;")
        before = query(daemon)
        self.assertTrue(before["suspended"])
        self.assertEqual(before["rejected"], 0)
        daemon.ask("FLUSH s;")
        starts = [row["ts"] for row in tail.take(query(daemon)["emitted"])]
        self.assertGreater(len(starts), before["emitted"])
        self.assertEqual(starts, sorted(set(starts)))

    def test_a_stall_of_the_process_is_not_charged_to_a_query(self):
        daemon = self.serve(PLANNED + "CREATE STREAM unread (ts TIME, v REAL) REPLAY;")
        create = "CREATE QUERY q AS FROM s RESAMPLE EVERY 1ms MAX GAP 1m SMOOTH count(*) AS n OVER 1d;"

        def cpu_s():
            return int(Path(f"/proc/{daemon.process.pid}/schedstat").read_text().split()[0]) / 1e9

        # Find out how many sensors make one step last for a tenth of a second.
        for now in itertools.count(0, 50):
            sensors, before = 2 ** (now // 50), cpu_s()
            daemon.ask(create)
            daemon.feed(lines((now, now + 20, now + 21), sensors))
            daemon.ask("DROP QUERY q;")
            if cpu_s() - before > 0.1:
                break
        # No query has a share in this work.
        busy_until = cpu_s() + 3
        while cpu_s() < busy_until:
            daemon.feed("unread v=1 0\n" * 20_000)
        daemon.ask(create)
        feeder = threading.Thread(target=daemon.feed, args=(lines((now + 22, now + 42, now + 43), sensors),))
        before = cpu_s()
        feeder.start()
        eventually(lambda: cpu_s() - before > 0.02 or not feeder.is_alive(), 0.001)
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(4)
        daemon.process.send_signal(signal.SIGCONT)
        feeder.join()
        daemon.feed(lines([now + 44], 1))
        self.assertEqual((query(daemon)["rejected"], query(daemon)["suspended"]), (0, False))
