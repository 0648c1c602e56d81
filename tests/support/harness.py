"""Runs the real program, and talks to it over real sockets on loopback."""
import csv
import io
import itertools
import json
import os
import re
import signal
import socket
import statistics
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]
DECANT = os.environ.get("DECANT", str(ROOT / "build" / "decant"))
DATA = Path(os.environ.get("DECANT_DATA", ROOT.parent / "shared" / "data"))
SCIPY_PATH = ROOT / "build/scipy/usr/lib/python3/dist-packages"
PATIENCE_S = 120
IS_SANITIZED = bool(os.environ.get("DECANT_SANITIZED"))
LOG_NUMBERS = itertools.count()


def unavailable(message):
    raise (AssertionError if os.environ.get("DECANT_NO_SKIPS") else unittest.SkipTest)(message)


def beyond_quick(need):
    """Keeps `./dev test` to the build's packages and Python, also on a machine that has more."""
    assert not os.environ.get("DECANT_QUICK"), f"this test needs {need}: add it to beyond_quick in tests/CMakeLists.txt"


def real_data(name):
    beyond_quick("real data")
    if not (DATA / name).exists():
        unavailable(f"the real data is not at {DATA / name}; set DECANT_DATA")
    return DATA / name


def json_rows(text):
    def refuse(name):
        raise AssertionError(f"{name} is not JSON")
    return [json.loads(line, parse_constant=refuse) for line in text.splitlines()]


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def without_bars(row):
    return {name: without_bars(value) if name == "_quality" else value for name, value in row.items()
            if not re.search("(accuracy|confidence|overlap|lasting|bound|widest)$", name)}


def without_increase(rows):
    """In every_stage.esp, `i` is the increase of noise, whose every drop older versions took for a reset."""
    return [{name: value is None if name == "i" else value for name, value in row.items()
             if name not in ("i_accuracy", "i_confidence", "i_lasting")} for row in rows]


def without_verdicts(row, other):
    """Query 4 of every_stage.esp has both `auto`s, whose older versions judged and held some readings otherwise."""
    if row.get("q") != 4:
        return row
    is_judged = any(its["v_repaired"] or its["v"] is None for its in (row, other))
    return {name: value for name, value in row.items()
            if name != "timeliness" and not (is_judged and re.match("v($|_)", name))}


def eventually(condition, pause_s=0.02, state=str):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"it never happened {state()}")
        time.sleep(pause_s)
    return result


class Connection:
    def __init__(self, port, tls=None):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE_S)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self.lines = self.socket.makefile("rb")

    def ask(self, statement):
        self.socket.sendall(statement.encode())
        return self.read()

    def read(self):
        return json.loads(self.lines.readline())

    def take(self, count):
        return [self.read() for _ in range(count)]

    def rest(self):
        return json_rows(self.lines.read().decode())

    def close(self):
        self.lines.close()
        self.socket.close()


class Daemon:
    def __init__(self, test, script, sources, settings, environment=None):
        self.test = test
        self.has_crashed = False
        self.config = {"control": "127.0.0.1:0", "sources": sources, "scripts": [test.write("start.esp", script)],
                       **settings}
        # A test's daemons share the config's name, so only the first has the default folder. With state=None all do.
        if "state" not in settings and (test.folder / "decant.yaml.state").exists():
            self.config["state"] = f"daemon-{next(LOG_NUMBERS)}.state"
        if self.config.get("state", "") is None:
            del self.config["state"]
        self.log = test.folder / f"daemon-{next(LOG_NUMBERS)}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen([DECANT, "serve", test.write("decant.yaml", json.dumps(self.config))],
                                            stdout=subprocess.PIPE, stderr=log, text=True,
                                            env={**os.environ, **(environment or {})})
        test.addCleanup(self.stop)
        test.assertEqual(self.process.stdout.readline(), "decant ready\n", self.log.read_text())
        self.port, *self.source_ports = self.ports("(?:control|readings)")
        self.server = f"--server=127.0.0.1:{self.port}"
        self.control = self.connect()

    def ports(self, purpose):
        return [int(port) for port in re.findall(purpose + r" on \w+://127.0.0.1:(\d+)", self.log.read_text())]

    def connect(self, port=None, tls=None):
        connection = Connection(port or self.port, tls)
        self.test.addCleanup(connection.close)
        return connection

    def reload(self, script=None, **settings):
        """Gives what it has logged."""
        if script is not None:
            self.test.write("start.esp", script)
        self.test.write("decant.yaml", json.dumps({**self.config, **settings}))
        before = len(self.log.read_text())
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: "reloaded" in self.log.read_text()[before:])
        return self.log.read_text()[before:]

    def ask(self, statement):
        reply = self.control.ask(statement)
        self.test.assertTrue(reply["ok"], reply)
        return reply

    def show(self, subject):
        return self.ask(f"SHOW {subject};")["rows"][0]

    def tail(self, name, options=""):
        connection = self.connect()
        self.test.assertEqual(connection.ask(f"TAIL {name} {options};"), {"ok": True})
        return connection

    def feed(self, data, source=0):
        """Returns when the daemon has read it all."""
        with socket.create_connection(("127.0.0.1", self.source_ports[source]), timeout=PATIENCE_S) as link:
            link.sendall(data if isinstance(data, bytes) else data.encode())
            link.shutdown(socket.SHUT_WR)
            link.recv(1)

    def datagram(self, text, source=0):
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            link.sendto(text.encode(), ("127.0.0.1", self.source_ports[source]))

    def crash(self):
        self.process.kill()
        self.process.communicate()
        self.control.close()
        self.has_crashed = True
        self.test.assertEqual(self.process.returncode, -signal.SIGKILL, self.log.read_text())

    def stop(self):
        if self.has_crashed:
            return
        self.process.send_signal(signal.SIGTERM)
        self.process.stdout.close()
        self.test.assertEqual(self.process.wait(PATIENCE_S), 0, self.log.read_text())


