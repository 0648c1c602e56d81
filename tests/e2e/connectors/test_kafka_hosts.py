"""A hosted Kafka has rules of its own for topics and logins."""
from faulty_kafka import Faulty, readings
from harness import eventually
from kafka_cluster import call, side_by_side

load_tests = side_by_side


class Hosts(Faulty):
    def create_under(self, objection):
        self.proxy.missing.add(self.state_topic)
        self.proxy.objection = objection
        self.cluster.send(self.input, readings(range(3)), 0)
        return self.start(True)

    def test_the_snapshot_topic_fits_confluent_cloud(self):
        self.create_under(lambda settings: "small" if int(settings.get("segment.bytes", 2**30)) < 52_428_800 else "")
        self.check([0, 1, 2])
        self.assertIn("segment.bytes", self.proxy.created[self.state_topic])

    def test_a_setting_that_is_refused_is_left_out(self):
        self.create_under(lambda settings: "not editable" if len(settings) > 1 else "")
        self.check([0, 1, 2])
        self.assertEqual(self.proxy.created[self.state_topic], {"cleanup.policy": "compact"})

    def test_a_topic_that_is_refused_has_the_brokers_words(self):
        daemon = self.create_under(lambda settings: "ask the platform team")
        eventually(lambda: "ask the platform team; create it with 4" in (daemon.show("SOURCES")["fault"] or ""))

    def test_a_failed_scram_login_names_the_old_library(self):
        daemon = self.start(own={"username": "ann", "password": "hidden", "sasl": "scram-sha-256"})
        fault = eventually(lambda: "invalid credentials" in (said := daemon.show("SOURCES")["fault"] or "") and said)
        self.assertEqual("2.6.1 or later" in fault, call("version") < 0x02060100, fault)
