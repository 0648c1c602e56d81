"""Runs a sample's own config and script from a copy of its folder, on free ports."""
import re
import shutil
import subprocess
import sys

from harness import DECANT, LOG_NUMBERS, ROOT, Daemon, Test


class SampleDaemon(Daemon):
    def __init__(self, test):
        self.test, self.has_crashed = test, False
        self.log = test.folder / f"daemon-{next(LOG_NUMBERS)}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen([DECANT, "serve", "decant.yaml"], cwd=test.folder, stdout=subprocess.PIPE,
                                            stderr=log, text=True)
        test.addCleanup(self.stop)
        test.assertEqual(self.process.stdout.readline(), "decant ready\n", self.log.read_text())
        self.port, *self.source_ports = self.ports("(?:control|readings)")
        self.server = f"--server=127.0.0.1:{self.port}"
        self.control = self.connect()


class SampleTest(Test):
    def copy_sample(self, name):
        shutil.copytree(ROOT / "samples" / name, self.folder, dirs_exist_ok=True)
        self.assertLessEqual(len((self.folder / f"{name}.esp").read_text().splitlines()), 25)
        self.edit("decant.yaml", r":740\d", ":0")

    def edit(self, name, pattern, replacement):
        text, count = re.subn(pattern, replacement, (self.folder / name).read_text())
        self.assertGreater(count, 0, pattern)
        self.write(name, text)

    def simulate(self):
        return subprocess.check_output([sys.executable, "-B", "simulate.py"], cwd=self.folder, text=True)
