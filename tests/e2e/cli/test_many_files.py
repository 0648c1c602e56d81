"""Several files, folders and patterns as the input of `run`, `tune` and `send`."""
import os

from harness import Test, csv_rows, json_rows

SCRIPT = "CREATE STREAM s (ts TIME, site KEY, id KEY, v REAL) REPLAY; CREATE QUERY q AS FROM s;"


class WithFiles(Test):
    def setUp(self):
        super().setUp()
        self.write("s.esp", SCRIPT)
        (self.folder / "raw").mkdir()
        for value, name in enumerate(("north_1", "north_2", "south_1"), 1):
            self.write(f"raw/{name}.csv", f"ts,v\n{value},{value}\n")


class Run(WithFiles):
    def values(self, *arguments):
        done = self.decant("run", *arguments)
        self.summary = done.stderr
        return [row["v"] for row in json_rows(done.stdout)]

    def test_parts_in_braces_fill_columns(self):
        rows = json_rows(self.decant("run", "s.esp", "--input", "s=raw/{site}_{id}.csv").stdout)
        self.assertEqual([(row["site"], row["id"], row["v"]) for row in rows],
                         [("north", "1", 1), ("north", "2", 2), ("south", "1", 3)])

    def test_a_part_in_braces_may_be_the_time(self):
        self.write("at_2024-03-01.csv", "v\n5\n")
        rows = json_rows(self.decant("run", "s.esp", "--input", "s=at_{ts}.csv").stdout)
        self.assertEqual([(row["ts"], row["v"]) for row in rows], [("2024-03-01T00:00:00Z", 5)])

    def test_what_a_shell_has_expanded_with_the_script_anywhere(self):
        one, two, three = "raw/north_1.csv", "raw/north_2.csv", "raw/south_1.csv"
        for words in (("s.esp", "--input", f"s={one}", two, three), ("--input", f"s={one}", two, three, "s.esp"),
                      ("--input", f"s={one}", two, "s.esp", "--input", f"s={three}", "--output", "q"),
                      ("s.esp", "--input", "s=", one, two, three), ("s.esp", f"--input=s={one}", f"s={two}", three),
                      ("s.esp", "--input", "s=raw/north*", "raw/*_1.csv", one)):
            self.assertEqual(self.values(*words), [1, 2, 3], words)
            self.assertIn("3 received", self.summary)

    def test_a_word_that_follows_no_input_is_refused(self):
        done = self.decant("run", "s.esp", "--input", "s=raw", "--output", "q", "out.csv", status=2)
        self.assertIn("'out.csv' follows no --input", done.stderr)

    def test_a_folder_gives_its_readings_and_says_what_it_passed_over(self):
        self.write("raw/s.esp", SCRIPT + "CREATE TABLE t FROM 't.csv';")
        for name in ("t.csv", ".hidden.csv", "out.csv", "out.csv.Ab12Cd.part"):
            self.write(f"raw/{name}", "ts,v\n9,9\n")
        self.write("raw/empty.csv", "")
        self.write("raw/header.csv", "ts,v\n")
        (self.folder / "raw/old").mkdir()
        os.mkfifo(self.folder / "raw/pipe")
        (self.folder / "raw/z.csv").symlink_to("north_1.csv")
        summary = self.decant("run", "raw/s.esp", "--input", "s=raw", "--output", "q=raw/out.csv").stderr
        self.assertEqual([float(row["v"]) for row in csv_rows((self.folder / "raw/out.csv").read_text())], [1, 2, 3])
        for note in ("(the script): raw/s.esp", "(a table or a model): raw/t.csv", "(hidden): raw/.hidden.csv",
                     "(an output): raw/out.csv", "(an unfinished output): raw/out.csv.Ab12Cd.part",
                     "(a folder): raw/old", "(no plain file): raw/pipe", "(read under another name): raw/z.csv",
                     "no rows in raw/empty.csv, raw/header.csv", "3 received"):
            self.assertIn(note, summary)

    def test_a_file_of_that_very_name_wins(self):
        self.write("raw/north_[12].csv", "ts,v\n7,7\n")
        self.assertEqual(self.values("s.esp", "--input", "s=raw/north_[12].csv"), [7])
        self.assertEqual(self.values("s.esp", "--input", "s=raw/north_[21].csv"), [1, 2])

    def test_nothing_to_read_is_an_error(self):
        (self.folder / "none").mkdir()
        self.write("none/.hidden", "ts,v\n1,1\n")
        self.write("void.csv", "ts,v\n")
        (self.folder / "gone.lnk").symlink_to("nowhere")
        for word, message in (("raw/*.dat", "no file fits raw/*.dat"), ("none", "no file to read in none"),
                              ("r?w", "raw (a folder)"), ("void*", "there is no row in void.csv"),
                              ("*.lnk", "cannot read gone.lnk")):
            self.assertIn(message, self.decant("run", "s.esp", "--input", f"s={word}", status=1).stderr)
        self.assertIn("no name of a column", self.decant("run", "s.esp", "--input=s=raw/{a,b}.csv", status=2).stderr)

    def test_messages_name_the_file(self):
        self.write("raw/south_2.csv", "ts,v\n4,4\nnoon,5\n")
        self.assertEqual(self.values("s.esp", "--input", "s=raw/{site}_{id}.csv"), [1, 2, 3, 4])
        self.assertIn("raw/south_2.csv, line 3", self.summary)

    def test_more_files_than_a_process_may_have_open(self):
        for number in range(1500):
            self.write(f"raw/{number}.dat", f"ts,v\n{number},{number}\n")
        self.assertEqual(self.values("s.esp", "--input", "s=raw/{id}.dat"), list(range(1500)))

    def test_tune_reads_them_too(self):
        self.write("t.esp", "CREATE STREAM s (ts TIME, site KEY, v REAL) EVERY 1s; CREATE QUERY q AS FROM s "
                            "SMOOTH avg(v) AS v OVER AUTO(2s TO 1m) REQUIRE confidence(v) <= 1;")
        done = self.decant("tune", "t.esp", "--input", "s=raw/north_1.csv", "raw/{site}_2.csv", status=1)
        self.assertIn("stream s: 2 received", done.stderr)


class Send(WithFiles):
    def test_a_pattern_fills_columns(self):
        daemon = self.serve(SCRIPT)
        tail = daemon.tail("s")
        done = self.decant("send", "s", "raw/{site}_{id}.csv", daemon.server)
        self.assertIn("3 sent", done.stderr)
        self.assertEqual([(row["site"], row["id"], row["v"]) for row in tail.take(3)],
                         [("north", "1", 1), ("north", "2", 2), ("south", "1", 3)])
