"""Plays a scenario to a real daemon, with a hub and perhaps InfluxDB behind it, and compares all with `decant run`."""
import contextlib
import json
import socket
import subprocess
import threading
import time
import urllib.parse

from comparison import Ledger, as_at_hub, by_identity, differences, doubles, plain_faults
from harness import DECANT, PATIENCE_S, Test, eventually, json_rows, source
from queries import POOL
from scenario import Crash, Reload, Replace
from servers import InfluxDb, request


def as_lines(readings):
    def pairs(items):
        return ",".join(f"{name}={value}" for name, value in items)
    return "".join(f"{its.stream},{pairs(its.keys)} {pairs(its.fields)} {its.ts}000000000\n" for its in readings)


def as_json(readings):
    return "".join(json.dumps({"ts": its.ts, **dict(its.keys), **dict(its.fields)}) + "\n" for its in readings)


class Site(Test):
    """A folder for one program. What is started there ends with `stack`."""

    def __init__(self, folder, stack):
        super().__init__()
        self.folder, self.addCleanup = folder, stack.callback
        folder.mkdir(parents=True)


class Tail(threading.Thread):
    def __init__(self, daemon, name):
        super().__init__(daemon=True)
        self.query, self.link, self.lines = name, daemon.tail(name), []
        self.start()

    def run(self):
        with contextlib.suppress(OSError):
            self.lines.extend(self.link.lines)

    def end(self):
        with contextlib.suppress(OSError):
            self.link.socket.shutdown(socket.SHUT_RDWR)
        self.join()

    def rows(self):
        return [row for row in (json.loads(line) for line in self.lines if line.endswith(b"\n")) if "_gap" not in row]


