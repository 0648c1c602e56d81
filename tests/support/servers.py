"""Debian's real servers, each on loopback with a folder of its own."""
import getpass
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import urllib.parse
from pathlib import Path

from harness import PATIENCE_S, beyond_quick, eventually, unavailable


def program(name):
    beyond_quick(name)
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin") or unavailable(f"{name} is not installed")


def free_port():
    """One that stays free while this process lives. The kernel would give one of its own range to the next listener
    that asks for any port, and a test's client would then talk to another test's server."""
    first_ephemeral = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    for port in range(first_ephemeral - 1, 1023, -1):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0decant-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
        else:
            claim.detach()
            return port
    raise AssertionError("no port below the kernel's own range is free")


def request(port, method, path, body=None, tls=None, **headers):
    """Gives the status, the text and the headers."""
    kind, options = (http.client.HTTPSConnection, {"context": tls}) if tls else (http.client.HTTPConnection, {})
    connection = kind("127.0.0.1", port, timeout=PATIENCE_S, **options)
    try:
        connection.request(method, path, body.encode() if isinstance(body, str) else body,
                           {name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers
    finally:
        connection.close()


class Server:
    def __init__(self, test, name):
        self.test, self.name, self.port, self.process = test, name, free_port(), None
        self.folder = test.folder / name
        self.folder.mkdir()
        test.addCleanup(self.stop)

    def launch(self, *arguments):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([program(self.name), *map(str, arguments)], stdout=log, stderr=log)
        eventually(self.listens)
        return self

    def listens(self):
        self.test.assertIsNone(self.process.poll(), (self.folder / "log").read_text())
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()


class Mosquitto(Server):
    def __init__(self, test, *settings):
        super().__init__(test, "mosquitto")
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.options = ["-h", "127.0.0.1", "-p", str(self.port), "-q", "1"]
        (self.folder / "conf").write_text("\n".join([
            f"listener {self.port} 127.0.0.1", f"user {getpass.getuser()}", "max_queued_messages 100000",
            "persistence true", f"persistence_location {self.folder}/", "set_tcp_nodelay true",
            *(settings or ["allow_anonymous true"]), ""]))

    def start(self):
        return self.launch("-c", self.folder / "conf")

    def publish(self, topic, *payloads, retain=False, qos=1):
        subprocess.run([program("mosquitto_pub"), *self.options, "-q", str(qos), "-t", topic, "-l", *["-r"] * retain],
                       check=True, input="".join(payload + "\n" for payload in payloads).encode())

    def subscribe(self, topic):
        """Gives a function that takes so many messages, as topic and payload."""
        # Each call subscribes again. Without -R, retained copies would be counted in place of late messages.
        command = [program("mosquitto_sub"), *self.options, "-t", topic, "-c", "-i", "tester", "-R"]
        subprocess.run([*command, "-E"], check=True, capture_output=True)
        return lambda count: [tuple(line.split("\t", 1)) for line in subprocess.check_output(
            [*command, "-F", "%t\t%p", "-C", str(count), "-W", str(PATIENCE_S)], text=True).splitlines()]


class InfluxDb(Server):
    def __init__(self, test):
        super().__init__(test, "influxd")
        (self.folder / "conf").write_text(f"""
            reporting-enabled = false
            reporting-disabled = true
            bind-address = "127.0.0.1:{free_port()}"
            [meta]
            dir = "{self.folder}/meta"
            [data]
            dir = "{self.folder}/data"
            wal-dir = "{self.folder}/wal"
            [monitor]
            store-enabled = false
            [http]
            bind-address = "127.0.0.1:{self.port}"
            """)

    def start(self):
        return self.launch("run", "-config", self.folder / "conf")

    def ask(self, statement):
        return json.loads(influx(self.port, "-format", "json", "-execute", statement).stdout)["results"][0]


def influx(port, *arguments):
    return subprocess.run([program("influx"), "-host", "127.0.0.1", "-port", str(port), "-database", "lab",
                           "-precision", "s", *arguments], capture_output=True, text=True)


class Prometheus(Server):
    def __init__(self, test, target, token):
        super().__init__(test, "prometheus")
        (self.folder / "conf").write_text(json.dumps({"scrape_configs": [{
            "job_name": "decant", "scrape_interval": "1s", "authorization": {"credentials": token},
            "static_configs": [{"targets": [f"127.0.0.1:{target}"]}]}]}))
        self.launch(f"--config.file={self.folder}/conf", f"--storage.tsdb.path={self.folder}/data",
                    f"--web.listen-address=127.0.0.1:{self.port}")

    def ask(self, query):
        status, text, _ = request(self.port, "GET", "/api/v1/query?" + urllib.parse.urlencode({"query": query}))
        return json.loads(text)["data"]["result"] if status == 200 else []


class Postgres:
    """A cluster of its own, on loopback. The user `postgres` needs no password, and all others do."""

    def __init__(self, add_cleanup, tls=None):
        beyond_quick("PostgreSQL")
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or unavailable("initdb is not installed")
        self.programs, self.port, self.process = versions[-1].parent, free_port(), None
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        folder = tempfile.TemporaryDirectory()
        add_cleanup(folder.cleanup)
        add_cleanup(self.stop)
        self.folder = Path(folder.name)
        # The server refuses to run as root.
        self.account = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.getuid() == 0 else {}
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", "fsync": "off",
                    "shared_buffers": "16MB", "timezone": "UTC"}
        for part, path in (tls or {}).items():
            settings |= {"ssl": "on", f"ssl_{part}_file": shutil.copy(path, self.folder / part)}
            (self.folder / part).chmod(0o600)
        for path in [self.folder, *self.folder.iterdir()] if self.account else []:
            shutil.chown(path, self.account["user"])
        self.options = [f"--{name}={value}" for name, value in settings.items()]
        subprocess.run([self.programs / "initdb", "--no-sync", "--username=postgres", "--encoding=UTF8", "--no-locale",
                        "data"], check=True, capture_output=True, cwd=self.folder, **self.account)
        (self.folder / "data/pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([self.programs / "postgres", "-D", "data", *self.options], stdout=log,
                                            stderr=log, cwd=self.folder, **self.account)
        eventually(self.is_ready, 0.05)
        return self

    def is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        return subprocess.run([self.programs / "pg_isready", "-q", "-d", self.url]).returncode == 0

    def stop(self):
        if self.process:
            self.process.send_signal(signal.SIGINT)
            self.process.wait()

    def run(self, statements):
        done = subprocess.run([self.programs / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", self.url], input=statements,
                              capture_output=True, encoding="utf-8", env={"PGCLIENTENCODING": "UTF8"})
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, query):
        """Each is a dict, with times such as 1970-01-01T00:00:00+00:00."""
        return json.loads(self.run(f"SELECT coalesce(json_agg(found), '[]') FROM ({query}) AS found"))
