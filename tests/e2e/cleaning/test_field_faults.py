"""Faults from the field that need a socket or much data. The others are in tests/scripts."""
import os
import time
from concurrent.futures import ThreadPoolExecutor

from harness import Test, eventually, json_rows, source

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s REPLAY;"
START = 1_700_000_400


def line(sensor, value, second):
    return f"s,id={sensor} v={value} {second}000000000\n"


class WrongClocks(Test):
    def test_fault_6_one_sensor_of_ten_is_off(self):
        script = STREAM + "CREATE QUERY q AS FROM s SMOOTH count(*) AS n OVER 10s;"
        for offset in (60, 1200, 86400, 365 * 86400, -1200, -86400):
            for wrong in (0, 4, 9):
                with self.subTest(offset=offset, wrong=wrong):
                    feed = "".join(line(sensor, 1, START + second + (offset if sensor == wrong else 0))
                                   for second in range(300) for sensor in range(10))
                    rows = self.run_query(script, "--as-arrived", s=feed)
                    self.assertEqual([row["n"] for row in rows if row["id"] != str(wrong)], [10] * 270)

    def test_fault_6_a_feed_that_resumes_is_accepted_whole(self):
        feed = "".join(line(sensor, 1, START + day * 86400 + second)
                       for day in range(3) for second in range(60) for sensor in range(10))
        rows = self.run_query(STREAM + "CREATE QUERY q AS FROM s SMOOTH count(*) AS n OVER 1m;", "--as-arrived", s=feed)
        self.assertEqual([row["n"] for row in rows], [60] * 30)

    def test_fault_9_a_replay_with_pauses_gives_the_windows_of_run(self):
        script = ("CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s LATENESS 0 REPLAY;"
                  "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 2s MERGE avg(v) AS v;")
        lines = [line(sensor, second * second % 7, START + second) for second in range(12) for sensor in "ab"]
        daemon = self.serve(script)
        tail = daemon.tail("q")
        for start in range(0, len(lines), 7):
            daemon.feed("".join(lines[start:start + 7]))
            time.sleep(1.1)
        daemon.ask("FLUSH s;")
        daemon.stop()
        rows = tail.rest()
        self.assertEqual(len(rows), 6)
        self.assertEqual(rows, self.run_query(script, s="".join(lines)))


class Sizes(Test):
    def test_fault_15_a_large_datagram_is_read_whole(self):
        daemon = self.serve(STREAM, [source("udp")])
        datagram = "".join(line(number % 10, 1, START + number // 10) for number in range(2000))
        self.assertGreater(len(datagram), 60_000)
        daemon.datagram(datagram.rstrip())
        daemon.ask("FLUSH s;")
        self.assertEqual(daemon.show("STREAMS")["accepted"], 2000)

    def test_fault_15_a_cut_line_gives_no_value(self):
        daemon = self.serve("CREATE STREAM s (v REAL);")
        rows, rejects = daemon.tail("s"), daemon.tail("sys.rejects")
        daemon.feed("s v=1\ns v=12")
        daemon.stop()
        self.assertEqual([row["v"] for row in rows.rest()], [1])
        self.assertEqual([(row["reason"], row["raw"]) for row in rejects.rest()], [("truncated", "s v=12")])

    def test_fault_15_a_huge_line_is_refused_and_reading_resumes(self):
        daemon = self.serve(STREAM)
        rows = daemon.tail("s")
        daemon.feed(b"s v=" + b"1" * 100_000_000 + b"\n" + line("a", 2, START).encode())
        self.assertEqual(rows.read()["v"], 2)
        self.assertEqual(daemon.show("STREAMS")["reasons"], {"too_long": 1})


class SlowReaders(Test):
    ROWS = 50_000
    SCRIPT = "CREATE STREAM s (ts TIME, note TEXT) REPLAY; CREATE QUERY q AS FROM s"

    def flood(self, daemon, after_each=lambda: None):
        """50 MB: more than any queue holds."""
        for start in range(0, self.ROWS, 1000):
            daemon.feed("".join(f's note="{i:01000}" {START}000000000\n' for i in range(start, start + 1000)))
            after_each()

    def test_fault_18_a_subscriber_that_never_reads(self):
        daemon = self.serve(self.SCRIPT)
        stalled, healthy = daemon.tail("q"), daemon.tail("q")
        seen = []
        self.flood(daemon, lambda: seen.extend(int(row["note"]) for row in healthy.take(1000)))
        self.assertEqual(seen, list(range(self.ROWS)))
        missed = daemon.show("QUERIES")["missed"]
        self.assertGreater(missed, self.ROWS / 2)
        *rows, gap = stalled.take(self.ROWS - missed + 1)
        self.assertEqual(gap, {"_gap": missed})
        self.assertEqual([int(row["note"]) for row in rows], list(range(self.ROWS - missed)))

    def test_fault_18_a_sink_that_is_down(self):
        os.mkfifo(self.folder / "down")
        daemon = self.serve(self.SCRIPT + " INTO down, full;", state="none",
                            sinks={"down": {"to": "file:down"}, "full": {"to": "file:/dev/full"}})
        healthy = daemon.tail("q")
        self.flood(daemon, lambda: healthy.take(1000))
        sinks = daemon.ask("SHOW SINKS;")["rows"]
        for sink in sinks:
            self.assertTrue(sink["fault"] and sink["lost"] > 0, sink)
            self.assertEqual(sink["queued"] + sink["lost"], self.ROWS)
        with ThreadPoolExecutor() as pool:
            revived = pool.submit((self.folder / "down").read_text)
            eventually(lambda: daemon.show("SINKS")["queued"] == 0)
            daemon.stop()
            self.assertEqual([int(row["note"]) for row in json_rows(revived.result())], list(range(sinks[0]["queued"])))
        self.assertIn(f"{self.ROWS} rows never reached /dev/full", daemon.log.read_text())
