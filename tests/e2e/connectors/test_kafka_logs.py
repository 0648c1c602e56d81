"""A Kafka log that is cut short or made anew: each message is still used once."""
from faulty_kafka import Faulty, readings
from harness import eventually
from kafka_cluster import side_by_side

LONG_AGO_MS = 1_700_000_000_000
load_tests = side_by_side


class ChangedLogs(Faulty):
    """The first log has the values up to 1,000, and the next takes its place."""

    def change(self, old, new, shares=False, restarts=True, old_sent_ms=LONG_AGO_MS, new_sent_ms=0):
        self.cluster.send(self.input, readings(range(1000)), 0, LONG_AGO_MS)
        daemon = self.start(shares)
        self.check(list(range(1000)))
        if restarts:
            daemon.stop()
        following = self.cluster.topic("in1")
        self.cluster.send(following, readings(old), 0, old_sent_ms)
        self.cluster.send(following, readings(new), 0, new_sent_ms)
        self.proxy.swap(self.input, following)
        if restarts:
            daemon = self.start(shares)
        eventually(lambda: "partition 0 of" in daemon.log.read_text().replace("took partition", ""))
        self.cluster.send(following, readings([5000]), 0)
        self.check([*range(1000), *new, 5000])
        daemon.stop()
        self.cluster.send(following, readings([5001]), 0)
        self.start(shares)
        self.check([*range(1000), *new, 5000, 5001])

    def test_cut_short(self):
        self.change(range(990), [])

    def test_cut_short_while_it_runs_and_written_on(self):
        self.change(range(700), range(2000, 2005), restarts=False)

    def test_cut_short_and_grown_beyond_the_offset(self):
        self.change(range(990), range(2000, 2100))

    def test_restored_from_a_backup(self):
        self.change(range(990), range(2000, 2003), old_sent_ms=0)

    def test_made_anew_with_older_timestamps(self):
        self.change([], range(2000, 2010), new_sent_ms=LONG_AGO_MS - 1)

    def test_made_anew_and_longer(self):
        self.change([], range(2000, 3500))

    def test_cut_short_in_a_group(self):
        self.change(range(990), range(2000, 2003), shares=True, restarts=False)

    def test_made_anew_in_a_group(self):
        self.change([], range(2000, 3500), shares=True)
