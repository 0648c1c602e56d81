"""Models in a daemon, which fits them on a thread of their own."""
from concurrent.futures import ThreadPoolExecutor

from harness import Test, eventually
from test_models import STREAM, readings

MODEL = "CREATE MODEL m ON s PREDICT y FROM x, z TRAIN OVER 300 ROWS EVERY 50 ROWS;"
QUERY = "CREATE QUERY q AS FROM s VIRTUALIZE predict(m) AS p SMOOTH y USING model(m);"


class InADaemon(Test):
    def test_it_gives_the_same_rows_as_run_though_it_fits_on_a_thread(self):
        lines = readings(1000)
        daemon = self.serve(STREAM + MODEL + QUERY)
        tail = daemon.tail("q")
        with ThreadPoolExecutor() as pool:
            rows = pool.submit(tail.take, 2000)
            self.decant("send", "s", self.write("s.csv", lines), daemon.server)
            daemon.ask("FLUSH s;")
            self.assertTrue(rows.result() == self.run_query(STREAM + MODEL + QUERY, s=lines))
        self.assertEqual(daemon.show("MODELS")["fits"], 35)
        self.assertEqual(daemon.show("MODEL m")["predictors"], ["x"])

    def test_ingest_goes_on_while_fits_wait(self):
        predictors = ", ".join(f"sin({number} * x + z)" for number in range(1, 16))
        daemon = self.serve(f"{STREAM} CREATE MODEL m ON s PREDICT y FROM {predictors} TRAIN OVER 2000 ROWS "
                            "EVERY 20 ROWS; CREATE QUERY q AS FROM s SELECT predict(m) AS p; CREATE QUERY r AS FROM s;")
        self.decant("send", "s", self.write("s.csv", readings(1500)), daemon.server)
        predicted, passed = daemon.ask("SHOW QUERIES;")["rows"]
        self.assertGreater(daemon.show("MODELS")["waiting"], 0)
        self.assertEqual(passed["emitted"], 3000)
        self.assertLess(predicted["emitted"], 2988)
        eventually(lambda: daemon.show("QUERIES")["emitted"] == 2988)

    def test_it_saves_only_models_and_only_in_its_folder(self):
        daemon = self.serve(STREAM + MODEL)
        self.assertEqual(daemon.control.ask("SAVE MODEL m TO 'm.json';")["error"]["code"], "no_fit")
        self.decant("send", "s", self.write("s.csv", readings(200)), daemon.server)
        for path, code in (("../m.json", "outside_data"), ("s.csv", "cannot_write"), ("no/m.json", "cannot_write")):
            self.assertEqual(daemon.control.ask(f"SAVE MODEL m TO '{path}';")["error"]["code"], code)
        for statement in ("SAVE MODEL m TO 'm.json';", "SAVE MODEL m TO 'm.json';", "CREATE MODEL n FROM 'm.json';"):
            daemon.ask(statement)
        self.assertEqual(daemon.show("MODEL n")["terms"], daemon.show("MODEL m")["terms"])
