"""An older row does not take the place of a newer retained message."""
import json
import subprocess

from harness import PATIENCE_S, Test, eventually
from servers import Mosquitto, program

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) LATENESS 0 REPLAY;"


class Retained(Test):
    def setUp(self):
        super().setUp()
        self.broker = Mosquitto(self).start()
        self.take = self.broker.subscribe("clean/#")

    def start(self, query, **settings):
        self.sink = {"to": self.broker.url, "topic": "clean/{id}", "retain": True, **settings}
        self.daemon = self.serve(f"{STREAM} CREATE QUERY q AS {query} INTO out;", state="state",
                                 sinks={"out": self.sink})

    def send(self, *readings):
        self.daemon.feed("".join(f"s,id={name} v={value} {second}000000000\n" for name, second, value in readings))

    def retained(self, name, written):
        eventually(lambda: self.daemon.show("SINKS")["written"] == written)
        command = [program("mosquitto_sub"), *self.broker.options, "-C", "1", "-W", str(PATIENCE_S)]
        return json.loads(subprocess.check_output([*command, "-t", "clean/" + name]))["v"]

    def test_an_older_row_is_sent_and_not_retained_also_after_a_restart_or_a_reload(self):
        self.start("FROM s")
        self.send(("a", 50, 1), ("a", 40, 2), ("b", 30, 3))
        self.assertEqual((self.retained("a", 3), self.retained("b", 3)), (1, 3))
        self.daemon.stop()
        self.start("FROM s")
        self.daemon.reload(sinks={"out": {**self.sink, "spool": "10MB"}})
        self.send(("a", 45, 4), ("b", 55, 5))
        self.assertEqual((self.retained("a", 5), self.retained("b", 5)), (1, 5))
        self.assertEqual([(topic, json.loads(row)["v"]) for topic, row in self.take(5)],
                         [("clean/a", 1), ("clean/a", 2), ("clean/b", 3), ("clean/a", 4), ("clean/b", 5)])

    def test_only_a_revision_of_the_newest_row_is_retained(self):
        self.start("FROM s SMOOTH sum(v) AS v OVER 10s", revisions=True)
        self.send(("a", 1, 1), ("a", 11, 2), ("a", 21, 3))
        self.send(("a", 2, 10))
        self.assertEqual(self.retained("a", 3), 2)
        self.send(("a", 12, 20))
        self.assertEqual(self.retained("a", 4), 22)
