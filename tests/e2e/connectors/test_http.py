"""The HTTP port: InfluxDB's writes, statements, events and metrics."""
import base64
import gzip
import json
import select
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from harness import Test, certificate, eventually
from servers import Prometheus, influx, program, request

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s MAX AHEAD 3650d REPLAY;"
TOKENS = {role: {"secret": f"the-{role}-secret", "role": role} for role in ("read", "write", "admin")}


class Http(Test):
    def start(self, script=STREAM, sources=None, http="127.0.0.1:0", **settings):
        self.daemon = self.serve(script, sources, http=http, **settings)
        self.port, = self.daemon.ports("http")

    def post(self, path, body, **headers):
        status, text, _ = request(self.port, "POST", path, body, **headers)
        return status, json.loads(text) if text else None


class Writes(Http):
    def test_each_precision_and_gzip(self):
        self.start(STREAM.replace("REPLAY", "REPLAY KEEP REPEATS"))
        tail = self.daemon.tail("s")
        second = 1_700_002_800
        for path, units in (("/write?db=lab", {"": 1e-9, "n": 1e-9, "u": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}),
                            ("/api/v2/write?org=a&bucket=b", {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1})):
            for unit, seconds in units.items():
                stamp = second // seconds if seconds >= 1 else second * round(1 / seconds)
                body = gzip.compress(f"s v=1 {stamp}".encode())
                self.assertEqual(self.post(f"{path}&precision={unit}", body, Content_Encoding="gzip"), (204, None))
                self.assertEqual(tail.read()["ts"], "2023-11-14T23:00:00Z")

    def test_a_query_may_hold_what_a_client_has_not_escaped(self):
        self.start()
        for sent, meant in (("%61%2b+b", "a+ b"), ("100%", "100%"), ("%4", "%4"), ("%zz%%41", "%zz%A"),
                            ("{a|b}#[c]", "{a|b}#[c]"), ("a=b?/&&", "a=b?/"), ("%C3%A9", "é")):
            self.assertEqual(self.post(f"/wr%69te?&db&%70recision={sent}", "s v=1 1"),
                             (400, {"error": f"no precision '{meant}'"}))

    def test_status_codes(self):
        self.start()
        status, body = self.post("/write", "s v=1 1\nrubbish\ns v=2 2\nother v=1 3")
        self.assertEqual(status, 400)
        self.assertRegex(body["error"], "^partial write: .*line 2.* dropped=2$")
        self.assertEqual(self.post("/api/v2/write", "s v=3 3\nrubbish")[1]["code"], "unprocessable entity")
        zipped = {"Content_Encoding": "gzip"}
        for expected, path, body, headers in (
                (400, "", "rubbish", {}), (400, "?precision=h", "s v=1 1", {}), (400, "", "s v=1 1", zipped),
                (400, "", gzip.compress(b"s v=1 1")[:-4], zipped), (415, "", "s v=1 1", {"Content_Encoding": "br"}),
                (413, "", gzip.compress(b"s v=1 1\n" * 5_000_000), zipped), (413, "", b"s v=1 1\n" * 5_000_000, {})):
            status, reply = self.post("/api/v2/write" + path, body, **headers)
            self.assertEqual((status, sorted(reply)), (expected, ["code", "message"]))
        self.assertEqual([request(self.port, "GET", path)[0] for path in ("/write", "/none", "/ping", "/healthz")],
                         [405, 404, 204, 200])
        self.assertEqual(self.daemon.show("STREAMS")["accepted"], 3)

    def test_the_client_of_influxdb_and_curl(self):
        self.start(tokens=TOKENS)
        self.daemon.ask("AUTH 'the-read-secret';")
        login = ["-username", "anybody", "-password", "the-write-secret"]
        self.assertEqual(influx(self.port, *login, "-execute", "INSERT s,id=a v=1 1").returncode, 0)
        dump = self.write("dump", "# DDL\nCREATE DATABASE lab\n# DML\n# CONTEXT-DATABASE: lab\n"
                          + "".join(f"s,id=a v=1 {second}\n" for second in range(2, 7000)))
        done = influx(self.port, *login, "-import", "-path", dump)
        self.assertIn("Failed 0 inserts", done.stdout + done.stderr)
        self.assertIn("a good token", influx(self.port, "-execute", "INSERT s v=1 1").stdout)
        subprocess.run([program("curl"), "-fsS", "--noproxy", "*", "-X", "POST", "-T-", "-H", "Expect: 100-continue",
                        f"http://127.0.0.1:{self.port}/write?precision=s&u=x&p=the-write-secret"],
                       input=b"s,id=a v=1 7000\n", check=True)
        self.assertEqual(self.daemon.show("STREAMS")["accepted"], 7000)

    def test_a_stop_answers_every_write_that_it_has_taken(self):
        def write(_):
            for count in range(10**6):
                try:
                    self.assertEqual(self.post("/write", "s v=1 1")[0], 204)
                except (OSError, HTTPException):
                    return count

        self.start(state="state")
        with ThreadPoolExecutor(4) as pool:
            counts = pool.map(write, range(4))
            eventually(lambda: self.daemon.show("STREAMS")["received"] > 50)
            self.daemon.stop()
            answered = sum(counts)
        self.start(state="state")
        self.assertEqual(self.daemon.show("STREAMS")["received"], answered)

    def test_the_answer_waits_for_the_log_and_requests_may_follow_each_other(self):
        slow = self.folder / "slow"
        self.start(state="state", environment=self.disk(slow))
        tail, link = self.daemon.tail("s"), self.daemon.connect(self.port)
        slow.touch()
        write = "POST /write HTTP/1.1\r\nHost: localhost\r\nContent-Length: 7\r\n{}\r\ns v=1 1"
        link.socket.sendall((write.format("") + write.format("Connection: close\r\n")).encode())
        tail.read()
        self.assertEqual(self.daemon.show("STREAMS")["synced"], 0)
        self.assertEqual(select.select([link.socket], [], [], 0.2)[0], [])
        slow.unlink()
        self.assertEqual(link.lines.read().count(b"HTTP/1.1 204"), 2)
        self.assertEqual(self.daemon.show("STREAMS")["synced"], 2)


