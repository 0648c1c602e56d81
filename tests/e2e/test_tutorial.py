"""The commands of the manual, typed into a shell. Only the ports are others."""
import os
import re
import subprocess
from pathlib import Path

from harness import DECANT, PATIENCE_S, ROOT, Test, eventually
from servers import free_port


class Manual(Test):
    def setUp(self):
        super().setUp()
        self.ports = {usual: str(free_port()) for usual in ("7400", "7401", "7480")}
        self.environment = {**os.environ, "PATH": f"{Path(DECANT).parent}:{os.environ['PATH']}", "no_proxy": "*",
                            "DECANT_SERVER": f"127.0.0.1:{self.ports['7400']}"}

    def blocks(self, page, kind):
        text = re.sub("|".join(self.ports), lambda port: self.ports[port[0]], (ROOT / "docs" / page).read_text())
        return re.findall(rf"(?ms)^```{kind}\n(.*?)^```", text)

    def start(self, command):
        """Gives what it has printed so far."""
        log = self.folder / f"output-{abs(hash(command))}"
        with log.open("w") as output:
            process = subprocess.Popen(["bash", "-c", "exec " + command.rstrip("& \n")], cwd=self.folder, stdout=output,
                                       stderr=output, env=self.environment)
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        return log.read_text

    def type(self, command):
        return subprocess.check_output(["bash", "-eo", "pipefail", "-c", command], cwd=self.folder, text=True,
                                       stderr=subprocess.STDOUT, env=self.environment, timeout=PATIENCE_S)

    def test_the_tutorial(self):
        steps = "".join(self.blocks("tutorial.md", "console")).split("$ ")[1:]
        self.assertEqual(steps.pop(), "kill %1\n")
        for step in steps:
            first, *rest = step.splitlines()
            command = "\n".join([first, *(line[2:] for line in rest if line.startswith("> "))])
            expected = [line for line in rest if not line.startswith("> ")]
            if command.endswith("&"):
                printed = self.start(command)
                eventually(lambda: expected[0] in printed())
                continue
            output = self.type(command)
            for part in expected:
                self.assertIn(part, output, command)

    def test_the_commands_of_the_references(self):
        self.write("a.yaml", "control: {}\nsources: [listen: {}]\nhttp: {}".format(*self.ports.values()))
        printed = self.start("decant serve a.yaml")
        eventually(lambda: "decant ready" in printed())
        create, write, follow = self.blocks("http.md", "sh")[0].splitlines()
        self.assertIn('"ok":true', self.type(create))
        self.type(write)
        events = self.start(follow)
        eventually(lambda: '"v":21.5' in events())

        self.type("decant submit -e 'DROP STREAM s;'")
        create, _, write = self.blocks("protocol.md", "sh")[0].splitlines()
        self.assertEqual(self.type(create), '{"ok":true}\n' * 2)
        self.type(write)
        self.assertIn('"accepted":1', self.type("decant submit -e 'SHOW STREAMS;'"))
        self.type(self.blocks("access.md", "sh")[0])
        self.assertIn("ok", self.type(f"decant check {self.write('b.yaml', self.blocks('access.md', 'yaml')[0])}"))
