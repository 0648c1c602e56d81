"""Creating an object that exists, exactly as it is, succeeds and changes nothing."""
from harness import Test

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL, w REAL) EVERY 1s REPLAY;"
TABLE = "CREATE TABLE places FROM 'places.csv';"
QUERY = "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER AUTO(2s TO 20s);"
SUMS = "CREATE QUERY sums AS FROM s SMOOTH sum(v) AS v OVER 1h;"
MODEL = "CREATE MODEL m ON s PREDICT v FROM w USING linear TRAIN OVER 20 ROWS;"
ALL = STREAM + TABLE + QUERY + SUMS + MODEL
ALTERS = "ALTER QUERY q REQUIRE confidence(v) <= 0.5; ALTER QUERY q SET smooth.window = 7s;"


class CreatedAgain(Test):
    def setUp(self):
        super().setUp()
        self.write("places.csv", "id,room\na,lab\n")

    def submit(self, daemon, script, status=0):
        return self.decant("submit", "-e", script, daemon.server, status=status).stderr

    def check_altered(self, daemon):
        quality = daemon.ask("SHOW QUALITY q;")
        self.assertEqual([row["requirement"] for row in quality["rows"]], ["confidence(v) <= 0.5"])
        self.assertEqual(quality["parameters"], {"smooth.window": "7s"})

    def test_windows_alters_and_fits_stay_also_after_a_restart(self):
        for start_script in ("", ALL):
            with self.subTest(start_script):
                state = f"state-{len(start_script)}"
                daemon = self.serve(start_script, state=state)
                self.submit(daemon, ALL + ALTERS)
                daemon.feed("".join(f"s,id=a v={2 * n},w={n} {n * 10**9}\n" for n in range(30)))
                daemon.ask("CHECKPOINT;")
                self.submit(daemon, ALL.replace("CREATE STREAM s", "create  stream -- again\n s"))
                for statement in (STREAM, TABLE, QUERY, MODEL):
                    daemon.ask(statement)
                self.check_altered(daemon)
                daemon.crash()
                daemon = self.serve(start_script, state=state)
                self.check_altered(daemon)
                self.assertEqual(daemon.show("MODELS")["fits"], 1)
                tail = daemon.tail("sums")
                daemon.ask("FLUSH s;")
                self.assertEqual(tail.read()["v"], 2 * sum(range(30)))
                daemon.stop()

    def test_any_difference_is_refused(self):
        daemon = self.serve(ALL)
        for other in (STREAM.replace("1s", "2s"), QUERY.replace("20s", "30s"), MODEL.replace("20", "30"),
                      "CREATE TABLE s FROM 'places.csv';", "CREATE STREAM places (v REAL);"):
            self.assertEqual(daemon.control.ask(other)["error"]["code"], "already_exists", other)
        self.write("places.csv", "id,room\na,hall\n")
        self.assertIn("its file has changed", self.submit(daemon, TABLE, status=1))

    def test_a_table_that_is_dropped_and_created_in_one_script_is_stored_anew(self):
        daemon = self.serve(state="state")
        daemon.ask(TABLE)
        self.write("places.csv", "id,room\na,lab\nb,hall\n")
        self.submit(daemon, "DROP TABLE places;" + TABLE)
        daemon.crash()
        self.assertEqual(self.serve(state="state").show("TABLES")["rows"], 2)

    def test_a_scripts_object_still_goes_with_its_script(self):
        daemon = self.serve(STREAM + TABLE)
        daemon.ask(TABLE)
        daemon.reload(STREAM)
        self.assertEqual(daemon.ask("SHOW TABLES;")["rows"], [])

    def test_a_configs_scripts_may_say_it_twice(self):
        self.check_altered(self.serve(ALL + ALTERS + ALL))

    def test_the_alters_of_a_reader_are_stored_as_they_run(self):
        first = "CREATE OR REPLACE QUERY first AS FROM s POINT v < {};"
        daemon = self.serve(state="state")
        self.submit(daemon, STREAM + first.format(1) + QUERY.replace("FROM s", "FROM first") + ALTERS)
        daemon.ask(first.format(2))
        running = [row["requirement"] for row in daemon.ask("SHOW QUALITY q;")["rows"]]
        daemon.crash()
        self.assertEqual([row["requirement"] for row in self.serve(state="state").ask("SHOW QUALITY q;")["rows"]],
                         running)
