"""Line breaks in strings, odd names, and lines with no time, on their way into InfluxDB and other daemons."""
import itertools
import json
import subprocess
import time

from harness import Test, eventually, json_rows, source
from servers import InfluxDb, Mosquitto, program, request

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL, note TEXT) REPLAY;"
NOTES = ["two\nlines", "a\r\n\r\n  b \rc\n", '\n# no comment\n\ufeff#{"_quality"\\\n', "exit\ncode x=1\nend",
         "\n" * 100]
FORGED = "a\ns,id=forged v=9 9\nb"


def point(number, note, measurement="s"):
    escaped = note.replace("\\", "\\\\").replace('"', '\\"')
    return f'{measurement},id=a v={number},note="{escaped}" {number}\n'


def points(notes, measurement="s"):
    return "".join(point(number, note, measurement) for number, note in enumerate(notes))


class Reading(Test):
    def check(self, send, sources=None, notes=(*NOTES, FORGED), is_ready=lambda _: True):
        daemon = self.serve(STREAM, sources, http="127.0.0.1:0")
        eventually(lambda: is_ready(daemon))
        tail = daemon.tail("s")
        stray = 's,id=a v=50,note="stray 50\ns,id=a v=51 51\n'
        send(daemon, points(notes) + stray + point(52, "last") + stray.replace("5", "6"))
        eventually(lambda: daemon.show("STREAMS")["received"] >= len(notes) + 5)
        self.assertEqual([daemon.show("STREAMS")[count] for count in ("accepted", "rejected")], [len(notes) + 3, 2])
        self.assertEqual([(row["v"], row["note"]) for row in tail.take(len(notes) + 3)],
                         [*enumerate(notes), (51, None), (52, "last"), (61, None)])

    def test_a_request(self):
        self.check(lambda daemon, text: request(daemon.ports("http")[0], "POST", "/write", text))

    def test_a_datagram(self):
        self.check(lambda daemon, text: daemon.datagram(text), [source("udp")])

    def test_an_mqtt_message(self):
        broker = Mosquitto(self).start()
        self.check(lambda _, text: subprocess.run([program("mosquitto_pub"), *broker.options, "-t", "in", "-s"],
                                                  input=text.encode(), check=True),
                   [{"connect": broker.url, "topic": "in"}], is_ready=lambda its: its.show("SOURCES")["connections"])

    def test_a_connection_that_stays_open(self):
        self.check(lambda daemon, text: daemon.connect(daemon.source_ports[0]).socket.sendall(text.encode()),
                   notes=NOTES)

    def test_a_watched_file(self):
        self.check(lambda _, text: self.write("in.line", text), [{"watch": "in.line"}], NOTES)

    def test_a_watched_file_that_ends_inside_a_string_at_a_restart(self):
        settings = {"sources": [{"watch": "in.line"}], "state": "state"}
        text = points(["first", "two\nlines"])
        self.write("in.line", text[:text.index("lines")])
        daemon = self.serve(STREAM, **settings)
        eventually(lambda: daemon.show("STREAMS")["accepted"])
        daemon.stop()
        daemon = self.serve(STREAM, **settings)
        tail = daemon.tail("s")
        with (self.folder / "in.line").open("a") as file:
            file.write(text[text.index("lines"):])
        eventually(lambda: daemon.show("STREAMS")["received"] > 1)
        self.assertEqual(daemon.show("STREAMS")["rejected"], 0)
        self.assertEqual(tail.read()["note"], "two\nlines")

    def test_a_file(self):
        notes = [*NOTES, FORGED, "some\nlong\ntext\n" * 50]
        self.assertEqual([row["note"] for row in self.run_query(STREAM, s=points(notes))], notes)

    def test_the_limit_of_a_tail_counts_points(self):
        daemon = self.serve(STREAM)
        daemon.feed(points(["two\nlines", "b", "c"]))
        self.assertEqual(self.decant("tail", "s", daemon.server, "--since=1h", "--limit=2", "--format=line",
                                     "--quality=none").stdout.count("id=a"), 2)

    def test_a_reject_has_the_number_of_its_line(self):
        daemon = self.serve(STREAM)
        tail = daemon.tail("sys.rejects")
        daemon.feed(point(0, "two\r\nlines") + 's note="stray 1\n\nrubbish\ns v=1 2\ns v=x 3\n')
        self.assertEqual([row["detail"].split(": ")[0].split(", ")[1] for row in tail.take(3)],
                         ["line 3", "line 5", "line 7"])


