"""A reading without a timestamp that has waited in its topic gets the time of its message."""
import time

from faulty_kafka import Faulty
from harness import json_rows
from stepped import seconds_of


class Untimed(Faulty):
    def test_a_backlog_has_the_times_of_its_messages(self):
        first = int(time.time()) - 3600
        for number in range(5):
            self.cluster.send(self.input, [("a", f'{{"v":{number}}}')], 0, sent_ms=(first + 60 * number) * 1000)
        self.cluster.send(self.input, [("a", '{"v":5}')], 0, sent_ms=(first + 7200) * 1000)
        self.start(script="CREATE STREAM s (v REAL); CREATE QUERY q AS FROM s INTO out;")
        self.check(list(range(6)))
        *old, ahead = map(seconds_of, json_rows((self.folder / "out.json").read_text()))
        self.assertEqual(old, [first + 60 * number for number in range(5)])
        self.assertAlmostEqual(ahead, time.time(), delta=60)
