"""The command line: run, check, submit, send, tail, test and demo."""
import re

from harness import DECANT, Test, csv_rows, eventually, json_rows

SCRIPT = """CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s REPLAY;
CREATE QUERY kept AS FROM s POINT v < 50;
CREATE QUERY sums AS FROM kept SMOOTH sum(v) AS v OVER 1m;
"""


class Run(Test):
    def setUp(self):
        super().setUp()
        self.write("q.esp", SCRIPT)
        self.write("late.csv", "ts,id,v\n200,a,4\n201,a,99\n")
        self.write("early.json", '{"ts":61,"id":"a","v":2}\nbroken\n{"ts":60,"id":"a","v":1}\n')
        self.command = ["run", "q.esp", "--input", "s=late.csv", "--input", "s=early.json"]

    def test_files_of_any_format_are_read_in_time_order(self):
        done = self.decant(*self.command)
        self.assertEqual([row["v"] for row in json_rows(done.stdout)], [3, 4])
        self.assertIn("5 received, 4 accepted, 1 rejected\n  1 malformed: early.json, line 2", done.stderr)

    def test_as_arrived_keeps_their_order(self):
        self.write("late.csv", "".join(f"{second},a,3\n" for second in range(60, 200)))
        self.assertIn("2 late", self.decant(*self.command, "--as-arrived").stderr)

    def test_several_outputs(self):
        done = self.decant(*self.command, "--output=kept=kept.csv", "--output=sys.rejects", "--quality=none")
        self.assertEqual([row["v"] for row in csv_rows((self.folder / "kept.csv").read_text())], ["1.0", "2.0", "4.0"])
        self.assertEqual(sorted(row["reason"] for row in json_rows(done.stdout)), ["malformed", "point"])

    def test_standard_input_and_a_table(self):
        script = self.write("t.esp", "CREATE STREAM s (ts TIME, v REAL ACCURACY 0.58 NOISE 0);")
        done = self.decant("run", script, "--input=s=-", "--format=table", stdin="60 21.4\n")
        self.assertRegex(done.stdout, r"1970-01-01T00:01:00Z +21.40 ± 0.58 100%\n")

    def test_fault_13_odd_keys_come_back_from_every_format(self):
        script = self.write("t.esp", "CREATE STREAM s (ts TIME, id KEY, v REAL);")
        keys = ["a b", "a,b", "a=b", 'a"b', "a\\", "é", "<script>"]
        text = "".join('{},"{}",1\n'.format(60 + i, key.replace('"', '""')) for i, key in enumerate(keys))
        for form in ("csv", "json", "line"):
            written = self.decant("run", script, "--input=s=-", "--format", form, stdin=text).stdout
            again = self.decant("run", script, "--input=s=-", stdin=written).stdout
            self.assertEqual([row["id"] for row in json_rows(again)], keys, form)

    def test_exit_status(self):
        self.write("bad.csv", "no,rows,here\n")
        self.assertIn("no row of bad.csv", self.decant(*self.command, "--input=s=bad.csv", status=1).stderr)
        self.assertIn("cannot read gone.csv", self.decant("run", "q.esp", "--input=s=gone.csv", status=1).stderr)
        self.assertIn("did you mean 'sums'", self.decant(*self.command, "--output=summs", status=1).stderr)
        self.assertIn("No space", self.decant(*self.command, "--output=sums=/dev/full", status=1).stderr)
        for wrong in ([], ["rnu"], ["run", "q.esp"], ["run", "q.esp", "--input=late.csv"], ["submit"],
                      [*self.command, "--format=xml"], [*self.command, "--output=sums=late.csv"]):
            self.decant(*wrong, status=2)


