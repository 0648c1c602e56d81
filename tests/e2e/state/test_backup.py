"""decant backup, and a daemon that starts from the copy."""
import json
import shutil
import socket
import stat

from harness import DECANT, Test, eventually, json_rows
from mock_daemon import MockDaemon

SCRIPT = """CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY;
CREATE QUERY q AS FROM s SMOOTH sum(v) AS v OVER 10s INTO out;"""
SINKS = {"out": {"to": "file:out.json", "quality": "none"}}
PASSING = "CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY; CREATE QUERY q AS FROM s INTO out;"
BLOCKED = {"out": {"to": "file:blocked/out.json"}}


def readings(*seconds):
    return "".join(f"s,id=a v={second} {second * 10**9}\n" for second in seconds)


def listing(*files):
    return json.dumps({"ok": True, "files": [{"name": name, "bytes": size} for name, size in files]}).encode() + b"\n"


class Backup(Test):
    def values(self, name="out.json"):
        path = self.folder / name
        return [row["v"] for row in json_rows(path.read_text())] if path.exists() else []

    def test_it_opens_from_another_path_with_its_windows_and_tables(self):
        daemon = self.serve(SCRIPT, sinks=SINKS)
        self.write("places.csv", "id,room\na,lab\n")
        daemon.ask("CREATE TABLE places FROM 'places.csv';")
        daemon.feed(readings(1, 2))
        self.assertRegex(self.decant("backup", "copies/monday/", daemon.server).stdout, r"\d+ files, \d+ bytes")
        daemon.feed(readings(3))
        daemon.stop()
        copy = self.folder / "copies/monday"
        self.assertEqual(stat.S_IMODE(copy.stat().st_mode), 0o700)
        self.assertEqual({stat.S_IMODE(path.stat().st_mode) for path in copy.iterdir()}, {0o600})
        shutil.copytree(copy, self.folder / "restored", copy_function=shutil.copy)
        shutil.rmtree(self.folder / "decant.yaml.state")
        (self.folder / "places.csv").unlink()
        daemon = self.serve(SCRIPT, sinks=SINKS, state="restored")
        self.assertEqual(daemon.show("TABLES")["rows"], 1)
        daemon.feed(readings(4))
        daemon.ask("FLUSH s;")
        daemon.stop()
        self.assertEqual(self.values(), [1 + 2 + 4])

    def test_no_sinks_file_is_cut_back(self):
        daemon = self.serve(SCRIPT, sinks=SINKS)
        daemon.feed(readings(1, 16))
        eventually(lambda: self.values() == [1])
        self.decant("backup", "copy", daemon.server)
        daemon.feed(readings(17, 26, 36))
        daemon.stop()
        daemon = self.serve(SCRIPT, sinks=SINKS, state="copy")
        self.assertIn("may be written to", daemon.log.read_text())
        daemon.crash()
        self.serve(SCRIPT, sinks=SINKS, state="copy").stop()
        self.assertEqual(self.values(), [1, 16 + 17, 26])

    def test_a_watched_file_goes_on_from_where_the_backup_had_it(self):
        watch = [{"watch": "in.lp"}]
        self.write("in.lp", readings(1, 2))
        daemon = self.serve(SCRIPT, watch, sinks=SINKS)
        eventually(lambda: daemon.show("STREAMS")["received"] == 2)
        self.decant("backup", "copy", daemon.server)
        daemon.stop()
        # As on another disk: the same path, and another inode.
        (self.folder / "in.lp").rename(self.folder / "old")
        self.write("in.lp", readings(1, 2, 3))
        daemon = self.serve(SCRIPT, watch, sinks=SINKS, state="copy")
        eventually(lambda: daemon.show("STREAMS")["received"] >= 3)
        self.assertEqual(daemon.show("STREAMS")["received"], 3)
        daemon.ask("FLUSH s;")
        eventually(lambda: self.values() == [1 + 2 + 3])

    def test_a_slow_client_gets_the_spool_as_it_was_and_holds_up_nothing(self):
        count = 100_000
        self.write("blocked", "a file where the folder belongs")
        daemon = self.serve(PASSING, sinks=BLOCKED)
        daemon.feed(readings(*range(count)))
        slow = daemon.connect()
        files = slow.ask("BACKUP;")["files"]
        slow.socket.shutdown(socket.SHUT_WR)
        self.assertGreater(sum(file["bytes"] for file in files), 10**7)
        # The spool is delivered, and its files are removed, while most of the backup waits.
        (self.folder / "blocked").unlink()
        daemon.feed(readings(count))
        eventually(lambda: daemon.show("SINKS")["written"] == count + 1)
        for _ in range(3):
            daemon.ask("CHECKPOINT;")
        self.assertEqual(list(self.folder.glob("decant.yaml.state/spool-*")), [])
        (self.folder / "copy").mkdir()
        for file in files:
            self.write(f"copy/{file['name']}", slow.lines.read(file["bytes"]))
        self.assertEqual(slow.rest(), [{"_end": len(files)}])
        daemon.stop()
        restored = self.serve(PASSING, sinks=SINKS, state="copy")
        eventually(lambda: restored.show("SINKS")["written"] == count)
        self.assertEqual(self.values(), list(range(count)))

    def test_a_client_that_leaves_does_no_harm(self):
        daemon = self.serve(SCRIPT, sinks=SINKS)
        leaving = daemon.connect()
        leaving.socket.sendall(b"BACKUP;")
        leaving.close()
        self.decant("backup", "copy", daemon.server)

    def test_refusals_leave_nothing(self):
        daemon = self.serve(state="none")
        self.assertIn("no state folder", self.decant("backup", "copy", daemon.server, status=1).stderr)
        self.assertFalse((self.folder / "copy").exists())
        self.assertEqual(daemon.control.ask("BACKUP;")["error"]["code"], "no_state")
        daemon.ask("SHOW STREAMS;")
        tokens = {role: {"secret": f"a-secret-for-{role}", "role": role} for role in ("read", "write", "admin")}
        daemon = self.serve(tokens=tokens)
        for role in ("read", "write"):
            refusal = self.decant("backup", "copy", daemon.server, "--token", tokens[role]["secret"], status=1)
            self.assertIn("does not allow BACKUP", refusal.stderr)
        (self.folder / "copy").mkdir()
        self.decant("backup", "copy", daemon.server, "--token", tokens["admin"]["secret"])
        before = set((self.folder / "copy").iterdir())
        again = self.decant("backup", "copy", daemon.server, "--token", tokens["admin"]["secret"], status=1)
        self.assertIn("is not empty", again.stderr)
        self.assertEqual(set((self.folder / "copy").iterdir()), before)

    def test_a_wrong_or_cut_answer_leaves_nothing(self):
        answers = [listing(("catalog", 1), (name, 1)) + b'ab{"_end":2}\n'
                   for name in ("../outside", "log-1/../../outside", str(self.folder / "outside"), "notes", "catalog")]
        answers += [listing(("catalog", 9)) + b"cut", listing(("catalog", 5)) + b"whole", listing(("catalog", -1)),
                    listing() + b'{"_end":0}\n', b'{"ok":true}\n', b'{"ok":true,"files":[7]}\n']
        for answer in answers:
            with self.subTest(answer):
                self.assertNotIn("bug", self.decant("backup", "copy", MockDaemon(self, answer).server, status=1).stderr)
                self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_backup_that_was_killed_does_not_open(self):
        mock = MockDaemon(self, listing(("catalog", 9)) + b"cut", stalls=True)
        process = self.background(DECANT, "backup", self.folder / "copy", mock.server)
        eventually((self.folder / "copy/catalog").exists)
        process.kill()
        config = self.write("a.yaml", "{control: 0, state: copy}")
        self.assertIn("a backup that was not finished", self.decant("serve", config, status=1).stderr)
