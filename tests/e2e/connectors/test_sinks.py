"""Sinks on the network: InfluxDB, a webhook, and the next daemon."""
import gzip
import http.server
import json
import threading

from harness import Test, certificate, eventually, source
from servers import InfluxDb, free_port

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL ACCURACY 0.5, note TEXT) REPLAY;"
SCRIPT = STREAM + "CREATE QUERY q AS FROM s INTO out;"


def lines(first, end):
    return "".join(f"s,id=a v={second} {second}000000000\n" for second in range(first, end))


class Sinks(Test):
    def start(self, **sink):
        return self.serve(SCRIPT, sinks={"out": sink})

    def settled(self, daemon):
        eventually(lambda: daemon.show("SINKS")["queued"] == 0)
        return tuple(map(daemon.show("SINKS").get, ("written", "lost")))

    def test_influxdb_gets_every_row_across_its_own_restart(self):
        database = InfluxDb(self).start()
        daemon = self.start(to=f"http://127.0.0.1:{database.port}/write?db=lab", gzip=True, batch=400)
        daemon.feed(lines(0, 1000))
        eventually(lambda: daemon.show("SINKS")["fault"] == 'it answers 404: database not found: "lab"')
        database.ask("CREATE DATABASE lab")
        self.assertEqual(self.settled(daemon), (1000, 0))
        database.stop()
        daemon.feed(lines(1000, 2000))
        eventually(lambda: daemon.show("SINKS")["fault"])
        database.start()
        self.assertEqual(self.settled(daemon), (2000, 0))
        answer = database.ask("SELECT count(v), sum(v), max(v_accuracy) FROM q WHERE id = 'a'")
        self.assertEqual(answer["series"][0]["values"], [[0, 2000, 1999 * 1000, 0.5]])

        daemon.ask("CREATE OR REPLACE QUERY q AS FROM s SELECT note AS v, 1 AS other INTO out;")
        daemon.feed('s,id=a note="of another type" 2000000000000\ns,id=a v=1 2001000000000\n')
        self.assertEqual(self.settled(daemon), (2001, 1))
        self.assertIn("field type conflict", daemon.log.read_text())

    def test_a_webhook_gets_its_headers_and_a_bad_row_costs_only_itself(self):
        taken, calls = [], []

        class Hook(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
                values = [json.loads(row)["v"] for row in body.splitlines()]
                calls.append((self.path, self.headers["X-Key"], self.headers["Authorization"]))
                status = 503 if len(calls) == 1 else 400 if 37 in values else 200
                taken.extend(values if status == 200 else [])
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        with http.server.HTTPServer(("127.0.0.1", 0), Hook) as hook:
            threading.Thread(target=hook.serve_forever).start()
            try:
                daemon = self.start(to=f"http://127.0.0.1:{hook.server_port}/hook?key=hidden", gzip=True,
                                    headers={"X-Key": "k"}, username="ann", password="hidden")
                daemon.feed(lines(0, 100))
                self.assertEqual(self.settled(daemon), (99, 1))
            finally:
                hook.shutdown()
        self.assertEqual(taken, [value for value in range(100) if value != 37])
        self.assertEqual(set(calls), {("/hook?key=hidden", "k", "Basic YW5uOmhpZGRlbg==")})
        self.assertNotIn("hidden", daemon.log.read_text() + json.dumps(daemon.show("SINKS")))

    def test_the_next_daemon_gets_rows_with_their_quality_over_each_transport(self):
        files, secret = certificate(self.folder, "hub"), "the-write-secret"
        hub = self.serve(STREAM.replace(" ACCURACY 0.5", "").replace(";", " KEEP REPEATS;"),
                         [source(form="csv", stream="s", tls=files), source("udp", "csv", stream="s", open=True)],
                         http={"listen": ":0", "tls": files}, tokens={"edge": {"secret": secret, "role": "admin"}})
        hub.ask(f"AUTH '{secret}';")
        hub.ask("TAIL s;")
        trust = {"tls": {"ca": files["cert"]}, "password": secret}
        for sink in ({"to": f"tls://127.0.0.1:{hub.source_ports[0]}", "format": "csv", **trust},
                     {"to": f"udp://127.0.0.1:{hub.source_ports[1]}", "format": "csv"},
                     {"to": f"https://127.0.0.1:{hub.ports('http')[0]}/api/v2/write", "measurement": "s", **trust}):
            self.start(**sink).feed(lines(0, 200))
            self.assertEqual([(row["v"], row["v_accuracy"]) for row in hub.control.take(200)],
                             [(value, 0.5) for value in range(200)])
        refused = self.start(to=f"tls://127.0.0.1:{hub.source_ports[0]}", **{**trust, "password": "a-wrong-secret"})
        refused.feed(lines(0, 1))
        eventually(lambda: refused.show("SINKS")["fault"])
        self.assertEqual(refused.show("SINKS")["queued"], 1)

    def test_fault_18_rows_wait_for_a_listener_within_the_spool(self):
        port = free_port()
        edge = self.start(to=f"tcp://127.0.0.1:{port}", spool="100KB")
        for first in range(0, 3000, 100):
            edge.feed(lines(first, first + 100))
        lost = edge.show("SINKS")["lost"]
        self.assertTrue(1000 < lost < 2900, lost)
        hub = self.serve(STREAM, [{"listen": f"127.0.0.1:{port}", "format": "json", "stream": "s"}])
        self.assertEqual(self.settled(edge), (3000 - lost, lost))
        eventually(lambda: hub.show("STREAMS")["accepted"] == 3000 - lost)

    def test_a_key_in_the_wrong_place_is_named(self):
        for sink, cause in (({"to": "file:a", "topic": "a"}, "topic is for MQTT"), ({"to": "mqtt://a"}, "needs topic"),
                            ({"to": "mqtt://a", "topic": "a/#"}, "with + or #"), ({"to": "tcp://a"}, "and a port"),
                            ({"to": "http://ann:hidden@a/"}, "give username"), ({"to": "ftp://a"}, "no address"),
                            ({"to": "http://a/write?p=hidden&precision=s"}, "nanoseconds")):
            said = self.decant("check", self.write("a.yaml", json.dumps({"sinks": {"out": sink}})), status=1).stderr
            self.assertEqual((cause in said, "hidden" in said), (True, False), said)
