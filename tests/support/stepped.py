"""A daemon whose time of day a test can step, and the times that it gives to readings that have none."""
import time
from datetime import datetime
from pathlib import Path

import harness


def seconds_of(row):
    return datetime.fromisoformat(row["ts"][:19] + "+00:00").timestamp() + float("0" + row["ts"][19:-1])


class SteppedTest(harness.Test):
    def setUp(self):
        super().setUp()
        self.step_to(0)

    def step_to(self, offset_s):
        self.offset_s = offset_s
        Path(self.write("offset.new", str(offset_s))).rename(self.folder / "offset")

    def now(self):
        return time.time() + self.offset_s

    def start(self, stream, sources=None, **settings):
        return self.serve(stream + "CREATE QUERY q AS FROM s INTO out;", sources, state="state", environment={
            "CLOCK_OFFSET": str(self.folder / "offset"),
            "LD_PRELOAD": str(Path(harness.DECANT).parent / "tests/libstepped_clock.so")},
            sinks={"out": {"to": "file:out.json", "quality": "none"}}, **settings)

    def output(self, count):
        path = self.folder / "out.json"
        harness.eventually(lambda: path.exists() and path.read_text().count("\n") >= count)
        return harness.json_rows(path.read_text())

    def assert_apart(self, rows, step_s):
        times = [seconds_of(row) for row in rows]
        self.assertEqual({round(later - earlier, 3) for earlier, later in zip(times, times[1:])}, {step_s})

    def assert_counts(self, daemon, accepted, undated, words=""):
        harness.eventually(lambda: daemon.show("STREAMS")["received"] >= accepted + undated)
        stream = daemon.show("STREAMS")
        self.assertEqual((stream["accepted"], stream["rejected"]), (accepted, undated), stream)
        if words:
            self.assertIn(words, stream["examples"]["bad_time"])
