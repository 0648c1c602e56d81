"""Follows the guide pages in a real shell, and compares what they show with what is printed. Only the ports differ.

A block that comes after "Save ... `NAME`:" or "Append ... `NAME`:" goes into that file. In a `console` block a command
starts with "$ ", and continues after a line that ends in a backslash or a pipe. Its whole output follows, in which
"..." stands for any text. With DECANT_RECORD=1, output that differs is written into the page.
"""
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from harness import DECANT, PATIENCE_S, ROOT, Test, eventually
from servers import InfluxDb, Mosquitto, free_port, program

GUIDE = ROOT / "docs/guide"
IS_RECORDING = bool(os.environ.get("DECANT_RECORD"))
BLOCK = re.compile(r"(?ms)(?:\b(Save|Append) [^\n]*`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```")
STEP = re.compile(r"(?m)^\$ ((?:.*[\\|]\n)*.*\n)((?:(?!\$ ).*\n)*)")
# A reader is slower than this test, so a command that only looks may be repeated until the daemon has caught up.
ONLY_LOOKS = re.compile(r"cat |grep |sort |curl -sG |mosquitto_sub |decant submit -e 'SHOW ")


def fits(shown, printed):
    pattern = ".*".join(map(re.escape, shown.split("...\n")))
    return re.fullmatch("(?s)" + pattern.replace(re.escape("..."), "[^\n]*"), printed) is not None


class Manual(Test):
    def setUp(self):
        super().setUp()
        self.ports = {usual: str(free_port()) for usual in ("7400", "7401", "7480")}
        environment = {**os.environ, "PATH": f"{Path(DECANT).parent}:{os.environ['PATH']}", "no_proxy": "*",
                       "DECANT_SERVER": f"127.0.0.1:{self.ports['7400']}", "LC_ALL": "C.UTF-8"}
        self.shell = subprocess.Popen(["bash"], stdin=subprocess.PIPE, text=True, cwd=self.folder, env=environment,
                                      start_new_session=True)
        self.addCleanup(self.shell.communicate)
        self.addCleanup(os.killpg, self.shell.pid, signal.SIGKILL)
        self.commands = 0

    def with_own_ports(self, text):
        return re.sub(r"(?<=[: ])\d{4}\b", lambda port: self.ports.get(port[0], port[0]), text)

    def with_usual_ports(self, text):
        usual = {own: port for port, own in self.ports.items()}
        return re.sub(r"(?<=[: ])\d{5}\b", lambda port: usual.get(port[0], port[0]), text)

    def type(self, command):
        """Gives a function that tells what the command has printed so far."""
        self.commands += 1
        output, done = (self.folder / f".{name}-{self.commands}" for name in ("output", "done"))
        print(f"{{ {self.with_own_ports(command)}\n}} </dev/null >{output} 2>&1; : >{done}", file=self.shell.stdin,
              flush=True)
        eventually(done.exists)
        return lambda: re.sub(r"(?m) +$", "", self.with_usual_ports(output.read_text()))

    def outcome(self, command, shown):
        """What the command prints, once that is what the page shows or there is no more hope."""
        deadline = time.monotonic() + (3 if IS_RECORDING else PATIENCE_S / 4)
        printed = self.type(command)
        while not fits(shown, printed()) and time.monotonic() < deadline:
            if ONLY_LOOKS.match(command):
                printed = self.type(command)
            elif not command.endswith("&\n"):
                break
            time.sleep(0.05)
        return printed()

    def follow(self, name):
        def follow_step(step):
            command, shown = step.groups()
            if fits(shown, printed := self.outcome(command, shown)):
                return step[0]
            if not IS_RECORDING:
                self.assertEqual(printed, shown, f"{name}: {command}")
            return f"$ {command}{printed}"

        def follow_block(block):
            verb, file, kind, text = block.groups()
            if file:
                with (self.folder / file).open("w" if verb == "Save" else "a") as saved:
                    saved.write(self.with_own_ports(text))
            return block[0].replace(text, STEP.sub(follow_step, text)) if kind == "console" else block[0]

        page = BLOCK.sub(follow_block, (GUIDE / name).read_text())
        self.assertGreater(self.commands, 0)
        if IS_RECORDING:
            (GUIDE / name).write_text(page)

    def test_every_page_that_shows_a_session_is_followed(self):
        for page in GUIDE.glob("*.md"):
            if "```console" in page.read_text():
                self.assertTrue(hasattr(self, "test_" + page.stem.replace("-", "_")), page)

    def test_the_comparison_is_strict(self):
        self.assertTrue(fits("a ... c\n...\nz\n", "a b c\nx\ny\nz\n"))
        for printed in ("a b c\nz\nmore\n", "a\nb c\nz\n", "first\na b c\nz\n", ""):
            self.assertFalse(fits("a ... c\n...\nz\n", printed), printed)

    def test_tutorial(self):
        self.follow("tutorial.md")

    def test_clean_a_file(self):
        self.follow("clean-a-file.md")

    def test_error_bars(self):
        self.follow("error-bars.md")

    def test_repair_faults(self):
        self.follow("repair-faults.md")

    def test_tune(self):
        self.follow("tune.md")

    def test_test_queries(self):
        self.follow("test-queries.md")

    def test_service(self):
        self.follow("service.md")

    def test_keep_and_restore(self):
        self.follow("keep-and-restore.md")

    def test_secure(self):
        program("openssl")
        self.follow("secure.md")

    def test_mqtt(self):
        self.ports["1883"] = str(Mosquitto(self).start().port)
        self.follow("mqtt.md")

    def test_influxdb(self):
        self.ports["8086"] = str(InfluxDb(self).start().port)
        self.follow("influxdb.md")

    def test_kafka(self):
        from kafka_cluster import REAL_BROKERS, Cluster  # It loads librdkafka.
        if REAL_BROKERS:
            return  # The page's topics have fixed names, so they need a cluster that starts empty.
        self.ports["9092"] = Cluster(self).brokers.split(",")[0].split(":")[1]
        self.follow("kafka.md")

    def test_the_commands_of_the_references(self):
        def first_block(page, kind):
            return re.search(rf"(?ms)^```{kind}\n(.*?)^```", (ROOT / "docs/reference" / page).read_text())[1]

        self.write("a.yaml", "control: {}\nsources: [listen: {}]\nhttp: {}".format(*self.ports.values()))
        printed = self.type("decant serve a.yaml &")
        eventually(lambda: "decant ready" in printed())
        create, write, follow = first_block("http.md", "sh").splitlines()
        self.assertIn('"ok":true', self.type(create)())
        self.assertEqual(self.type(write)(), "")
        events = self.type(follow + " &")
        eventually(lambda: '"v":21.5' in events())

        self.type("decant submit -e 'DROP STREAM s;'")
        create, _, write = first_block("protocol.md", "sh").splitlines()
        self.assertEqual(self.type(create)(), '{"ok":true}\n' * 2)
        self.type(write)
        self.assertIn('"accepted":1', self.type("decant submit -e 'SHOW STREAMS;'")())
        self.type(first_block("access.md", "sh"))
        self.write("b.yaml", first_block("access.md", "yaml"))
        self.assertIn("b.yaml: ok", self.type("decant check b.yaml")())