class Trial:
    def __init__(self, scenario, folder, stack, with_influx):
        self.scenario, self.stack, self.tails = scenario, stack, []
        self.site, self.reference = Site(folder / "edge", stack), Site(folder / "run", stack)
        self.names, self.scripted = list(scenario.queries), scenario.first_queries
        self.sinks = {}
        self.influx = self.start_influx(Site(folder / "influx", stack)) if with_influx else None
        self.start_hub(Site(folder / "hub", stack))
        for name in self.names:
            self.sinks[name + "_plain"] = {"to": f"file:{name}.plain.json"}
            self.sinks[name + "_marked"] = {"to": f"file:{name}.marked.json", "revisions": True}
        self.site.write("places.csv", scenario.first_places)
        self.start_edge()

    def start_influx(self, site):
        influx = InfluxDb(site).start()
        request(influx.port, "POST", "/query?q=CREATE+DATABASE+lab")
        self.sinks["influx"] = {"to": f"http://127.0.0.1:{influx.port}/write?db=lab"}
        return influx

    def start_hub(self, site):
        script, forms = "", self.scenario.hub_forms
        for name in self.names:
            template = POOL[name]
            columns = [f"{column} {kind}" for kind, its in (
                ("KEY", template.keys), ("REAL", template.values), ("BOOL", template.flags)) for column in its]
            # An edit changes the period, so none is declared, and the rows may be a day apart.
            script += (f"CREATE STREAM {name} (ts TIME, {', '.join(columns)}) MAX AHEAD 7d REPLAY;\n"
                       f"CREATE QUERY {name}_here AS FROM {name};\n")
        sources = [source(form=forms[name].replace("http", "line"), stream=name) for name in self.names]
        self.hub = site.serve(script, sources, state="state", http="127.0.0.1:0")
        for name, port in zip(self.names, self.hub.source_ports):
            address = ({"to": f"http://127.0.0.1:{self.hub.ports('http')[0]}/write"} if forms[name] == "http"
                       else {"to": f"tcp://127.0.0.1:{port}", "format": forms[name]})
            self.sinks[name + "_hub"] = {**address, "revisions": True}

    def definition(self, name, query):
        sinks = [sink for sink in self.sinks if sink == "influx" or sink.startswith(name + "_")]
        return f"QUERY {name} AS {query} INTO {', '.join(sinks)};\n"

    def script(self, queries):
        return self.scenario.streams + "".join("CREATE " + self.definition(*query) for query in queries.items())

    def start_edge(self):
        self.edge = self.site.serve(self.script(self.scripted), state="state", http="127.0.0.1:0", sinks=self.sinks)
        for name in self.names:
            self.tails.append(Tail(self.edge, name))
            self.stack.callback(self.tails[-1].end)

    def begin_sending(self, send):
        """Gives a function that waits for the answer, and says whether it is an acknowledgement."""
        if send.way == "send":
            file = self.site.write("sent.lp", as_lines(send.readings))
            process = subprocess.Popen([DECANT, "send", self.edge.server, send.stream, file], stderr=subprocess.DEVNULL)
            return lambda: process.wait(PATIENCE_S) == 0
        if send.way == "http":
            body, port = as_lines(send.readings), self.edge.ports("http")[0]
            text = f"POST /write HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}"
            answer = [b"HTTP/1.1 204"]
        else:
            text, port = f"FEED {send.stream};\n" + as_json(send.readings), self.edge.port
            answer = [b'{"ok":true'] * 2
        link = self.edge.connect(port)
        link.socket.sendall(text.encode())
        if send.way == "feed":
            link.socket.shutdown(socket.SHUT_WR)

        def is_acknowledged():
            with contextlib.closing(link), contextlib.suppress(ConnectionError):
                return all(link.lines.readline().startswith(start) for start in answer)
        return is_acknowledged

    def send(self, send):
        if send.killed_after_s is not None:
            is_acknowledged = self.begin_sending(send)
            time.sleep(send.killed_after_s)
            self.edge.crash()
            has_arrived = is_acknowledged()
            self.start_edge()
            if has_arrived:
                return
        assert self.begin_sending(send)(), f"readings of {send.stream} by {send.way} were not acknowledged"

    def happen(self, event):
        if isinstance(event, Crash):
            self.edge.crash()
            self.start_edge()
        elif isinstance(event, Replace):
            self.edge.ask("CREATE OR REPLACE " + self.definition(event.name, event.query))
        elif isinstance(event, Reload):
            self.scripted = event.scripted
            self.site.write("places.csv", event.places)
            logged = self.edge.reload(self.script(event.scripted))
            assert "not reloaded" not in logged, logged
        else:
            self.send(event)

    def settle(self):
        def is_settled(daemon):
            return not any(row.get("revising") or row.get("reprocess") for row in daemon.ask("SHOW QUERIES;")["rows"])

        eventually(lambda: is_settled(self.edge))
        eventually(lambda: not any(sink["queued"] for sink in self.edge.ask("SHOW SINKS;")["rows"]))
        self.hub.ask("CHECKPOINT;")  # It first reads what has reached its sources.
        eventually(lambda: is_settled(self.hub))

    def play(self):
        for event in self.scenario.events:
            self.happen(event)
        for name in self.names:
            if name in self.scenario.edited:
                self.edge.ask(f"REPROCESS {name};")
        if self.scenario.crashes_in_reprocess:
            self.happen(Crash())
        self.settle()

    def run_at_once(self):
        site, scenario = self.reference, self.scenario
        site.write("places.csv", scenario.places)
        inputs = [f"--input={stream}=" + site.write(
            stream + ".lp", as_lines(sorted(its for its in scenario.readings if its.stream == stream)))
            for stream in ("motes", "targets")]
        site.decant("run", site.write("run.esp", self.script(scenario.queries)), *inputs,
                    *(f"--output={name}={name}.json" for name in self.names))

    def export(self, daemon, name):
        text = self.site.decant("export", daemon.server, name, "--format=json").stdout
        daemon.test.write(name + ".export.json", text)
        return json_rows(text)

    def points(self, name):
        query = urllib.parse.urlencode({"db": "lab", "epoch": "s", "q": f'SELECT * FROM "{name}"'})
        result = json.loads(request(self.influx.port, "GET", "/query?" + query)[1])["results"][0]
        return [dict(zip(["ts", *series["columns"][1:]], values))
                for series in result.get("series", []) for values in series["values"]]

    def judge_query(self, name, ledger):
        """Gives each place that has the query's rows, with its faults."""
        template = POOL[name]
        expected = by_identity(json_rows((self.reference.folder / f"{name}.json").read_text()), template)

        def compared(rows, wanted=expected):
            return differences(rows, wanted, template, self.scenario)

        at_hub = as_at_hub(expected, template, self.scenario.hub_forms[name])
        for place, rows, wanted in (("export", self.export(self.edge, name), expected),
                                    ("hub", self.export(self.hub, name + "_here"), at_hub)):
            yield place, doubles(rows, template) + compared(by_identity(rows, template), wanted)
        yield "file with revisions", ledger.faults + compared(ledger.standing)
        yield "plain file", plain_faults(self.written(name, "plain"), template)
        for tail in self.tails:
            if tail.query == name:
                yield "plain tail", plain_faults(tail.rows(), template)
        if self.influx:
            yield "InfluxDB", compared(ledger.erase_in(by_identity(self.points(name), template), expected, template))

    def written(self, name, kind):
        file = self.site.folder / f"{name}.{kind}.json"
        return json_rows(file.read_text()) if file.exists() else []

    def judge_counts(self, ledgers):
        for place, daemon in (("edge", self.edge), ("hub", self.hub)):
            for stream in daemon.ask("SHOW STREAMS;")["rows"]:
                # A kill may cut a line on its way to the hub, which then gets it again.
                if set(stream["reasons"]) - {"repeat", *["truncated"] * (place == "hub")} or stream["held"]:
                    yield (f"{place}, stream {stream['name']}: readings were not used: {stream['reasons']}, "
                           f"{stream['held']} held, {stream['examples']}")
        for sink in self.edge.ask("SHOW SINKS;")["rows"]:
            counts = {"lost": 0, "withheld": 0, **{name: sum(getattr(ledger, name) for ledger in ledgers) * (
                sink["name"] == "influx") for name in ("withdrawn", "blanked")}}
            if any(sink[name] != count for name, count in counts.items()):
                yield f"sink {sink['name']}: wrong counts: {sink}, not {counts}"

    def judge(self):
        self.run_at_once()
        ledgers = {name: Ledger(self.written(name, "marked"), POOL[name]) for name in self.names}
        faults = list(self.judge_counts(ledgers.values()))
        for name, ledger in ledgers.items():
            places = {}  # By their faults, since a wrong row is mostly wrong everywhere.
            for place, its in self.judge_query(name, ledger):
                places.setdefault(tuple(its), []).append(place)
            edited = ", edited" * (name in self.scenario.edited)
            for its in filter(None, places):
                faults += [f"{name} ({self.scenario.queries[name]}{edited}) in {', '.join(places[its])}:",
                           *("  " + line for line in its)]
        return faults


def faults_in(scenario, folder, with_influx=False):
    """Gives lines of text, and none if all is right."""
    with contextlib.ExitStack() as stack:
        trial = Trial(scenario, folder, stack, with_influx)
        (folder / "events.txt").write_text("".join(f"{event}\n" for event in scenario.events))
        trial.play()
        faults = trial.judge()
    return faults and [*scenario.streams.splitlines()[:1], *faults]
