"""What the tests of Kafka's faults share: a daemon that copies a topic to a file, through the proxy."""
import json
import unittest

from harness import Test, eventually, json_rows
from kafka_cluster import REAL_BROKERS, Cluster
from kafka_proxy import Proxy

SCRIPT = "CREATE STREAM s (ts TIME, id KEY, v INT) LATENESS 1d REPLAY; CREATE QUERY q AS FROM s INTO out;"


def readings(values, key="a"):
    return [(key, json.dumps({"ts": 1_700_000_000 + value / 1000, "id": key, "v": value})) for value in values]


@unittest.skipIf(REAL_BROKERS, "only the mock cluster can be made to fail")
class Faulty(Test):
    def setUp(self):
        super().setUp()
        self.cluster = Cluster(self)
        self.proxy = Proxy(self.cluster)
        self.input = self.cluster.topic("in0")
        self.group = self.cluster.prefix
        self.state_topic = f"decant.{self.group}.{self.input}"

    def start(self, shares=False, script=SCRIPT, own=None, **settings):
        own = {"connect": self.proxy.url, "topic": self.input, "format": "json", "stream": "s", **(own or {})}
        if shares:
            own.update(group=self.group, session=self.cluster.session)
        return self.serve(script, [own], **{"state": "state", "sinks": {"out": {"to": "file:out.json"}}, **settings})

    def values(self):
        path = self.folder / "out.json"
        return [row["v"] for row in json_rows(path.read_text().rpartition("\n")[0])] if path.exists() else []

    def check(self, expected):
        eventually(lambda: expected[-1] in self.values())
        self.assertEqual(self.values(), expected)
