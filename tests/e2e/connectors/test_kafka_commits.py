"""Kafka's offsets are committed once they are durable, and no row is lost on the way."""
import resource

from faulty_kafka import Faulty, readings
from harness import eventually
from kafka_cluster import side_by_side

load_tests = side_by_side


class Commits(Faulty):
    def follow_commits(self, shares):
        daemon = self.start(shares)
        group = daemon.show("SOURCES").get("commits_as", self.group)
        self.cluster.send(self.input, readings(range(7)), 2)
        eventually(lambda: self.cluster.committed(group, self.input) == [0, 0, 7, 0])
        self.cluster.send(self.input, readings(range(7, 9)), 2)
        self.check(list(range(9)))
        daemon.stop()
        self.assertEqual(self.cluster.committed(group, self.input), [0, 0, 9, 0])
        return group

    def test_a_source_with_no_group_commits_under_a_name_of_its_own(self):
        self.assertRegex(self.follow_commits(False), r"^decant\.s\.\w{8}$")

    def test_a_group_commits(self):
        self.assertEqual(self.follow_commits(True), self.group)

    def survive_a_failed_disk(self, shares):
        daemon = self.start(shares, sinks={"out": {"to": "file:out.json", "quality": "none"}})
        group = daemon.show("SOURCES").get("commits_as", self.group)
        self.cluster.send(self.input, readings(range(3)), 0)
        eventually(lambda: self.cluster.committed(group, self.input)[0] == 3)
        daemon.ask("CHECKPOINT;")
        # No file may grow beyond a size that the sink's file stays under, and that the next record exceeds.
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (600, resource.RLIM_INFINITY))
        # A group repeats the rows since its last snapshot, so it must read none before the fault is known.
        first_in_fault = 3 if shares else 6
        self.cluster.send(self.input, [("a", "x" * 900)] + readings(range(3, first_in_fault)), 0)
        daemon.control.ask("CHECKPOINT;")
        eventually(lambda: "state_fault" in daemon.ask("SHOW STREAMS;"))
        self.cluster.send(self.input, readings(range(first_in_fault, 9)), 0)
        eventually(lambda: daemon.show("SOURCES")["lag"] >= 3 and daemon.show("SOURCES")["fault"])
        self.assertEqual(self.cluster.committed(group, self.input)[0], 3)
        daemon.crash()
        self.start(shares, sinks={"out": {"to": "file:out.json", "quality": "none"}})
        self.check(list(range(9)))

    def test_nothing_is_lost_or_committed_while_the_disk_fails(self):
        self.survive_a_failed_disk(False)

    def test_nor_in_a_group(self):
        self.survive_a_failed_disk(True)


class Spools(Faulty):
    def test_windows_that_close_together_are_not_lost_to_a_small_spool(self):
        output = self.cluster.topic("out")
        script = ("CREATE STREAM s (ts TIME, id KEY, v REAL) LATENESS 0 REPLAY;"
                  "CREATE QUERY q AS FROM s SMOOTH sum(v) AS v OVER 10s EVERY 1s INTO out;")
        self.cluster.send(self.input, [readings([value], str(mote))[0] for value in (0, 30_000, 31_000)
                                       for mote in range(2000)], 0)
        daemon = self.start(script=script, sinks={"out": {"to": self.cluster.url, "topic": output, "spool": "8KB"}})
        eventually(lambda: (sink := daemon.show("SINKS"))["written"] + sink["lost"] >= 20_000)
        self.assertEqual(daemon.show("SINKS")["lost"], 0)
