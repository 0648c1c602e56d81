"""Messages wait at the broker while the queries hold too much, against Mosquitto."""
from harness import Test, eventually
from servers import Mosquitto

SCRIPT = "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s LATENESS 0 REPLAY;" + "".join(
    f"CREATE QUERY q{n} AS FROM s SMOOTH median(v) AS v OVER 1d;" for n in range(8))


class Waiting(Test):
    def test_no_message_is_taken_and_then_lost(self):
        broker = Mosquitto(self).start()
        daemon = self.serve(SCRIPT, [{"connect": broker.url, "topic": "in/{id}", "stream": "s", "format": "json"}],
                            limits={"query_bytes": "1MB"})
        eventually(lambda: daemon.show("SOURCES")["connections"] == 1)
        seconds = 0

        def is_behind():
            nonlocal seconds
            broker.publish("in/a", *("[" + ",".join(f'{{"ts":{t},"v":1}}' for t in range(first, first + 100)) + "]"
                                     for first in range(seconds, seconds + 1000, 100)))
            seconds += 1000
            return "senders must wait" in daemon.log.read_text() and daemon.show("STREAMS")["received"] < seconds - 2000
        eventually(is_behind)
        for n in range(2, 8):
            daemon.ask(f"DROP QUERY q{n};")
        eventually(lambda: daemon.show("STREAMS")["received"] == seconds)
        self.assertEqual([row["rejected"] for row in daemon.ask("SHOW QUERIES;")["rows"]], [0, 0])
