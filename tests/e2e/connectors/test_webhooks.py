"""The HTTP sink, against servers that misbehave, and through a proxy."""
import http.server
import ssl
import threading
import time
from urllib.parse import unquote

from harness import Test, certificate, eventually

SCRIPT = "CREATE STREAM s (ts TIME, v REAL, note TEXT) REPLAY KEEP REPEATS; CREATE QUERY q AS FROM s INTO out;"
NO_CONTENT = b"HTTP/1.1 204 No Content\r\n\r\n"


class Webhooks(Test):
    def server(self, reply=NO_CONTENT, closes=False, reads=True, tls=None):
        """Gives its port, and the list of its requests. One that does not read long requests takes the short ones."""
        requests = []

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                length = int(self.headers["Content-Length"])
                is_short = not reads and length < 1000
                body = self.rfile.read(length) if reads or is_short else b""
                requests.append({"target": self.path, "headers": dict(self.headers), "body": body,
                                 "peer": self.client_address, "time": time.monotonic()})
                self.wfile.write(NO_CONTENT if is_short else reply)
                self.close_connection = closes

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.handle_error = lambda *_: None
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls["cert"], tls["key"])
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server.server_port, requests

    def send(self, to, lines="s v=1 1\n", environment=None, **sink):
        daemon = self.serve(SCRIPT, environment=environment, sinks={"out": {"to": to, **sink}})
        daemon.feed(lines)
        return daemon

    def fault(self, daemon):
        fault = eventually(lambda: daemon.show("SINKS")["fault"])
        self.assertEqual(daemon.show("SINKS")["queued"], 1)
        return fault

    def test_requests_share_a_connection_and_have_only_the_headers_asked_for(self):
        port, requests = self.server()
        target = "/a/../{b}|c?p=100%&q=[x]#y%2F"
        self.send(f"http://127.0.0.1:{port}{target}", "s v=1 1\ns v=2 2\n", batch=1, password="p@ss",
                  headers={"X-Empty": " ", "user-agent": "mine", "Content-Length": "1"})
        eventually(lambda: len(requests) == 2)
        self.assertEqual(requests[0]["peer"], requests[1]["peer"])
        self.assertEqual(unquote(requests[0]["target"]), unquote(target))
        self.assertEqual(requests[0]["headers"], {
            "Host": f"127.0.0.1:{port}", "user-agent": "mine", "X-Empty": "", "Authorization": "Bearer p@ss",
            "Content-Type": "application/json", "Content-Length": str(len(requests[0]["body"]))})

    def test_a_fault_names_its_cause_and_the_rows_wait(self):
        elsewhere, followed = self.server()
        moved = f"HTTP/1.1 307 Moved\r\nLocation: http://127.0.0.1:{elsewhere}/\r\nContent-Length: 0\r\n\r\n"
        for reply, cause in ((moved.encode(), "it answers 307"), (b"", "it closes with no answer"),
                             (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut", "it closes with no answer"),
                             (b"SSH-2.0-server\r\n\r\n", "this is not HTTP"),
                             (b"HTTP/1.1 200 OK\r\n\r\n" + bytes(40_000_000), "the body is longer than")):
            port, _ = self.server(reply, closes=True)
            daemon = self.send(f"http://127.0.0.1:{port}/")
            self.assertIn(cause, self.fault(daemon))
        self.assertEqual(followed, [])

    def test_silence_is_a_fault_after_ten_seconds(self):
        port, requests = self.server(b"")
        daemon = self.send(f"http://127.0.0.1:{port}/")
        self.assertEqual(self.fault(daemon), "it does not answer")
        self.assertGreater(time.monotonic() - requests[0]["time"], 9)
        daemon.crash()

    def test_retry_after_is_kept(self):
        port, requests = self.server(b"HTTP/1.1 429 Slow\r\nRetry-After: 3\r\nContent-Length: 0\r\n\r\n")
        self.send(f"http://127.0.0.1:{port}/")
        eventually(lambda: len(requests) > 1)
        self.assertGreaterEqual(requests[1]["time"] - requests[0]["time"], 3)

    def test_a_refusal_counts_that_comes_before_the_request_is_read(self):
        port, _ = self.server(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n", closes=True, reads=False)
        daemon = self.send(f"http://127.0.0.1:{port}/", "".join(f's note="{"x" * 60_000}" {t}\n' for t in range(40)))
        eventually(lambda: daemon.show("SINKS")["fault"] == "it answers 413")
        # A refusal may be lost with its connection, and then the rest wait until another row is taken.
        eventually(lambda: daemon.feed("s v=1 40\n") or daemon.show("SINKS")["lost"] == 40, pause_s=0.2)

    def test_only_the_named_authority_is_trusted(self):
        files, other = certificate(self.folder, "hook"), certificate(self.folder, "other")
        port, requests = self.server(tls=files)
        by_default = {"SSL_CERT_FILE": files["cert"]}
        for host, environment, sink in (("127.0.0.1", None, {}), ("localhost", by_default, {}),
                                        ("127.0.0.1", by_default, {"tls": {"ca": other["cert"]}})):
            daemon = self.send(f"https://{host}:{port}/", environment=environment, **sink)
            self.assertIn("TLS failed", self.fault(daemon))
        self.assertEqual(requests, [])
        self.send(f"https://127.0.0.1:{port}/", environment=by_default)
        eventually(lambda: requests)

    def test_a_proxy_is_used_except_for_loopback(self):
        (proxy, relayed), (port, direct) = self.server(), self.server()
        environment = {"http_proxy": f"http://127.0.0.1:{proxy}", "no_proxy": "", "NO_PROXY": ""}
        self.send(f"http://127.0.0.1:{port}/near", environment=environment)
        self.send("http://hook.invalid:8086/far", environment=environment)
        eventually(lambda: relayed and direct)
        self.assertEqual([request["target"] for request in direct + relayed], ["/near", "http://hook.invalid:8086/far"])
