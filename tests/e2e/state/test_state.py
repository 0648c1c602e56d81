"""The state folder: what was answered `ok` is there after a crash."""
import itertools
import json
import random
import shutil
import threading

from harness import ROOT, Test, eventually

STREAM = "CREATE STREAM s (ts TIME, id KEY, x REAL, v REAL) EVERY 1s REPLAY;"
TUNED = "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER AUTO(2s TO 2m);"
LINE = "".join(f"s,id=a x={t % 7},v={2 * (t % 7)} {t}000000000\n" for t in range(30))


class State(Test):
    def start(self, script=""):
        return self.serve(script, state="state")

    def restart(self, daemon, script=""):
        daemon.crash()
        return self.start(script)

    def names(self, daemon, subject="QUERIES"):
        return [row["name"] for row in daemon.ask(f"SHOW {subject};")["rows"]]

    def check_everything(self, daemon):
        self.assertEqual(self.names(daemon), ["a reader", "q"])
        quality = daemon.ask("SHOW QUALITY q;")
        self.assertEqual(([row["limit"] for row in quality["rows"]], quality["parameters"]),
                         ([0.25], {"smooth.window": "10s"}))
        tail = daemon.tail('"a reader"')
        daemon.feed("s,id=a x=3 100000000000\n")
        daemon.ask("FLUSH s;")
        row = tail.read()
        self.assertEqual((row["room"], round(row["p"], 9)), ("lab", 6))

    def test_everything_survives(self):
        daemon = self.start()
        self.write("places.csv", "id,room\na,lab\n")
        for statement in (STREAM, TUNED, "CREATE TABLE places FROM 'places.csv';", "CREATE QUERY gone AS FROM s;",
                          "CREATE MODEL m ON s PREDICT v FROM x USING linear TRAIN OVER 20 ROWS;",
                          'CREATE QUERY "a reader" AS FROM s JOIN places USING (id) VIRTUALIZE predict(m) AS p;',
                          "ALTER QUERY q REQUIRE confidence(v) <= 0.25;", "ALTER QUERY q SET smooth.window = 10s;"):
            daemon.ask(statement)
        daemon.feed(LINE)
        daemon.ask("FLUSH s;")
        daemon.ask("DROP QUERY gone;")
        (self.folder / "places.csv").unlink()
        self.check_everything(self.restart(self.restart(daemon)))

    def test_a_folder_of_the_first_version_opens(self):
        shutil.copytree(ROOT / "tests/compat/v1/first-catalog", self.folder / "state")
        self.check_everything(self.start())

    def test_a_tuned_parameter_survives_and_stays_free(self):
        script = STREAM + TUNED[:-1] + " REQUIRE confidence(v) <= 0.5;"
        daemon, chance = self.start(script), random.Random(1)
        seconds = itertools.count()

        def window_after_feeding(running, sigma):
            running.feed("".join(f"s,id={n} v={chance.gauss(0, sigma)} {t}000000000\n"
                                 for t in itertools.islice(seconds, 100) for n in range(20)))
            return running.ask("SHOW QUALITY q;")["parameters"]["smooth.window"]

        eventually(lambda: window_after_feeding(daemon, 1) != "2s")
        daemon.ask("ALTER QUERY q PAUSE;")
        tuned = window_after_feeding(daemon, 1)
        again = self.restart(daemon, script)
        self.assertEqual([window_after_feeding(again, 0.1) for _ in range(5)], [tuned] * 5)
        again.ask("ALTER QUERY q RESUME;")
        eventually(lambda: window_after_feeding(again, 0.1) != tuned)

    def test_scripts_change_only_what_has_changed(self):
        others = "CREATE QUERY dropped AS FROM s; CREATE QUERY removed AS FROM s;"
        daemon = self.start(STREAM + TUNED + others)
        for statement in ("ALTER QUERY q SET smooth.window = 10s;", "DROP QUERY dropped;",
                          "CREATE QUERY own AS FROM q;"):
            daemon.ask(statement)
        daemon = self.restart(daemon, "-- A comment.\n" + STREAM + TUNED + others.split(";")[0])
        self.assertEqual(self.names(daemon), ["own", "q"])
        self.assertEqual(daemon.ask("SHOW QUALITY q;")["parameters"], {"smooth.window": "10s"})
        daemon = self.restart(daemon, STREAM + TUNED.replace("2s", "3s"))
        self.assertEqual(daemon.ask("SHOW QUALITY q;")["parameters"], {"smooth.window": "3s"})
        daemon = self.restart(daemon, STREAM)
        self.assertIn("cannot bring back own", daemon.log.read_text())
        self.assertEqual(self.names(self.restart(daemon, STREAM + TUNED)), ["own", "q"])

    def test_kills_at_random_moments_lose_no_statement(self):
        daemon, chance, answered = self.start(STREAM), random.Random(1), set()
        numbers = itertools.count()
        for _ in range(15):
            killer = threading.Timer(chance.uniform(0, 0.05), daemon.process.kill)
            killer.start()
            try:
                for number in itertools.islice(numbers, 20):
                    daemon.ask(f"CREATE QUERY q{number} AS FROM s;")
                    answered.add(f"q{number}")
            except (OSError, ValueError):
                pass
            killer.join()
            daemon = self.restart(daemon, STREAM)
            self.assertLessEqual(answered, set(self.names(daemon)))

    def test_a_damaged_catalog_falls_back_and_a_second_daemon_is_refused(self):
        daemon = self.start(STREAM)
        daemon.ask("CREATE QUERY first AS FROM s;")
        daemon.ask("CREATE QUERY second AS FROM s;")
        config = self.write("other.yaml", json.dumps({"control": "127.0.0.1:0", "state": "state"}))
        self.assertIn("another daemon has the state folder", self.decant("serve", config, status=1).stderr)
        daemon.crash()
        catalog = self.folder / "state/catalog"
        catalog.write_bytes(catalog.read_bytes()[:-3])
        daemon = self.start(STREAM)
        self.assertEqual(self.names(daemon), ["first"])
        self.assertIn("the one before it is used", daemon.log.read_text())
        daemon.crash()
        for name in ("catalog", "catalog.previous"):
            self.write("state/" + name, "rubbish")
        self.assertIn("move the folder away", self.decant("serve", config, status=1).stderr)

    def test_a_folder_that_cannot_be_written_is_reported(self):
        daemon = self.start(STREAM)
        shutil.rmtree(self.folder / "state")
        self.assertEqual(daemon.control.ask("CREATE QUERY q AS FROM s;")["error"]["code"], "cannot_write")
        self.assertEqual(self.names(daemon), [])
