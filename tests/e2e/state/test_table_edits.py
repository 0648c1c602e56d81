"""INSERT and DELETE last, and revise the rows that they bear on. So do marks."""
import random

from harness import eventually
from kept import DAY, HOUR, Kept, lines, minutes

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1m LATENESS 0 REPLAY {};"
TABLE = "CREATE TABLE cal (id KEY, since TIME, until TIME, gain REAL) FROM 'cal.csv' VALID FROM since TO until;"
SUMS = "CREATE QUERY q AS FROM s JOIN cal SELECT v * gain AS v SMOOTH sum(v) AS v OVER 1h;"
SCRIPT = STREAM.format("") + TABLE + SUMS
CAL = "id,since,until,gain\na,,,1\nb,,,1\n"


def both(first, end):
    return "".join(minutes(minute, minute + 1, sensor) for minute in range(first, end) for sensor in "ab")


def gain(sensor, since, until, value):
    return f"INSERT INTO cal VALUES ('{sensor}', {DAY + since}, {DAY + until if until else 'NULL'}, {value});"


def mark(verdict, since, until, sensor="a"):
    return f"""INSERT INTO sys.marks
               VALUES ('s', '{sensor}', 'v', {DAY + since}, {DAY + until}, '{verdict}', 'it''s odd');"""


