"""Parquet and netCDF files: what other readers find in them, and that nothing is lost."""
import gzip
import json
import os
import re
import subprocess
import sys
from unittest import mock

from embedding import use_package
from harness import DECANT, Test

SCRIPT = """CREATE STREAM s (ts TIME, site KEY, id KEY, temp REAL UNIT '°C' ACCURACY 0.5 NOISE 0.1,
                             "PM2.5" REAL UNIT 'ug/m3' PULSES, time INT, open BOOL, note TEXT) KEEP REPEATS;
CREATE TABLE places FROM 'places.csv';
CREATE QUERY q AS FROM s JOIN places USING (site) POINT temp > -50 ELSE NULL
FLAG temp USING range(suspect => (0, 30), fail => (-10, 40)) VIRTUALIZE cause(temp) AS why QUALITY LEVEL 95%;"""
READINGS = """ts,site,id,temp,PM2.5,time,open,note
2024-03-01T00:00:00Z,hill,"a,1",20.1,3,9007199254740993,true,café
2024-03-01T00:00:00Z,hill,"a,1",35,,,false,
2024-03-01T00:00:07Z,"hill,a",1,45,0.30000000000000004,-1,,"two
lines"
2024-03-01T00:01:00.5Z,hill,,-999,1e300,0,true,=1+1
"""


def setUpModule():
    global decant, netCDF4, np, pd, pq, xr
    decant = use_package("pandas", "pyarrow", "xarray", "netCDF4")
    import netCDF4
    import numpy as np
    import pandas as pd
    import pyarrow.parquet as pq
    import xarray as xr


class WithRows(Test):
    def setUp(self):
        super().setUp()
        self.write("places.csv", 'site,lat,lon,owner\nhill,45.5,9.25,Ann\n"hill,a",46.5,-3.5,\n')
        self.script = self.write("s.esp", SCRIPT)
        self.frame = pd.read_csv(self.write("s.csv", READINGS), dtype={"time": "Int64", "id": "str"},
                                 float_precision="round_trip")
        self.rows = decant.clean(self.frame, self.script)
        self.file = self.folder / "rows"

    def assert_same(self, found, rows):
        pd.testing.assert_frame_equal(found, rows.reset_index(drop=True), check_exact=True)
        self.assertEqual(found.attrs["decant"], rows.attrs["decant"])


