"""Runs a sample as it stands in samples/, but for its ports."""
import re
import shutil
import subprocess
import sys

from harness import ROOT, Daemon, Test


class Job(Test):
    SAMPLE = ""

    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "samples" / self.SAMPLE, self.folder, dirs_exist_ok=True)
        self.script = self.folder / f"{self.SAMPLE}.esp"
        self.assertLessEqual(len(self.script.read_text().splitlines()), 25)

    def start(self, ports=None):
        """`ports` maps those of other servers. The daemon takes any free ones."""
        config = re.sub(r"(?<=127.0.0.1:)\d+", lambda port: str((ports or {}).get(int(port[0]), 0)),
                        (ROOT / "samples" / self.SAMPLE / "decant.yaml").read_text())
        self.daemon = Daemon(Configured(self, config), "", [], {})
        return self.daemon

    def simulate(self, *arguments):
        return subprocess.check_output([sys.executable, "simulate.py", *map(str, arguments)], cwd=self.folder,
                                       text=True)

    def shown(self, subject, key="name"):
        return {row[key]: row for row in self.daemon.ask(f"SHOW {subject};")["rows"]}


class Configured:
    """A test whose decant.yaml is the given text, whatever the harness would write there."""

    def __init__(self, test, config):
        self.test, self.config = test, config

    def write(self, name, content):
        return self.test.write(name, self.config if name == "decant.yaml" else content)

    def __getattr__(self, name):
        return getattr(self.test, name)
