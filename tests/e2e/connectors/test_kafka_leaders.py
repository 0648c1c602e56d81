"""A Kafka partition that is out of reach holds up no other."""
import json

from faulty_kafka import SCRIPT, Faulty, readings
from harness import eventually
from kafka_cluster import NO_LEADER, PARTITIONS, side_by_side

load_tests = side_by_side


class Leaders(Faulty):
    def test_a_batch_that_is_too_large_is_sent_again_in_parts(self):
        produce_request, message_too_large = 0, 10
        output = self.cluster.topic("out")
        messages = self.cluster.follow(output)
        daemon = self.serve(SCRIPT, sinks={"out": {"to": self.cluster.url, "topic": output}})
        self.cluster.tell_mock("push_request_errors", produce_request, 1, message_too_large)
        daemon.feed("".join(f"s,id=a v={value}i {value + 1}000000000\n" for value in range(500)))
        eventually(lambda: (sink := daemon.show("SINKS"))["written"] + sink["lost"] == 500)
        self.assertEqual(daemon.show("SINKS")["lost"], 0)
        eventually(lambda: {json.loads(text)["v"] for _, _, text in messages()} == set(range(500)))

    def test_a_sink_goes_on_with_the_other_partitions_and_repeats_nothing(self):
        output = self.cluster.topic("out")
        messages = self.cluster.follow(output)
        keys = [f"mote{number}" for number in range(20)]
        self.cluster.send(output, [(key, "probe") for key in keys])
        home = eventually(lambda: len(messages()) == 20 and {key: number for number, key, _ in messages()})
        free = [key for key in keys if home[key] != 1]

        def arrived():
            found = {}
            for number, key, text in messages()[20:]:
                self.assertEqual(number, home[key])
                found.setdefault(key, []).append(json.loads(text)["v"])
            return found

        def feed(values):
            daemon.feed("".join(f"s,id={key} v={value}i {value + 1}000000000\n" for value in values for key in keys))
            eventually(lambda: all(len(arrived().get(key, [])) >= values.stop for key in free))

        self.cluster.set_leader(output, 1, NO_LEADER)
        settings = {"state": "state", "sinks": {"out": {"to": self.cluster.url, "topic": output}}}
        daemon = self.serve(SCRIPT, **settings)
        feed(range(5))
        feed(range(5, 600))
        eventually(lambda: daemon.show("SINKS")["written"] == 600 * len(free))
        self.assertEqual(daemon.show("SINKS")["fault"], "partition 1 has no leader")
        daemon.stop()
        daemon = self.serve(SCRIPT, **settings)
        feed(range(600, 610))
        self.cluster.set_leader(output, 1, 1)
        eventually(lambda: daemon.show("SINKS")["queued"] == 0 and len(messages()) >= 20 + 610 * 20)
        self.assertEqual(arrived(), {key: list(range(610)) for key in keys})
        eventually(lambda: daemon.show("SINKS")["fault"] is None)

    def test_a_sink_goes_on_while_one_broker_is_down(self):
        output = self.cluster.topic("out")
        for partition in range(PARTITIONS):
            self.cluster.set_leader(output, partition, 2 if partition == 1 else 1)
        messages = self.cluster.follow(output)
        self.cluster.tell_mock("broker_set_down", 2)
        daemon = self.serve(SCRIPT, sinks={"out": {"to": self.cluster.url, "topic": output}})
        for value in range(2):
            daemon.feed("".join(f"s,id={key} v={value}i 1000000000\n" for key in range(20)))
            eventually(lambda: any(json.loads(text)["v"] == value for _, _, text in messages()))
        self.cluster.tell_mock("broker_set_up", 2)
        eventually(lambda: daemon.show("SINKS")["written"] == 40 and len(messages()) >= 40)
        self.assertEqual(len(messages()), 40)

    def read_around(self, shares):
        self.cluster.send(self.input, readings(range(10)), 0)
        self.cluster.send(self.input, readings(range(10, 20), "b"), 1)
        self.cluster.set_leader(self.input, 1, NO_LEADER)
        daemon = self.start(shares)
        self.check(list(range(10)))
        eventually(lambda: daemon.show("SOURCES")["fault"] == "partition 1 has no leader")
        self.cluster.set_leader(self.input, 1, 1)
        self.check(list(range(20)))
        eventually(lambda: daemon.show("SOURCES")["fault"] is None)

    def test_a_source_reads_the_other_partitions(self):
        self.read_around(False)

    def test_so_does_a_group(self):
        self.read_around(True)
