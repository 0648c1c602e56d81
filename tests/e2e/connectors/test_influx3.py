"""InfluxDB 3's write API, as its manual describes it, and writes that a stream's limit cuts short."""
import gzip
import json

from harness import Test
from servers import request

V3 = "/api/v3/write_lp?db=lab"
ONE_BAD = "s,id=a v=1 1\ns,id=a v=hi 2\ns,id=a v=3 3\n"


class Writes(Test):
    def start(self, environment=None, **settings):
        self.daemon = self.serve("CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY KEEP REPEATS;",
                                 environment=environment, **{"http": "127.0.0.1:0", **settings})
        self.port = self.daemon.ports("http")[0]

    def post(self, path, body, **headers):
        status, text, _ = request(self.port, "POST", path, body, **headers)
        return status, json.loads(text) if text else None

    def received(self):
        return self.daemon.show("STREAMS")["received"]

    def times_after_flush(self, tail, count):
        self.daemon.ask("FLUSH s;")
        return [row["ts"] for row in tail.take(count)]

    def test_each_precision(self):
        self.start()
        tail, second = self.daemon.tail("s"), 1_700_002_800
        for names, factor in ((("second", "s"), 1), (("millisecond", "ms"), 10**3), (("microsecond", "us"), 10**6),
                              (("nanosecond", "ns"), 10**9)):
            for query in (*(f"&precision={name}" for name in (*names, "auto")), ""):
                body = gzip.compress(f"s v=1 {second * factor}".encode())
                self.assertEqual(self.post(V3 + query, body, Content_Encoding="gzip"), (204, None))
        self.assertEqual(self.times_after_flush(tail, 16), ["2023-11-14T23:00:00Z"] * 16)
        for query in ("&precision=h", "&accept_partial=perhaps", "&no_sync=2"):
            status, reply = self.post(V3 + query, "s v=1 1")
            self.assertEqual((status, sorted(reply)), (400, ["data", "error"]))

    def test_auto_judges_each_line_by_the_bounds_of_influxdb(self):
        self.start()
        tail = self.daemon.tail("s")
        stamps = [5_000_000, 5 * 10**9, 5 * 10**12, 5 * 10**15]
        self.assertEqual(self.post(V3, "".join(f"s v=1 {stamp}\n" for stamp in stamps * 5))[0], 204)
        self.assertEqual(self.times_after_flush(tail, 20), ["1970-02-27T20:53:20Z"] * 20)

    def test_lines_that_are_passed_on_get_nanoseconds(self):
        self.start(http={"listen": "127.0.0.1:0", "unmatched": "rest"},
                   sinks={"rest": {"to": "file:rest.lp", "format": "line"}})
        self.assertEqual(self.post(V3, "cpu v=1 1700002800\ncpu v=2 1700002800123\n")[0], 204)
        self.daemon.stop()
        self.assertEqual((self.folder / "rest.lp").read_text(),
                         "cpu v=1 1700002800000000000\ncpu v=2 1700002800123000000\n")

    def test_a_partial_write_lists_its_bad_lines(self):
        self.start()
        status, reply = self.post(V3, ONE_BAD)
        self.assertEqual((status, reply["error"]), (400, "partial write of line protocol occurred"))
        self.assertEqual([(bad["original_line"], bad["line_number"], "hi" in bad["error_message"])
                          for bad in reply["data"]], [("s,id=a v=hi 2", 2, True)])
        self.assertEqual((self.received(), self.daemon.show("STREAMS")["rejected"]), (3, 1))

    def test_without_accept_partial_a_bad_line_stops_all(self):
        self.start()
        status, reply = self.post(V3 + "&accept_partial=false", ONE_BAD)
        self.assertEqual((status, reply["error"], reply["data"]["line_number"], self.received()),
                         (400, "parsing failed for write_lp endpoint", 2, 0))
        self.assertEqual(self.post(V3 + "&accept_partial=false", "s,id=a v=1 1\ns,id=b v=2 2")[0], 204)
        self.assertEqual(self.received(), 2)

    def test_no_sync_does_not_wait_for_the_disk(self):
        slow = self.folder / "slow"
        self.start(self.disk(slow), state="state")
        slow.touch()
        self.addCleanup(slow.unlink)
        self.assertEqual(self.post(V3 + "&no_sync=true", "s v=1 1")[0], 204)
        self.assertEqual((self.received(), self.daemon.show("STREAMS")["synced"]), (1, 0))

    def test_it_needs_a_token_like_any_write(self):
        self.start(tokens={"agent": {"secret": "the-write-secret", "role": "write"}})
        self.assertEqual(self.post(V3, "s v=1 1")[0], 401)
        self.assertEqual(self.post(V3, "s v=1 1", Authorization="Bearer the-write-secret")[0], 204)

    def test_the_sender_hears_of_readings_beyond_the_limit_of_sensors(self):
        self.start(limits={"sensors": 100})
        body = "".join(f"s,id={n} v=1 1\n" for n in range(130))
        status, reply = self.post("/write", body)
        self.assertEqual(status, 400)
        self.assertRegex(reply["error"], "^partial write: s: the limit sensors, 100, .* dropped=30$")
        self.assertEqual(self.post("/api/v2/write", body)[0], 422)
        status, reply = self.post(V3, body)
        self.assertEqual((status, "limit sensors, 100," in reply["data"][0]["error_message"]), (400, True))
        self.assertEqual(self.post("/write", "s,id=7 v=1 2")[0], 204)
