"""A source that follows files, through growth, every kind of rotation, and restarts."""
import gzip
import shutil

from harness import Test, eventually, json_rows

SCRIPT = """CREATE STREAM s (ts TIME, station KEY, file KEY FROM FILE, v REAL) EVERY 1s LATENESS 1s REPLAY;
            CREATE QUERY q AS FROM s INTO out;"""
HEADER = "a title\nv,ts\n"


def rows(first, last):
    return "".join(f"{number},{number}\n" for number in range(first, last + 1))


class Watch(Test):
    def setUp(self):
        super().setUp()
        self.logs = self.folder / "logs"
        self.logs.mkdir()
        self.file = self.logs / "a_1.dat"

    def start(self, script=SCRIPT):
        self.daemon = self.serve(script, [{"watch": "logs/{station}_*.dat", "stream": "s"}], state="state",
                                 sinks={"out": {"to": "file:out.json"}})

    def add(self, text, file=None):
        with (file or self.file).open("a") as out:
            out.write(text)

    def output(self, count):
        path = self.folder / "out.json"
        eventually(lambda: path.exists() and path.read_text().count("\n") >= count)
        return json_rows(path.read_text())

    def expect(self, last):
        self.assertEqual([row["v"] for row in self.output(last)], list(range(1, last + 1)))
        self.assertEqual(self.daemon.show("STREAMS")["rejected"], 0)

    def test_half_a_line_waits_for_its_end(self):
        self.start()
        self.assertIn("no file fits", self.daemon.show("SOURCES")["fault"])
        self.add(HEADER + rows(1, 11) + "12,1")
        self.expect(11)
        self.assertEqual(self.daemon.show("SOURCES")["unread"], 4)
        self.add("2\n")
        row = self.output(12)[-1]
        self.assertEqual((row["ts"], row["station"], row["file"]), ("1970-01-01T00:00:12Z", "a", "a_1.dat"))

    def test_json_needs_no_last_line_break_and_is_not_read_again_after_a_restart(self):
        self.add('{"ts":1,"v":1}')
        self.start()
        self.expect(1)
        self.daemon.stop()
        self.add('\n{"ts":2,"a":{"b":"}"}')
        self.start()
        eventually(lambda: self.daemon.show("SOURCES")["unread"] == 21)
        self.add(',"v":2}\n{\n"ts":3,\n"v":3\n}')
        self.expect(3)

    def rotations(self):
        """Each leaves rows 1 to 9 to be found, of which the first three have been read."""
        def moved(name):
            self.add(rows(4, 6))
            self.file.rename(self.logs / name)
            self.add(HEADER + rows(7, 9))

        def copied_and_cut():
            self.add(rows(4, 6))
            shutil.copy(self.file, self.logs / "a.old")
            self.file.write_text(HEADER + rows(7, 9))

        def replaced():
            (self.logs / "upload").write_text(HEADER + rows(1, 9))
            (self.logs / "upload").replace(self.file)

        return {"moved away": lambda: moved("a_1.dat.backup"), "moved within the pattern": lambda: moved("a_0.dat"),
                "copied and cut": copied_and_cut, "replaced": replaced,
                "written anew": lambda: self.file.write_text(HEADER + rows(1, 9)),
                "cut and longer than before": lambda: self.file.write_text(HEADER + rows(4, 9))}

    def test_each_row_comes_once_whatever_the_rotation_and_also_while_the_daemon_is_down(self):
        for name in self.rotations():
            for is_down in (False, True):
                with self.subTest(name, is_down=is_down):
                    self.setUp()
                    self.add(HEADER + rows(1, 3))
                    self.start()
                    self.expect(3)
                    if is_down:
                        eventually(lambda: self.daemon.show("STREAMS")["synced"] == 3)
                        self.daemon.crash()
                    self.rotations()[name]()
                    if is_down:
                        self.start()
                    self.expect(9)
                    self.daemon.stop()
                    self.add(rows(10, 10))
                    self.start()
                    self.expect(10)
                    self.daemon.stop()

    def test_a_restart_in_the_middle_of_a_json_object_loses_nothing(self):
        self.add('{"ts":1,"v":1}\n{\n"ts":2,\n')
        self.start()
        self.expect(1)
        self.daemon.stop()
        self.add('"v":2\n}\n')
        self.start()
        self.expect(2)

    def test_two_stations_with_the_same_bytes_stay_two(self):
        self.add(HEADER + rows(1, 1))
        self.start()
        self.expect(1)
        self.daemon.stop()
        self.file.unlink()
        self.add(HEADER + rows(1, 2), self.logs / "b_1.dat")
        self.start()
        self.assertEqual([(row["station"], row["v"]) for row in self.output(3)], [("a", 1), ("b", 1), ("b", 2)])

    def test_the_last_header_holds_after_a_restart_and_after_a_cut(self):
        self.add("ts,v\n10,1\nv,ts\n2,20\n")
        self.start()
        self.expect(2)
        self.daemon.stop()
        self.add("3,30\n")
        self.start()
        self.expect(3)
        self.file.write_text("4,40\n")
        self.expect(4)

    def test_another_watch_above_it_repeats_nothing(self):
        self.add(HEADER + rows(1, 2))
        self.start()
        self.expect(2)
        self.daemon.reload(sources=[{"watch": pattern, "stream": "s"} for pattern in ("*.txt", "logs/{station}_*.d*")])
        self.add(rows(3, 3))
        self.expect(3)

    def test_a_file_that_comes_back_to_what_it_held_is_read_again(self):
        self.start(SCRIPT.replace(";", " KEEP REPEATS;", 1))
        for count, value in enumerate([1, 2, 1], 1):
            self.file.write_text(f'{{"ts":5,"v":{value}}}\n')
            self.assertEqual(self.output(count)[-1]["v"], value)

    def test_more_files_than_can_be_open_are_all_read(self):
        for number in range(2005):
            self.add(HEADER + rows(1, 1), self.logs / f"{number}_1.dat")
        self.start()
        self.output(2005)
        self.add(rows(2, 2), self.logs / "7_1.dat")
        self.assertEqual([(row["station"], row["v"]) for row in self.output(2006)[2005:]], [("7", 2)])

    def test_a_slow_upload_of_the_whole_file_repeats_nothing(self):
        self.add(HEADER + rows(1, 5))
        self.start()
        self.expect(5)
        self.file.write_text(HEADER + rows(1, 2))
        eventually(lambda: self.daemon.show("SOURCES")["files"] == 0)
        self.add(rows(3, 7))
        self.expect(7)

    def test_backlogs_are_read_in_order_of_time_so_that_none_is_late(self):
        for station in "abc":
            self.add(HEADER + rows(0, 29_999), self.logs / f"{station}_1.dat")
        self.start(SCRIPT.replace("INTO", "MERGE count(v) AS n OVER 1000s INTO"))
        eventually(lambda: self.daemon.show("STREAMS")["received"] == 90_000)
        self.daemon.ask("FLUSH s;")
        self.assertEqual([(row["n"], row["n_amount"]) for row in self.output(30)], [(3, 3000)] * 30)

    def test_bad_lines_and_files_are_named_and_cost_nothing_else(self):
        self.add(HEADER + rows(1, 2))
        (self.logs / "b_1.dat").write_bytes(gzip.compress((HEADER + rows(1, 2000)).encode()))
        self.start()
        self.expect(2)
        self.daemon.stop()
        self.add("warm,3\n" + "9" * 2_000_000 + "\n" + rows(3, 3))
        self.start()
        self.assertEqual([row["v"] for row in self.output(4)], [1, 2, None, 3])
        stream = self.daemon.show("STREAMS")
        self.assertEqual(stream["reasons"], {"bad_value": 1, "too_long": 1})
        self.assertIn("a_1.dat, line 5", stream["examples"]["bad_value"])
        eventually(lambda: "b_1.dat is not plain text" in (self.daemon.show("SOURCES")["fault"] or ""))
