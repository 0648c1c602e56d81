"""Which sinks and tails get the rows that change or withdraw earlier ones."""
import json

from harness import DECANT, Test, eventually, json_rows
from hook import Hook
from servers import request

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) LATENESS 0 REPLAY;"
SUMS = STREAM + ("CREATE QUERY q AS FROM s SMOOTH sum(v) AS v OVER 10s WHERE v > 0 POINT v < 100 ELSE NULL INTO out;")
FIRST = ["q,id=a v=1.0 0", "q,id=a v=2.0 10000000000", "q,id=a v=3.0 20000000000"]


def send(daemon, values):
    """The values are by their seconds."""
    daemon.feed("".join(f"s,id=a v={value} {second}000000000\n" for second, value in values.items()))


def change_blank_and_withdraw(daemon):
    send(daemon, {1: 1, 11: 2, 21: 3, 31: 4})
    send(daemon, {2: 10, 12: 200, 22: -5})


def counts(daemon):
    return tuple(map(daemon.show("SINKS").get, ("written", "queued", "lost", "withdrawn", "blanked", "withheld")))


class Revisions(Test):
    def edge(self, to, **sink):
        return self.serve(SUMS, state="state", http="127.0.0.1:0", sinks={"out": {"to": to, "quality": "none", **sink}})

    def store(self):
        lines = []
        return Hook(self, lambda post: lines.extend(post.text.splitlines()) or (204, "")).url + "/write?db=lab", lines

    def test_a_store_gets_changed_rows_and_what_it_cannot_erase_is_counted(self):
        url, lines = self.store()
        daemon = self.edge(url)
        change_blank_and_withdraw(daemon)
        eventually(lambda: counts(daemon) == (5, 0, 0, 1, 1, 0))
        self.assertEqual(lines, FIRST + ["q,id=a v=11.0 0", "q,id=a _empty=true 10000000000"])
        daemon.stop()
        daemon = self.edge(url)
        self.assertEqual(counts(daemon), (5, 0, 0, 1, 1, 0))
        metrics = request(daemon.ports("http")[0], "GET", "/metrics")[1]
        for name, count in (("withdrawn", 1), ("blanked", 1), ("withheld", 0)):
            self.assertIn(f'decant_sink_rows_{name}_total{{sink="out"}} {count}\n', metrics)

    def test_a_tail_asks_for_them_and_a_sink_turns_them_off(self):
        url, lines = self.store()
        daemon = self.edge(url, revisions=False)
        tail = self.background(DECANT, "tail", daemon.server, "q", "--revisions", "--quality=none", "--limit=6")
        eventually(lambda: daemon.show("QUERIES")["subscribers"] == 2)
        change_blank_and_withdraw(daemon)
        rows = json_rows(tail.stdout.read())
        self.assertEqual([(row["v"], row.get("revision"), row.get("withdrawn")) for row in rows],
                         [(1, None, None), (2, None, None), (3, None, None),
                          (11, 1, False), (None, 1, False), (None, 1, True)])
        eventually(lambda: counts(daemon) == (3, 0, 0, 0, 0, 0))
        self.assertEqual(lines, FIRST)

    def test_a_hub_that_has_not_asked_gets_no_row_twice(self):
        hub = self.serve("CREATE STREAM q (ts TIME, id KEY, v REAL) REPLAY;", http="127.0.0.1:0", state="hub")
        daemon = self.edge(f"http://127.0.0.1:{hub.ports('http')[0]}/write", gzip=True)
        change_blank_and_withdraw(daemon)
        eventually(lambda: counts(daemon) == (3, 0, 0, 1, 1, 2))
        send(daemon, {41: 5})
        eventually(lambda: counts(daemon) == (4, 0, 0, 1, 1, 2))
        self.assertEqual(hub.show("STREAMS")["received"], 4)
        self.assertIn("give the sink revisions: true", daemon.log.read_text())

    def test_a_column_may_not_have_the_name_of_a_mark(self):
        daemon = self.edge("file:out.json", revisions=True)
        daemon.ask("CREATE QUERY own AS FROM s SELECT v AS revision;")
        for statement in ("TAIL own WITH REVISIONS;", "CREATE QUERY other AS FROM s SELECT v AS Withdrawn INTO out;"):
            self.assertIn("the mark of a revision", daemon.connect().ask(statement)["error"]["message"])

    def test_an_undeclared_field_gives_way_to_a_mark(self):
        daemon = self.serve("CREATE STREAM s (ts TIME, v REAL) KEEP OTHERS; CREATE QUERY q AS FROM s;", state="state")
        tail = daemon.tail("q", "QUALITY none WITH REVISIONS")
        daemon.feed("s v=1,revision=7i 1000000000\n")
        self.assertEqual(tail.read(), {"ts": "1970-01-01T00:00:01Z", "v": 1, "revision_": 7})

    def test_they_are_refused_where_there_are_none(self):
        group = {"connect": "kafka://127.0.0.1:1", "topic": "t", "group": "g", "stream": "s"}
        for settings, words in (({"state": "none"}, "no row is revised"),
                                ({"state": "state", "sources": [group]}, "a Kafka group shares s, and so its rows")):
            config = {"sinks": {"out": {"to": "file:out.json", "revisions": True}},
                      "scripts": [self.write("q.esp", SUMS)], **settings}
            self.assertIn(words, self.decant("check", self.write("c.yaml", json.dumps(config)), status=1).stderr)
