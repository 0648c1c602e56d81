"""An edge that compresses, and a hub that gets the readings back from its lines."""
import itertools
import json
import random
from collections import Counter
from datetime import datetime

from kept import DAY, Kept, lines

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL NOISE 0.01) {} LATENESS 0 REPLAY;"
EDGE = "CREATE QUERY q AS FROM s COMPRESS v WITHIN 0.5;"
COUNTS = "CREATE QUERY q AS FROM s SMOOTH count(v) AS n OVER 50s;"


def edge(max_delay):
    return EDGE.replace(";", f" MAX DELAY {max_delay};")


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
        for form, every, hub in (("json", "EVERY 10s", "EVERY 10s"), ("csv", "EVERY 10s", ""), ("line", "", "")):
            with self.subTest(form):
                script = self.write("edge.esp", STREAM.format(every) + EDGE.replace(" q ", " s2 "))
                sent = self.decant("run", script, "--input=s=-", f"--format={form}", stdin=sawtooth(seconds)).stdout
                self.assertLess(sent.count("\n"), len(seconds) / 8)
                self.assert_counted(sent.replace("s2,", "s,"), seconds, hub)

    def through_plain_tail(self, script, prompt, *backlogs):
        daemon = self.serve(script)
        tail = daemon.tail("q")
        for part in (prompt, *backlogs):
            daemon.feed(part)
            self.export(daemon, "q")
        daemon.ask("FLUSH s;")
        alone = self.run_query(script, s="".join([prompt, *backlogs]))
        self.assertEqual([row["ts"] for row in self.export(daemon, "q")], [row["ts"] for row in alone])
        rows = self.close(daemon, tail)
        self.assertEqual(len({row["ts"] for row in rows}), len(rows))
        return rows

    def test_a_backlog_reaches_the_hub_through_a_plain_tail(self):
        for seed, (signal, every) in enumerate(itertools.product((sawtooth, lines), ("EVERY 10s", "EVERY 10s", ""))):
            with self.subTest(seed):
                rng = random.Random(seed)
                prompt = with_gaps(rng, 4_000, 80)
                late = sorted(set(range(0, prompt[-1], 10)) - set(prompt))
                parts = [late[len(late) // 2:], late[:len(late) // 2]][::1 if seed % 3 else -1]
                rows = self.through_plain_tail(STREAM.format(every) + EDGE, signal(prompt), *map(signal, parts))
                for row in rows:
                    truth = second_of(row) % 400 / 100 if signal is sawtooth else 1
                    self.assertAlmostEqual(row["v"], truth, delta=row["v_accuracy"] + 1e-9)
                self.assert_counted("".join(json.dumps(row) + "\n" for row in rows), prompt + late, every)

    def test_lines_that_overlap_count_no_jittered_reading_twice(self):
        rng = random.Random(2)
        readings = [f"s,id=a v=1 {(DAY + 10 * slot) * 10**9 + rng.randrange(10**9)}\n" for slot in range(3000)]
        rows = self.through_plain_tail(STREAM.format("EVERY 10s") + edge("15m"),
                                       "".join(readings[:500] + readings[540:]), "".join(readings[500:540]))
        counts = self.run_query(STREAM.format("EVERY 10s") + COUNTS, s="".join(json.dumps(row) + "\n" for row in rows))
        self.assertEqual(sum(row["n"] for row in counts), 3000)

    def test_the_row_for_a_backlog_has_only_the_labels_that_both_ends_of_its_line_have(self):
        def labelled(slots):
            return "".join(f's,id=a v=1,slot={slot}i,site="yard" {DAY + 10 * slot}000000000\n' for slot in slots)
        script = STREAM.format("EVERY 10s").replace("0.01", "0.01, slot INT, site TEXT") + edge("500s")
        rows = self.through_plain_tail(script, labelled([*range(10), *range(20, 60)]), labelled(range(10, 20)))
        self.assertEqual([(second_of(row), row["slot"], row["site"]) for row in rows],
                         [(0, 0, "yard"), (500, 50, "yard"), (190, None, "yard"), (590, 59, "yard")])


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

    def test_a_group_gives_up_a_line_that_is_twice_as_long_as_its_sensor_has_sent(self):
        self.pass_time(25)
        self.line("a", 10, 25)
        self.assertEqual(self.given("rooms", "hall"), [(0, 20)])
        self.pass_time(45)
        self.line("a", 25, 45)
        self.assertEqual(self.given("rooms", "hall"), [(0, 20), (10, 11), (20, 10), (30, 10)])
        self.assertEqual(self.given("each", "b"), [(0, 10)])

    def test_a_row_waits_until_the_late_part_of_a_line_is_worked_in(self):
        stages = {"nested": "SMOOTH count(v) AS n OVER 5m SMOOTH sum(n) AS n OVER 20m",
                  "grid": "RESAMPLE EVERY 5m SELECT completeness(v) AS n",
                  "sliding": "SMOOTH count(v) AS n OVER 20m EVERY 5m"}
        for name, text in stages.items():
            self.daemon.ask(f"CREATE QUERY {name} AS FROM s {text};")
            self.tails[name] = self.daemon.tail(name)
        self.pass_time(20)
        self.line("c", 20, 20)
        self.pass_time(39)
        self.line("c", 20, 40)
        self.pass_time(41)
        self.assertEqual(self.sent("nested", "c")[:1], [(20, 20)])
        self.assertEqual(self.sent("grid", "c"), [(minute, 1) for minute in range(20, 41, 5)])
        self.assertEqual(self.sent("sliding", "c")[:4], [(5, 5), (10, 10), (15, 15), (20, 20)])

    def test_they_still_wait_after_an_edit_and_a_reprocess(self):
        self.pass_time(25)
        self.daemon.ask("CREATE OR REPLACE QUERY each AS FROM s WHERE v < 9 SMOOTH count(v) AS n OVER 10m;")
        self.daemon.ask("REPROCESS each;")
        self.pass_time(33)
        self.assertEqual(self.given("each", "a"), [(0, 10)])
        self.line("a", 10, 33)
        self.daemon.ask("DROP QUERY rooms;")
        self.assertEqual(self.sent("each", "a"), [(0, 10), (10, 10), (20, 10), (30, 4)])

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
