"""Edits of tables, marks and the window of an attenuated signal go on from stored state."""
import tarfile
from pathlib import Path

from harness import eventually
from kept import DAY, HOUR, Kept, minutes
from kept_state import KeptState
from scenario import VERSIONS

SCRIPT = """CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1m LATENESS 0 REPLAY;
CREATE TABLE cal (id KEY, since TIME, until TIME, gain REAL) FROM 'cal.csv' VALID FROM since TO until;
CREATE QUERY q AS FROM s JOIN cal SELECT v * gain AS v SMOOTH sum(v) AS v OVER 1h;
CREATE QUERY flat AS FROM s FLAG v USING attenuated(window => 30m, suspect => 1, fail => 0.5);"""
CAL = "id,since,until,gain\na,,,1\nb,,,1\n"


class KeptTables(KeptState, Kept):
    def record(self, archive):
        """An INSERT and a DELETE are in the checkpoint, and an INSERT and a mark in the log."""
        self.write("cal.csv", CAL)
        daemon = self.serve(SCRIPT, state="state")
        daemon.feed(minutes(0, 150))
        daemon.ask(f"INSERT INTO cal VALUES ('a', {DAY}, {DAY + HOUR}, 2);")
        daemon.ask("DELETE FROM cal WHERE id = 'b';")
        self.assertEqual(self.values(daemon, "q"), [120, 60])
        daemon.ask("CHECKPOINT;")
        daemon.ask(f"INSERT INTO cal VALUES ('a', {DAY + 2 * HOUR}, NULL, 3);")
        daemon.ask(f"INSERT INTO sys.marks VALUES ('s', 'a', 'v', {DAY + HOUR}, {DAY + HOUR + 600}, 'bad', 'wet');")
        eventually(lambda: daemon.show("STREAMS")["synced"] == 150)
        daemon.crash()
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(self.folder / "state", "state")

    def test_edits_marks_and_windows_go_on(self):
        self.write("cal.csv", CAL)
        for archive in filter(Path.exists, (version / "tables-folder.tar.xz" for version in VERSIONS)):
            self.unpack(archive)
            daemon = self.resume(SCRIPT)
            self.assertEqual([(row["id"], row["gain"]) for row in daemon.ask("SHOW TABLE cal;")["rows"]],
                             [("a", 1), ("a", 2), ("a", 3)])
            self.assertEqual(daemon.show("TABLE sys.marks")["note"], "wet")
            daemon.feed(minutes(150, 181))
            self.assertEqual(self.values(daemon, "q"), [2 * 60, 60 - 10, 3 * 60])
            self.assertEqual({row["v_flag"] for row in self.export(daemon, "flat")[150:]}, {4})
            daemon.stop()
            (self.folder / "state").rename(self.folder / archive.parent.name)
        self.assertTrue((self.folder / "v5").exists())
