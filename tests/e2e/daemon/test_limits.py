"""What happens at a limit, and that it happens to nobody else."""
import random
import signal
from datetime import datetime

from harness import IS_SANITIZED, Test, eventually, json_rows, source

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s LATENESS 0 REPLAY;"
COUNTING = "CREATE QUERY modest AS FROM s SMOOTH count(*) AS n OVER 3650d;"


def lines(count, sensors=1, step=1):
    return "".join(f"s,id={n % sensors} v={n % 97} {n // sensors * step}000000000\n" for n in range(count))


def query(daemon, name):
    return next(row for row in daemon.ask("SHOW QUERIES;")["rows"] if row["name"] == name)


class Settable(Test):
    def test_each_gives_a_refusal_that_names_it(self):
        daemon = self.serve(STREAM, limits={"line_bytes": "1KB", "statement_bytes": "2KB", "nesting": 8, "objects": 2,
                                            "sensors": 20, "connections": 3})
        for statement, cause in (("CREATE QUERY q AS FROM s WHERE " + "(" * 9 + "v > 1" + ")" * 9, "8 deep"),
                                 ("SHOW " + " " * 3000 + "STREAMS", "2048 bytes"),
                                 ("SCRIPT 'CREATE QUERY a AS FROM s; CREATE QUERY b AS FROM s'", "already 2")):
            error = daemon.control.ask(statement + ";")["error"]
            self.assertEqual((error["code"], cause in error["message"]), ("limit", True), error)
        daemon.feed(lines(25, 25) + "s v=" + "1" * 2000 + "\n")
        self.assertEqual(daemon.show("STREAMS")["reasons"], {"limit": 5, "too_long": 1})
        *_, surplus = [daemon.connect() for _ in range(3)]
        self.assertEqual(surplus.rest(), [])
        self.assertEqual(daemon.ask("SHOW SOURCES;")["rows"][-1]["refused"], 1)

    def test_run_takes_them_too(self):
        done = self.decant("run", self.write("a.esp", STREAM), "--input=s=-", "--limit", "sensors=20",
                           stdin=lines(25, 25), status=1)
        self.assertEqual(len(json_rows(done.stdout)), 20)
        wrong = self.decant("run", "a.esp", "--input", "s=-", "--limit", "sensor=20", status=2)
        self.assertIn("did you mean 'sensors'", wrong.stderr)


class Greed(Test):
    def check_others_go_on(self, greedy, feed, cause, **limits):
        daemon = self.serve(STREAM + COUNTING + f"CREATE QUERY greedy AS FROM s {greedy};", limits=limits)
        tail = daemon.tail("modest")
        daemon.feed(feed)
        self.assertIn(cause, query(daemon, "greedy")["examples"]["limit"])
        daemon.ask("FLUSH s;")
        self.assertEqual(sum(row["n"] for row in tail.take(query(daemon, "modest")["emitted"])), feed.count("\n"))
        return daemon

    def test_one_that_hoards_rows_is_refused_them_until_it_has_room(self):
        daemon = self.check_others_go_on("SMOOTH median(v) AS v OVER 1d", lines(400_000, 100), "query_bytes",
                                         query_bytes="2MB")
        before = query(daemon, "greedy")["rejected"]
        self.assertGreater(before, 100_000)

        def is_taken():
            rejected = query(daemon, "greedy")["rejected"]
            daemon.feed("s,id=0 v=1 4000000000000\n")
            return query(daemon, "greedy")["rejected"] == rejected

        eventually(is_taken)

    def test_one_that_takes_too_long_is_refused_rows(self):
        self.check_others_go_on("RESAMPLE EVERY 1ms MAX GAP 1m SMOOTH avg(v) AS v OVER 1h", lines(20_000, 1, 20),
                                "reading_micros", reading_micros=100)

    def test_one_that_would_take_minutes_in_a_single_step_is_suspended(self):
        daemon = self.check_others_go_on("RESAMPLE EVERY 1ms MAX GAP 15m SMOOTH avg(v) AS v OVER 1h",
                                         lines(20_000, 500, 800), "suspended")
        self.assertTrue(query(daemon, "greedy")["suspended"])
        daemon.ask("CREATE OR REPLACE QUERY greedy AS FROM s;")
        self.assertFalse(query(daemon, "greedy")["suspended"])


