"""What the console asks of the HTTP port: searches of the fleet, narrowed tails, and statements as they now read."""
import json
from urllib.parse import urlencode

from harness import Test
from servers import request

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s LATENESS 0 REPLAY;"


def lines(readings):
    return "".join(f"s,id={name} v={value} {second * 10 ** 9}\n" for second, name, value in readings)


class Port(Test):
    def start(self, script, **settings):
        self.daemon = self.serve(script, http="127.0.0.1:0", **settings)
        self.port, = self.daemon.ports("http")

    def sensors(self, **question):
        status, text, _ = request(self.port, "GET", "/sensors?" + urlencode(question))
        self.assertEqual(status, 200, text)
        return json.loads(text)

    def names(self, **question):
        return [row["sensor"] for row in self.sensors(**question)["rows"]]

    def follow(self, **tails):
        link = self.daemon.connect(self.port)
        link.socket.sendall(f"GET /tails?{urlencode(tails)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        self.assertEqual(link.lines.readline(), b"HTTP/1.1 200 OK\r\n")
        return link

    def event(self, link):
        while not (line := link.lines.readline().decode()).startswith("event: "):
            self.assertTrue(line)
        return line.split()[1], json.loads(link.lines.readline().removeprefix(b"data: "))

    def kept(self, link, tails=1):
        """The rows of each tail, up to and with the mark that ends its past."""
        rows = {}
        while tails:
            name, row = self.event(link)
            rows.setdefault(name, []).append(row)
            tails -= "_live" in row
        return rows


class Fleet(Port):
    def test_counts_and_pages_cover_a_hundred_thousand_sensors(self):
        self.start(STREAM + "CREATE QUERY q AS FROM s POINT v < 50 ELSE NULL;", state="none")
        bad = range(7, 100_000, 50)
        self.daemon.feed(lines((0, f"m{number}", 1) for number in range(100_000))
                         + lines((1, f"m{number}", 90 + extra) for number in bad for extra in range(9))
                         + lines([(2, "m0", 2)]))
        conditions = {"faulty": len(bad), "doubted": 0, "ok": 100_000 - len(bad)}
        self.assertEqual(self.daemon.ask("SHOW SENSORS;")["conditions"], conditions)
        page = self.sensors(condition="faulty", order="name", offset=1_500, limit=3)
        self.assertEqual((page["sensors"], page["matching"], page["conditions"]), (100_000, len(bad), conditions))
        self.assertEqual([row["keys"] for row in page["rows"]], [{"id": f"m{number}"} for number in bad[1_500:1_503]])
        self.assertEqual(self.names(order="name", offset=99_998), ["m99998", "m99999"])
        self.assertEqual(self.names(search="M9995 point"), ["m99957"])

    def test_orders_and_refusals(self):
        self.start(STREAM + "CREATE QUERY q AS FROM s POINT v < 50 ELSE NULL; CREATE STREAM other (v REAL);")
        is_heard = {"gone": lambda second: second < 20, "patchy": lambda second: second % 4 != 1}
        period_of_faults = {"a": 10, "a2": 2, "a10": 4}
        self.daemon.feed(lines((second, name, 99 if second % period_of_faults.get(name, 999) == 1 else second % 7)
                               for second in range(2, 100) for name in ("a", "a2", "a10", "fine", "gone", "patchy")
                               if is_heard.get(name, bool)(second)))
        self.assertEqual(self.names(), ["gone", "a2", "a10", "a", "patchy", "fine"])
        self.assertEqual(self.names(order="name", limit=3), ["a", "a2", "a10"])
        self.assertEqual(self.names(order="completeness", limit=2), ["gone", "patchy"])
        self.assertEqual(self.names(order="causes", limit=2), ["a2", "a10"])
        self.assertEqual(self.names(order="last", limit=1), ["gone"])
        self.assertEqual(self.names(search="a", limit=1), ["a"], "a whole name comes first")
        self.assertEqual((self.names(stream="other"), self.names(offset=6), self.names(limit=0)), ([], [], []))
        for question, status in (("order=best", 400), ("limit=1001", 400), ("offset=-1", 400), ("stream=x", 404)):
            self.assertEqual(request(self.port, "GET", "/sensors?" + question)[0], status, question)

    def test_the_routes_have_the_guards_of_the_others(self):
        self.start(STREAM, tokens={role: {"secret": f"the-{role}-secret", "role": role} for role in ("read", "write")})
        for path, allowed in (("/sensors", 200), ("/tails?a=/tail/none", 404)):
            callers = ("", "Bearer the-write-secret", "Bearer the-read-secret")
            self.assertEqual([request(self.port, "GET", path, Authorization=who)[0] for who in callers],
                             [401, 403, allowed])
            self.assertEqual(request(self.port, "GET", path, Authorization=callers[2], Origin="null")[0], 403)
            self.assertEqual(request(self.port, "POST", path, Authorization=callers[2])[0], 405)


class Tails(Port):
    def test_several_share_a_connection_and_each_is_narrowed(self):
        odd = 'b\'"v":'
        for state in ("state", "none"):
            self.start(STREAM + "CREATE QUERY q AS FROM s;", state=state)
            self.daemon.feed(lines((second, name, second) for second in range(10) for name in ("a", odd)))
            period = {"since": "1970-01-01T00:00:03Z", "until": "1970-01-01T00:00:06Z"}
            link = self.follow(range="/tail/s?" + urlencode({**period, "key.id": odd}),
                               first="/tail/q?since=1h&distinct=9", one="/tail/q?key.id=a")
            kept = self.kept(link, 3)
            self.assertEqual([(row["id"], row["v"]) for row in kept["range"][:-1]], [(odd, 3), (odd, 4), (odd, 5)])
            self.assertEqual([row["id"] for row in kept["first"][:-1]], ["a", odd])
            self.daemon.feed(lines([(10, odd, 10), (10, "a", 11), (12, odd, 0)]))
            name, row = self.event(link)
            self.assertEqual((name, row["id"], row["v"]), ("one", "a", 11))
        for path in ("/tails", "/tails?a=s", "/tails?a%0A=/tail/s", "/tail/s?key.v=1", "/tail/s?thin=1m",
                     "/tail/s?thin=0s&column=v", "/tail/s?key.id=a&quality=windows",
                     "/tails?" + "&".join(f"{name}=/tail/s" for name in "abcdefghi")):
            self.assertEqual(request(self.port, "GET", path)[0], 400, path)

    def test_thinning_keeps_the_lowest_and_the_highest_of_each_stretch(self):
        self.start(STREAM)
        values = [second * 37 % 101 for second in range(303)]
        self.daemon.feed(lines((second, "a", value) for second, value in enumerate(values)))
        self.daemon.ask("FLUSH s;")
        *rows, end = self.kept(self.follow(few="/tail/s?since=1h&thin=100s&column=v"))["few"]
        stretches = [values[start:start + 100] for start in (0, 100, 200)]
        expected = [value for part in stretches for value in part if value in (min(part), max(part))] + values[300:]
        self.assertEqual([row["v"] for row in rows], expected)
        self.assertEqual(end, {"_live": {"thinned": 303 - 9}})


class CurrentStatement(Port):
    def test_it_follows_each_alter_and_can_be_run(self):
        start = 'CREATE QUERY q AS FROM air SMOOTH avg("PM2.5") AS "PM2.5" OVER AUTO(2s TO 60s)'
        self.start(f'CREATE STREAM air ("PM2.5" REAL) EVERY 1s; {start} REQUIRE timeliness <= 90s HISTORY 1d;')
        for alter, rest in (("PAUSE", "REQUIRE timeliness <= 90s HISTORY 1d"),
                            ('REQUIRE confidence("PM2.5") <= 2', 'REQUIRE confidence("PM2.5") <= 2 HISTORY 1d'),
                            ("REQUIRE NONE MINIMIZE work + 2 * timeliness",
                             "HISTORY 1d MINIMIZE work + 2 * timeliness"),
                            ("MINIMIZE NONE TUNE USING qes(seed => 3) PARTITION 10m",
                             "HISTORY 1d TUNE USING qes(seed => 3) PARTITION 10m")):
            self.daemon.ask(f"ALTER QUERY q {alter};")
            current = self.daemon.ask("EXPLAIN q;")["current_statement"]
            self.assertEqual(current, f"{start} {rest};")
            self.assertEqual(request(self.port, "POST", "/check", current.replace(" q ", " again "))[0], 200)
