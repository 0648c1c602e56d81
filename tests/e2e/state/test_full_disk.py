"""A state folder on a disk that is really full: a tmpfs of 1 MB, in a namespace of the test's own."""
import contextlib
import itertools
import shutil
from pathlib import Path

from harness import Test, eventually, json_rows
from servers import request


class FullDisk(Test):
    def setUp(self):
        super().setUp()
        (self.folder / "disk").mkdir()
        mount = 'mount -t tmpfs -o size=1m tmpfs "$0" && echo mounted && exec cat'
        holder = shutil.which("unshare") and self.background("unshare", "-Urm", "sh", "-c", mount, self.folder / "disk")
        if not holder or holder.stdout.readline() != "mounted\n":
            self.skipTest("this user cannot mount a tmpfs")
        self.small_disk = Path(f"/proc/{holder.pid}/root{self.folder}/disk")
        self.start()

    def start(self):
        self.daemon = self.serve("CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY;",
                                 state=str(self.small_disk / "state"), http="127.0.0.1:0")
        self.port = self.daemon.ports("http")[0]

    def post(self, first, count):
        body = "".join(f"s,id=a v={n / 7} {n}000000000\n" for n in range(first, first + count))
        return request(self.port, "POST", "/write", body)[0]

    def check_after_crash(self, count):
        self.daemon.crash()
        self.start()
        self.assertEqual(self.daemon.show("STREAMS")["received"], count)

    def fill(self):
        with contextlib.suppress(OSError), open(self.small_disk / "filler", "wb", buffering=0) as filler:
            for _ in itertools.count():
                filler.write(bytes(4096))

    def test_a_disk_that_another_program_fills(self):
        self.fill()
        self.assertEqual(self.post(0, 5000), 503)
        self.assertEqual(request(self.port, "GET", "/healthz")[0], 503)
        (self.small_disk / "filler").unlink()
        eventually(lambda: self.post(0, 5000) == 204)
        self.check_after_crash(5000)

    def test_the_history_keeps_what_was_acknowledged_before_and_after(self):
        self.assertEqual(self.post(0, 10_000), 204)
        self.fill()
        self.assertEqual(self.post(10_000, 5000), 503)
        self.assertFalse(self.daemon.control.ask("CHECKPOINT;")["ok"])
        self.assertIn("full", self.daemon.ask("SHOW STREAMS;")["history_fault"])
        (self.small_disk / "filler").unlink()
        eventually(lambda: self.post(10_000, 5000) == 204)
        self.check_after_crash(15_000)
        rows = json_rows(self.decant("export", self.daemon.server, "s", "--format=json").stdout)
        self.assertEqual([row["v"] for row in rows], [n / 7 for n in range(15_000)])

    def test_a_disk_that_the_logs_would_fill(self):
        """The values alone take 1.2 MB."""
        for first in range(0, 150_000, 1000):
            eventually(lambda: self.post(first, 1000) == 204)
        self.check_after_crash(150_000)
