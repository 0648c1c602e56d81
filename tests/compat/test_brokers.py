"""What every version kept for MQTT and in Kafka goes on, with the values of a run that was never broken."""
import json
import lzma
import shutil
import tarfile

from harness import Test, eventually, json_rows
from kafka_cluster import Cluster
from scenario import VERSIONS
from servers import Mosquitto


class KeptMqttPositions(Test):
    SCRIPT = ("CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY;"
              "CREATE QUERY q AS FROM s SMOOTH sum(v) AS v, count(*) AS n OVER 1d;")

    def start(self, broker):
        source = {"connect": broker.url, "topic": "lab/{id}", "format": "json", "stream": "s", "client_id": "kept"}
        daemon = self.serve(self.SCRIPT, [source], state="state")
        eventually(lambda: daemon.show("SOURCES")["connections"] == 1)
        return daemon

    def retain(self, broker, sensor):
        broker.publish(f"lab/{sensor}", '{"ts": 1, "v": 3}', retain=True)

    def record(self, archive):
        """The position of a is in the checkpoint, and that of b in the log."""
        broker = Mosquitto(self).start()
        self.retain(broker, "a")
        daemon = self.start(broker)
        eventually(lambda: daemon.show("STREAMS")["synced"] == 1)
        daemon.ask("CHECKPOINT;")
        self.retain(broker, "b")
        eventually(lambda: daemon.show("STREAMS")["synced"] == 2)
        daemon.crash()
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(self.folder / "state", "state")

    def test_a_retained_message_that_was_used_is_not_used_again(self):
        for version in VERSIONS:
            with self.subTest(version.name), tarfile.open(version / "mqtt-folder.tar.xz") as tar:
                for name in ("state", "mosquitto"):
                    shutil.rmtree(self.folder / name, ignore_errors=True)
                tar.extractall(self.folder)
                broker = Mosquitto(self).start()
                for sensor in "abc":
                    self.retain(broker, sensor)
                daemon = self.start(broker)
                tail = daemon.tail("q")
                eventually(lambda: daemon.show("SOURCES")["messages"] == 3)
                broker.publish("lab/a", '{"ts": 2, "v": 4}')
                eventually(lambda: daemon.show("SOURCES")["messages"] == 4)
                daemon.ask("FLUSH s;")
                self.assertEqual([(row["id"], row["v"], row["n"]) for row in tail.take(3)],
                                 [("a", 7, 2), ("b", 3, 1), ("c", 3, 1)])
                daemon.stop()
                broker.stop()


class KeptKafkaSnapshots(Test):
    SCRIPT = ("CREATE STREAM s (ts TIME, room KEY, id KEY, v REAL ACCURACY 0.5) EVERY 1s LATENESS 2s REPLAY;"
              "CREATE QUERY q AS FROM s SMOOTH v USING auto SMOOTH avg(v) AS v OVER 10s MERGE avg(v) AS v BY room"
              " INTO out;")
    MESSAGES = [("lab", json.dumps({"ts": second, "room": "lab", "id": mote, "v": (7 * second + 3 * mote) % 23}))
                for second in range(60) for mote in (1, 2)]
    COVERED = 2 * 35
    SENT_MS = 1_700_000_000_000  # A snapshot knows its last message by its Kafka timestamp and its content.

    def open_topics(self):
        self.cluster = Cluster(self)
        self.input, self.output = self.cluster.topic("in"), self.cluster.topic("out")
        self.state_topic = f"decant.{self.cluster.prefix}.{self.input}"

    def run_through(self, count):
        member = {"connect": self.cluster.url, "topic": self.input, "format": "json", "stream": "s",
                  "group": self.cluster.prefix, "session": self.cluster.session}
        daemon = self.serve(self.SCRIPT, [member], sinks={"out": {"to": self.cluster.url, "topic": self.output}})
        eventually(lambda: daemon.show("STREAMS")["received"] == count and daemon.show("SOURCES")["unsaved"] == 0)
        return daemon

    def record(self, path):
        self.open_topics()
        stored = self.cluster.follow(self.state_topic)
        self.cluster.send(self.input, self.MESSAGES[:self.COVERED], 0, self.SENT_MS)
        self.run_through(self.COVERED)
        found = eventually(lambda: [(key, value) for number, key, value in stored()
                                    if number == 0 and value and key.startswith(f"{self.COVERED:020}")])
        with lzma.open(path, "xb") as file:
            file.write(found[-1][0].encode() + b"\n" + found[-1][1])

    def test_each_gives_the_values_of_an_unbroken_run(self):
        unbroken = self.run_query(self.SCRIPT, s="".join(text + "\n" for _, text in self.MESSAGES))
        for version in VERSIONS:
            with self.subTest(version.name):
                self.open_topics()
                key, snapshot = lzma.decompress((version / "kafka.xz").read_bytes()).split(b"\n", 1)
                self.cluster.send(self.state_topic, [(key.decode(), snapshot)], partition=0)
                # Only the snapshot has what the first messages said.
                gone = self.COVERED - 1
                self.cluster.send(self.input, [("lab", "gone")] * gone + self.MESSAGES[gone:], 0, self.SENT_MS)
                messages = self.cluster.follow(self.output)
                daemon = self.run_through(len(self.MESSAGES))
                daemon.ask("FLUSH s;")
                eventually(lambda: len(messages()) >= 3)
                daemon.stop()
                rows = json_rows("\n".join(value.decode() for _, _, value in messages()))
                self.assertGreaterEqual(len(rows), 3)
                self.assert_resumed(rows, unbroken[-len(rows):])
