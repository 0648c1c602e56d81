"""Rows that a sink would count as written, or as lost, when they are not."""
import gzip
import json
import resource

from harness import Test, eventually
from servers import InfluxDb, request

PASS = "CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY; CREATE QUERY q AS FROM s INTO out;"


def hourly(numbers):
    return "".join(f"s,id=a v={n}.5 {1700000000 + n * 3600}000000000\n" for n in numbers)


def counts(daemon):
    sink = daemon.show("SINKS")
    return sink["written"], sink["lost"], sink["queued"]


class Influx(Test):
    def setUp(self):
        super().setUp()
        self.influx = InfluxDb(self).start()
        self.influx.ask("CREATE DATABASE lab")
        self.sinks = {"out": {"to": f"http://127.0.0.1:{self.influx.port}/write?db=lab"}}

    def test_a_conflict_in_every_shard_loses_no_row(self):
        request(self.influx.port, "POST", "/write?db=lab&precision=s",
                "".join(f"q,id=old v=1i {1700000000 + day * 86400}\n" for day in range(45)))
        daemon = self.serve(PASS, sinks=self.sinks, state="state")
        daemon.feed(hourly(range(1000)))
        eventually(lambda: daemon.show("SINKS")["fault"] or counts(daemon)[0])
        self.assertEqual(counts(daemon), (0, 0, 1000))

    def test_readings_with_no_time_that_arrive_together_are_all_stored(self):
        daemon = self.serve("CREATE STREAM s (id KEY, v REAL); CREATE QUERY q AS FROM s INTO out;", sinks=self.sinks)
        daemon.feed("".join(f"s,id=a v={n}\n" for n in range(20)))
        eventually(lambda: counts(daemon)[0] == 20)
        reply = json.loads(request(self.influx.port, "GET", "/query?db=lab&q=SELECT+v+FROM+q")[1])
        self.assertEqual([value for _, value in reply["results"][0]["series"][0]["values"]], list(range(20)))


class Others(Test):
    def test_a_hub_that_lacks_the_stream_loses_no_row(self):
        hub = self.serve(http="127.0.0.1:0")
        address = f"http://127.0.0.1:{hub.ports('http')[0]}/api/v3/write_lp"
        edge = self.serve(PASS, sinks={"out": {"to": address}}, state="state")
        edge.feed(hourly(range(1000)))
        eventually(lambda: edge.show("SINKS")["fault"] or counts(edge)[0])
        self.assertEqual(counts(edge), (0, 0, 1000))

    def test_a_gzip_file_stays_readable_after_a_failed_write(self):
        sinks = {"out": {"to": "file:out.json.gz"}}
        out = self.folder / "out.json.gz"
        daemon = self.serve(PASS, sinks=sinks)
        daemon.feed(hourly(range(100)))
        eventually(lambda: counts(daemon)[0] == 100)
        whole = out.stat().st_size
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (whole + 30, resource.RLIM_INFINITY))
        daemon.feed(hourly(range(100, 200)))
        eventually(lambda: daemon.show("SINKS")["fault"] and out.stat().st_size == whole)
        daemon.crash()
        daemon = self.serve(PASS, sinks=sinks)
        daemon.feed(hourly([1000]))
        eventually(lambda: counts(daemon)[0] == 1)
        self.assertEqual([json.loads(line)["v"] for line in gzip.decompress(out.read_bytes()).splitlines()],
                         [n + 0.5 for n in (*range(100), 1000)])
