"""What `decant run` does to its output files, and what it says of its rejects."""
import gzip
import os
import signal
import stat
import subprocess

from harness import DECANT, Test, csv_rows, eventually, json_rows

SCRIPT = "CREATE STREAM s (ts TIME, v REAL); CREATE QUERY q AS FROM s;"
GOOD = "ts,v\n2024-05-01 00:00:00,1\n2024-05-01 01:00:00,2\n"
OLD = "the last good output\n" * 50


class Outputs(Test):
    def setUp(self):
        super().setUp()
        self.write("a.esp", SCRIPT)
        self.write("good.in", GOOD)
        self.write("bad.in", "ts,v\nnoon,1\n")

    def clean(self, source, *outputs, status=0, more=()):
        return self.decant("run", "a.esp", f"--input=s={source}", "--quality=none", *more,
                           *(f"--output={output}" for output in outputs), status=status)

    def text(self, name):
        return (self.folder / name).read_text()

    def values(self, name):
        return [float(row["v"]) for row in csv_rows(self.text(name))]

    def test_a_failed_run_leaves_every_file_as_it_was(self):
        self.write("cut.in", gzip.compress((GOOD + GOOD[5:] * 50_000).encode())[:-20])
        self.write("o.csv", OLD)
        before = sorted(os.listdir(self.folder))
        for source, outputs, more in (("bad.in", ["q=o.csv"], []), ("cut.in", ["q=o.csv"], ["--as-arrived"]),
                                      ("good.in", ["q=o.csv", "s=/dev/full"], []),
                                      ("good.in", ["q=o.csv", "s=nowhere/o.csv"], []),
                                      ("bad.in", ["q=o.csv", "s=new.csv.gz"], [])):
            said = self.clean(source, *outputs, status=1, more=more).stderr
            self.assertEqual((self.text("o.csv"), sorted(os.listdir(self.folder))), (OLD, before), said)
            self.assertIn("o.csv is left as it was", said)

    def test_an_interrupted_run_does_too(self):
        self.write("o.csv", OLD)
        os.mkfifo(self.folder / "pipe")
        before = sorted(os.listdir(self.folder))
        run = subprocess.Popen([DECANT, "run", "a.esp", "--input=s=pipe", "--output=q=o.csv"], cwd=self.folder)
        with open(self.folder / "pipe", "w"):
            run.terminate()
            self.assertEqual(run.wait(), -signal.SIGTERM)
        self.assertEqual((self.text("o.csv"), sorted(os.listdir(self.folder))), (OLD, before))

    def test_a_replaced_file_keeps_its_links_and_permissions(self):
        for name in ("real.csv", "twin.csv"):
            os.chmod(self.write(name, OLD), 0o640)
        os.symlink("real.csv", self.folder / "link.csv")
        os.symlink("unborn.csv", self.folder / "dangling.csv")
        os.link(self.folder / "twin.csv", self.folder / "hard.csv")
        self.clean("bad.in", "q=link.csv", "s=hard.csv", status=1)
        self.assertEqual((self.text("real.csv"), self.text("twin.csv")), (OLD, OLD))
        self.clean("good.in", "q=link.csv", "s=hard.csv")
        self.clean("good.in", "q=dangling.csv")
        for name in ("real.csv", "twin.csv"):
            self.assertEqual((self.values(name), stat.S_IMODE((self.folder / name).stat().st_mode)), ([1, 2], 0o640))
        self.assertEqual(self.values("unborn.csv"), [1, 2])
        self.assertTrue((self.folder / "link.csv").is_symlink())
        self.assertEqual(list(self.folder.glob("*.part")), [])

    def test_a_pipe_and_an_open_descriptor_are_written_directly(self):
        os.mkfifo(self.folder / "pipe.csv")
        reader = self.background("cat", self.folder / "pipe.csv")
        self.clean("good.in", "q=pipe.csv")
        self.assertEqual(len(csv_rows(reader.stdout.read())), 2)
        with open(self.write("log", '{"v": 0}\n'), "a") as log:
            subprocess.run([DECANT, "run", "a.esp", "--input=s=good.in", "--output=q=/dev/stdout"], cwd=self.folder,
                           stdout=log, stderr=subprocess.DEVNULL, check=True)
        self.assertEqual([row["v"] for row in json_rows(self.text("log"))], [0, 1, 2])

    def test_a_reader_that_leaves_does_not_cut_the_files_short(self):
        self.write("o.csv", OLD)
        reading, writing = os.pipe()
        os.close(reading)
        subprocess.run([DECANT, "run", "a.esp", "--input=s=good.in", "--output=s", "--output=q=o.csv"],
                       cwd=self.folder, stdout=writing, stderr=subprocess.DEVNULL, check=True)
        os.close(writing)
        self.assertEqual(self.values("o.csv"), [1, 2])

    def test_nothing_that_is_read_is_overwritten(self):
        self.write("a.esp", SCRIPT + "CREATE TABLE t FROM 't.csv';")
        self.write("t.csv", "id,offset\na,1\n")
        self.assertIn("is an input", self.clean("good.in", "q=t.csv", status=2).stderr)
        self.assertIn("one place", self.clean("good.in", "q=o.csv", "s=./o.csv", status=2).stderr)
        with open(self.folder / "good.in") as piped:
            done = subprocess.run([DECANT, "run", "a.esp", "--input=s=-", "--output=q=good.in"], cwd=self.folder,
                                  stdin=piped, capture_output=True)
        self.assertEqual((done.returncode, self.text("good.in")), (2, GOOD))

    def test_the_name_gives_the_format(self):
        starts = {"o.CSV": "ts,v\n", "o.ndjson": '{"ts"', "o.lp": "q v=1", "o.csv.gz": "ts,v\n", "O.LP.GZ": "q v=1",
                  "o.gz": '{"ts"', "o.txt": '{"ts"'}
        for name, start in starts.items():
            self.clean("good.in", f"q={name}")
            content = (self.folder / name).read_bytes()
            self.assertTrue((gzip.decompress(content) if name.lower().endswith(".gz") else content)
                            .startswith(start.encode()), name)
        self.clean("good.in", "sys.rejects=none.json.gz")
        subprocess.run(["gzip", "--test", self.folder / "none.json.gz"], check=True)

    def test_a_name_that_would_lie_is_refused(self):
        for name, more, cure in (("o.parquet", [], ".csv"), ("o.XLSX", ["--format=csv"], ".csv"),
                                 ("o.csv.zst", [], ".csv.gz"), ("o.tar.gz", [], ".csv.gz"), ("o.tsv", [], ".csv"),
                                 ("o.csv", ["--format=json"], "leave out the format")):
            self.assertIn(cure, self.clean("good.in", f"q={name}", status=2, more=more).stderr)
            self.assertFalse((self.folder / name).exists())


