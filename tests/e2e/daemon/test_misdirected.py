"""A port that is not for HTTP closes a connection that opens like a browser's, and acts on none of it."""
import contextlib
import http.server
import shutil
import socket
import ssl
import subprocess
import threading

from harness import PATIENCE_S, Test, beyond_quick, certificate, eventually, source, unavailable

SCRIPT = """CREATE STREAM s (ts TIME, v REAL) REPLAY; CREATE QUERY q AS FROM s;
            CREATE STREAM "GET" (ts TIME, v REAL, w REAL FROM '/w') REPLAY;"""
PAYLOAD = ';DROP QUERY q;\ns v=1 1\n{"ts":1,"v":1}\n1,1\n'
REST = f"\r\nHost: x\r\nAccept: x;DROP QUERY q;\r\n\r\n{PAYLOAD}"
SOURCES = [source(), source(form="json", stream="s"), source(form="csv", stream="s"), source(form="senml", stream="s")]


def exchange(link, *pieces):
    """Gives all that the daemon says until it closes."""
    said = b""
    with link, contextlib.suppress(OSError):
        for piece in pieces:
            link.sendall(piece if isinstance(piece, bytes) else piece.encode())
        socket.socket.shutdown(link, socket.SHUT_WR)
        while more := link.recv(4096):
            said += more
    return said


def connect(port):
    link = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE_S)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link


