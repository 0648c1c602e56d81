"""Rules of the tree: the order of includes, and samples that stay true."""
import re
import subprocess
import sys

from harness import ROOT, Test, json_rows

MAY_INCLUDE = {"engine": set(), "lang": {"engine"}, "cleaning": {"engine"}, "optimizer": {"engine"},
               "config": {"engine"}, "daemon": {"engine", "lang", "cleaning", "optimizer", "config"}}


def code_in(folder):
    files = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cpp")]
    assert files, folder
    return {path: path.read_text() for path in files}


class Layout(Test):
    def test_includes_point_one_way(self):
        for folder, below in MAY_INCLUDE.items():
            for path, code in code_in(folder).items():
                self.assertLessEqual(set(re.findall(r'#include "([^/"]+)', code)), below | {folder}, path)

    def test_the_core_has_no_clock_thread_file_or_socket(self):
        for folder in ("engine", "lang", "cleaning", "optimizer"):
            for path, code in code_in(folder).items():
                self.assertNotRegex(code, r"<(thread|mutex|atomic|fstream|filesystem|unistd.h|boost/asio.*)>"
                                          r"|_clock::now|random_device", path)

    def test_no_two_types_share_a_name(self):
        """The linker would mix up their members, and say nothing."""
        homes = {}
        for folder in MAY_INCLUDE:
            for path, code in code_in(folder).items():
                spaces = []
                for line in code.splitlines():
                    if opened := re.fullmatch(r"namespace ([\w:]*) ?\{", line):
                        spaces.append(opened[1] or str(path))
                    elif line.startswith("}  // namespace"):
                        spaces.pop()
                    elif defined := re.match(r"(?:struct|class) (\w+)(?: [^;]*)? \{", line):
                        homes.setdefault("::".join([*spaces, defined[1]]), set()).add(path)
        self.assertGreater(len(homes), 100)
        self.assertEqual({name: paths for name, paths in homes.items() if len(paths) > 1}, {})


class Samples(Test):
    def test_each_passes_its_own_tests_and_runs_on_its_own_files(self):
        folders = [path for path in (ROOT / "samples").iterdir() if path.is_dir()]
        self.assertGreater(len(folders), 1)
        for folder in folders:
            with self.subTest(folder.name):
                self.decant("check", *folder.glob("*.esp"), *folder.glob("*.yaml"))
                self.decant("test", *folder.glob("*.test"))
        commands = re.findall(r"(?m)^build/decant (run .*)$", (ROOT / "samples/README.md").read_text())
        self.assertGreater(len(commands), 1)
        (self.folder / "samples").symlink_to(ROOT / "samples")
        for command in re.findall(r"(?m)^python3 (.*)$", (ROOT / "samples/README.md").read_text()):
            subprocess.run(f"{sys.executable} -B {command}", shell=True, cwd=self.folder, check=True)
        for command in commands:
            self.assertGreater(len(json_rows(self.decant(*command.split()).stdout)), 2, command)
