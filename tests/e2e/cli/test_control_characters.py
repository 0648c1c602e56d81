"""Data cannot steer a terminal or forge a line, and files and pipes keep it exact."""
import contextlib
import json
import os
import pty
import subprocess
import tty

from harness import DECANT, Test, json_rows

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL, note TEXT) REPLAY;"
CONTROLS = "\x1b\x07\x08\x7f\x9b\u202e\u2066\u2028"
TEXT = f"é{CONTROLS}[2J"
SHOWN = r"é\u001b\u0007\u0008\u007f\u009b\u202e\u2066\u2028[2J"
ROW = json.dumps({"ts": 1, "id": TEXT, "v": 1, "note": TEXT}) + "\n"
FORGING = f"a{TEXT}\nforged"


class Controls(Test):
    def on_terminal(self, *arguments, stdin=""):
        screen, device = pty.openpty()
        tty.setraw(device)
        shown = b""
        with open(self.write("stdin", stdin)) as typed, subprocess.Popen(
                [DECANT, *arguments], stdin=typed, stdout=device, stderr=subprocess.DEVNULL, cwd=self.folder):
            os.close(device)
            with contextlib.suppress(OSError):
                while more := os.read(screen, 4096):
                    shown += more
        os.close(screen)
        return shown.decode()

    def assert_harmless(self, text, shown=SHOWN):
        self.assertEqual((set(text) & set(CONTROLS), "\nforged" in text, shown in text), (set(), False, True), text)

    def test_rows_in_each_format(self):
        run = ["run", self.write("a.esp", STREAM), "--input=s=" + self.write("a.json", ROW)]
        daemon = self.serve(STREAM)
        self.decant("send", "s", "a.json", daemon.server)
        tail = ["tail", "s", "--since=1970-01-01T00:00:00Z", "--limit=1", daemon.server]
        for command in (run, tail):
            for form in ("table", "json", "csv", "line"):
                self.assert_harmless(self.on_terminal(*command, "--format", form), SHOWN[-33:])
            self.assertEqual(json.loads(self.on_terminal(*command, "--format=json"))["id"], TEXT)
            self.assertEqual(self.decant(*command, "--format=csv").stdout.count(TEXT), 2)
        self.assert_harmless(self.on_terminal("submit", "-e", "SHOW SENSORS;", daemon.server), SHOWN[-33:])
        self.assert_harmless(self.decant("shell", daemon.server, stdin="SHOW SENSORS;").stdout)
        self.assertEqual(json_rows(self.decant("submit", "-e", "SHOW SENSORS;", daemon.server).stdout.replace(
            "\u2028", r"\u2028"))[0]["rows"][0]["sensor"], TEXT)

    def test_summaries_and_errors(self):
        script, daemon = self.write("a.esp", STREAM), self.serve(STREAM)
        readings = self.write(FORGING, ROW + json.dumps({"ts": 2, "v": 2, FORGING: 1}) + "\n" +
                              json.dumps({"ts": 3, "v": FORGING}) + "\n")
        self.assert_harmless(self.decant("run", script, "--input=s=" + readings).stderr)
        self.assert_harmless(self.decant("send", "s", readings, daemon.server).stderr)
        for command in (["check"], ["test"], ["submit", daemon.server]):
            self.assert_harmless(self.decant(*command, readings, status=1).stderr)
        self.assert_harmless(self.decant("infer", FORGING + "-absent", status=1).stderr)
        self.assert_harmless(self.decant("check", self.write(FORGING + ".esp", STREAM)).stdout)
        self.assert_harmless(self.on_terminal("infer", self.write("a.csv", f"ts,{TEXT}\n1,1\n2,2\n")), SHOWN[-33:])
        self.assert_harmless(self.decant("infer", "a", TEXT, status=2).stderr)

    def test_the_log(self):
        daemon = self.serve(STREAM)
        daemon.reload(scripts=[FORGING])
        self.assert_harmless(daemon.log.read_text(), SHOWN + r"\nforged")
        for line in daemon.log.read_text().splitlines():
            self.assertRegex(line, r"^\d{4}-\d\d-\d\dT[\d:.]+Z \w+: ")
