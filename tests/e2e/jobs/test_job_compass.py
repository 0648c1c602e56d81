"""An observatory's archive: wide files of three loggers and the site's own tables, beside the same job in pandas."""
import re
import shutil

from harness import ROOT, Test, real_data, unavailable

try:
    import pandas as pd
except ImportError:
    pd = None

PLACE = ["ts", "Logger", "loggernet_variable"]


def reference(data):
    files = []
    for path in sorted((data / "raw").iterdir()):
        title = pd.read_csv(path, nrows=0).columns
        wide = pd.read_csv(path, skiprows=[0, 2, 3], dtype=str).rename(columns={"TIMESTAMP": "ts"})
        files.append(wide.melt("ts", var_name="loggernet_variable").assign(Logger=title[1], Table=title[7]))
    design = pd.read_csv(data / "design_table.csv", dtype=str).dropna(subset="research_name")
    rows = pd.concat(files).merge(design).merge(pd.read_csv(data / "variables_metadata.csv"), on="research_name")
    factors = {formula: float(re.fullmatch(r"x \* (.*)", formula)[1]) for formula in rows.conversion.unique()}
    rows["value"] = rows.value.astype(float) * rows.conversion.map(factors)
    rows["value_flag"] = 1
    rows.loc[rows.low_bound.isna() & rows.high_bound.isna(), "value_flag"] = 2
    rows.loc[(rows.value < rows.low_bound) | (rows.value > rows.high_bound), "value_flag"] = 4
    rows.loc[rows.value.isna(), "value_flag"] = 9
    rows["out_of_service"] = False
    clock = pd.to_datetime(rows.ts).dt.tz_localize(None)
    instruments = rows.groupby(["Site", "Plot", "Instrument_ID"]).groups
    for site, plot, instrument, begin, end in pd.read_csv(data / "WaterLevel600.csv").itertuples(index=False):
        if (site, plot, instrument) in instruments:
            times = clock[instruments[site, plot, instrument]]
            rows.loc[times.index[(times >= begin) & (times < end)], "out_of_service"] = True
    return rows


class Compass(Test):
    def test_one_command_gives_the_rows_that_pandas_does(self):
        if pd is None:
            unavailable("pandas is not installed")
        data = real_data("field/compass")
        for path in data.iterdir():
            (self.folder / path.name).symlink_to(path)
        shutil.copy(ROOT / "tests/e2e/jobs/compass.esp", self.folder)
        summary = self.decant("run", "compass.esp", "--input", "raw=raw/{Logger}_WaterLevel600{probe}_*.dat",
                              "--quality", "none", "--output", "level1=level1.csv").stderr
        self.assertRegex(summary, r"stream raw: (\d+) received, \1 accepted, 0 rejected\n")
        rows = pd.read_csv(self.folder / "level1.csv", float_precision="round_trip")
        self.assertEqual((len(rows), (rows.value_flag == 4).sum(), rows.out_of_service.sum()), (632_888, 12, 16_742))
        rows = rows.drop(columns="probe")
        wanted = reference(data)[rows.columns]
        pd.testing.assert_frame_equal(rows.sort_values(PLACE, ignore_index=True),
                                      wanted.sort_values(PLACE, ignore_index=True), check_exact=True)
