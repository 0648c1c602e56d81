"""Fault 20: a stop, a crash or a reload in the middle of a window changes no row."""
import random
import socket
import tarfile

from harness import ROOT, Test, eventually, json_rows, source

EVERY_STAGE = (ROOT / "tests/support/every_stage.esp").read_text()
SINKS = {"rows": {"to": "file:out/rows.json"}, "runs": {"to": "file:out/runs.json", "quality": "windows"}}
STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s LATENESS 0 REPLAY;"
COUNT = "CREATE QUERY {} AS FROM s SMOOTH count(*) AS n OVER {};"


def readings():
    chance = random.Random(1)
    for second in range(120):
        for sensor in "abcde":
            w = round(second / 10 + chance.gauss(0, 1), 2)
            v = 85 if chance.random() < 0.02 else round(2 * w + chance.gauss(0, 0.3), 2)
            label = chance.choice(("on", "off"))
            yield f's,site={sensor < "c"},id={sensor} v={v},w={w},label="{label}" {1_700_000_000 + second}000000000\n'


LINES = list(readings())


def seconds(first, end):
    return "".join(f"s,id=a v=1 {second}000000000\n" for second in range(first, end))


class Restarts(Test):
    def start(self, **settings):
        self.write("places.csv", "id,room\na,lab\nb,hall\n")
        return self.serve(EVERY_STAGE, sinks=SINKS, **settings)

    def feed(self, daemon, first, end):
        daemon.feed("".join(LINES[first:end]))
        eventually(lambda: daemon.show("STREAMS")["synced"] == end)

    def finish(self, daemon):
        daemon.ask("FLUSH s;")
        eventually(lambda: all(sink["queued"] == 0 for sink in daemon.ask("SHOW SINKS;")["rows"]))
        daemon.stop()
        self.assertNotIn("warning", daemon.log.read_text())
        output = {name: json_rows((self.folder / f"out/{name}.json").read_text()) for name in SINKS}
        for name in SINKS:
            (self.folder / f"out/{name}.json").unlink()
        return sorted(output["rows"], key=lambda row: row["q"]), output["runs"]

    def unbroken(self):
        daemon = self.start()
        daemon.feed("".join(LINES))
        return self.finish(daemon)

    def test_fault_20_the_rows_are_those_of_an_unbroken_run(self):
        daemon = self.start(state="state")
        for number, first in enumerate(range(0, 568, 71)):
            self.feed(daemon, first, first + 71)
            if number % 3 == 2:
                self.assertIn("info: reloaded", daemon.reload())
                continue
            daemon.stop() if number % 3 == 0 else daemon.crash()
            self.assertNotIn("warning", daemon.log.read_text())
            daemon = self.start(state="state")
        self.feed(daemon, 568, len(LINES))
        broken, unbroken = self.finish(daemon), self.unbroken()
        self.assertEqual({row["q"] for row in broken[0]}, set(range(1, 15)))
        self.assertEqual([len(rows) for rows in broken], [len(rows) for rows in unbroken])
        for rows, others in zip(broken, unbroken):
            for row, other in zip(rows, others):
                self.assertEqual(row, other)

    def test_the_first_folder_that_was_kept_goes_on(self):
        expected = self.unbroken()
        with tarfile.open(ROOT / "tests/compat/v1/first-folder.tar.xz") as tar:
            self.assertLessEqual({"catalog", "checkpoint", "log", "spool"},
                                 {name.split("/")[1].split("-")[0] for name in tar.getnames()})
            tar.extractall(self.folder)
        daemon = self.start(state="state")
        self.feed(daemon, 560, len(LINES))
        for rows, unbroken in zip(self.finish(daemon), expected):
            self.assert_resumed(rows, unbroken, band=0.5)

    def test_a_live_window_goes_on(self):
        script = "CREATE STREAM s (v REAL); CREATE QUERY q AS FROM s SMOOTH sum(v) AS v OVER 3650d;"
        daemon = self.serve(script, state="state")
        daemon.feed("s v=1\ns v=2\n")
        eventually(lambda: daemon.show("STREAMS")["synced"] == 2)
        daemon.crash()
        daemon = self.serve(script, state="state")
        tail = daemon.tail("q")
        daemon.feed("s v=4\n")
        daemon.ask("FLUSH s;")
        self.assertEqual(tail.read()["v"], 7)