class Check(Test):
    def test_a_script_error_shows_its_line_and_a_caret(self):
        self.write("q.esp", SCRIPT.replace("POINT v", "POINT vv"))
        self.assertRegex(self.decant("check", "q.esp", status=1).stderr,
                         r"^q.esp:2:35: error: no column 'vv' in s.*\nCREATE QUERY kept .*\n {34}\^~\n$")

    def test_config_errors_have_their_line(self):
        for text, place in {
            "control: 127.0.0.1:0\nsorces: []\n": ":2:1: .*did you mean 'sources'",
            "data: a\ndata: b\n": ":2:1: .*twice",
            "sources:\n  - listen: tcp://127.0.0.1:0\n    format: xml\n": ":3:13: .*choose from line, json, csv",
            "sources:\n  - {listen: udp://127.0.0.1:0, format: csv}\n": ":2:5: .*needs stream",
            "data: ${DECANT_NO_SUCH_VARIABLE}\n": ":1:7: .*not set",
            "data: [a\n": ":.*not valid YAML",
            "data: a\n---\ndata: b\n": ":2:1: .*first YAML document",
        }.items():
            self.write("c.yaml", text)
            self.assertRegex(self.decant("check", "c.yaml", status=1).stderr, "c.yaml" + place)

    def test_a_config_is_checked_with_its_scripts_and_touches_no_file(self):
        self.write("q.esp", SCRIPT + "CREATE QUERY saved AS FROM s INTO archive;")
        self.write("good.yaml", "sinks: {archive: {to: 'file:out.csv'}}\nscripts: [q.esp]\n")
        self.write("bad.yaml", "control: 127.0.0.1:0\nsinks: {archives: {to: 'file:out.csv'}}\nscripts: [q.esp]\n")
        self.decant("check", "good.yaml", "q.esp")
        for command in ("check", "serve"):
            self.assertIn("q.esp:4:35: error: no sink 'archive'", self.decant(command, "bad.yaml", status=1).stderr)
        self.assertFalse((self.folder / "out.csv").exists())


class Clients(Test):
    def test_a_script_takes_effect_whole_or_not_at_all(self):
        daemon = self.serve()
        failed = self.decant("submit", self.write("q.esp", SCRIPT + "DROP QUERY 'it''s';"), daemon.server, status=1)
        self.assertIn("q.esp:4:12: error", failed.stderr)
        self.assertEqual(daemon.ask("SHOW STREAMS;")["rows"], [])
        replies = json_rows(self.decant("submit", "-e", SCRIPT + "SHOW QUERIES", daemon.server).stdout)
        self.assertEqual([row["name"] for row in replies[3]["rows"]], ["kept", "sums"])

    def test_send_passes_on_its_rejects_and_tail_stops_at_its_limit(self):
        daemon = self.serve(SCRIPT)
        rejects = daemon.tail("sys.rejects")
        tail = self.background(DECANT, "tail", "kept", "--limit=2", "--format=csv", "--quality=none", daemon.server)
        eventually(lambda: daemon.show("QUERIES")["subscribers"])
        self.write("in.csv", "62,a,3\n61,a,warm\n60,a,1\n63,a,4\n")
        self.assertIn("4 sent, 1 rejected", self.decant("send", "s", "in.csv", "--speed=30", daemon.server).stderr)
        self.assertEqual([row["v"] for row in csv_rows(tail.stdout.read())], ["1.0", ""])
        self.assertEqual(tail.wait(), 0)
        self.assertRegex(rejects.read()["detail"], "^in.csv, line 2: v is REAL")

    def test_clients_fail_clearly(self):
        daemon = self.serve(SCRIPT)
        self.assertIn("did you mean 'kept'", self.decant("tail", "kpet", daemon.server, status=1).stderr)
        self.assertIn("not a stream", self.decant("send", "kept", "-", daemon.server, status=1).stderr)
        self.assertIn("no daemon answers", self.decant("tail", "kept", "--server=unix:none.sock", status=1).stderr)


class Tests(Test):
    def test_a_wrong_or_missing_expectation_fails(self):
        feed = "feed s\n  60,a,1\n"
        self.write("a.test", f"{SCRIPT}test right\n{feed}expect kept\n  v\n  1\n"
                             f"test value\n{feed}expect kept\n  v\n  2\n"
                             f"test column\n{feed}expect kept\n  w\n  null\ntest rows\n{feed}expect kept nothing\n"
                             f"test empty\n{feed}test no error\nerror syntax\n  FLUSH s;\n")
        output = self.decant("test", "a.test", status=1).stdout
        self.assertIn("a.test:13:1: error: in row 1, v is 1.0, not 2", output)
        self.assertTrue(output.endswith("1 passed, 5 failed\n"), output)


class Demo(Test):
    def test_it_shows_raw_beside_cleaned(self):
        rows = re.findall(r"(?m)^\d\d:\d\d:\d\dZ((?: +[-\d.]+){5}) +\| +([\d.]+) ± .*\| +([\d.]+)$",
                          self.decant("demo", "--seconds=4", "--port=0").stdout)
        self.assertEqual(len(rows), 4)
        for _, cleaned, truth in rows[1:]:
            self.assertAlmostEqual(float(cleaned), float(truth), delta=0.6)
