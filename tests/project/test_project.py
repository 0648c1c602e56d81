"""Rules of the tree: the order of includes, and samples that stay true."""
import re
import subprocess
import sys
from pathlib import Path

from harness import ROOT, Test, json_rows

LIBRARIES = ("engine", "lang", "cleaning", "optimizer", "config", "daemon")
# The parts of each folder, lowest first. A part includes only itself and what stands before it, and parts that are
# joined by | include none of each other. `.` is the folder's own files, and `*` is every subfolder that is not named.
LAYERS = {
    ".": "engine lang|cleaning|optimizer|config daemon",
    "engine": "base state data quality expr plan|ingest exec|formats clock health ops",
    "lang": ". parse|bind",
    "cleaning": "kernels|stages aggregates|repair smooth|model merge .",
    "optimizer": "replay forecast|proof search control",
    "daemon": "io|net runtime history compat|reports|partition|follow statements control http "
              "connectors|embed state . cli",
    "daemon/connectors": "file_start outlet spool . *",
    "daemon/cli": ". *",
}


def place_in(folder, path):
    """The part of the folder that holds the file, and the part's layer."""
    layers = {part: layer for layer, parts in enumerate(LAYERS[folder].split()) for part in parts.split("|")}
    first, *rest = path.relative_to(folder).parts
    if rest:
        return first, layers[first if first in layers else "*"]
    part = Path(first).stem if Path(first).stem in layers else "."
    return part, layers[part]


def upward_includes(path, code):
    return [str(included) for included in map(Path, re.findall(r'#include "(.*)"', code)) for folder in LAYERS
            if path.is_relative_to(folder) and included.is_relative_to(folder)
            and (theirs := place_in(folder, included)) != (ours := place_in(folder, path)) and theirs[1] >= ours[1]]


def code_in(folder):
    files = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cpp")]
    assert files, folder
    return {path: path.read_text() for path in files}


class Layout(Test):
    def test_includes_point_one_way(self):
        for folder in LIBRARIES:
            for path, code in code_in(folder).items():
                self.assertEqual(upward_includes(path.relative_to(ROOT), code), [], path)

    def test_an_include_upward_or_sideways_is_found(self):
        for path, included in (("engine/data/batch.h", "engine/ops/join.h"), ("lang/catalog.h", "cleaning/registry.h"),
                               ("daemon/connectors/new/source.cpp", "daemon/connectors/kafka/client.h"),
                               ("daemon/connectors/registry.cpp", "daemon/connectors/mqtt/source.h")):
            self.assertEqual(upward_includes(Path(path), f'#include "{included}"'), [included])

    def test_the_core_has_no_clock_thread_file_or_socket(self):
        for folder in ("engine", "lang", "cleaning", "optimizer"):
            for path, code in code_in(folder).items():
                self.assertNotRegex(code, r"<(thread|mutex|atomic|fstream|filesystem|unistd.h|boost/asio.*)>"
                                          r"|_clock::now|random_device", path)

    def test_no_two_types_share_a_name(self):
        """The linker would mix up their members, and say nothing."""
        homes = {}
        for folder in LIBRARIES:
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
