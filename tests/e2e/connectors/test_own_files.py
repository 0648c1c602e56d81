"""A watch leaves out the files that the daemon writes, and two watches keep their own bookmarks."""
import shutil

from harness import Test, csv_rows, eventually

STREAM = "CREATE STREAM s (ts TIME, site KEY, v REAL) REPLAY LATENESS 1h;"
SCRIPT = STREAM + "CREATE QUERY q AS FROM s INTO out;"


class Watching(Test):
    def setUp(self):
        super().setUp()
        (self.folder / "logs").mkdir()
        self.count = 0

    def start(self, pattern="logs/*", to="logs/clean.csv", script=SCRIPT, **settings):
        self.daemon = self.serve(script, [{"watch": pattern, "stream": "s"}],
                                 sinks={"out": {"to": "file:" + to, "quality": "none"}}, **settings)

    def add_files(self):
        """A new file is read only after a search that has seen all the files before it."""
        tail = self.daemon.tail("s")
        for _ in range(3):
            self.count += 1
            self.write(f"logs/clean_{self.count}.csv", f"ts,site,v\n{self.count},a,{self.count}\n")
            self.assertEqual(tail.read()["v"], self.count)
            eventually(lambda: self.daemon.show("SINKS")["written"] >= self.count)
        self.assertEqual(self.daemon.show("STREAMS")["received"], self.count)


class OwnFiles(Watching):
    def test_a_sink_in_the_pattern_by_any_path(self):
        (self.folder / "link").symlink_to("logs")
        (self.folder / "logs/alias.csv").symlink_to("../elsewhere.csv")
        for pattern, to in (("logs/*", "logs/clean.csv"), ("link/*.csv", "./link/../logs/clean.csv"),
                            ("logs/*", "link/clean.csv"), ("logs/*", "elsewhere.csv")):
            self.start(pattern, to)
            self.add_files()
            self.daemon.stop()
            self.count = 0
            for path in self.folder.glob("logs/clean*"):
                path.unlink()

    def test_its_rotated_copies_across_a_restart(self):
        self.start(state="state")
        self.add_files()
        sink = self.folder / "logs/clean.csv"
        for name in ("clean.csv.1", "clean-20240301.csv", "old.csv"):
            sink.rename(sink.with_name(name))
            self.add_files()
        shutil.copy(sink, self.folder / "copy")
        (self.folder / "copy").rename(sink.with_name("clean.1.csv"))
        sink.write_text("")
        self.add_files()
        self.daemon.stop()
        sink.rename(sink.with_name("older.csv"))
        self.start(state="state")
        self.add_files()

    def test_a_reload_that_moves_the_sink_into_the_pattern_and_on(self):
        self.start(to="clean.csv")
        self.add_files()
        for name in ("first", "second"):
            self.daemon.reload(sinks={"out": {"to": f"file:logs/{name}.csv"}})
            self.add_files()

    def test_a_state_folder_in_the_pattern(self):
        self.start(to="clean.csv", state="logs")
        self.add_files()
        self.assertEqual([self.daemon.show("SOURCES")[name] for name in ("files", "fault")], [3, None])

    def test_forwarded_lines_and_an_input_that_begins_as_they_do(self):
        self.write("logs/a.txt", "cpu v=1 1\n")
        daemon = self.serve(STREAM, [{"watch": "logs/*", "unmatched": "out"}],
                            sinks={"out": {"to": "file:logs/rest.txt"}})
        for number, name in enumerate("bcd", 1):
            eventually(lambda: daemon.show("SINKS")["written"] >= number)
            self.write(f"logs/{name}.txt", f"cpu v=1 1\ns v=1 {number}\n")
            eventually(lambda: daemon.show("STREAMS")["accepted"] == number)
        self.assertEqual(daemon.show("SOURCES")["passed_over"], 4)

    def test_a_sink_that_is_named_in_full_is_read_unless_that_makes_a_loop(self):
        script = SCRIPT + STREAM.replace(" s ", " again ")
        self.daemon = self.serve(script, [{"watch": "logs/*", "stream": "s"}, {"watch": "clean.csv", "stream": "again"},
                                          {"watch": "clean.csv", "stream": "s"}],
                                 sinks={"out": {"to": "file:clean.csv"}})
        self.write("logs/a.csv", "ts,site,v\n1,a,1\n")
        eventually(lambda: all(row["received"] for row in self.daemon.ask("SHOW STREAMS;")["rows"][:2]))
        eventually(lambda: "no file fits" not in str(self.daemon.ask("SHOW SOURCES;")["rows"][2]["fault"]))
        self.assertIn("only the daemon's own files fit", str(self.daemon.ask("SHOW SOURCES;")["rows"][2]["fault"]))


class Twins(Watching):
    def test_watches_that_differ_only_in_set_each_read_every_row_once(self):
        sources = [{"watch": "logs/*", "stream": "s", "set": {"site": site}} for site in "ab"]
        for number in range(3):
            for name in ("old", f"new{number}"):
                with (self.folder / "logs" / name).open("a") as file:
                    file.write(f'{{"ts":{number},"v":{2 * number + (name == "old")}}}\n')
            # The second is left out of one run.
            daemon = self.serve(SCRIPT, sources[:1 if number == 1 else 2], state="state",
                                sinks={"out": {"to": "file:out.csv"}})
            eventually(lambda: not any(row.get("unread") for row in daemon.ask("SHOW SOURCES;")["rows"]))
            daemon.stop()
        rows = csv_rows((self.folder / "out.csv").read_text())
        self.assertEqual(sorted((row["site"], float(row["v"])) for row in rows),
                         [(site, value) for site in "ab" for value in range(6)])
