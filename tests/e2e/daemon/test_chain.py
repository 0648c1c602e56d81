"""An edge daemon that smooths, and a hub that merges what it sends."""
import json
import math
import random
import statistics

from harness import Test, json_rows

RAW = "CREATE STREAM s (ts TIME, room KEY, id KEY, v REAL ACCURACY 1%) EVERY 1s REPLAY;"
PARTS = ("v", "v_accuracy", "v_confidence", "v_completeness", "v_amount")


def readings(seconds, loss=0.0, swing=0.0):
    rng = random.Random(seconds)
    return "".join(f"s,room={room},id={sensor} v={20 + swing * math.sin(second / 50) + rng.gauss(0, 1)} "
                   f"{second}000000000\n"
                   for second in range(6000, 6000 + seconds) for room in range(5) for sensor in range(3)
                   if rng.random() >= loss and not (loss and sensor == 2 and second > 6000 + seconds / 2))


class Chain(Test):
    def through(self, script, feed, form="json", quality="inline", **source):
        daemon = self.serve(script, [{"listen": "tcp://127.0.0.1:0", **source}])
        tail = daemon.tail("q", f"FORMAT {form} QUALITY {quality}")
        daemon.feed(feed)
        daemon.ask("FLUSH s; ")
        daemon.ask("DROP QUERY q;")
        return tail.lines.read().decode()

    def chained(self, feed, edge, hub, every, form="json", quality="inline", level=""):
        sent = self.through(f"{RAW} CREATE QUERY q AS FROM s {edge} {level};", feed, form, quality)
        script = (f"CREATE STREAM s (ts TIME, room KEY, id KEY, v REAL) {every} REPLAY;"
                  f"CREATE QUERY q AS FROM s {hub} {level};")
        return json_rows(self.through(script, sent, format=form, stream="s"))

    def single(self, feed, stages):
        return json_rows(self.through(f"{RAW} CREATE QUERY q AS FROM s {stages};", feed))

    def assert_close(self, rows, expected, share):
        self.assertEqual([(row["ts"], row["room"]) for row in rows], [(row["ts"], row["room"]) for row in expected])
        self.assertGreater(len(rows), 100)
        for row, wanted in zip(rows, expected):
            self.assertAlmostEqual(row["v"], wanted["v"], delta=1e-9)
            for part in PARTS:
                self.assertAlmostEqual(row[part], wanted[part], delta=share * (wanted[part] or 1), msg=(part, row))

    def test_inline_gives_what_one_daemon_gives(self):
        feed = readings(600, loss=0.2, swing=3)
        for inner, outer, form, every, level in (("avg", "avg", "json", "EVERY 10s", ""), ("avg", "avg", "csv", "", ""),
                                                 ("max", "avg", "line", "EVERY 10s", ""),
                                                 ("avg", "median", "json", "EVERY 10s", "QUALITY LEVEL 95%")):
            with self.subTest(inner=inner, outer=outer, form=form):
                edge, hub = f"SMOOTH {inner}(v) AS v OVER 10s", f"MERGE {outer}(v) AS v BY room"
                self.assert_close(self.chained(feed, edge, hub, every, form, level=level),
                                  self.single(feed, f"{edge} {hub} {level}"), 1e-9)

    def test_windows_come_within_a_tenth_on_steady_data(self):
        feed = readings(12000)
        edge, hub = "SMOOTH avg(v) AS v OVER 200s", "MERGE avg(v) AS v BY room"
        for form in ("json", "csv", "line"):
            with self.subTest(form):
                self.assert_close(self.chained(feed, edge, hub, "EVERY 200s", form, "windows"),
                                  self.single(feed, f"{edge} {hub}"), 0.1)

    def test_sliding_windows_at_the_edge_leave_the_hub_calibrated(self):
        feed = readings(24000)
        for quality in ("inline", "windows"):
            with self.subTest(quality):
                sent = self.decant("run", self.write("edge.esp", RAW + "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v "
                                                                       "OVER 20s EVERY 2s;"),
                                   "--input=s=-", "--quality", quality, stdin=feed).stdout
                rows = self.run_query("CREATE STREAM s (ts TIME, room KEY, id KEY, v REAL) EVERY 2s; CREATE QUERY q AS "
                                      "FROM s MERGE avg(v) AS v BY room SMOOTH avg(v) AS v OVER 30s;", s=sent)[10:-5]
                errors = sorted(abs(row["v"] - 20) for row in rows)
                coverage = statistics.mean(abs(row["v"] - 20) <= row["v_confidence"] for row in rows)
                width = statistics.mean(row["v_confidence"] for row in rows) / errors[len(errors) * 99 // 100]
                print(f"{quality}: {coverage:.2%} of {len(rows)}, width {width:.2f}")
                self.assertTrue(coverage >= 0.985 and width <= 1.3, (coverage, width))

    def test_a_sum_at_the_hub_makes_up_for_sampling_at_the_edge(self):
        feed, edge, hub = readings(600), "SAMPLE 0.2", "SMOOTH sum(v) AS v OVER 20s"
        self.assert_close(self.chained(feed, edge, hub, "EVERY 5s"), self.single(feed, f"{edge} {hub}"), 1e-9)

    def test_send_passes_quality_on(self):
        daemon = self.serve(RAW)
        tail = daemon.tail("s")
        stated = {"v": 2, "v_accuracy": 0.25, "v_confidence": 0.5, "v_completeness": 0.75, "v_amount": 9}
        self.decant("send", "s", "-", daemon.server, stdin=json.dumps({"ts": 60, **stated}) + '\n{"ts":61,"v":100}\n')
        first, second = tail.take(2)
        self.assertEqual({part: first[part] for part in PARTS}, stated)
        self.assertEqual((second["v_accuracy"], second["v_amount"]), (1, 1))


class Records(Test):
    def test_a_record_follows_each_run_and_one_that_stalls_is_closed_early(self):
        script = ("CREATE STREAM s (ts TIME, id KEY, v REAL ACCURACY 10% NOISE 0) EVERY 1s;"
                  "CREATE QUERY q AS FROM s QUALITY WINDOW 2;")
        lines = self.run_query(script, "--quality=windows", s="60,a,10\n61,a,30\n62,a,50\n80,b,10\n")
        self.assertEqual(["_quality" in line for line in lines], [False, False, True, False, True, False, True])
        self.assertEqual(lines[0], {"ts": "1970-01-01T00:01:00Z", "id": "a", "v": 10})
        self.assertEqual(lines[2]["_quality"], {
            "column": "v", "key": {"id": "a"}, "from": "1970-01-01T00:01:00Z", "to": "1970-01-01T00:01:01Z", "rows": 2,
            "accuracy": 2, "confidence": 0, "completeness": 1, "amount": 1, "timeliness": 0, "widest": 3})

    def test_a_pipeline_in_brackets_has_a_window_of_its_own(self):
        script = ("CREATE STREAM s (ts TIME, v REAL) EVERY 1s;"
                  "CREATE QUERY q AS FROM s JOIN (FROM s SELECT v AS w QUALITY WINDOW 2) WITHIN 1s QUALITY WINDOW 4;")
        lines = self.run_query(script, "--quality=windows", s="60,1\n61,2\n62,3\n63,4\n")
        records = [line["_quality"] for line in lines if "_quality" in line]
        self.assertEqual([(record["column"], record["rows"]) for record in records], [("w", 2), ("v", 4), ("w", 2)])
