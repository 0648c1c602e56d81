"""Only the daemon's user can read the state folder, whatever the umask."""
import os
import stat

from harness import Test, eventually

SCRIPT = "CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY; CREATE QUERY q AS FROM s INTO held, kept;"
SINKS = {"held": {"to": "file:blocked/out.json"}, "kept": {"to": "file:kept.json"}}


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


class Privacy(Test):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.umask, os.umask(0))
        self.state = self.folder / "state"
        self.write("blocked", "a file where the folder belongs")

    def start(self):
        return self.serve(SCRIPT, state="state", sinks=SINKS)

    def check_private(self):
        self.assertEqual({path.name for path in self.state.iterdir() if mode_of(path) != 0o600}, set())
        self.assertEqual(mode_of(self.state), 0o700)

    def test_every_kind_of_file_is_private(self):
        daemon = self.start()
        self.write("places.csv", "id,room\na,lab\n")
        daemon.ask("CREATE TABLE places FROM 'places.csv';")
        daemon.feed("".join(f"s,id=a v={n} {n}\n" for n in range(20_000)))
        daemon.ask("CHECKPOINT;")
        daemon.feed("s,id=a v=1 20000\n")
        eventually(lambda: daemon.show("STREAMS")["synced"] == 20_001)
        eventually(lambda: daemon.ask("SHOW SINKS;")["rows"][1]["written"] == 20_001)
        daemon.crash()
        self.check_private()
        self.start().stop()
        self.check_private()
        self.assertEqual({path.name.split("-")[0] for path in self.state.iterdir()},
                         {"lock", "catalog", "catalog.previous", "checkpoint", "log", "copy", "spool", "cut",
                          "history.db"})
        self.assertEqual(mode_of(self.folder / "kept.json"), 0o666)

    def test_a_folder_that_was_open_to_all_is_closed(self):
        self.start().stop()
        for path in (self.state, *self.state.iterdir()):
            path.chmod(0o755 if path.is_dir() else 0o644)
        self.start().stop()
        self.check_private()

    def test_a_folder_that_holds_other_files_keeps_its_mode_and_theirs(self):
        self.state.mkdir(0o755)
        self.write("state/notes.txt", "")
        self.start().stop()
        self.assertEqual({path.name: mode_of(path) for path in (self.state, *self.state.iterdir())
                          if mode_of(path) != 0o600}, {"state": 0o755, "notes.txt": 0o666})
