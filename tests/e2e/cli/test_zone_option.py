"""--zone, for `run`, `tail` and `export`, and the `zone` of a sink."""
from harness import Test, eventually, json_rows

SCRIPT = "CREATE STREAM s (ts TIME, v REAL) LATENESS 0 REPLAY;"
# Rome's clocks went back between them.
READINGS = "ts,v\n2024-10-27T00:30:00Z,1\n2024-10-27T01:30:00Z,2\n"
IN_ROME = ["2024-10-27T02:30:00+02:00", "2024-10-27T02:30:00+01:00"]


class Zone(Test):
    def test_run(self):
        self.assertEqual([row["ts"] for row in self.run_query(SCRIPT, "--zone", "Europe/Rome", s=READINGS)], IN_ROME)
        self.assertEqual(self.run_query(SCRIPT, "--zone", "-05:00", s=READINGS)[0]["ts"], "2024-10-26T19:30:00-05:00")

    def test_tail_and_export(self):
        daemon = self.serve(SCRIPT)
        self.decant("send", "s", "-", daemon.server, stdin=READINGS)

        def times(*words):
            return [row["ts"] for row in json_rows(self.decant(*words, "--zone=Europe/Rome", daemon.server).stdout)]

        eventually(lambda: times("export", "s") == IN_ROME)
        self.assertEqual(times("tail", "s", "--since=1d", "--limit=2"), IN_ROME)

    def test_a_sink(self):
        daemon = self.serve(SCRIPT + "CREATE QUERY q AS FROM s INTO out;",
                            sinks={"out": {"to": "file:out.jsonl", "zone": "Europe/Rome"}})
        self.decant("send", "s", "-", daemon.server, stdin=READINGS)
        daemon.stop()
        self.assertEqual([row["ts"] for row in json_rows((self.folder / "out.jsonl").read_text())], IN_ROME)

    def test_an_unknown_zone_is_wrong_usage(self):
        server = "--server=unix:none"
        for words in (("run", "s.esp", "--input=s=-"), ("tail", "s", server), ("export", "s", server)):
            self.assertIn("no time zone 'Mars'", self.decant(*words, "--zone=Mars", status=2).stderr)
