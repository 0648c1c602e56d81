"""The aliases of a Sparkplug birth, and rows that wait for PostgreSQL, go on from stored state."""
import tarfile
from pathlib import Path

from harness import eventually
from kept_state import KeptState
from scenario import VERSIONS
from servers import Mosquitto, Postgres
from tahu import EdgeNode, metric

SCRIPT = """CREATE STREAM s (ts TIME, device KEY, kwh REAL) REPLAY LATENESS 0;
CREATE QUERY q AS FROM s INTO db;"""
START_MS = 1_700_000_000_000
ALIAS = 7


class KeptPlant(KeptState):
    def setUp(self):
        super().setUp()
        self.broker = Mosquitto(self).start()
        self.database = Postgres(self.addCleanup)

    def start(self):
        source = {"connect": self.broker.url, "format": "sparkplug", "stream": "s", "client_id": "kept"}
        daemon = self.resume(SCRIPT, sources=[source], sinks={"db": {"to": self.database.url}})
        eventually(lambda: daemon.show("SOURCES")["connections"])
        return daemon

    def be_born(self, node):
        node.publish("Birth", None, START_MS)
        node.publish("Birth", "m1", START_MS, metric("kwh", 10, alias=ALIAS))
        node.sync()

    def record(self, archive):
        """The database is down, and the birth and its row are in the checkpoint."""
        daemon = self.start()
        self.be_born(EdgeNode(self, self.broker))
        eventually(lambda: daemon.show("SINKS")["queued"] == 1)
        daemon.ask("CHECKPOINT;")
        daemon.crash()
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(self.folder / "state", "state")

    def test_an_alias_is_known_and_the_spool_is_written(self):
        self.database.start()
        node = EdgeNode(self, self.broker)
        self.be_born(node)  # No daemon hears this one.
        for archive in filter(Path.exists, (version / "plant-folder.tar.xz" for version in VERSIONS)):
            self.unpack(archive)
            daemon = self.start()
            node.publish("Data", "m1", START_MS + 1000, metric(ALIAS, 11))
            eventually(lambda: daemon.show("SINKS")["written"] == 2)
            self.assertEqual(self.database.rows("SELECT kwh FROM q ORDER BY ts"), [{"kwh": 10}, {"kwh": 11}])
            daemon.stop()
            self.database.run("DROP TABLE q")
            (self.folder / "state").rename(self.folder / archive.parent.name)
        self.assertTrue((self.folder / "v5").exists())
