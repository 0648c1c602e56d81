"""samples/plant: Sparkplug meters, through Tahu's client and Mosquitto, to hourly energy in PostgreSQL."""
import re
import subprocess
import time
from datetime import datetime, timezone

from harness import ROOT, eventually, json_rows
from jobs import Job
from servers import Mosquitto, Postgres, program
from tahu import EdgeNode, metric

ALIASES = {"m1": 1, "m2": 2}
COMPARED = ("kwh", "kwh_accuracy", "kwh_confidence", "kwh_completeness", "kwh_amount")


def register(device, step):
    """m1 gains 3 in each hour. m2 gains ever faster, so no line between two readings can stand in for the others."""
    return 1000 + (step / 4 if device == "m1" else step * step / 64)


def stamp(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat()


class Plant(Job):
    SAMPLE = "plant"

    @classmethod
    def setUpClass(cls):
        cls.database = Postgres(cls.addClassCleanup).start()

    def setUp(self):
        super().setUp()
        self.database.run("DROP TABLE IF EXISTS energy")
        self.broker = Mosquitto(self, "allow_anonymous true", "queue_qos0_messages true",
                                "upgrade_outgoing_qos true").start()
        self.connect()
        self.first = int(time.time()) // 3600 * 3600 - 8 * 3600

    def connect(self):
        self.start({1883: self.broker.port, 5432: self.database.port})
        eventually(lambda: self.daemon.show("SOURCES")["connections"])

    def table(self):
        exists = self.database.rows("SELECT 1 WHERE to_regclass('energy') IS NOT NULL")
        return self.database.rows("SELECT * FROM energy ORDER BY device, ts") if exists else []

    def energy(self, device):
        return [round(row["kwh"], 6) for row in self.table() if row["device"] == device and row["kwh"]]

    def await_readings(self, count):
        eventually(lambda: self.shown("STREAMS")["meters"]["received"] == count, state=lambda: self.shown("STREAMS"))

    def reading(self, device, step, **more):
        return metric(ALIASES[device], register(device, step), timestamp=(self.first + 300 * step) * 1000, **more)

    def publish(self, node, steps, devices=ALIASES):
        for step in steps:
            for device in devices:
                node.publish("Data", device, (self.first + 300 * step) * 1000, self.reading(device, step))
        node.sync()

    def run_on_a_file(self, steps):
        lines = [f"{stamp(self.first + 300 * step)},{device},{register(device, step)}\n"
                 for step in steps for device in ALIASES]
        self.write("meters.csv", "ts,device,Meter/Energy\n" + "".join(lines))
        return json_rows(self.decant("run", "plant.esp", "--input=meters=meters.csv").stdout)

    def test_the_table_equals_a_run_after_a_backlog_a_correction_an_outage_and_a_crash(self):
        node = EdgeNode(self, self.broker)
        node.publish("Birth", None, self.first * 1000)
        for device in ALIASES:
            node.publish("Birth", device, self.first * 1000, self.reading(device, 0) | {"name": "Meter/Energy"})
        self.publish(node, range(1, 18))
        self.publish(node, range(18, 32), ["m1"])
        self.publish(node, range(32, 42))
        eventually(lambda: self.energy("m1")[:3] == [120] * 3 and len(self.energy("m2")) >= 2, state=self.table)

        self.database.stop()
        try:
            node.publish("Data", "m2", (self.first + 300 * 41) * 1000,
                         *(self.reading("m2", step, isHistorical=True) for step in range(18, 32)))
            self.await_readings(2 * 42)
            fitted = stamp(self.first + 2 * 3600)
            self.daemon.ask(f"INSERT INTO ct VALUES ('m1', '{fitted}', NULL, 50);")
            eventually(lambda: self.daemon.show("SINKS")["fault"])
            self.publish(node, range(42, 50))
            self.daemon.crash()
            self.publish(node, range(50, 60))
            self.connect()
            self.await_readings(2 * 60)
        finally:
            self.database.start()
        self.daemon.ask("FLUSH meters;")

        # The last hour lacks the step that would end it.
        expected = {"m1": [120, 120, 150, 150, 137.5],
                    "m2": [20 * (min(12 * hour + 12, 59) ** 2 - (12 * hour) ** 2) / 64 for hour in range(5)]}
        eventually(lambda: {device: self.energy(device) for device in ALIASES} == expected
                   and not self.shown("QUERIES")["energy"]["revising"] and self.daemon.show("SINKS")["queued"] == 0,
                   state=self.table)
        self.assertEqual(self.daemon.show("SINKS")["lost"], 0)
        self.assertEqual([self.daemon.show("SOURCES")[name] for name in ("gaps", "unknown_aliases")], [0, 0])
        self.write("ct.csv", (self.folder / "ct.csv").read_text() + f"m1,{fitted},,50\n")
        run = sorted(self.run_on_a_file(range(60)), key=lambda row: (row["device"], row["ts"]))
        self.assertEqual([(row["ts"][:19], row["device"], *map(row.get, COMPARED)) for row in self.table()],
                         [(row["ts"][:19], row["device"], *map(row.get, COMPARED)) for row in run])

    def test_the_readme_and_the_queries_of_the_grafana_guide(self):
        subprocess.run([program("node"), ROOT / "samples/plant/simulate.js", self.broker.url], check=True)
        self.await_readings(2 * 37)
        self.daemon.ask("FLUSH meters;")
        eventually(lambda: self.energy("m1") == self.energy("m2") == [120] * 3, state=self.table)
        for statement in re.search('-e "(DELETE.*;) (INSERT.*)"', (self.folder / "README.md").read_text()).groups():
            self.daemon.ask(statement)
        eventually(lambda: self.energy("m1") == [150] * 3, state=self.table)

        self.database.run("UPDATE energy SET kwh_accuracy = 2, kwh_confidence = 1")
        guide = (ROOT / "docs/guide/grafana.md").read_text()
        grants, devices, band = re.findall(r"(?ms)^```pgsql\n(.*?)^```", guide)
        self.database.run(grants)
        self.assertEqual(self.database.run("SET ROLE grafana;" + devices), "m1\nm2\n")
        # These are the texts that Grafana puts in.
        band = band.replace("$__timeFilter(ts)", f"ts BETWEEN '{stamp(self.first)}' AND '{stamp(time.time())}'")
        rows = self.database.rows(band.replace("${device:sqlstring}", "'m1'").rstrip(";\n"))
        self.assertEqual([(row["low"], row["kwh"], row["high"]) for row in rows[:3]], [(147, 150, 153)] * 3)
