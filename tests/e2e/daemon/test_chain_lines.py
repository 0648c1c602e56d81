"""An edge that compresses, and a hub that gets the readings back from its lines."""
import json
import random
from collections import Counter
from datetime import datetime

from kept import DAY, Kept, lines

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL NOISE 0.01) {} LATENESS 0 REPLAY;"
EDGE = "CREATE QUERY q AS FROM s COMPRESS v WITHIN 0.5;"
COUNTS = "CREATE QUERY q AS FROM s SMOOTH count(v) AS n OVER 50s;"


def second_of(row):
    return int(datetime.fromisoformat(row["ts"].replace("Z", "+00:00")).timestamp()) - DAY


def sawtooth(seconds):
    return "".join(lines([second], value=second % 400 / 100) for second in seconds)


def with_gaps(rng, end, longest):
    """Readings 10 s apart, with at most three gaps in a tooth."""
    seconds, second = [], 0
    while second < end:
        run = rng.randrange(15, 60)
        seconds += range(second, second + 10 * run, 10)
        second += 10 * (run + rng.randrange(2, longest))
    return seconds


class Recorded(Kept):
    def assert_counted(self, sent, seconds, every="EVERY 10s"):
        rows = self.run_query(STREAM.format(every) + COUNTS, s=sent)
        self.assertEqual({second_of(row): row["n"] for row in rows}, Counter(one // 50 * 50 for one in seconds))

    def test_a_row_names_its_gaps(self):
        rows = self.run_query(STREAM.format("EVERY 10s") + EDGE, s=lines([0, 10, 20, 100, 110, 130]))
        self.assertEqual([row.get("v_linegaps") for row in rows], [None, "20..90 110..120"])

    def test_no_reading_is_put_back_into_a_gap(self):
        seconds = with_gaps(random.Random(1), 20_000, 25)
        for form, edge, hub in (("json", "EVERY 10s", "EVERY 10s"), ("csv", "EVERY 10s", ""), ("line", "", "")):
            with self.subTest(form):
                script = self.write("edge.esp", STREAM.format(edge) + EDGE.replace(" q ", " s2 "))
                sent = self.decant("run", script, "--input=s=-", f"--format={form}", stdin=sawtooth(seconds)).stdout
                self.assertLess(sent.count("\n"), len(seconds) / 8)
                self.assert_counted(sent.replace("s2,", "s,"), seconds, hub)

    def test_a_backlog_reaches_the_hub_through_a_plain_tail(self):
        for seed in range(6):
            with self.subTest(seed):
                rng = random.Random(seed)
                prompt = with_gaps(rng, 6_000, 80)
                late = sorted(set(range(0, prompt[-1], 10)) - set(prompt))
                daemon = self.serve(STREAM.format("EVERY 10s") + EDGE)
                tail = daemon.tail("q")
                daemon.feed(sawtooth(prompt))
                for part in rng.sample([late[:len(late) // 2], late[len(late) // 2:]], 2):
                    daemon.feed(sawtooth(part))
                    self.export(daemon, "q")
                daemon.ask("FLUSH s;")
                alone = self.run_query(STREAM.format("EVERY 10s") + EDGE, s=sawtooth(sorted(prompt + late)))
                self.assertEqual([row["ts"] for row in self.export(daemon, "q")], [row["ts"] for row in alone])
                rows = self.close(daemon, tail)
                self.assertEqual(len({row["ts"] for row in rows}), len(rows))
                for row in rows:
                    self.assertAlmostEqual(row["v"], second_of(row) % 400 / 100, delta=row["v_accuracy"] + 1e-9)
                self.assert_counted("".join(json.dumps(row) + "\n" for row in rows), prompt + late)


class Live(Kept):
    """The sensors `a` and `b` send lines. Those of the yard send every reading, and so move the hub's clock."""

    def setUp(self):
        super().setUp()
        self.now = 0
        self.start()
        self.line("a", 0, 0)
        self.line("b", 0, 0)
        self.pass_time(10)
        self.line("a", 0, 10)
        self.line("b", 0, 10)

    def start(self):
        self.daemon = self.serve("""CREATE STREAM s (ts TIME, room KEY, id KEY, v REAL) EVERY 1m LATENESS 0;
                                    CREATE QUERY each AS FROM s SMOOTH count(v) AS n OVER 10m;
                                    CREATE QUERY rooms AS FROM each MERGE sum(n) AS n BY room;""", state="state")
        self.tails = {name: self.daemon.tail(name) for name in ("each", "rooms")}

    def pass_time(self, until):
        self.daemon.feed("".join(f"s,room=yard,id={sensor} v=1 {DAY + 60 * minute}000000000\n"
                                 for minute in range(self.now, until + 1) for sensor in "xyz"))
        self.now = until + 1

    def line(self, sensor, start, end):
        rows = max(1, end - start)
        self.daemon.feed(f"s,room=hall,id={sensor} v=1,v_amount={rows},v_linerows={rows},v_linefrom=1,"
                         f"v_linespan={60 * (end - start)} {DAY + 60 * end}000000000\n")

    def given(self, name, key):
        return self.of(self.export(self.daemon, name), key)

    def sent(self, name, key):
        return self.of(self.close(self.daemon, self.tails[name], name), key)

    @staticmethod
    def of(rows, key):
        return sorted((second_of(row) // 60, row["n"]) for row in rows if key in (row["room"], row.get("id")))

    def test_a_window_waits_for_its_own_lines_alone_and_comes_once(self):
        self.pass_time(25)
        self.assertEqual(self.given("each", "x"), [(0, 10), (10, 10)])
        self.assertEqual(self.given("each", "a"), [(0, 10)])
        self.line("a", 10, 25)
        self.assertEqual(self.given("each", "a"), [(0, 10), (10, 10)])
        self.assertEqual(self.given("rooms", "hall"), [(0, 20)])
        self.assertEqual(self.given("rooms", "yard"), [(0, 30), (10, 30)])
        self.line("b", 10, 25)
        self.assertEqual(self.given("rooms", "hall"), [(0, 20), (10, 20)])
        self.assertEqual(self.sent("rooms", "hall"), [(0, 20), (10, 20)])
        self.assertEqual(self.sent("each", "a"), [(0, 10), (10, 10), (20, 6)])

    def test_a_line_that_never_ends_is_given_up(self):
        self.pass_time(25)
        self.line("a", 10, 25)
        self.pass_time(45)
        self.line("a", 25, 45)
        self.assertEqual(self.given("rooms", "hall"), [(0, 20)])
        self.pass_time(65)
        self.assertEqual(self.given("each", "b"), [(0, 10), (10, 1)])
        self.assertEqual(self.given("rooms", "hall"), [(0, 20), (10, 11), (20, 10), (30, 10)])

    def test_flush_and_drop_give_the_rows_that_wait(self):
        self.pass_time(25)
        self.assertEqual(self.sent("rooms", "hall"), [(0, 20), (10, 2)])
        self.daemon.ask("FLUSH s;")
        self.assertEqual(self.given("each", "a"), [(0, 10), (10, 1)])

    def test_they_still_wait_after_a_restart(self):
        self.pass_time(25)
        self.assertEqual((self.given("each", "a"), self.given("rooms", "hall")), ([(0, 10)], [(0, 20)]))
        self.daemon.stop()
        self.start()
        self.line("a", 10, 25)
        self.assertEqual(self.sent("rooms", "hall"), [(10, 11)])
        self.assertEqual(self.sent("each", "a"), [(10, 10), (20, 6)])