class Edits(Kept):
    def setUp(self):
        super().setUp()
        self.write("cal.csv", CAL)

    def gains(self, daemon):
        return [(row["id"], row["gain"]) for row in daemon.ask("SHOW TABLE cal;")["rows"]]

    def test_an_edit_revises_its_sensor_and_period_and_the_open_window(self):
        daemon = self.serve(SCRIPT + "CREATE QUERY total AS FROM q MERGE sum(v) AS v;")
        daemon.feed(both(0, 150))
        tail = daemon.tail("q", "WITH REVISIONS")
        self.assertEqual(daemon.ask(gain("a", 90 * 60, None, 3)), {"ok": True, "inserted": 1})
        self.assertEqual([(row["id"], row["v"], row["revision"]) for row in tail.take(1)], [("a", 30 + 3 * 30, 1)])
        daemon.feed(both(150, 181))
        self.assertEqual(self.values(daemon, "q"), [60, 60, 120, 60, 180, 60])
        self.assertEqual(self.values(daemon, "total"), [120, 180, 240])
        self.assertEqual(daemon.ask("DELETE FROM cal WHERE gain = 3;"), {"ok": True, "deleted": 1})
        self.assertEqual(self.values(daemon, "q"), [60] * 6)
        self.assertEqual(self.values(daemon, "total"), [120] * 3)

    def test_a_column_that_windows_carry_keeps_its_new_value(self):
        for clocks in ("", "CLOCK PER SENSOR"):
            daemon = self.serve(STREAM.format(clocks) + """CREATE TABLE rooms (id KEY, room TEXT);
                INSERT INTO rooms VALUES ('a', 'x'), ('b', 'y');
                CREATE QUERY q AS FROM s JOIN rooms SMOOTH sum(v) AS v OVER 1h MERGE sum(v) AS v BY room;""")
            daemon.feed(both(0, 150))
            daemon.ask("INSERT INTO rooms VALUES ('a', 'y');")
            self.export(daemon, "q")
            daemon.feed(both(150, 300))
            daemon.ask("FLUSH s;")
            self.assertEqual([(row["room"], row["v"]) for row in self.export(daemon, "q")], [("y", 120)] * 5, clocks)

    def test_a_small_correction_reaches_every_row_of_a_filter(self):
        daemon = self.serve(STREAM.format("") + TABLE + "CREATE QUERY q AS FROM s JOIN cal SELECT v * gain AS v "
                            "SMOOTH v USING ewma(alpha => 0.5);")
        daemon.feed("".join(lines([60 * minute], value) for minute, value in enumerate((2, 9, 1, 4, 7, 3) * 4)))
        before = self.values(daemon, "q")
        daemon.ask(gain("a", 0, None, 1.001))
        for value, old in zip(self.values(daemon, "q"), before, strict=True):
            self.assertAlmostEqual(value, 1.001 * old)

    def test_the_reply_names_a_marked_sensor_that_is_not_known(self):
        daemon = self.serve(SCRIPT)
        daemon.feed(minutes(0, 2))
        self.assertNotIn("unknown_sensors", daemon.ask(mark("bad", 0, 60)))
        self.assertEqual(daemon.ask(mark("bad", 0, 60, "A"))["unknown_sensors"], ["A"])

    def test_edits_and_their_revisions_survive_a_crash_and_a_stop(self):
        daemon = self.serve(SCRIPT, state="state")
        daemon.feed(both(0, 121))
        daemon.ask("CHECKPOINT;")
        daemon.ask(gain("a", 0, HOUR, 2))
        daemon.ask("DELETE FROM cal WHERE id = 'b';")
        daemon.ask(mark("bad", HOUR, HOUR + 600))
        for end in (daemon.crash, lambda: daemon.stop()):
            end()
            daemon = self.serve(SCRIPT, state="state")
            self.assertEqual(self.gains(daemon), [("a", 1), ("a", 2)])
            self.assertEqual(daemon.show("TABLE sys.marks")["note"], "it's odd")
            self.assertEqual([(row["id"], row["v"]) for row in self.export(daemon, "q")], [("a", 120), ("a", 50)])

    def test_edits_outlast_a_change_of_the_file_the_columns_and_the_script(self):
        daemon = self.serve(SCRIPT, state="state")
        daemon.feed(both(0, 61))
        daemon.ask(gain("a", 0, None, 2))
        daemon.ask("DELETE FROM cal WHERE id = 'b';")
        self.write("cal.csv", "note,id,since,until,gain\nx,a,,,1\ny,b,,,1.0\nz,c,,,5\n")
        daemon.reload(SCRIPT.replace("gain REAL", "gain REAL, note TEXT"))
        self.assertEqual(self.gains(daemon), [("a", 1), ("c", 5), ("a", 2)])
        scripted = SCRIPT + gain("b", 0, None, 7)
        daemon.reload(SCRIPT)
        daemon.reload(scripted)
        self.assertEqual(self.values(daemon, "q"), [120, 420])
        daemon.crash()
        daemon = self.serve(scripted, state="state")
        self.assertEqual(self.gains(daemon), [("a", 1), ("c", 5), ("b", 7), ("a", 2)])

    def test_a_table_that_is_created_anew_has_none_of_its_old_edits(self):
        daemon = self.serve(state="state")
        create = "CREATE TABLE cal (id KEY, gain REAL);"
        self.decant("submit", daemon.server, "-e", f"{create} INSERT INTO cal VALUES ('a', 1); DROP TABLE cal; {create}"
                    "INSERT INTO cal VALUES ('b', 2), ('c', 3); DELETE FROM cal WHERE gain > 2;")
        daemon.crash()
        self.assertEqual(self.gains(self.serve(state="state")), [("b", 2)])

    def test_with_no_state_an_edit_holds_from_then_on_and_through_a_reload(self):
        daemon = self.serve(SCRIPT, state="none")
        tail = daemon.tail("q")
        daemon.feed(minutes(0, 30))
        daemon.ask(gain("a", 0, None, 2))
        daemon.reload(SCRIPT)
        daemon.feed(minutes(30, 61))
        self.assertEqual(tail.read()["v"], 30 + 60)

    def test_the_reply_names_queries_whose_readings_are_no_longer_kept(self):
        daemon = self.serve(STREAM.format("HISTORY 2h") + TABLE + SUMS)
        daemon.feed(minutes(0, 301))
        self.assertNotIn("not_revised", daemon.ask(gain("a", 4 * HOUR, None, 3)))
        self.assertEqual(daemon.ask(gain("a", 0, 4 * HOUR, 2))["not_revised"], ["q"])
        self.assertEqual(self.values(daemon, "q"), [60, 60, 60, 120, 180])

    def test_a_read_token_may_look_and_not_edit(self):
        daemon = self.serve(SCRIPT, tokens={"viewer": {"secret": "0123456789abcdef", "role": "read"}})
        daemon.ask("AUTH '0123456789abcdef';")
        self.assertEqual(len(self.gains(daemon)), 2)
        self.assertEqual(daemon.control.ask("DELETE FROM cal;")["error"]["code"], "forbidden")

    def test_a_corrected_period_revises_completeness(self):
        plans = "CREATE TABLE plans (id KEY, period DURATION);"
        daemon = self.serve(plans + STREAM.format("JOIN plans PERIOD period")
                            + "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 1h;")
        daemon.feed(lines(range(0, HOUR + 1, 300)))
        self.assertAlmostEqual(self.export(daemon, "q")[0]["v_completeness"], 0.2)
        daemon.ask("INSERT INTO plans VALUES ('a', 5m);")
        self.assertEqual(self.export(daemon, "q")[0]["v_completeness"], 1)

    def test_send_shifts_by_the_daemons_table_and_only_once(self):
        daemon = self.serve("CREATE TABLE clocks (id KEY, error DURATION); INSERT INTO clocks VALUES ('b', 5h);"
                            + STREAM.format("JOIN clocks SHIFT -error") + "CREATE QUERY q AS FROM s MERGE sum(v) AS v;")
        self.decant("send", daemon.server, "s", self.write("s.lp", minutes(0, 3) + minutes(300, 303, "b")))
        self.assertEqual(self.values(daemon, "q"), [2, 2])
        self.assertEqual(daemon.ask("DELETE FROM clocks;")["not_revised"], ["q"])

    def test_any_edits_give_what_a_run_gives_with_the_last_table(self):
        rooms = "CREATE TABLE rooms (id KEY, room TEXT); INSERT INTO rooms VALUES ('a', 'x'), ('b', 'y');"
        queries = {"q": SUMS,
                   "hop": "CREATE QUERY hop AS FROM s JOIN cal SMOOTH max(v * gain) AS v OVER 20m EVERY 10m;",
                   "after": "CREATE QUERY after AS FROM q JOIN cal WHERE gain < 3 SELECT v + gain AS v;",
                   "by_room": "CREATE QUERY by_room AS FROM q JOIN rooms MERGE sum(v) AS v BY room;"}
        script = STREAM.format("") + TABLE + rooms + "".join(queries.values())
        for seed in range(3):
            draw = random.Random(seed)
            daemon, edits = self.serve(script, state=f"state{seed}"), []
            for step in range(8):
                daemon.feed(both(step * 37, step * 37 + 37))
                since, sensor = 60 * draw.randrange(300), draw.choice("ab")
                edits.append(draw.choice([
                    gain(sensor, since, draw.choice([None, since + 5000]), draw.randrange(2, 5)),
                    mark("bad", since, since + 4000, sensor), f"DELETE FROM cal WHERE gain = {draw.randrange(2, 5)};",
                    f"INSERT INTO rooms VALUES ('{sensor}', '{draw.choice('xy')}');"]))
                daemon.ask(edits[-1])
                if step == 4:
                    daemon.crash()
                    daemon = self.serve(script, state=f"state{seed}")
            daemon.ask("FLUSH s;")
            for name in queries:
                def essence(rows):
                    return sorted((row["ts"], row.get("id", row.get("room")), row["v"] or 0) for row in rows)
                wanted = self.run_query(script + "".join(edits), f"--output={name}", s=both(0, 8 * 37))
                self.assertEqual(essence(self.export(daemon, name)), essence(wanted), (name, edits))


class Repairs(Kept):
    def test_a_good_mark_undoes_the_repairs_of_both_autos_until_it_is_deleted(self):
        daemon = self.serve(STREAM.format("") + "CREATE QUERY q AS FROM s VIRTUALIZE 2 * v AS v SMOOTH v USING auto "
                            "MERGE v USING auto VIRTUALIZE cause(v) AS why;")
        draw = random.Random(1)
        values = {(minute, sensor): round(draw.gauss(20, 0.1), 2) for minute in range(200) for sensor in "abcd"}
        values[150, "a"] = 90
        daemon.feed("".join(lines([60 * minute], value, sensor) for (minute, sensor), value in values.items()))

        def spike():
            return self.export(daemon, "q", "--key=id=a")[150]

        self.assertEqual((spike()["v_repaired"], spike()["why"]), (True, "spike"))
        daemon.ask(mark("good", 149 * 60, 152 * 60))
        self.assertEqual((spike()["v"], spike()["v_repaired"], spike()["why"]), (180, False, None))
        daemon.ask("DELETE FROM sys.marks;")
        eventually(lambda: spike()["v_repaired"])