class Reloads(Test):
    def test_open_windows_and_tails_go_on(self):
        daemon = self.serve(STREAM + COUNT.format("same", "10s") + COUNT.format("changed", "10s")
                            + COUNT.format("gone", "10s"))
        daemon.ask(COUNT.format("own", "10s"))
        tails = {name: daemon.tail(name) for name in ("same", "changed", "gone", "own")}
        daemon.feed(seconds(0, 4))
        daemon.reload(STREAM + COUNT.format("same", "10s") + COUNT.format("changed", "5s") + COUNT.format("new", "10s")
                      + COUNT.format("own", "10s"))
        tails["new"] = daemon.tail("new")
        daemon.feed(seconds(4, 10))
        daemon.ask("FLUSH s;")
        daemon.stop()
        self.assertEqual({name: [row["n"] for row in tail.rest()] for name, tail in tails.items()},
                         {"same": [10], "changed": [5, 5], "gone": [4], "own": [10], "new": [6]})

    def test_a_paused_query_keeps_its_alterations(self):
        daemon = self.serve(STREAM + "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER AUTO(2s TO 1m);"
                            "ALTER QUERY q REQUIRE confidence(v) <= 0.3;")
        daemon.ask("ALTER QUERY q SET smooth.window = 10s;")
        daemon.ask("ALTER QUERY q PAUSE;")
        daemon.reload()
        quality = daemon.ask("SHOW QUALITY q;")
        self.assertEqual((quality["parameters"], quality["tuning"]["paused"], quality["rows"][0]["limit"]),
                         ({"smooth.window": "10s"}, True, 0.3))

    def test_a_fault_anywhere_changes_nothing(self):
        script = STREAM + COUNT.format("q", "10s")
        daemon = self.serve(script)
        with socket.create_server(("127.0.0.1", 0)) as taken:
            more = [source(), source(), {"listen": f"127.0.0.1:{taken.getsockname()[1]}"}]
            for text, settings, cause in ((STREAM + "CREATE QUERY q AS FROM t;", {}, "start.esp:1"),
                                          (STREAM, {"sorces": []}, "did you mean 'sources'"),
                                          (STREAM, {"sources": more}, "cannot listen"),
                                          (STREAM, {"state": "state"}, "only at a start")):
                self.assertRegex(daemon.reload(text, **settings), "nothing has changed.*" + cause)
                self.assertEqual(daemon.show("QUERIES")["name"], "q")
                self.assertEqual(len(daemon.ask("SHOW SOURCES;")["rows"]), 2)

    def test_sources_and_sinks_change_and_a_spool_follows_its_sink(self):
        script = STREAM + "CREATE QUERY q AS FROM s INTO out;"
        daemon = self.serve(script, [source(), source("udp")], sinks={"out": {"to": "file:/dev/full"}})
        link = daemon.connect(daemon.source_ports[0])
        link.socket.sendall(seconds(0, 3).encode())
        daemon.reload(sources=[source(), source(form="json", stream="s")], sinks={"out": {"to": "file:out.json"}})
        link.socket.sendall(seconds(3, 5).encode())
        daemon.source_ports = daemon.ports("readings")
        daemon.feed('{"ts":5,"id":"a","v":1}\n', 2)
        self.assertEqual([row["format"] for row in daemon.ask("SHOW SOURCES;")["rows"]], ["line", "json", "control"])
        daemon.stop()
        self.assertEqual(len(json_rows((self.folder / "out.json").read_text())), 6)
