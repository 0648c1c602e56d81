"""Connections that never finish what they send share one budget, and ordinary senders go on."""
import contextlib
import http.client
import json
import re
import resource
import socket
import ssl
from pathlib import Path

from harness import IS_SANITIZED, PATIENCE_S, Test, certificate, eventually, source

STREAM = "CREATE STREAM s (ts TIME, v REAL, note TEXT) REPLAY;"
FILLING = b"x" * 1_000_000
BUDGET = 100_663_296
CROWD = 160 if IS_SANITIZED else 990


def setUpModule():
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


class Crowds(Test):
    def crowd(self, openings, count=CROWD, tls=None):
        """Each opening is a port, and all that a connection sends to it. The connections take turns."""
        links = []
        for number in range(count):
            port, text = openings[number % len(openings)]
            link = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE_S)
            link = tls.wrap_socket(link, server_hostname="127.0.0.1") if tls else link
            self.addCleanup(link.close)
            links.append((link, memoryview(text)))
        for start in range(0, max(len(text) for _, text in links), 400_000):
            for link, text in links:
                with contextlib.suppress(OSError):
                    link.sendall(text[start:start + 400_000])
        return [link for link, _ in links]

    def sources(self, daemon, column):
        return sum(row[column] for row in daemon.ask("SHOW SOURCES;")["rows"])

    def assert_small(self, daemon):
        """Once it has read all that was sent."""
        def is_idle():
            before = self.sources(daemon, "bytes")
            return self.sources(daemon, "bytes") - before == len("SHOW SOURCES;")
        eventually(is_idle)
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{daemon.process.pid}/status").read_text())
        if not IS_SANITIZED:
            self.assertLess(int(peak[1]) * 1024, 300_000_000)

    def assert_bounded(self, daemon, count=CROWD):
        self.assert_small(daemon)
        self.assertGreaterEqual(self.sources(daemon, "refused"), count - BUDGET // len(FILLING))
        self.assertIn("unfinished_bytes", daemon.log.read_text())

    def test_the_largest_are_refused_with_a_reason_and_the_others_go_on(self):
        daemon = self.serve(STREAM, http=":0", state="state")
        modest = daemon.connect(daemon.source_ports[0])
        modest.socket.sendall(b's v=1,note="' + FILLING[:100_000])
        links = self.crowd([(daemon.source_ports[0], b's note="' + FILLING)])
        self.assert_bounded(daemon)
        refused = self.sources(daemon, "refused")
        self.assertEqual(daemon.show("STREAMS")["reasons"], {"limit": refused})
        error = json.loads(links[0].recv(4096))["error"]
        self.assertEqual((error["code"], "unfinished_bytes" in error["message"]), ("limit", True))

        modest.socket.sendall(b'" 1\n')
        daemon.feed("s v=2 2\n")
        writer = http.client.HTTPConnection("127.0.0.1", daemon.ports("http")[0], timeout=PATIENCE_S)
        self.addCleanup(writer.close)
        writer.request("POST", "/write", b'# a comment\n'.rjust(1000) * 3000 + b"s v=3 3\n")
        self.assertEqual(writer.getresponse().status, 204)
        eventually(lambda: daemon.show("STREAMS")["accepted"] == 3)

    def test_every_kind_of_port_at_once_on_decoding_threads(self):
        daemon = self.serve(STREAM, [source(), *(source(form=form, stream="s") for form in ("json", "csv", "senml"))],
                            http=":0", workers=2)
        line, objects, csv, senml = daemon.source_ports
        post = b"POST /write HTTP/1.1\r\nHost: localhost\r\n"
        self.crowd([(line, b"GET /" + FILLING), (objects, b'{\n"note":"' + FILLING + b'",\n'),
                    (csv, b'ts,v,note\n1,1,"' + FILLING + b"\n"), (senml, b'[{"vs":"' + FILLING),
                    (daemon.port, b"SCRIPT '" + FILLING), (daemon.port, b'FEED s;{"note":"' + FILLING),
                    (daemon.ports("http")[0], post + b"Content-Length: 2000000\r\n\r\n" + FILLING),
                    (daemon.ports("http")[0], post + b"Transfer-Encoding: chunked\r\n\r\nfffff\r\n" + FILLING)])
        self.assert_bounded(daemon)

    def test_bodies_that_stop_short_of_their_length(self):
        daemon = self.serve(STREAM, http=":0")
        head = b"POST /write HTTP/1.1\r\nHost: localhost\r\nContent-Length: 700000\r\n\r\n"
        links = self.crowd([(daemon.ports("http")[0], head + FILLING[:690_000])])
        self.assert_small(daemon)
        self.assertRegex(links[0].recv(4096), rb"(?s)^HTTP/1.1 503 .*unfinished_bytes")

    def test_behind_tls(self):
        files = certificate(self.folder, "daemon")
        daemon = self.serve(STREAM, [source(tls=files)])
        self.crowd([(daemon.source_ports[0], FILLING)], tls=ssl.create_default_context(cafile=files["cert"]))
        self.assert_bounded(daemon)

    def test_before_auth(self):
        daemon = self.serve(STREAM, tokens={"ops": {"secret": "the-admin-secret", "role": "admin"}})
        daemon.ask("AUTH 'the-admin-secret';")
        self.crowd([(daemon.port, b"AUTH '" + FILLING), (daemon.source_ports[0], b"GET /" + FILLING)])
        self.assert_small(daemon)

    def test_a_long_line_that_has_ended_leaves_nothing_behind(self):
        daemon = self.serve(STREAM, [source(), *(source(form=form, stream="s") for form in ("json", "csv"))])
        line, objects, csv = daemon.source_ports
        for _ in range(3 if IS_SANITIZED else 80):
            self.crowd([(line, b's v=1,a="' + FILLING + b'" 1\n'), (objects, b'{"ts":1,"a":"' + FILLING + b'"}\n'),
                        (csv, b"ts,v\n1,1" + b"," * 100_000 + b"\n"), (line, FILLING + FILLING[:50_000])], 4)
            self.assert_small(daemon)
        self.assertEqual(self.sources(daemon, "refused"), 0)