class Crowds(Test):
    def test_fault_19_a_million_ids_leave_the_regular_sensors_alone(self):
        daemon = self.serve(STREAM + "CREATE QUERY q AS FROM s WHERE id = 'regular' SMOOTH count(*) AS n OVER 1d;",
                            limits={"sensors": 5000})
        tail, rounds = daemon.tail("q"), 10 if IS_SANITIZED else 100
        for second in range(rounds):
            daemon.feed("".join(f"s,id={name} v=1 {second}000000000\n"
                                for name in ("regular", *range(second * 10_000, (second + 1) * 10_000))))
        stream = daemon.show("STREAMS")
        self.assertEqual((stream["sensors"], stream["reasons"]), (5000, {"limit": rounds * 10_000 - 4999}))
        daemon.ask("FLUSH s;")
        self.assertEqual(tail.read()["n"], rounds)

    def test_datagrams_that_the_kernel_drops_are_counted(self):
        daemon, sent = self.serve(STREAM, [source("udp")]), 500
        daemon.process.send_signal(signal.SIGSTOP)
        for _ in range(sent):
            daemon.datagram("s v=1 1" + " " * 60_000)
        daemon.process.send_signal(signal.SIGCONT)
        eventually(lambda: daemon.show("SOURCES")["dropped"] + daemon.show("STREAMS")["received"] == sent)
        self.assertGreater(daemon.show("SOURCES")["dropped"], 0)


class Sorting(Test):
    def test_more_than_memory_holds_is_put_in_order_and_ties_keep_theirs(self):
        chance = random.Random(1)
        rows = [(chance.randrange(300), chance.choice("abc"), number) for number in range(20_000)]
        text = "ts,id,v,note\n" + "".join(f"{ts},{key},{number},{'x' * 8000}\n" for ts, key, number in rows)
        script = "CREATE STREAM s (ts TIME, id KEY, v INT, note TEXT); CREATE QUERY q AS FROM s SELECT v;"
        self.assertEqual([row["v"] for row in self.run_query(script, s=text)], [row[2] for row in sorted(rows)])


class Since(Test):
    def test_a_tail_starts_with_recent_rows_and_says_if_some_are_gone(self):
        daemon = self.serve(STREAM.replace("REPLAY", "FORGET AFTER 1m REPLAY") + "CREATE QUERY q AS FROM s;",
                            state="none")
        daemon.feed("".join(f"s,id=n{t // 10} v={t} {t}000000000\n" for t in range(300)))
        tails = [daemon.connect() for _ in range(3)]
        ago = int(datetime.fromisoformat(daemon.show("STREAMS")["clock"].replace("Z", "+00:00")).timestamp()) - 99
        for tail, statement in zip(tails, (f"q SINCE {ago}s", f"s SINCE {ago}s", "q SINCE '1970-01-01T00:01:39Z'")):
            self.assertEqual(tail.ask(f"TAIL {statement};"), {"ok": True, "complete": True})
        daemon.feed("s,id=n30 v=300 300000000000\n")
        for tail in tails:
            self.assertEqual([(row["id"], row["v"]) for row in tail.take(202)],
                             [(f"n{t // 10}", t) for t in range(99, 301)])
        daemon.feed("".join(f"s,id=a v={t} {t}000000000\n" for t in range(301, 50_000)))
        late = self.decant("tail", "q", "--since", "1d", "--limit", 1, daemon.server)
        self.assertIn("no longer kept", late.stderr)
        self.assertGreater(json_rows(late.stdout)[0]["v"], 301)
