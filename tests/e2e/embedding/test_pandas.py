"""decant.clean gives the rows and the quality of `decant run`."""
import os
import shutil
import subprocess
import sys
import warnings

from embedding import LIBRARY, START_MS, examples, plant, use_package
from harness import ROOT, Test, csv_rows, json_rows

STREAM = "CREATE STREAM s (ts TIME, site KEY, id KEY, v REAL ACCURACY 1%, w REAL, label TEXT) EVERY 1s LATENESS 2s;"


def setUpModule():
    global decant, pd
    decant = use_package("pandas")
    import pandas as pd


def times(*texts):
    return [pd.Timestamp(text, tz="UTC") for text in texts]


class Frames(Test):
    def assert_as_run(self, script, **frames):
        path = self.write("script.esp", script)
        inputs = [f"--input={name}={self.write(name + '.csv', frame.to_csv(index=False))}"
                  for name, frame in frames.items()]
        done = self.decant("run", path, *inputs, "--format=csv")
        expected, found = csv_rows(done.stdout), decant.clean(frames, path)
        self.assertGreater(len(expected), 10)
        self.assertEqual((list(found.columns), len(found)), (list(expected[0]), len(expected)))
        readers = {"f": float, "i": int, "b": "true".__eq__, "M": pd.Timestamp, "O": str}
        for name, column in found.items():
            self.assertEqual([None if pd.isna(value) else value for value in column],
                             [readers[column.dtype.kind](row[name]) if row[name] else None for row in expected], name)
        return done

    def test_rows_in_any_order_through_each_kind_of_stage(self):
        frame = pd.DataFrame(plant(400)).sample(frac=1, random_state=1)
        frame["v"] /= 3  # All seventeen digits count.
        self.write("places.csv", "id,floor\na0,1\nb1,2\n")
        for stages in ["POINT v < 12 SMOOTH avg(v) AS v OVER 10s MERGE avg(v) AS v, count(*) AS n BY site",
                       "SMOOTH v USING auto MERGE v BY site USING auto JOIN places USING (id)",
                       "SAMPLE 0.3 QUALITY LEVEL 95%"]:
            with self.subTest(stages):
                self.assert_as_run(f"{STREAM} CREATE TABLE places FROM 'places.csv';"
                                   f"CREATE QUERY q AS FROM s {stages};", s=frame)

    def test_two_streams_and_a_query_that_tunes_itself(self):
        other = pd.DataFrame({"ts": range(START_MS, START_MS + 900_000, 5000), "site": "a", "x": range(180)})
        done = self.assert_as_run(STREAM + """CREATE STREAM o (ts TIME, site KEY, x REAL) EVERY 5s;
            CREATE QUERY q AS FROM s JOIN o USING (site) WITHIN 9s SMOOTH avg(w) AS w, last(x) AS x OVER AUTO(2s TO 1m)
            REQUIRE confidence(w) <= 0.5;""", s=pd.DataFrame(plant(900)), o=other)
        self.assertRegex(done.stderr, r"[1-9]\d* swaps")

    def test_a_model_is_saved_and_used_beside_the_script(self):
        frame = pd.DataFrame(plant(100))
        train = self.write("train.esp", STREAM + "CREATE MODEL m ON s PREDICT v FROM w TRAIN OVER 500 ROWS;"
                                                 "SAVE MODEL m TO 'm.json';")
        self.assertEqual(decant.run(frame, train).report["models"][0]["fits"], 1)
        self.assert_as_run(STREAM + "CREATE MODEL m FROM 'm.json'; CREATE QUERY q AS FROM s SMOOTH v USING model(m);",
                           s=frame)

    def test_times(self):
        script = "CREATE STREAM s (ts TIME FROM 'When' FORMAT '%d/%m/%Y %H:%M' ZONE 'Europe/Rome', v REAL);"
        local = pd.to_datetime(["2024-01-01 12:00", "2024-07-01 12:00"])
        for frame in [pd.DataFrame({"when": ["01/01/2024 12:00", "01/07/2024 12:00"]}), pd.DataFrame({"When": local}),
                      pd.DataFrame({"ts": local.as_unit("s")}), pd.DataFrame(index=local),
                      pd.DataFrame({"When": local.tz_localize("Europe/Rome").tz_convert("Asia/Kathmandu")}),
                      pd.DataFrame({"When": [pd.Timestamp("2024-01-01 06:00-05:00"), *times("2024-07-01 10:00")]}),
                      pd.DataFrame(index=pd.MultiIndex.from_arrays([local, [1, 2]], names=["When", "other"]))]:
            with self.subTest(str(frame)):
                self.assertEqual(list(decant.clean(frame.assign(v=1), script).ts),
                                 times("2024-01-01 11:00", "2024-07-01 10:00"))
        fine = times("2024-01-01 00:00:00.000000001")
        self.assertEqual(list(decant.clean(pd.DataFrame({"ts": fine, "v": 1}), script).ts), fine)

    def test_values(self):
        frame = pd.DataFrame({"ts": [1, 2, 3], "id": [7, None, 7], "file": pd.Categorical(["NA", "007", " é,\"\n"]),
                              "v": pd.array([21.3, None, float("inf")], "Float32"), "v_accuracy": 0.25,
                              "n": pd.array([2**63 - 1, None, -5], "Int64"), "b": [True, None, False],
                              "t": ["nan%s", None, "#"], "deep": [{"x": 1.5}, None, {"x": 3}]})
        before = frame.copy()
        rows = decant.clean(frame, "CREATE STREAM s (ts TIME, id KEY, file KEY FROM FILE, v REAL, n INT, b BOOL,"
                                   "t TEXT, x REAL FROM 'deep.x');")
        self.assertEqual({name: [None if pd.isna(value) else value for value in rows[name]] for name in "vnbtx"},
                         {"v": [21.3, None, None], "n": [2**63 - 1, None, -5], "b": [True, None, False],
                          "t": ["nan%s", None, "#"], "x": [1.5, None, 3]})
        self.assertEqual((list(rows.id), list(rows.file)), (["7", "", "7"], list(frame.file)))
        self.assertEqual(rows.v_accuracy[0], 0.25)
        self.assertTrue(frame.equals(before))

    def test_no_reading_vanishes(self):
        frame = pd.DataFrame({"ts": [*times("2024-01-01", "2024-01-02", "2024-01-03"), pd.NaT, pd.NaT],
                              "v": [1, 99, "warm", 4, None]})
        script = "CREATE STREAM s (ts TIME, v REAL); CREATE QUERY q AS FROM s POINT v < 50;"
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            rows = decant.clean(frame, script)
        self.assertEqual((list(rows.v.fillna(-1)), rows.attrs["rejected"]),
                         ([1, -1], {"bad_time": 2, "bad_value": 1, "point": 1}))
        self.assertEqual([warning.category for warning in warned], [decant.RejectWarning] * 2)
        result = decant.run(frame, script)
        self.assertEqual([(row.reason, json_rows(row.raw)[0]["v"]) for row in result.rejects.itertuples()],
                         [("bad_value", "warm"), ("bad_time", 4), ("bad_time", None), ("point", 99)])
        self.assertEqual(result.report["streams"][0]["received"], 5)

    def test_rows_lost_to_a_limit_are_an_error(self):
        frame = pd.DataFrame({"ts": 1_700_000_000, "id": range(200_010), "v": 1.0})
        script = "CREATE STREAM s (ts TIME, id KEY, v REAL); CREATE QUERY q AS FROM s MERGE count(v) AS n OVER 1s;"
        with self.assertRaisesRegex(decant.Error, "s lost 10 rows: the limit sensors"):
            decant.clean(frame, script)
        result = decant.run(frame, script)
        self.assertEqual((list(result.rows.n), list(result.rejects.reason)), ([200_000], ["limit"] * 10))

    def test_an_empty_frame_gives_the_same_columns(self):
        frame = pd.DataFrame(plant(2))
        empty = decant.clean(frame[:0], STREAM)
        self.assertEqual((len(empty), dict(empty.dtypes)), (0, dict(decant.clean(frame, STREAM).dtypes)))

    def test_errors_name_their_cause(self):
        frame = pd.DataFrame({"time": [1], "v": [1]})
        for data, script, output, code, cause in [
            (frame, STREAM + "\nCREATE QUERY q AS FROM s POINT vv > 0;", None, "unknown_column", ":2:32: .*'vv'"),
            (frame, STREAM, None, "no_rows", "there is no 'ts'"),
            (frame, STREAM, "q", "unknown_query", "'q'"),
            ({"x": frame}, STREAM, None, "unknown_stream", "'x'"),
            (frame, STREAM + "CREATE STREAM o (v REAL);", None, "usage", "a frame for each"),
        ]:
            with self.subTest(code), self.assertRaisesRegex(decant.Error, cause) as raised:
                decant.clean(data, script, output)
            self.assertEqual(raised.exception.code, code)

    def test_what_a_snapshot_would_lose_is_refused(self):
        for script in ["CREATE STREAM s (v REAL);",
                       STREAM + "CREATE QUERY q AS FROM s SAMPLE AUTO(0.2 TO 1); ALTER QUERY q MINIMIZE volume;"]:
            with self.assertRaises(decant.Error) as raised:
                decant.Session.compile(script).snapshot()
            self.assertEqual(raised.exception.code, "no_snapshot")

    def test_pip_installs_it_with_its_library_and_the_example_of_the_manual_runs(self):
        # A copy, since pip builds in the folder that it is given.
        source = shutil.copytree(ROOT / "python", self.folder / "python", ignore=shutil.ignore_patterns("build"))
        site = self.folder / "site"
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation", "--no-deps",
                        "--no-cache-dir", "--target", site, source], check=True)
        self.assertEqual((site / "decant/libdecant.so").read_bytes(), LIBRARY.read_bytes())
        self.assertTrue((site / "decant/py.typed").exists())
        self.assertTrue((site / f"decant-{decant.version()}.dist-info").exists())
        said = subprocess.check_output([sys.executable, "-c", examples("guide/pandas.md", "python")[0]], text=True,
                                       env={**os.environ, "PYTHONPATH": str(site), "DECANT_LIBRARY": ""})
        self.assertEqual(said, examples("guide/pandas.md", "text")[0])