class FileSinks(Test):
    def test_the_name_gives_the_format_across_a_crash(self):
        settings = {"state": "state", "sinks": {"packed": {"to": "file:o.CSV.gz"}, "lines": {"to": "file:o.lp"}}}
        for value in (1, 2):
            daemon = self.serve(SCRIPT[:-1] + " INTO packed, lines;", **settings)
            daemon.feed(f"s v={value}\n")
            eventually(lambda: daemon.show("STREAMS")["synced"] == value and
                       [sink["written"] for sink in daemon.ask("SHOW SINKS;")["rows"]] == [value] * 2)
            daemon.crash()
        text = gzip.decompress((self.folder / "o.CSV.gz").read_bytes()).decode()
        self.assertEqual([row["v"] for row in csv_rows(text)], ["1.0", "2.0"])
        self.assertTrue((self.folder / "o.lp").read_text().startswith("q v=1"))

    def test_a_name_that_would_lie_is_refused(self):
        for sink, cause in (('{to: "file:o.parquet"}', "writes no .parquet"),
                            ('{to: "file:o.json", format: csv}', "its name says json")):
            self.assertIn(cause, self.decant("check", self.write("a.yaml", f"sinks: {{o: {sink}}}"), status=1).stderr)


class Rejects(Test):
    SCRIPT = ("CREATE STREAM s (ts TIME, room KEY, id KEY, v REAL, batt REAL) EVERY 1h;"
              "CREATE QUERY q AS FROM s POINT v < 50 POINT batt > 11;")
    INPUT = "ts,room,id,v,batt\n" + "".join(f"2024-05-01 0{hour}:00:00,lab,{hour % 2},{'1,9' if hour else '99,12'}\n"
                                            for hour in range(10))

    def test_each_rule_has_its_own_count(self):
        said = self.decant("run", self.write("a.esp", self.SCRIPT), "--input=s=-", stdin=self.INPUT).stderr
        self.assertIn("  1 point: fails POINT v < 50\n", said)
        self.assertIn("  9 point: fails POINT batt > 11\n", said)
        daemon = self.serve(self.SCRIPT.replace("EVERY 1h", "EVERY 1h REPLAY"))
        self.decant("send", "s", self.write("s.csv", self.INPUT), daemon.server)
        daemon.ask("FLUSH s;")
        self.assertEqual(daemon.show("QUERIES")["rules"], {"fails POINT v < 50": 1, "fails POINT batt > 11": 9})

    def test_a_reject_has_the_time_and_sensor_of_its_reading(self):
        rows = self.run_query(self.SCRIPT + "CREATE QUERY r AS FROM sys.rejects WHERE sensor = 'lab,1';", s=self.INPUT)
        self.assertEqual([row["seen"] for row in rows], [f"2024-05-01T0{hour}:00:00Z" for hour in range(1, 10, 2)])

    def test_so_has_one_of_the_stream(self):
        daemon = self.serve("CREATE STREAM s (ts TIME, id KEY, v REAL) LATENESS 0 REPLAY HISTORY NONE;"
                            "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 1s;")
        rejects = daemon.tail("sys.rejects")
        daemon.feed("s,id=a v=1 1714521660000000000\n")
        eventually(lambda: daemon.show("STREAMS")["accepted"])
        daemon.feed("s,id=a v=1 1714521600000000000\n")
        daemon.feed("nonsense\n")
        self.assertEqual([(row["sensor"], row["seen"]) for row in rejects.take(2)],
                         [("a", "2024-05-01T00:00:00Z"), (None, None)])

    def test_so_has_a_line_as_far_as_it_can_be_read(self):
        script = "CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY;"
        text = "ts,id,v\n2024-05-01 00:00:00,a,1\n2024-05-01 00:01:00,b,oops\nnoon,c,1\n"
        expected = [("b", "2024-05-01T00:01:00Z"), ("c", None)]
        daemon = self.serve(script)
        rejects = daemon.tail("sys.rejects")
        self.decant("send", "s", self.write("s.csv", text), daemon.server)
        for rows in (self.run_query(script, "--output=sys.rejects", s=text), rejects.take(2)):
            self.assertEqual(sorted((row["sensor"], row["seen"]) for row in rows), expected)
