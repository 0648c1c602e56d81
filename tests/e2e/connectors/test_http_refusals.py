"""An HTTP sink gives up a row only if the server refuses it while it takes others."""
import json
import re

from harness import Test, eventually
from hook import Hook
from servers import InfluxDb, request

SCRIPT = "CREATE STREAM s (ts TIME, v REAL, note TEXT) REPLAY; CREATE QUERY q AS FROM s INTO out;"


def lines(values, note=""):
    return "".join(f's v={value},note="{note}" {value}000000000\n' for value in values)


class Refusals(Test):
    def start(self, to, script=SCRIPT, state=None, **sink):
        self.daemon = self.serve(script, http="127.0.0.1:0", sinks={"out": {"to": to, "quality": "none", **sink}},
                                 **({"state": state} if state else {}))

    def counts(self):
        return tuple(map(self.daemon.show("SINKS").get, ("written", "queued", "lost")))

    def expect(self, written, lost):
        eventually(lambda: self.counts()[1] == 0)
        self.assertEqual((*self.counts(), self.daemon.show("SINKS")["fault"]), (written, 0, lost, None))

    def fault(self):
        eventually(lambda: self.daemon.show("SINKS")["fault"] or self.counts()[1] == 0)
        return self.daemon.show("SINKS")["fault"]


class Webhook(Refusals):
    def hook(self, is_refused, status=400):
        def answer(post):
            values = [json.loads(row)["v"] for row in post.text.splitlines()]
            if is_refused(values):
                return status, "no_text"
            self.taken += values
            return 200, "ok"

        self.taken = []
        return Hook(self, answer)

    def test_rows_wait_for_a_server_that_refuses_them_all_and_it_is_not_flooded(self):
        for status, batch in ((400, 5000), (413, 5000), (422, 1)):
            is_down = [True]
            hook = self.hook(lambda _: is_down[0], status)
            self.start(hook.url, batch=batch)
            self.daemon.feed(lines(range(300)))
            self.assertEqual(self.fault(), f"it answers {status}: no_text")
            before = hook.requests
            eventually(lambda: hook.requests > before and self.fault())
            self.assertEqual(self.counts(), (0, 300, 0))
            self.assertLess(hook.requests, 100)
            self.assertNotIn("can be written again", self.daemon.log.read_text())
            is_down[0] = False
            self.expect(300, 0)
            self.assertEqual(sorted(self.taken), list(range(300)))

    def test_a_server_that_begins_to_refuse_everything_while_a_bad_row_is_sought(self):
        for batch in (1, 5000):
            room = [50]
            self.start(self.hook(lambda values: 70 in values or len(self.taken) >= room[0]).url, batch=batch)
            self.daemon.feed(lines(range(100)))
            self.assertEqual(self.fault(), "it answers 400: no_text")
            self.assertEqual(self.counts(), (len(self.taken), 100 - len(self.taken), 0))
            room[0] = 100
            self.expect(99, 1)

    def test_bad_rows_cost_only_themselves_and_the_others_keep_their_order(self):
        for batch, bad in ((5000, {0}), (5000, {99}), (5000, {3, 96, 99}), (7, set(range(1, 99, 2))), (1, {0, 50, 51}),
                           (5000, set(range(40, 55)))):
            self.start(self.hook(bad.intersection).url, batch=batch)
            self.daemon.feed(lines(range(100)))
            self.expect(100 - len(bad), len(bad))
            self.assertEqual(self.taken, [value for value in range(100) if value not in bad])

    def test_a_long_run_of_bad_rows_does_not_block_a_good_one(self):
        self.start(self.hook(lambda values: min(values) < 150).url, batch=1)
        self.daemon.feed(lines(range(151)))
        self.expect(1, 150)

    def test_a_lone_bad_row_waits_across_a_crash_until_another_is_taken(self):
        hook = self.hook({1}.intersection)
        self.start(hook.url, state="state", batch=1)
        self.daemon.feed(lines([1]))
        self.assertEqual((self.fault(), self.counts()), ("it answers 400: no_text", (0, 1, 0)))
        self.daemon.ask("CHECKPOINT;")
        self.daemon.crash()
        self.start(hook.url, state="state", batch=1)
        self.daemon.feed(lines([2, 3]))
        self.expect(2, 1)
        self.assertEqual(self.taken, [2, 3])

    def test_a_row_that_went_ahead_is_not_sent_again_after_a_restart(self):
        def answer(post):
            value = json.loads(post.text)["v"]
            status = next(statuses, 503) if is_down else 200
            taken.extend([value] if status == 200 else [])
            return status, ""

        statuses, taken, is_down = iter([400, 200]), [], True
        hook = Hook(self, answer)
        self.start(hook.url, state="state", batch=1)
        self.daemon.feed(lines(range(3)))
        self.assertEqual((self.fault(), self.counts()), ("it answers 503", (1, 2, 0)))
        self.daemon.stop()
        is_down = False
        self.start(hook.url, state="state", batch=1)
        self.expect(3, 0)
        self.assertEqual(taken, [1, 0, 2])

    def test_batches_shrink_to_what_the_server_takes(self):
        hook = self.hook(lambda values: len(values) > 100, 413)
        self.start(hook.url)
        self.daemon.feed(lines(range(3000)))
        self.expect(3000, 0)
        self.assertEqual(self.taken, list(range(3000)))
        self.assertLess(hook.requests, 100)


