"""A peer that closes only its own half still gets its rows, and one that is gone loses none."""
import json
import socket

from harness import PATIENCE_S, Test, eventually

SCRIPT = "CREATE STREAM s (ts TIME, v REAL) REPLAY; CREATE QUERY q AS FROM s INTO out;"


def lines(first, end):
    return "".join(f"s v={second} {second}000000000\n" for second in range(first, end))


class HalfClose(Test):
    def setUp(self):
        super().setUp()
        self.server = socket.create_server(("127.0.0.1", 0))
        self.server.settimeout(PATIENCE_S)
        self.addCleanup(self.server.close)
        self.daemon = self.serve(SCRIPT, http=":0", sinks={"out": {"to": "tcp://%s:%d" % self.server.getsockname()}})
        self.daemon.feed(lines(0, 10))

    def accept(self):
        link = self.server.accept()[0]
        link.settimeout(PATIENCE_S)
        rows = link.makefile("rb")
        self.addCleanup(link.close)
        self.addCleanup(rows.close)
        return link, rows

    def assert_gets(self, rows, first, end):
        self.assertEqual([json.loads(rows.readline() or "{}").get("v") for _ in range(first, end)],
                         list(range(first, end)))
        eventually(lambda: self.daemon.show("SINKS")["queued"] == 0 or self.daemon.show("SINKS")["fault"])

    def assert_written(self, count):
        sink = self.daemon.show("SINKS")
        self.assertEqual((sink["written"], sink["lost"], sink["fault"]), (count, 0, None))

    def test_a_receiver_that_half_closes_at_once(self):
        link, rows = self.accept()
        link.shutdown(socket.SHUT_WR)
        self.assert_gets(rows, 0, 10)
        self.daemon.feed(lines(10, 20))
        self.assert_gets(rows, 10, 20)
        self.assert_written(20)

    def test_a_receiver_that_half_closes_later_and_then_leaves(self):
        link, rows = self.accept()
        self.assert_gets(rows, 0, 10)
        link.shutdown(socket.SHUT_WR)
        self.daemon.feed(lines(10, 20))
        self.assert_gets(rows, 10, 20)
        rows.close()
        link.close()
        self.daemon.feed(lines(20, 30))
        self.assert_gets(self.accept()[1], 20, 30)

    def test_a_receiver_that_closes_an_idle_connection(self):
        link, rows = self.accept()
        self.assert_gets(rows, 0, 10)
        rows.close()
        link.close()
        self.daemon.feed(lines(10, 20))
        self.assert_gets(self.accept()[1], 10, 20)
        self.assert_written(20)

    def test_tails_that_half_close(self):
        self.server.close()
        plain, events = self.daemon.connect(), self.daemon.connect(self.daemon.ports("http")[0])
        for tail, request in ((plain, b"TAIL s;"), (events, b"GET /tail/s HTTP/1.1\r\nHost: localhost\r\n\r\n")):
            tail.socket.sendall(request)
            tail.socket.shutdown(socket.SHUT_WR)
            self.assertIn(b"ok", tail.lines.readline().lower())
        self.daemon.ask("SHOW TABLES;")
        self.daemon.feed(lines(10, 11))
        self.assertEqual(plain.read()["v"], 10)
        self.assertIn(b'"v":10', next((line for line in events.lines if line.startswith(b"data:")), b""))
        self.daemon.crash()
