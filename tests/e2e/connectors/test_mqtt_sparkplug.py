"""Sparkplug B, from Eclipse Tahu's client through Mosquitto."""
import json
import subprocess
import time

from harness import Test, eventually, json_rows
from servers import Mosquitto, program
from tahu import REBIRTH, EdgeNode, metric, quality

WIDE = """CREATE STREAM s (ts TIME, "group" KEY, node KEY, device KEY, kwh REAL FROM 'Meter/Energy', load REAL STEPS)
          REPLAY LATENESS 0;"""
LONG = "CREATE STREAM s (ts TIME, device KEY, metric KEY, value TEXT) REPLAY LATENESS 0;"
START = 1_700_000_000_000


class Sparkplug(Test):
    def setUp(self):
        super().setUp()
        self.broker = Mosquitto(self, "allow_anonymous true", "queue_qos0_messages true",
                                "upgrade_outgoing_qos true").start()
        self.node = EdgeNode(self, self.broker)

    def start(self, stream=WIDE, **source):
        self.daemon = self.serve(stream + "CREATE QUERY q AS FROM s INTO out; CREATE QUERY r AS FROM sys.rejects "
                                 "INTO rejects;", [{"connect": self.broker.url, "format": "sparkplug", "stream": "s",
                                                    **source}], state="state",
                                 sinks={"out": {"to": "file:out.json"}, "rejects": {"to": "file:rejects.json"}})
        eventually(lambda: self.daemon.show("SOURCES")["connections"])

    def written(self, name, count):
        def rows():
            text = (self.folder / name).read_text() if (self.folder / name).exists() else ""
            return json_rows(text[:text.rfind("\n") + 1])
        eventually(lambda: len(rows()) >= count, state=lambda: (rows(), self.daemon.show("SOURCES")))
        return rows()

    def assert_rows(self, *expected, columns=("kwh", "load")):
        """Each starts with its seconds after START."""
        rows = self.written("out.json", len(expected))
        self.assertEqual([(round(float(row["ts"][17:-1]) - 20, 3), *map(row.get, columns)) for row in rows],
                         list(expected))
        return rows

    def rejects(self, count):
        return [row["detail"] for row in self.written("rejects.json", count)]

    def counts(self, *names):
        return tuple(map(self.daemon.show("SOURCES").get, names))

    def births(self, second=0, aliases=(1, 2), kwh=10):
        self.node.publish("Birth", None, START + 1000 * second, metric("Node Control/Rebirth", False, "Boolean"))
        self.node.publish("Birth", "m1", START + 1000 * second, metric("Meter/Energy", kwh, alias=aliases[0]),
                          metric("load", 5, "Int16", alias=aliases[1]))

    def data(self, second, *metrics, **options):
        self.node.publish("Data", "m1", START + 1000 * second, *metrics, **options)

    def test_aliases_quality_and_deaths_across_a_crash(self):
        self.start()
        self.births()
        self.data(1, metric(1, 11), compress=True)
        self.data(2, metric(1, 99, properties=quality(0)), metric(2, None, "Int16"))
        self.data(3, metric(1, 99, properties=quality(500)), metric(2, -7, "Int16", properties=quality(192)))
        so_far = [(0, 10, 5), (1, 11, None), (2, None, None), (3, None, -7)]
        rows = self.assert_rows(*so_far)
        self.assertEqual([rows[0][key] for key in ("group", "node", "device")], ["plant", "edge", "m1"])
        self.assertEqual([row["load_completeness"] for row in rows], [1, None, 0, 1])
        self.assertEqual([detail.split(": ")[-1] for detail in self.rejects(2)],
                         ["'Meter/Energy' has bad quality (0)", "'Meter/Energy' has stale quality (500)"])
        self.assertEqual(self.counts("bad_quality"), (2,))
        self.daemon.crash()
        self.node.call("publishWill", 41)
        self.data(6, metric(1, 13, timestamp=START + 5000, isHistorical=True), metric(1, 14),
                  metric(1, 12, timestamp=START + 4000, isHistorical=True), compress=True, algorithm="GZIP")
        self.start()
        self.node.publish("Death", "m1", START + 7000)
        # The level has not changed since before the death, and holds again from the birth on.
        self.node.publish("Birth", "m1", START + 8000, metric("load", -7, "Int16", timestamp=START + 3000))
        self.node.die()
        rows = self.assert_rows(*so_far, (4, 12, None), (5, 13, None), (6, 14, None), (7, None, None), (8, None, -7),
                                (8.001, None, None))
        self.assertEqual([row["load_completeness"] for row in rows[-3:]], [0, 1, 0])
        self.assertEqual(self.counts("gaps", "unknown_aliases", "rebirths"), (0, 0, 0))

    def test_a_will_is_dated_by_the_clock_of_its_node(self):
        self.start(WIDE.replace("REPLAY", ""))
        began = time.time()
        self.node.publish("Birth", None, round(began - 600) * 1000, metric("load", 5))
        self.node.die()
        birth, death = (row["ts"] for row in self.written("out.json", 2))
        latest = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() - 598))
        self.assertTrue(birth[:-1] < death[:-1] < latest, (birth, death))

    def test_a_will_that_has_waited_comes_before_the_next_birth(self):
        live = WIDE.replace("REPLAY", "")
        self.start(live)
        self.node.publish("Birth", None, int(time.time() * 1000), metric("load", 50))
        self.written("out.json", 1)
        self.daemon.stop()
        self.node.die()
        reborn, now = EdgeNode(self, self.broker), int(time.time() * 1000)
        reborn.publish("Birth", None, now, metric("load", 60))
        reborn.publish("Data", None, now + 100, metric("load", 70))
        reborn.sync()
        time.sleep(2.5)  # The outage. A shorter one is within the margin of any will.
        self.start(live)
        rows = sorted(self.written("out.json", 4), key=lambda row: row["ts"][:-1])
        self.assertEqual([row["load"] for row in rows], [50, None, 60, 70])

    def test_a_fast_clock_or_the_name_of_the_time_column_moves_no_other_metric(self):
        self.start()
        self.births()
        self.data(1, metric(1, 11), metric("TS", 12.5), metric("other", 1, timestamp=START + 7_200_000))
        self.node.publish("Death", "m1", START + 2000)
        self.node.publish("Birth", "m1", START + 3000, metric("load", 6, timestamp=START + 9000))
        self.node.publish("Death", "m1", START + 4000)
        self.assert_rows((0, 10, 5), (1, 11, None), (2, None, None), (9, None, 6), (9.001, None, None))

    def test_pulses_that_a_birth_states_again_count_once(self):
        stream = WIDE.replace("'Meter/Energy'", "'Meter/Energy' PULSES")
        self.start(stream)

        def birth(second, pulses_at):
            self.node.publish("Birth", "m1", START + 1000 * second, metric("load", 5, timestamp=START),
                              metric("Meter/Energy", 3, timestamp=START + 1000 * pulses_at))
        self.births()
        self.data(1, metric(1, 3))
        self.node.publish("Death", "m1", START + 2000)
        self.written("out.json", 3)
        self.daemon.stop()
        self.start(stream)
        # With their old time, with the birth's, and with that of a message which was lost.
        for second, pulses_at in ((3, 1), (4, 4), (6, 5)):
            birth(second, pulses_at)
        self.assert_rows((0, 10, 5), (1, 3, None), (2, None, None), (3, None, 5), (4, None, 5), (5, 3, None),
                         (6, None, 5))
        self.assertEqual([detail.split(": ")[-1] for detail in self.rejects(2)],
                         ["the birth states the last pulses of 'Meter/Energy' again"] * 2)

    def test_every_scalar_type_in_the_long_form_and_what_is_not_read(self):
        self.start(LONG)
        values = {"Int8": -128, "Int16": -32768, "Int32": -2 ** 31, "Int64": -2 ** 53 + 1, "UInt8": 255,
                  "UInt16": 65535, "UInt32": 2 ** 32 - 1, "UInt64": 2 ** 63, "Float": 21.3, "Double": 0.1,
                  "Boolean": True, "String": 'a "b"\n', "Text": "é", "UUID": "1-2", "DateTime": START}
        table = {"numOfColumns": 1, "types": ["Int32"], "columns": ["a"], "rows": [[1]]}
        self.node.publish("Birth", None, START, *(metric(kind, value, kind, alias=alias)
                                                  for alias, (kind, value) in enumerate(values.items())),
                          metric("table", table, "DataSet"), metric("motor", {"metrics": []}, "Template"))
        self.node.sync()
        # As the specification wants it, this has no datatype: time 1700000001000, seq 1, and alias 0 with the bits 251.
        for payload in ("08e8d795ffbc31" "1801" "1205" "1000" "50fb01", "ffff"):
            subprocess.run([program("mosquitto_pub"), *self.broker.options, "-t", "spBv1.0/plant/NDATA/edge", "-s"],
                           input=bytes.fromhex(payload), check=True)
        spelled = values | {"Boolean": "true", "DateTime": "2023-11-14T22:13:20Z"}
        self.assert_rows(*((0, kind, str(value)) for kind, value in spelled.items()), (0, "table", None),
                         (0, "motor", None), (1, "Int8", "-5"), columns=("metric", "value"))
        self.assertEqual([detail.split(": ")[-1] for detail in self.rejects(3)], [
            "'table' is a data set, which Decant does not read", "'motor' is a template, which Decant does not read",
            "it is no payload of Sparkplug B"])
        self.assertEqual(self.counts("unsupported"), (2,))

    def test_an_unknown_alias_is_rejected_and_asks_for_a_birth(self):
        self.births()
        self.node.sync()
        self.start()
        self.data(1, metric(1, 11), metric("load", 6))
        eventually(self.node.has_command)
        self.assertEqual(self.node.commands, [REBIRTH])
        self.births(2, kwh=12)
        self.assert_rows((1, None, 6), (2, 12, 5))
        self.assertIn("no known birth names the metric whose alias is 1", self.rejects(1)[0])

    def test_after_a_gap_data_waits_for_a_birth_to_confirm_its_aliases(self):
        # The daemon waits for only a few seconds, so it is to get all of this at once.
        self.start()
        self.daemon.stop()
        self.births()
        self.node.call("lose")
        self.data(1, metric(1, 11), metric(2, 77, "Int16"))
        self.births(2, aliases=(1, 3), kwh=12)
        self.node.sync()
        self.start()
        self.assert_rows((0, 10, 5), (1, 11, None), (2, 12, 5))
        self.assertIn("the alias 2 has changed its meaning", self.rejects(1)[0])
        self.assertEqual(self.counts("gaps", "rebirths"), (1, 1))

    def test_data_that_waits_survives_a_crash_and_is_used_if_no_birth_comes(self):
        self.start()
        self.births()
        self.node.call("lose")
        self.data(1, metric(1, 11))
        eventually(lambda: self.counts("gaps") == (1,))
        self.daemon.ask("CHECKPOINT;")
        self.daemon.crash()
        self.start()
        self.assert_rows((0, 10, 5), (1, 11, None))

    def test_with_rebirth_off_nothing_is_published(self):
        self.start(rebirth=False, topic="spBv1.0/plant/+/edge/#")
        self.data(0, metric(1, 9))
        self.births()
        self.node.call("lose")
        self.data(1, metric(1, 11))
        self.assert_rows((0, 10, 5), (1, 11, None))
        self.assertEqual(self.counts("gaps", "unknown_aliases", "rebirths"), (1, 1, 0))
        self.assertFalse(self.node.has_command())
        source = {"connect": self.broker.url, "format": "sparkplug", "stream": "s", "topic": "spBv1.0/+/DDATA/#"}
        config = self.write("part.yaml", json.dumps({"sources": [source]}))
        self.assertIn("needs all messages of a node", self.decant("check", config, status=1).stderr)