class Files(WithRows):
    def test_nothing_is_lost(self):
        odd = self.rows.assign(note=pd.array(["", None, "a\0b", "é" * 500], "str"), station=1.5, Temp=np.inf,
                               ts=self.rows.ts + pd.Timedelta(1), until=self.rows.ts.shift(1),
                               why=pd.array(["brand_new", None, "spike", None], "str"), **{"2 m": -0.0, "温度": 1.0})
        no_keys = decant.clean(self.frame[["ts", "temp"]], "CREATE STREAM s (ts TIME, temp REAL) KEEP REPEATS;")
        for write, read in ((decant.to_parquet, decant.read_parquet), (decant.to_netcdf, decant.read_netcdf)):
            for number, rows in enumerate((self.rows, odd, odd.iloc[::-1], self.rows.iloc[:0], no_keys,
                                           self.rows.iloc[1:2])):
                with self.subTest(write.__name__, number=number):
                    write(rows, self.file)
                    self.assert_same(read(self.file), rows)

    def test_parquet_has_units_kinds_level_and_script(self):
        decant.to_parquet(self.rows, self.file)
        table = pq.read_table(self.file)
        self.assertEqual(table.schema.field("PM2.5").metadata, {b"unit": b"ug/m3", b"kind": b"PULSES"})
        self.assertEqual(str(table.schema.field("ts").type), "timestamp[us, tz=UTC]")
        self.assertEqual(table["time"].to_pylist(), [2**53 + 1, None, -1, 0])
        stored = json.loads(table.schema.metadata[b"decant"])
        self.assertEqual((stored["quality_level"], stored["keys"], stored["script"].split()),
                         (0.95, ["site", "id"], SCRIPT.split()))

    def test_netcdf_is_a_set_of_time_series_with_ancillary_variables(self):
        decant.to_netcdf(self.rows, self.file, {"title": "Hills"}, {"temp": {"standard_name": "air_temperature"}})
        with netCDF4.Dataset(self.file) as file:
            self.assertEqual((file.Conventions, file.featureType, file.title), ("CF-1.11", "timeSeries", "Hills"))
            for name in file.variables:
                self.assertRegex(name, r"\A[A-Za-z][A-Za-z0-9_]*\Z")
            ids, = file.get_variables_by_attributes(cf_role="timeseries_id")
            index, = file.get_variables_by_attributes(instance_dimension="station")
            self.assertEqual(list(ids[:][index[:]]), ["hill,a\\,1", "hill,a\\,1", "hill\\,a,1", "hill,"])
            self.assertEqual((list(file["lat"][:][index[:]]), file["lat"].units),
                             ([45.5, 45.5, 46.5, 45.5], "degrees_north"))
            temp = file["temp"]
            self.assertEqual((temp.units, temp.standard_name, temp.coordinates, file["PM2_5"].long_name),
                             ("degC", "air_temperature", "time lat lon station_id", "PM2.5"))
            self.assertLessEqual({"temp_flag", "why", "temp_uncertainty", "temp_completeness"},
                                 set(temp.ancillary_variables.split()))
            for name, expected in (("temp_flag", "pass suspect fail missing"), ("why", "none range range point")):
                meanings = dict(zip(file[name].flag_values, file[name].flag_meanings.split(), strict=True))
                self.assertEqual([meanings[code] for code in file[name][:]], expected.split())
            self.assertEqual(list(file["temp_flag"].flag_values), [1, 2, 3, 4, 9])
            bar = file["temp_uncertainty"]
            self.assertEqual((bar.units, bar.confidence_level, list(bar[:].mask)), ("degC", 0.95, [0, 0, 0, 1]))
            self.assertAlmostEqual(bar[0], 0.5 + 1.96 * 0.1, 4)
        with xr.open_dataset(self.file, engine="netcdf4") as dataset:
            self.assertEqual(str(dataset.temp.time.values[3]), "2024-03-01T00:01:00.500000000")

    def test_a_failure_leaves_the_old_file(self):
        self.file.write_text("as it was")
        for rows, message in ((self.frame, "no attrs"), (self.rows.set_index("ts"), "reset_index"),
                              (self.rows.assign(more=[1, "a", 2, 3]), "more holds")):
            with self.assertRaisesRegex(decant.Error, message):
                decant.to_netcdf(rows, self.file)
        with self.assertRaises(TypeError):
            decant.to_netcdf(self.rows, self.file, {"title": object()})
        self.assertEqual((self.file.read_text(), list(self.folder.glob(".*"))), ("as it was", []))

    def test_a_missing_package_is_named(self):
        for write, module in ((decant.to_parquet, "pyarrow"), (decant.to_netcdf, "netCDF4")):
            with mock.patch.dict(sys.modules, {module: None}), self.assertRaisesRegex(decant.Error, f"need .*{module}"):
                write(self.rows, self.file)