class Statements(Http):
    def test_a_script_is_checked_or_run_whole(self):
        self.start()
        query = "CREATE QUERY q AS FROM s;"
        self.assertEqual(self.post("/check", query), (200, {"ok": True}))
        status, reply = self.post("/statements", query + "\nEXPLAIN nothing;")
        self.assertEqual((status, reply["error"]["line"], reply["error"]["column"]), (400, 2, 9))
        status, reply = self.post("/statements", query + "EXPLAIN q;")
        self.assertEqual((status, reply["results"][1]["types"]), (200, {"ts": "TIME", "id": "KEY", "v": "REAL"}))

    def test_a_tail_is_server_sent_events(self):
        self.start(STREAM + 'CREATE QUERY "a b" AS FROM s;')
        self.daemon.feed("s,id=a v=1 1\n")
        link = self.daemon.connect(self.port)
        link.socket.sendall(b"GET /tail/a%20b?since=1h&quality=none HTTP/1.1\r\nHost: localhost\r\n\r\n")
        eventually(lambda: self.daemon.show("QUERIES")["subscribers"])
        self.daemon.feed("s,id=a v=2 2\n")
        self.daemon.ask('DROP QUERY "a b";')
        head, body = link.lines.read().decode().split("\r\n\r\n")
        self.assertIn("Content-Type: text/event-stream", head)
        self.assertEqual([json.loads(event.removeprefix("data: "))["v"] for event in body.split("\n\n")
                          if event.startswith("data: ")], [1, 2])
        self.assertEqual([request(self.port, "GET", path)[0] for path in ("/tail/none", "/tail/s?since=x")], [404, 400])

    def test_a_page_of_another_origin_or_host_name_is_refused(self):
        self.start(http={"listen": "127.0.0.1:0", "hosts": ["gateway"]})
        own = f"127.0.0.1:{self.port}"
        for expected, headers in ((403, {"Origin": "http://other.example"}), (403, {"Origin": "null"}),
                                  (403, {"Origin": "http://127.0.0.1:1"}), (403, {"Origin": f"http://{own}.example"}),
                                  (403, {"Host": "other.example", "Origin": "http://other.example"}),
                                  (403, {"Host": "gateway:7480", "Origin": "http://gateway"}),
                                  (403, {"Host": "127.0.0.1.example:80"}), (200, {"Origin": f"http://{own}"}),
                                  (200, {"Host": "Gateway:80", "Origin": "http://gateway:80"})):
            self.assertEqual(self.post("/statements", "SHOW STREAMS;", **headers)[0], expected, headers)
            self.assertEqual(self.post("/write", "", **headers)[0], 204 if expected == 200 else 403)
        self.assertEqual(request(self.port, "GET", "/tail/s", Host="other.example")[0], 403)

    def test_roles_over_tls(self):
        files = certificate(self.folder, "daemon")
        self.start(http={"listen": "127.0.0.1:0", "tls": files}, tokens=TOKENS)
        tls = ssl.create_default_context(cafile=files["cert"])
        basic = "Basic " + base64.b64encode(b"ann:the-admin-secret").decode()
        callers = ("", "Bearer a-wrong-secret", "Bearer the-read-secret", "Token ann:the-write-secret", basic)
        for call, statuses in ((("GET", "/healthz"), [200] * 5), (("GET", "/metrics"), [401, 401, 200, 403, 200]),
                               (("GET", "/tail/none"), [401, 401, 404, 403, 404]),
                               (("POST", "/write", "s v=1 1"), [401, 401, 403, 204, 204]),
                               (("POST", "/check", "DROP STREAM s;"), [401, 401, 403, 403, 200]),
                               (("POST", "/statements", "SHOW STREAMS;"), [401, 401, 200, 403, 200])):
            self.assertEqual([request(self.port, *call, tls=tls, Authorization=who)[0] for who in callers], statuses)

    def test_what_is_not_http_gets_an_error(self):
        self.start()
        for text in ("SHOW STREAMS;\r\n\r\n", "GET / HTTP/1.1\r\nA: " + "a" * 20_000,
                     "POST /write HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" + "a" * 20_000):
            link = self.daemon.connect(self.port)
            link.socket.sendall(text.encode())
            self.assertEqual(link.lines.readline(), b"HTTP/1.1 400 Bad Request\r\n")


