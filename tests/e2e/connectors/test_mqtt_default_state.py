"""With no `state` in the config, the broker still keeps what is published over a restart."""
import json

from harness import Test, eventually
from servers import Mosquitto


class Restart(Test):
    def test_no_message_is_missed(self):
        broker = Mosquitto(self).start()
        source = {"connect": broker.url, "topic": "site/{id}", "format": "json", "stream": "s"}
        script = "CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY;"
        daemon = self.serve(script, [source], state=None)
        eventually(lambda: daemon.show("SOURCES")["connections"])
        broker.publish("site/a", json.dumps({"ts": 0, "v": 0}))
        eventually(lambda: daemon.show("STREAMS")["synced"] == 1)
        daemon.stop()
        broker.publish("site/a", *(json.dumps({"ts": second, "v": second}) for second in range(1, 6)))
        daemon = self.serve(script, [source], state=None)
        eventually(lambda: daemon.show("STREAMS")["accepted"] == 6)