class Command(WithRows):
    def command(self, *words, status=0):
        done = subprocess.run([sys.executable, "-m", "decant", "run", "s.esp", *words], cwd=self.folder, text=True,
                              capture_output=True, env={**os.environ, "DECANT": str(DECANT)})
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def test_it_writes_both_kinds_beside_the_programs_own(self):
        self.command("--input", "s=s.c*", "--output", "q=q.nc", "--output=q=q.parquet", "--output", "s=plain.csv",
                     "--report", "qc.html", "--attribute", "temp:standard_name=air_temperature")
        self.assert_same(decant.read_netcdf(self.folder / "q.nc"), self.rows)
        self.assert_same(decant.read_parquet(self.folder / "q.parquet"), self.rows)
        with netCDF4.Dataset(self.folder / "q.nc") as file:
            self.assertEqual(file["temp"].standard_name, "air_temperature")
        self.assertEqual(len(pd.read_csv(self.folder / "plain.csv")), 4)
        self.assertIn("<!doctype html>", (self.folder / "qc.html").read_text())

    def test_it_reads_parquet_and_overwrites_no_input(self):
        timed = self.frame.assign(ts=pd.to_datetime(self.frame.ts, format="ISO8601")).set_index("ts")
        timed.iloc[:2].to_parquet(self.folder / "in_1.parquet")
        timed.iloc[2:].to_parquet(self.folder / "in_2.parquet")
        self.command("--input", "s=in_*.parquet", "--output", "q=q.nc")
        self.assert_same(decant.read_netcdf(self.folder / "q.nc"), self.rows)
        self.assertIn("is an input", self.command("--input=s=in_*.parquet", "--output=q=in_2.parquet", status=2).stderr)

    def test_no_output_or_report_replaces_another_file_of_the_run(self):
        self.frame.to_parquet(self.folder / "v.parquet")
        for link, file in (("v.html", "v.parquet"), ("x.html", "x.nc"), ("table.nc", "places.csv")):
            (self.folder / link).symlink_to(file)
        before = {file: file.read_bytes() for file in self.folder.iterdir() if file.is_file()}
        for words, message in (("--output=q=o.csv --report v.parquet", "writes a web page"),
                               ("--output=q=o.csv --report v.html", "v.parquet is an input"),
                               ("--output=q=x.nc --report x.html", "one place"),
                               ("--output=q=table.nc", "table.nc is an input")):
            with self.subTest(words):
                self.assertIn(message, self.command("--input=s=v.parquet", *words.split(), status=2).stderr)
        self.assertEqual({file: file.read_bytes() for file in self.folder.iterdir() if file.is_file()}, before)

    def test_folders_and_patterns_give_every_kind_but_no_output_and_the_report_names_them(self):
        self.write("s.esp", "CREATE STREAM s (ts TIME, site KEY, temp REAL);")
        (self.folder / "in").mkdir()
        self.write("in/a_1.csv", "PAR1,ts,temp\n0,2024-03-01T00:00:01Z,1\n")
        pd.DataFrame({"ts": ["2024-03-01T00:00:02Z"], "temp": [2]}).to_parquet(self.folder / "in/b_1.parquet")
        pd.DataFrame({"ts": ["2024-03-01T00:00:03Z"], "temp": [3]}).to_parquet(self.folder / "in/c_1")
        decant.to_netcdf(decant.clean(pd.DataFrame({"ts": ["2024-03-01T00:00:04Z"], "temp": [4]}),
                                      "CREATE STREAM s (ts TIME, temp REAL);"), self.folder / "in/d_1.nc")
        files = ["in/a_1.csv", "in/b_1.parquet", "in/c_1", "in/d_1.nc"]
        outputs = ["--output", "s=in/all_clean.parquet", "--report", "in/all_qc.html.gz"]
        self.command("--input", "s=in/{site}_*", *outputs)
        rows = decant.read_parquet(self.folder / "in/all_clean.parquet")
        self.assertEqual(list(zip(rows.site, rows.temp)), [("a", 1), ("b", 2), ("c", 3), ("d", 4)])

        self.write("s.esp", "CREATE STREAM s (ts TIME, temp REAL);")
        done = self.command("--input", "s=in", f"{self.folder}/in/b*", *outputs)
        self.assertEqual(list(decant.read_parquet(self.folder / "in/all_clean.parquet").temp), [1, 2, 3, 4])
        page = gzip.decompress((self.folder / "in/all_qc.html.gz").read_bytes()).decode()
        data = json.loads(re.search('id="data">([^<]*)', page)[1])
        self.assertEqual(data["command"],
                         f"python -m decant run s.esp --input s=in '{self.folder}/in/b*' {' '.join(outputs)}")
        self.assertEqual([(file["path"], file["bytes"]) for file in data["files"]],
                         [(file, (self.folder / file).stat().st_size) for file in files])
        for text in (done.stderr, data["summary"]):
            self.assertIn("(an output): in/all_clean.parquet, in/all_qc.html.gz", text)
            self.assertIn(f"(read under another name): {self.folder}/in/b_1.parquet", text)

    def test_a_failed_run_leaves_the_old_file(self):
        self.write("q.nc", "as it was")
        self.assertIn("cannot read none.csv", self.command("--input=s=none.csv", "--output=q=q.nc", status=1).stderr)
        self.assertEqual(((self.folder / "q.nc").read_text(), list(self.folder.glob(".*"))), ("as it was", []))

    def test_the_program_points_to_the_package(self):
        done = self.decant("run", "s.esp", "--input=s=s.csv", "--output=q=q.parquet", status=2)
        self.assertIn("python -m decant run", done.stderr)
