"""The memory of all queries together: beyond its limit senders are refused or wait, and no query loses a row."""
from harness import Test, eventually
from servers import request

QUERIES, SENSORS = 8, 50
SCRIPT = "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s LATENESS 0 MAX AHEAD 7d REPLAY;" + "".join(
    f"CREATE QUERY q{n} AS FROM s SMOOTH median(v) AS v, count(*) AS n OVER 1d;" for n in range(QUERIES))


def lines(first, seconds):
    return "".join(f"s,id={n} v={t} {t}000000000\n" for t in range(first, first + seconds) for n in range(SENSORS))


class AllQueries(Test):
    def setUp(self):
        super().setUp()
        self.daemon = self.serve(SCRIPT, limits={"query_bytes": "1MB"}, http="127.0.0.1:0")
        self.port = self.daemon.ports("http")[0]
        self.tail = self.daemon.tail("q0")

    def post(self, body):
        return request(self.port, "POST", "/write", body)

    def fill(self):
        """Gives the seconds that were acknowledged before the first refusal. No query reaches its own limit."""
        for second in range(0, 1000, 10):
            reply = self.post(lines(second, 10))
            if reply[0] != 204:
                self.assertEqual(reply[0], 503)
                self.assertIn("query_bytes", str(reply))
                return second
        raise AssertionError("nothing was refused")

    def check_day(self, seconds):
        self.assertEqual({row["n"] for row in self.tail.take(SENSORS)}, {seconds})
        self.assertEqual({row["rejected"] for row in self.daemon.ask("SHOW QUERIES;")["rows"]}, {0})
        eventually(lambda: request(self.port, "GET", "/healthz")[0] == 200)

    def test_a_request_is_refused_and_a_later_one_still_closes_the_windows(self):
        seconds = self.fill()
        eventually(lambda: self.post(lines(86_400, 1))[0] == 204)
        self.check_day(seconds)

    def test_a_connection_waits(self):
        seconds = self.fill()
        self.daemon.feed(lines(seconds, 20) + lines(86_400, 1))
        self.check_day(seconds + 20)

    def test_a_flush_makes_room(self):
        seconds = self.fill()
        self.daemon.ask("FLUSH s;")
        self.check_day(seconds)