class Metrics(Http):
    def test_fault_13_promtool_and_prometheus_read_them_with_odd_names(self):
        odd = 'a "b" \\ <script>\n'
        self.start(STREAM + "CREATE QUERY q AS FROM s POINT v < 5 SMOOTH avg(v) AS v OVER AUTO(2s TO 9s) "
                   "REQUIRE confidence(v) <= 1 INTO out;", [{"listen": ":0", "format": "json", "stream": "s"}],
                   sinks={"out": {"to": "file:out.json"}}, tokens=TOKENS, state="state")
        self.daemon.feed("AUTH 'the-write-secret';" + json.dumps({"ts": 0, "id": odd, "v": 9}) + "\nrubbish\n"
                         + "".join(f'{{"ts":{second},"id":"a","v":{second % 3}}}\n' for second in range(99)))
        text = request(self.port, "GET", "/metrics", Authorization="Bearer the-read-secret")[1]
        done = subprocess.run([program("promtool"), "check", "metrics"], input=text, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))
        prometheus = Prometheus(self, self.port, "the-read-secret")
        self.assertEqual(eventually(lambda: prometheus.ask("decant_sensor_trouble"))[0]["metric"]["sensor"], odd)
        for query, value in (("decant_readings_received_total", "101"), ("decant_readings_rejected_total", "1"),
                             ('decant_rows_rejected_total{reason="point"}', "1"), ("decant_sink_up", "1")):
            self.assertEqual(prometheus.ask(query)[0]["value"][1], value)
