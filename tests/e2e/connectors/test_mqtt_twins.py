"""Sources with one client id at two brokers."""
from harness import Test, eventually
from servers import Mosquitto


class Twins(Test):
    def test_the_message_of_one_is_no_repeat_of_the_other(self):
        sources = []
        for site in "ab":
            broker = Mosquitto(self).start()
            broker.publish("in", "s v=1 1", retain=True)
            broker.folder.rename(self.folder / site)
            sources.append({"connect": broker.url, "topic": "in", "client_id": "gateway", "set": {"site": site}})
        daemon = self.serve("CREATE STREAM s (ts TIME, site KEY, v REAL) REPLAY;", sources)
        eventually(lambda: all(row["messages"] for row in daemon.ask("SHOW SOURCES;")["rows"][:2]))
        self.assertEqual(daemon.show("STREAMS")["accepted"], 2)
