"""Models: in files, and in the city sample."""
import json
import math
import random
import shutil
import subprocess
import sys

from harness import ROOT, Test, csv_rows, json_rows

STREAM = "CREATE STREAM s (ts TIME, id KEY, x REAL, z REAL, y REAL) EVERY 1s REPLAY;"


def readings(seconds, seed=1):
    chance = random.Random(seed)
    inputs = [(t, id, chance.uniform(0, 6), chance.uniform(0, 1)) for t in range(seconds) for id in "ab"]
    return "".join(f"{t},{id},{x},{z},{3 * math.sin(x) + chance.gauss(0, 0.2) + 9 * (chance.random() < 0.02)}\n"
                   for t, id, x, z in inputs)


class InFiles(Test):
    def test_a_saved_model_predicts_as_the_trained_one_did(self):
        once = "CREATE MODEL m ON s PREDICT y FROM x, z TRAIN OVER 600 ROWS; SAVE MODEL m TO 'm.json';"
        query, lines = "CREATE QUERY q AS FROM s SELECT predict(m) AS p, x;", readings(1500)
        trained = self.run_query(STREAM + once + query, s=lines)[600:]
        loaded = self.run_query(f"{STREAM} CREATE MODEL m FROM 'm.json'; {query}", s=lines)[600:]
        self.assertTrue(trained == loaded)
        self.assertLess(math.dist([row["p"] for row in loaded], [3 * math.sin(row["x"]) for row in loaded]), 0.05 * 49)
        self.assertAlmostEqual(sum(row["p_confidence"] for row in loaded) / len(loaded), 0.515, delta=0.08)

    def test_a_model_of_one_stream_serves_another(self):
        script = (f"{STREAM} {STREAM.replace('STREAM s', 'STREAM a')} CREATE MODEL m ON s PREDICT y FROM x "
                  "USING linear TRAIN OVER 3 ROWS; CREATE QUERY q AS FROM a SELECT predict(m) AS p;")
        rows = self.run_query(script, s="1,a,1,0,2\n2,a,2,0,4\n3,a,3,0,6\n", a="9,b,2.5,0,0\n")
        self.assertAlmostEqual(rows[0]["p"], 5)

    def test_a_damaged_file_is_refused(self):
        good = json.loads((ROOT / "tests/scripts/model-v1.json").read_text())
        fit = good["fits"][0]
        for words, model in (("version 2", {**good, "version": 2}), ("damaged", {**good, "predictors": []}),
                             ("damaged", {**good, "fits": [{**fit, "covariance": [1]}]}),
                             ("damaged", {**good, "fits": [{**fit, "error": "none"}]}), ("not a whole model", [good])):
            self.write("m.json", json.dumps(model))
            self.assertIn(words, self.decant("check", self.write("m.esp", "CREATE MODEL m FROM 'm.json';"),
                                             status=1).stderr)

    def test_the_city_sample_finds_what_matters_and_mends_the_faults(self):
        sample = ROOT / "samples/city"
        subprocess.run([sys.executable, "-B", sample / "simulate.py", self.folder], check=True)
        shutil.copy(sample / "districts.csv", self.folder)
        done = self.decant("run", self.write("city.esp", (sample / "city.esp").read_text() + "SHOW MODEL city;"),
                           "--input=buses=buses.csv", "--input=weather=weather.csv")
        fit = json.loads(done.stderr.splitlines()[-1])["rows"][0]
        self.assertEqual((fit["family"], fit["predictors"]), ("gam", ["land_use", "wind", "hour", "to_refinery"]))
        pairs = list(zip(json_rows(done.stdout), csv_rows((self.folder / "buses.csv").read_text())))[4320:]
        self.assertLess(max(abs(row["no2"] - float(line["truth"])) for row, line in pairs), 15)
        self.assertLess(sum(row["no2_repaired"] and line["no2"] == line["truth"] for row, line in pairs), 87)