def certificate(folder, name):
    beyond_quick("openssl")
    files = {"cert": str(folder / f"{name}.pem"), "key": str(folder / f"{name}.key")}
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-out", files["cert"],
                    "-keyout", files["key"]], check=True, capture_output=True)
    return files


def source(transport="tcp", form="line", **settings):
    return {"listen": f"{transport}://127.0.0.1:0", "format": form, **settings}


class Test(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        # No test may write to the real home.
        home = tempfile.TemporaryDirectory()
        self.addCleanup(home.cleanup)
        self.state_home = Path(home.name)
        environment = mock.patch.dict(os.environ, XDG_STATE_HOME=home.name)
        environment.start()
        self.addCleanup(environment.stop)

    def write(self, name, content):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(self.folder / name)

    def decant(self, *arguments, status=0, stdin=""):
        done = subprocess.run([DECANT, *map(str, arguments)], input=stdin, capture_output=True, text=True,
                              cwd=self.folder, timeout=10 * PATIENCE_S)
        self.assertEqual(done.returncode, status, done.stdout[-2000:] + done.stderr)
        return done

    def assert_resumed(self, rows, unbroken, band=0):
        """Older state lacks some of what error bars now learn from, and its rows lack the `band` of a DEADBAND."""
        def pairs(figure):
            # A phase has a bound only while its amplitude is outside its own bar.
            return [(row[name], other[name]) for row, other in zip(rows, unbroken) for name in other
                    if name.endswith(figure) and not name.startswith("phase") and row[name] != other[name]]

        rows, unbroken = without_increase(rows), without_increase(unbroken)
        self.assertEqual(len(rows), len(unbroken))
        rows, unbroken = list(map(without_verdicts, rows, unbroken)), list(map(without_verdicts, unbroken, rows))
        for row, other in zip(rows, unbroken):
            self.assertEqual(without_bars(row), without_bars(other))
        self.assertEqual([(own, other) for own, other in pairs("accuracy") if not 0 <= other - own <= band + 1e-9], [])
        self.assertEqual([pair for pair in pairs("confidence") if None in pair], [])
        usual = statistics.median([own / other for own, other in pairs("confidence")] or [1])
        self.assertTrue(0.5 <= usual <= 2, usual)

    def background(self, *command, environment=None, log=None):
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, stderr=log,
                                   env={**os.environ, **(environment or {})})
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def disk(self, slow=""):
        """The environment for a disk that notes what is synced. While the file `slow` exists, a sync hangs."""
        (self.folder / "notes").mkdir()
        return {"FORGETFUL_DISK": str(self.folder / "notes"), "SLOW_DISK": str(slow),
                "LD_PRELOAD": str(Path(DECANT).parent / "tests/libforgetful_disk.so")}

    def run_query(self, script, *options, **inputs):
        """Each input is the text of a file for the stream of that name."""
        files = [f"--input={stream}={self.write(stream + '.in', text)}" for stream, text in inputs.items()]
        return json_rows(self.decant("run", self.write("run.esp", script), *files, *options).stdout)

    def serve(self, script="", sources=None, environment=None, **settings):
        return Daemon(self, script, sources or [source()], settings, environment)
