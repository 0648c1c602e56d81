"""A state folder of every version goes on, with the values of a daemon that was never stopped."""
import hashlib
import json
import re
import shutil
import tarfile
import zlib
from pathlib import Path

from scenario import VERSIONS, Scenario

HERE = Path(__file__).parent
HEADER_BYTES = 16


def resealed(snapshot):
    return snapshot[:12] + zlib.crc32(snapshot[HEADER_BYTES:]).to_bytes(4, "little") + snapshot[HEADER_BYTES:]


def with_later_frame(checkpoint, name):
    """Follows docs/internals/stored-formats.md. The frame is in a pipeline's snapshot, which is a text of its own."""
    frame = re.search(bytes([len(name)]) + name + rb"[\x80-\xff]*[\0-\x7f]", checkpoint)
    start = checkpoint.rindex(b"DCNT", 0, frame.start())
    changed = checkpoint[:frame.end()] + bytes([99]) + checkpoint[frame.end() + 1:]
    # The pipeline's snapshot ends where its checksum fits.
    end = next(end for end in range(frame.end(), len(checkpoint) + 1)
               if resealed(checkpoint[start:end]) == checkpoint[start:end])
    return resealed(changed[:start] + resealed(changed[start:end]) + changed[end:])


class KeptFolders(Scenario):
    def clear(self):
        for name in ("state", "out"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / "logger.csv").unlink(missing_ok=True)

    def unpack(self, version):
        self.clear()
        with tarfile.open(version / "folder.tar.xz") as tar:
            tar.extractall(self.folder)
        (self.folder / "out").mkdir()
        return json.loads((self.folder / "scenario.json").read_text())

    def unbroken(self, scenario):
        self.clear()
        (self.folder / "out").mkdir()
        daemon = self.start(scenario)
        self.play(daemon, scenario["before"] + scenario["after"])
        return self.finish(daemon)

    def assert_same(self, seen, expected, version):
        if version.name in ("v1", "v2"):
            # They have no history, so the 17 + 2 readings for the two windows that a FLUSH has closed stay late.
            next(query for query in expected["QUERIES"] if query["name"] == "q22")["reasons"]["late"] = 19
        self.assertGreaterEqual(len({row["q"] for row in expected["rows"]}), 27)
        for subject in expected:
            if subject in ("rows", "runs"):
                self.assert_resumed(seen[subject], expected[subject], band=0.5)
            else:
                self.assertEqual(seen[subject], expected[subject])

    def test_each_gives_the_values_of_an_unbroken_run(self):
        for version in VERSIONS:
            with self.subTest(version=version.name):
                scenario = self.unpack(version)
                daemon = self.start(scenario)
                self.play(daemon, scenario["after"])
                self.assert_same(self.finish(daemon), self.unbroken(scenario), version)

    def test_a_crash_just_after_the_upgrade_loses_nothing(self):
        scenario = self.unpack(VERSIONS[0])
        self.start(scenario).crash()
        daemon = self.start(scenario)
        self.play(daemon, scenario["after"])
        self.assert_same(self.finish(daemon), self.unbroken(scenario), VERSIONS[0])

    def test_state_that_a_later_version_of_one_operator_wrote_is_refused_and_kept(self):
        scenario = self.unpack(VERSIONS[0])
        self.start(scenario).stop()
        path = max((self.folder / "state").glob("checkpoint-*"), key=lambda found: int(found.name.split("-")[1]))
        later = with_later_frame(path.read_bytes(), b"deadband")
        path.write_bytes(later)
        self.assertRegex(self.decant("serve", self.folder / "decant.yaml", status=1).stderr,
                         r"q14: deadband has version 99")
        self.assertEqual(path.read_bytes(), later)

    def test_a_log_record_of_a_later_version_is_refused_and_kept(self):
        self.unpack(VERSIONS[-1])
        path = max((self.folder / "state").glob("log-*"), key=lambda found: int(found.name.split("-")[1]))
        log = path.read_bytes()
        end = 8 + int.from_bytes(log[4:8], "little")
        later = log[:8] + resealed(log[8:8 + HEADER_BYTES] + bytes([99]) + log[9 + HEADER_BYTES:end]) + log[end:]
        path.write_bytes(later)
        config = self.write("decant.yaml", json.dumps({"control": "127.0.0.1:0", "sources": [], "state": "state"}))
        self.assertRegex(self.decant("serve", config, status=1).stderr, f"{path.name} cannot be used: a later version")
        self.assertEqual(path.read_bytes(), later)

    def test_the_kept_files_are_as_they_were_written(self):
        listed = dict(reversed(line.split()) for line in (HERE / "SHA256SUMS").read_text().splitlines())
        found = {str(path.relative_to(HERE)): hashlib.sha256(path.read_bytes()).hexdigest()
                 for path in HERE.glob("v*/**/*") if path.is_file()}
        self.assertEqual(found, listed)