class Misdirected(Test):
    def denied(self, daemon):
        return [row["denied"] for row in daemon.ask("SHOW SOURCES;")["rows"]]

    def assert_untouched(self, daemon):
        streams = daemon.ask("SHOW STREAMS;")
        self.assertEqual(([row["received"] for row in streams["rows"]], streams.get("unclaimed")), ([0, 0], None))
        self.assertEqual([row["name"] for row in daemon.ask("SHOW QUERIES;")["rows"]], ["q"])

    def test_any_request_on_any_port(self):
        daemon = self.serve(SCRIPT, SOURCES)
        starts = [f"{method} / HTTP/1.1" for method in ("GET", "HEAD", "POST", "PUT", "M-SEARCH", "patch")] + [
            "OPTIONS * HTTP/1.1", "PRI * HTTP/2.0\r\n\r\nSM", "CONNECT example.org:443 HTTP/1.1", "GET /",
            "\r\nPOST http://example.org/;FLUSH\ts; HTTP/1.0", "HEAD /;DROP QUERY q; HTTP/1.1",
            'HEAD /{"ts":1, "v":1} HTTP/1.1', "POST /" + "a" * 9000 + " HTTP/1.1",
            "POST /" + "a" * 2_100_000 + " HTTP/1.1"]
        for port in (daemon.port, *daemon.source_ports):
            for start in starts:
                self.assertEqual(exchange(connect(port), start + REST), b"", start[:40])
        self.assert_untouched(daemon)
        self.assertEqual(self.denied(daemon), [len(starts)] * 5)
        self.assertEqual(daemon.log.read_text().count("belongs on the config's http port"), 5)

    def test_a_request_that_comes_byte_by_byte(self):
        daemon = self.serve(SCRIPT)
        link = connect(daemon.source_ports[0])
        for count, byte in enumerate(b"PUT /x HTTP/", 1):
            link.sendall(bytes([byte]))
            eventually(lambda: daemon.show("SOURCES")["bytes"] == count)
        exchange(link, "1.1" + REST)
        self.assert_untouched(daemon)

    def test_tls_on_a_plain_port(self):
        daemon, hello = self.serve(SCRIPT), ssl.MemoryBIO()
        context = ssl.create_default_context()
        context.set_alpn_protocols([PAYLOAD])
        with self.assertRaises(ssl.SSLWantReadError):
            context.wrap_bio(ssl.MemoryBIO(), hello, server_hostname="localhost").do_handshake()
        hello = hello.read()
        for port in (daemon.port, *daemon.source_ports):
            self.assertEqual(exchange(connect(port), hello), b"")
        self.assert_untouched(daemon)
        self.assertEqual(self.denied(daemon), [1, 1])
        self.assertIn("this port has no tls", daemon.log.read_text())

    def test_behind_tls_and_on_an_open_or_a_unix_source(self):
        files, secret, path = certificate(self.folder, "daemon"), "the-admin-secret", str(self.folder / "socket")
        daemon = self.serve(SCRIPT, [source(tls=files, open=True), {"listen": "unix:" + path, "open": True}],
                            tokens={"ops": {"secret": secret, "role": "admin"}})
        daemon.ask(f"AUTH '{secret}';")
        local = socket.socket(socket.AF_UNIX)
        local.connect(path)
        trusting = ssl.create_default_context(cafile=files["cert"])
        for link in (local, trusting.wrap_socket(connect(daemon.source_ports[0]), server_hostname="127.0.0.1")):
            exchange(link, "POST / HTTP/1.1" + REST)
        self.assert_untouched(daemon)
        self.assertEqual(self.denied(daemon), [1, 1, 0])

    def test_what_only_resembles_a_request_is_taken_at_once(self):
        daemon = self.serve(SCRIPT, [source(), source(form="csv", stream="s")])
        for statement in ("FLUSH s;", "CHECKPOINT;", "SELECT * FROM s;", "TAIL a:b;", "-- /a.esp\nSHOW TABLES;"):
            self.assertIn("ok", daemon.connect().ask(statement))
        lines = [(0, "GET v=1 1\n"), (0, "GET /w=2 2\n"), (0, "GET /w=3\n"), (0, "# /a.txt\nGET v=4\n"),
                 (1, "2024-03-01 12:00:00,5\n"), (1, "2024-03-01 12:00:01 6\n")]
        for count, (index, line) in enumerate(lines, 1):
            daemon.connect(daemon.source_ports[index]).socket.sendall(line.encode())
            eventually(lambda: sum(row["received"] + row["held"] for row in daemon.ask("SHOW STREAMS;")["rows"])
                       == count)
        self.assertEqual(self.denied(daemon), [0, 0, 0])

    def test_a_page_in_chromium(self):
        beyond_quick("Chromium")
        if not shutil.which("chromium"):
            unavailable("there is no chromium")
        daemon, done = self.serve(SCRIPT), threading.Event()
        control, readings = (f"127.0.0.1:{port}/" for port in (daemon.port, *daemon.source_ports))
        page = f"""<script>
            const ask = (url, more) => fetch(url, {{mode: 'no-cors', signal: AbortSignal.timeout(20000), ...more}});
            Promise.allSettled([
                ask('http://{control}', {{method: 'HEAD', headers: {{Accept: 'x;DROP QUERY q;'}}}}),
                ask('http://{readings}', {{method: 'POST', body: '\\ns v=1 1\\n'}}),
                ask('http://{readings}' + 'a'.repeat(1500000), {{method: 'POST', body: '\\ns v=2 2\\n'}}),
                ask('https://{readings}'),
            ]).then(() => fetch('/done'));</script>"""

        class Site(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(page.encode() if self.path == "/" else b"")
                if self.path == "/done":
                    done.set()

            def log_message(self, *_):
                pass

        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
            threading.Thread(target=site.serve_forever, daemon=True).start()
            with subprocess.Popen(["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server",
                                   "--disable-background-networking", f"--user-data-dir={self.folder / 'profile'}",
                                   "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                                   "--remote-debugging-port=0", f"http://127.0.0.1:{site.server_port}/"],
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as browser:
                has_run = done.wait(PATIENCE_S)
                browser.terminate()
                said = browser.communicate()[0]
            site.shutdown()
        self.assertTrue(has_run, said)
        self.assert_untouched(daemon)
        self.assertTrue(all(count >= least for count, least in zip(self.denied(daemon), (3, 1))), self.denied(daemon))
