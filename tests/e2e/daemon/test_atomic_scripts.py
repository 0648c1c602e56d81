"""A script takes effect whole or not at all, also if one of its statements writes a file."""
import json
import urllib.error
import urllib.request

from harness import Test

SCRIPT = """CREATE STREAM s (ts TIME, x REAL, y REAL) EVERY 1s LATENESS 0 REPLAY; CREATE QUERY q AS FROM s;
    CREATE QUERY slow AS FROM s SMOOTH avg(x) AS x, avg(y) AS y OVER 10s;
    CREATE MODEL m ON s PREDICT y FROM x TRAIN OVER 20 ROWS;
    CREATE MODEL due ON slow PREDICT y FROM x TRAIN OVER 20 ROWS;
    CREATE MODEL never ON s PREDICT y FROM x TRAIN OVER 9000 ROWS;"""
CHANGES = "DROP QUERY q; CREATE QUERY other AS FROM s; FLUSH s; SAVE MODEL m TO 'first.json';"


class Scripts(Test):
    def start(self, **settings):
        (self.folder / "data").mkdir(exist_ok=True)
        daemon = self.serve(SCRIPT, data="data", http=":0", **settings)
        # The last of the twenty windows that `due` needs is still open.
        daemon.feed("".join(f"s x={t % 37},y={2 * (t % 37) + t % 3} {t}000000000\n" for t in range(195)))
        return daemon

    def script(self, daemon, text):
        return daemon.control.ask("SCRIPT '{}';".format(text.replace("'", "''")))

    def queries(self, daemon):
        return {row["name"]: row["emitted"] for row in daemon.ask("SHOW QUERIES;")["rows"]}

    def files(self):
        return {path.name: path.read_bytes() for path in (self.folder / "data").iterdir()}

    def test_a_late_failure_changes_nothing(self):
        daemon = self.start(state="none")
        self.write("data/notes.txt", "not a model")
        self.write("data/cut.gz", b"\x1f\x8b\x08 cannot be read")
        files, queries = self.files(), self.queries(daemon)
        for last, code in (("SAVE MODEL never TO 'm.json';", "no_fit"),
                           ("SAVE MODEL m TO 'notes.txt';", "cannot_write"),
                           ("SAVE MODEL m TO 'cut.gz';", "cannot_write"), ("SAVE MODEL m TO 'no/m';", "cannot_write"),
                           ("SAVE MODEL m TO '../m.json';", "outside_data"), ("CHECKPOINT;", "no_state"),
                           ("DROP MODEL m; CREATE MODEL m ON s PREDICT x FROM y TRAIN OVER 20 ROWS;"
                            "SAVE MODEL m TO 'm.json';", "no_fit")):
            self.assertEqual(self.script(daemon, CHANGES + last)["error"]["code"], code, last)
            self.assertEqual((self.queries(daemon), self.files()), (queries, files), last)

    def test_over_each_route_and_after_a_restart(self):
        daemon, failing = self.start(state="state"), CHANGES + "SAVE MODEL never TO 'm.json';"
        self.assertIn("no_fit", self.decant("submit", "-e", failing, daemon.server, status=1).stderr)
        with self.assertRaises(urllib.error.HTTPError) as raised:
            urllib.request.urlopen(f"http://127.0.0.1:{daemon.ports('http')[0]}/statements", failing.encode())
        with raised.exception as reply:
            self.assertEqual(json.load(reply)["error"]["code"], "no_fit")
        daemon.crash()
        self.assertEqual((set(self.queries(self.start(state="state"))), self.files()), ({"q", "slow"}, {}))

    def test_a_model_is_saved_as_it_is_at_its_place_in_the_script(self):
        daemon = self.start(state="state")
        self.assertEqual(self.script(daemon, "SAVE MODEL due TO 'due.json'; FLUSH s;")["error"]["code"], "no_fit")
        reply = self.script(daemon, "FLUSH s; SAVE MODEL due TO 'due.json'; CHECKPOINT; SAVE MODEL m TO 'm.json';"
                                    "DROP MODEL m;")
        self.assertEqual(reply, {"ok": True, "results": [{"ok": True}] * 5})
        daemon.ask("SAVE MODEL due TO 'again.json';")
        self.assertTrue(self.script(daemon, "CREATE MODEL n FROM 'm.json'; SAVE MODEL n TO 'n.json';")["ok"])
        files = self.files()
        self.assertEqual(set(files), {"due.json", "again.json", "m.json", "n.json"})
        self.assertEqual(files["due.json"], files["again.json"])

    def test_run_saves_all_its_models_or_none(self):
        script = self.write("a.esp", SCRIPT + "SAVE MODEL m TO 'm.json'; SAVE MODEL m TO 'no/m.json';")
        readings = "ts,x,y\n" + "".join(f"{t},{t % 7},{t % 5}\n" for t in range(50))
        self.assertIn("cannot write", self.decant("run", script, "--input=s=-", stdin=readings, status=1).stderr)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["a.esp"])