class Writing(Test):
    def setUp(self):
        super().setUp()
        self.influx = InfluxDb(self).start()
        self.url = f"http://127.0.0.1:{self.influx.port}/write?db=lab"

    def stored(self, daemon, query="SELECT+*+FROM+/.*/"):
        self.influx.ask("CREATE DATABASE lab")
        eventually(lambda: daemon.show("SINKS")["queued"] == 0)
        self.assertEqual(daemon.show("SINKS")["lost"], 0)
        answer = json.loads(request(self.influx.port, "GET", f"/query?db=lab&epoch=ns&q={query}")[1])
        return [dict(zip(series["columns"], row))
                for series in answer["results"][0]["series"] for row in series["values"]]

    def relay(self, script="", **sink):
        daemon = self.serve(script, [source(unmatched="out")], http={"listen": "127.0.0.1:0", "unmatched": "out"},
                            sinks={"out": {"to": self.url, **sink}})
        return daemon, lambda text, query="": request(daemon.ports("http")[0], "POST", "/write" + query, text)[:2]

    def test_a_forwarded_point_stays_whole_and_a_broken_one_stays_behind(self):
        daemon, post = self.relay(batch=3)
        notes = [*NOTES, FORGED]
        broken = 'log note="stray 50\nlog v=1"x 51\nlog note="a"b" 52\nlog v=1 53\\\nlog v=1 9999999999999\n'
        good = "".join(f"log v=1 {n}\n" for n in range(100, 200))
        status, said = post(points(notes, "log") + broken + good, "?precision=s")
        self.assertEqual((status, said.count("dropped=5")), (400, 1))
        self.assertEqual([(row["time"] // 10**9, row["note"]) for row in self.stored(daemon)],
                         [*enumerate(notes), *((n, None) for n in range(100, 200))])
        self.assertEqual(daemon.show("SINKS")["written"], len(notes) + 100)

    def test_a_forwarded_point_is_one_message(self):
        broker = Mosquitto(self).start()
        take = broker.subscribe("rest")
        daemon = self.serve(sources=[source(unmatched="out")], sinks={"out": {"to": broker.url, "topic": "rest"}})
        daemon.feed(point(1, "two\nlines"))
        self.assertEqual(take(1), [("rest", 's,id=a v=1,note="two'), ('lines" 1',)])

    def test_lines_with_no_time_get_that_of_their_arrival(self):
        daemon, post = self.relay("CREATE STREAM kept (ts TIME) KEEP OTHERS; CREATE QUERY q AS FROM kept INTO out;")
        before = time.time_ns()
        for name in ("cpu", "kept"):
            for number in range(10):
                post(f"{name},host=a n={number}i")
            daemon.feed("".join(f"{name},host=a n={number}i\n" for number in range(10, 20)))
        daemon.ask("FLUSH kept;")
        after = time.time_ns()
        rows = self.stored(daemon)
        self.assertEqual([row["n"] for row in rows], [*range(20), *range(20)])
        self.assertTrue(all(before < row["time"] < after for row in rows))

    def test_any_text_is_taken_stays_distinct_and_reads_back(self):
        pieces = ["a", "\\", "\n", "\r", "n", " ", ",", "=", '"', "\t", "\\u{5c}", "#", "é"]
        texts = ["".join(parts) for size in (1, 2) for parts in itertools.product(pieces, repeat=size)]
        texts += ["\\\\\\", "a\\\\ b", "C:\\new\\", "\\\\host\\logs", "time", "\x01", "\x7f", FORGED]
        texts = ["x" + text for text in texts] + [text + "x" for text in texts] + ["time", "_field"]
        rows = [{"ts": 1, "id": text, "note": text, text: 1} for text in texts]
        stream = "CREATE STREAM s (ts TIME, id KEY, note TEXT) KEEP OTHERS REPLAY;"
        hub = self.serve(stream + "CREATE QUERY q AS FROM s INTO out;", [source(stream="s")],
                         sinks={"out": {"to": "file:hub.json", "quality": "none"}})
        sink = {"format": "line", "quality": "none", "measurement": "#odd\\, name\\"}
        daemon = self.serve(stream + "CREATE QUERY q AS FROM s INTO database, hub;", [source(form="json", stream="s")],
                            sinks={"database": {"to": self.url, "batch": 50, **sink},
                                   "hub": {"to": f"tcp://127.0.0.1:{hub.source_ports[0]}", **sink}})
        daemon.feed("".join(json.dumps(row) + "\n" for row in rows))
        stored = self.stored(daemon)
        self.assertEqual(sorted(row["note"] for row in stored), sorted(texts))
        self.assertEqual(len({row["id"] for row in stored}), len(texts))
        self.assertEqual(len(stored[0]), 3 + len(texts))
        eventually(lambda: hub.show("SINKS")["written"] + hub.show("STREAMS")["rejected"] >= len(rows))
        self.assertEqual(json_rows((self.folder / "hub.json").read_text()),
                         [{**row, "ts": "1970-01-01T00:00:01Z"} for row in rows])