class Influx(Refusals):
    def test_rows_wait_while_the_address_lacks_its_database(self):
        database = InfluxDb(self).start()
        database.ask("CREATE DATABASE lab")
        url = f"http://127.0.0.1:{database.port}/write"
        self.start(url)
        self.daemon.feed(lines(range(5000)))
        self.assertEqual((self.fault(), self.counts()), ("it answers 400: database is required", (0, 5000, 0)))
        self.assertIn('decant_sink_up{sink="out"} 0', request(self.daemon.ports("http")[0], "GET", "/metrics")[1])
        self.daemon.reload(sinks={"out": {"to": url + "?db=lab", "quality": "none"}})
        self.expect(5000, 0)
        self.assertEqual(database.ask("SELECT count(v) FROM q")["series"][0]["values"], [[0, 5000]])

        self.daemon.ask("CREATE OR REPLACE QUERY q AS FROM s SELECT note AS v INTO out;")
        self.daemon.feed(lines(range(5000, 9000), "text"))
        self.assertIn("field type conflict", self.fault())
        self.assertEqual(self.counts(), (5000, 4000, 0))
        self.daemon.ask("CREATE OR REPLACE QUERY q AS FROM s INTO out;")
        self.daemon.feed(lines([9000]))
        self.expect(5001, 4000)

    def imitate(self, path, refuse):
        """A server that takes lines, unless `refuse` gives it a reply and says whether the good lines are kept."""
        def answer(post):
            self.paths.add(post.path)
            rows = post.text.splitlines()
            bad = [(number, row) for number, row in enumerate(rows, 1) if "bad" in row]
            status, body, keeps_rest = refuse(bad) if bad else (204, "", True)
            self.taken += [float(re.search("v=([^, ]*)", row)[1]) for row in rows if keeps_rest and "bad" not in row]
            return status, body

        self.taken, self.paths = [], set()
        self.start(Hook(self, answer).url + path)
        self.daemon.feed(lines(range(10)) + lines([10, 11], "bad rx_dropped=3i dropped=4") + lines(range(12, 20)))
        self.expect(18, 2)
        self.assertEqual(self.taken, [*range(10), *range(12, 20)])

    def test_version_2_keeps_nothing_if_it_cannot_parse_a_line_which_it_quotes(self):
        self.imitate("/api/v2/write?org=a&bucket=b", lambda bad: (
            400, {"code": "invalid", "message": f"unable to parse '{bad[0][1]}': invalid field format"}, False))

    def test_version_2_counts_what_it_has_dropped(self):
        for ending in ("", " for database: 1f for retention policy: autogen"):
            self.imitate("/api/v2/write?org=a&bucket=b", lambda bad: (422, {
                "code": "unprocessable entity",
                "message": f"failure writing points to database: partial write: why dropped={len(bad)}{ending}"}, True))

    def test_version_3_lists_the_lines_that_it_refuses(self):
        def items(bad):
            return [{"original_line": row, "line_number": number, "error_message": "invalid column type"}
                    for number, row in bad]

        self.imitate("/api/v3/write_lp?db=lab", lambda bad: (
            400, {"error": "partial write of line protocol occurred", "data": items(bad)}, True))
        self.assertEqual(self.paths, {"/api/v3/write_lp?db=lab&precision=nanosecond"})
        self.assertIn("invalid column type", self.daemon.log.read_text())
        self.imitate("/api/v3/write_lp?db=lab&accept_partial=false", lambda bad: (
            400, {"error": "parsing failed for write_lp endpoint", "data": items(bad)[0]}, False))
