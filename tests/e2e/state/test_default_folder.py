"""A daemon whose config has no `state` keeps one all the same."""
import os
import shutil
import subprocess

from harness import DECANT, Test, eventually, json_rows, source

SCRIPT = """CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY;
CREATE QUERY q AS FROM s SMOOTH sum(v) AS v OVER 10s INTO out;"""
SINKS = {"out": {"to": "file:out.json", "quality": "none"}}
CONFIG = "control: 127.0.0.1:0\n"


def reading(second, value):
    return f"s,id=a v={value} {second * 10**9}\n"


class Defaults(Test):
    def start(self, sources=None, **settings):
        return self.serve(SCRIPT, sources, **{"sinks": SINKS, "state": None, **settings})

    def sums(self):
        return [row["v"] for row in json_rows((self.folder / "out.json").read_text())]

    def test_a_crash_loses_nothing_that_was_acknowledged(self):
        daemon = self.start()
        self.assertIn(f"state is kept in {self.folder}/decant.yaml.state\n", daemon.log.read_text())
        self.decant("send", "s", self.write("a.lp", reading(1, 3) + reading(2, 4)), daemon.server)
        daemon.crash()
        daemon = self.start()
        daemon.feed(reading(3, 5))
        daemon.ask("FLUSH s;")
        daemon.stop()
        self.assertEqual(self.sums(), [3 + 4 + 5])
        self.assertEqual(list(self.state_home.iterdir()), [])

    def test_a_watched_file_is_read_once(self):
        self.write("in.lp", reading(1, 3) + reading(2, 4))
        for _ in range(2):
            daemon = self.start([{"watch": "in.lp"}])
            eventually(lambda: daemon.show("SOURCES")["files"] == 1 and daemon.show("SOURCES")["unread"] == 0)
            self.assertEqual(daemon.show("STREAMS")["received"], 2)
            daemon.stop()

    def test_a_watch_leaves_out_its_own_state_and_a_neighbours(self):
        self.start().stop()
        shutil.copytree(self.folder / "decant.yaml.state", self.folder / "other.yaml.state")
        (self.folder / "other.yaml.state/history.db-wal").write_text(reading(5, 1))
        (self.folder / "in").mkdir()
        self.write("in/a.lp", reading(1, 3))
        daemon = self.start([{"watch": "*/*"}])
        eventually(lambda: daemon.show("STREAMS")["received"])
        self.assertEqual((daemon.show("SOURCES")["files"], daemon.show("STREAMS")["received"]), (1, 1))

    def test_no_statement_reads_it(self):
        reply = self.start().control.ask("CREATE TABLE t FROM 'decant.yaml.state/catalog';")
        self.assertIn("daemon's own files", reply["error"]["message"])

    def test_none_keeps_nothing(self):
        daemon = self.start(state="none")
        self.assertIn("no state is kept", daemon.log.read_text())
        daemon.feed(reading(1, 3))
        self.assertEqual(daemon.control.ask("CHECKPOINT;")["error"]["code"], "no_state")
        daemon.stop()
        self.assertEqual(self.sums(), [3])
        self.assertEqual([path for path in self.folder.iterdir() if path.is_dir()], [])

    def test_a_word_that_looks_like_none_is_pointed_out(self):
        self.assertIn("state: none", self.decant("check", self.write("a.yaml", "state: off")).stderr)

    def test_a_second_daemon_is_told_to_set_state(self):
        self.start()
        self.assertRegex(self.decant("serve", "decant.yaml", status=1).stderr, "another daemon has .*set state")

    def test_a_reload_keeps_the_folder(self):
        daemon = self.start([source()])
        self.assertNotIn("not reloaded", daemon.reload())
        self.assertNotIn("not reloaded", daemon.reload(state="decant.yaml.state"))
        self.assertIn("not reloaded", daemon.reload(state="none"))

    def test_check_and_demo_create_nothing(self):
        self.decant("check", self.write("a.yaml", CONFIG))
        self.decant("demo", "--seconds=1", "--port=0")
        self.assertEqual([*self.folder.iterdir(), *self.state_home.iterdir()], [self.folder / "a.yaml"])


class Elsewhere(Test):
    def folder_of(self, config, stdin="", **options):
        """Starts and stops a daemon, and gives the folder that its log names."""
        with subprocess.Popen([DECANT, "serve", config], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, text=True, **options) as daemon:
            daemon.stdin.write(stdin)
            daemon.stdin.close()
            daemon.stdout.readline()
            daemon.terminate()
            log = daemon.stderr.read()
        self.assertIn("state is kept in ", log)
        return log.split("state is kept in ")[1].splitlines()[0]

    def test_a_config_in_a_folder_that_takes_no_writes(self):
        # Root may write anywhere, unless it gives that right up.
        unprivileged = {"user": 65534} if os.geteuid() == 0 else {}
        self.folder.chmod(0o755)
        self.state_home.chmod(0o777)
        for name in "ab":
            (self.folder / name).mkdir()
            self.write(f"{name}/decant.yaml", CONFIG)
            (self.folder / name).chmod(0o555)
        if unprivileged:
            unprivileged["executable"] = shutil.copy(DECANT, self.folder)
        first, second = (self.folder_of(self.folder / name / "decant.yaml", **unprivileged) for name in "ab")
        self.assertNotEqual(first, second)
        self.assertEqual({first, second}, set(map(str, (self.state_home / "decant").iterdir())))
        (self.folder / "a").chmod(0o777)
        self.assertEqual(self.folder_of(self.folder / "a/decant.yaml", **unprivileged), first)

    def test_a_config_from_a_pipe_goes_by_its_control_address(self):
        first, again, other = (self.folder_of(path, f"control: unix:{self.folder}/{name}")
                               for path, name in (("/dev/stdin", "a"), ("-", "a"), ("-", "b")))
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)
        self.assertTrue(first.startswith(f"{self.state_home}/decant/"), first)

    def test_a_relative_xdg_state_home_is_ignored(self):
        folder = self.folder_of("-", CONFIG, env={**os.environ, "XDG_STATE_HOME": "here", "HOME": str(self.folder)})
        self.assertTrue(folder.startswith(f"{self.folder}/.local/state/decant/127.0.0.1-0-"), folder)

    def test_a_folder_that_cannot_be_made_stops_the_start(self):
        (self.state_home / "decant").write_text("a file where the folder belongs")
        self.assertRegex(self.decant("serve", "-", stdin=CONFIG, status=1).stderr, "cannot write .*set state")
