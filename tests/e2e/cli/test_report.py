"""`decant run --report`: the figures in the page. tests/console/report.test.js looks at it in a browser."""
import json
import math
import os
import random
import re
from collections import Counter
from datetime import date, datetime, timedelta
from unittest import mock
from zoneinfo import ZoneInfo

from harness import Test, json_rows

START = 1_711_670_400  # 2024-03-29T00:00:00Z. Two days later Rome's clocks go forward.
STREAM = "CREATE STREAM s (ts TIME ZONE 'Europe/Rome', room KEY, id KEY, v REAL) EVERY 30m;"


def five_days():
    """Sensor 1 has an outage, 2 has faults and nulls, and 3 dies."""
    noise = random.Random(1)
    lines = ["ts,room,id,v"]
    for step in range(240):
        for sensor in (1, 2, 3):
            value = round(20 + 3 * math.sin(step / 8) + noise.gauss(0, 0.1), 2)
            if sensor == 2:
                value = {30: 35, 90: -999, 91: -999, 150: "", 151: "", 152: ""}.get(step, value)
            if not (sensor == 1 and 60 <= step < 130) and not (sensor == 3 and step >= 200):
                lines.append(f"{START + 1800 * step},{'aab'[sensor - 1]},{sensor},{value}")
    return "\n".join(lines) + "\n"


def by_day(series):
    days = series["detail"]["days"]
    return {date(1970, 1, 1) + timedelta(days["first"] + i): share for i, share in enumerate(days["completeness"])}


def gaps_in_steps(series, step_s=1800):
    return [((gap["from"] / 1000 - START) / step_s, (gap["to"] / 1000 - START) / step_s, gap["readings"])
            for gap in series["detail"]["gaps"]]


class Reporting(Test):
    def report(self, script, readings, *options):
        """Gives the first section's series by their keys."""
        self.rows = self.run_query(script, "--report=qc.html", *options, s=readings)
        self.page = (self.folder / "qc.html").read_text()
        self.data = json.loads(re.search(r'id="data">(.*?)</script>', self.page)[1])
        self.section = self.data["sections"][0]
        return {",".join(series["key"]): series for series in self.section["series"]}


class Figures(Reporting):
    def test_a_day_is_as_complete_as_a_window_over_it(self):
        daily = "CREATE QUERY daily AS FROM q SMOOTH avg(v) AS v OVER 1d ZONE 'Europe/Rome';"
        for stream, stages in (*((STREAM, stages) for stages in (
                "", "POINT v > 0", "POINT v > 0 ELSE NULL SMOOTH v USING auto", "WHERE id <> '2' AND v < 22",
                "DEADBAND v 1", "COMPRESS v WITHIN 0.5", "RESAMPLE EVERY 30m", "SMOOTH avg(v) AS v OVER 1h",
                "SMOOTH avg(v) AS v OVER 1d ZONE 'Europe/Rome'", "MERGE avg(v) AS v BY room")),
                (STREAM.replace("Rome'", "Rome' MARKS END"), ""),
                (STREAM.replace(";", " PERIOD CASE id WHEN '2' THEN 600 END;"), "")):
            with self.subTest(stages):
                script = f"{stream} CREATE QUERY q AS FROM s {stages}; {daily}"
                found = self.report(script, five_days(), "--output=q=q.json", "--output=daily")
                self.assertGreater(len(self.rows), 7)
                for row in self.rows:
                    day = datetime.fromisoformat(row["ts"]).astimezone(ZoneInfo("Europe/Rome")).date()
                    own = by_day(found[",".join(row[key] for key in self.section["keys"])])[day]
                    self.assertAlmostEqual(own, row["v_completeness"] or 0, 4, row)

    def test_gaps_and_who_is_in_trouble(self):
        found = self.report(STREAM + "CREATE QUERY q AS FROM s;", five_days())
        self.assertEqual([(key, its["trouble"], its["silent"]) for key, its in found.items()],
                         [("a,1", True, False), ("b,3", True, True), ("a,2", False, False)])
        self.assertEqual([gaps_in_steps(its) for its in found.values()],
                         [[(59, 130, 70)], [(199, 239, 40)], [(149, 153, 3)]])
        for series, readings in zip(found.values(), (170, 200, 237)):
            self.assertAlmostEqual(series["completeness"], readings / 240, 5)
        self.assertEqual(by_day(found["b,3"])[date(2024, 4, 3)], 0)
        self.assertEqual((self.section["sensors"], self.section["in_trouble"]), (3, 2))

    def test_with_no_period_the_spacing_shows_gaps_and_a_new_pace_is_none(self):
        minutes = [0, 5, 10, *range(30, 500, 5), *range(600, 1000, 5), *range(1000, 1441, 20)]
        found = self.report("CREATE STREAM s (ts TIME, v REAL); CREATE QUERY q AS FROM s;",
                            "ts,v\n" + "".join(f"{START + 60 * minute},1\n" for minute in minutes))
        self.assertEqual(gaps_in_steps(found[""], 60), [(495, 600, 20), (10, 30, 3)])
        rows = len(minutes) - 1
        self.assertEqual(list(by_day(found[""]).values()), [round(rows / (rows + 23), 5), 1])

    def test_counts_are_those_of_the_output_and_the_rows_do_not_change(self):
        script = STREAM + """CREATE QUERY q AS FROM s POINT v < 22.9 OR id <> '3' POINT v > 0 ELSE NULL
                             FLAG v USING range(suspect => (17.2, 30), fail => (0, 33)) SMOOTH v USING auto;"""
        readings = five_days() + "noon,a,1,3\n"
        found = self.report(script, readings)
        self.assertEqual(self.rows, self.run_query(script, s=readings))
        rows = self.run_query(script.rstrip(";") + " VIRTUALIZE cause(v) AS why;", s=readings)
        for key, series in found.items():
            own = [row for row in rows if key.endswith(row["id"])]
            flags = Counter(row["v_flag"] for row in own)
            self.assertEqual(series["causes"], Counter(row["why"] for row in own if row["why"]))
            self.assertEqual([series[name] for name in ("values", "repaired", "suspect", "fail")],
                             [sum(row["v"] is not None for row in own), sum(row["v_repaired"] is True for row in own),
                              flags[3], flags[4]])
            marks = Counter()
            for _, kind, count, *_ in series["detail"]["plot"]["marks"]:
                marks[kind] += count
            for kind in ("repaired", "blanked", "rejected", "suspect", "fail"):
                self.assertEqual(marks[kind], series[kind])
        self.assertGreater(min(found["a,2"]["repaired"], found["a,2"]["fail"], found["a,1"]["suspect"]), 0)
        stream, query = self.data["accounts"]
        self.assertEqual((stream["received"], stream["rejected"], query["passed"]), (611, 1, len(rows)))
        self.assertEqual([(its["reason"], its["count"]) for its in stream["rejects"] + query["rejects"]],
                         [("bad_time", 1), ("point", 610 - len(rows)), ("point", 2)])
        self.assertEqual(found["b,3"]["rejected"], 610 - len(rows))
        self.assertEqual([(its["path"], its["rows"]) for its in self.data["files"]], [(str(self.folder / "s.in"), 610)])

    def test_raw_readings_follow_a_new_name_a_merge_and_new_keys(self):
        def raw_range(series):
            values = [value for _, *extremes in series["detail"]["plot"]["raw"] for value in extremes]
            return (min(values), max(values)) if values else None

        renamed = self.report(STREAM + "CREATE QUERY q AS FROM s SELECT 1000 * v AS milli;", five_days())
        self.assertEqual(raw_range(renamed["a,2"]), (-999, 35))
        self.assertGreater(raw_range(renamed["a,1"])[0], 16)
        merged = self.report(STREAM + "CREATE QUERY q AS FROM s MERGE avg(v) AS mean BY room;", five_days())
        self.assertEqual(raw_range(merged["a"]), (-999, 35))
        self.assertGreater(raw_range(merged["b"])[0], 16)
        self.write("t.csv", "id,floor\n1,up\n2,down\n3,up\n")
        rekeyed = self.report(STREAM + "CREATE TABLE t FROM 't.csv'; CREATE QUERY q AS FROM s JOIN t USING (id) "
                                       "MERGE avg(v) AS v BY floor;", five_days())
        self.assertEqual({key: raw_range(its) for key, its in rekeyed.items()}, {"up": None, "down": None})
        self.assertEqual([(its["name"], its["sensors"]) for its in self.data["sections"]], [("q", 2), ("s", 3)])
        self.assertEqual([(its["name"], its["rows"]) for its in self.data["tables"]], [("t", 3)])

    def test_a_late_reading_stays_late(self):
        readings = "ts,room,id,v\n" + "".join(f"{START + 1800 * step},a,1,{step}\n" for step in (0, 1, 9, 10, 2, 11))
        for query in ("", "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 1h;"):
            self.report(STREAM + query, readings, "--as-arrived")
            self.assertEqual(self.rows, self.run_query(STREAM + query, "--as-arrived", s=readings))
            self.assertIn(self.data["summary"], self.decant("run", "run.esp", "--input=s=s.in", "--as-arrived").stderr)

    def test_an_output_with_no_rows_or_no_measurements(self):
        for query in ("WHERE v > 99", "SELECT v > 0 AS sound"):
            self.assertEqual(self.report(f"{STREAM} CREATE QUERY q AS FROM s {query};", five_days()), {})
            self.assertEqual(self.section["rows"], len(self.rows))


class Bounds(Reporting):
    def test_thinning_loses_no_spike(self):
        spikes = {7: 1e6, 12_345: -40.125, 12_346: 77, 44_999: 3}
        found = self.report("CREATE STREAM s (ts TIME, v REAL NOISE 1) EVERY 1s; CREATE QUERY q AS FROM s;",
                            "ts,v\n" + "".join(f"{START + i},{spikes.get(i, 1)}\n" for i in range(45_000)),
                            "--output=q=/dev/null")
        plot = found[""]["detail"]["plot"]
        self.assertLessEqual(len(plot["raw"]), 20_000)
        for points in ([its[1:] for its in plot["raw"]], [its[2:4] for its in plot["cleaned"]]):
            self.assertEqual({value for extremes in points for value in extremes}, {1, *spikes.values()})
        self.assertEqual(plot["cleaned"][100][4:], [2.58, 2.58])
        with mock.patch.dict(os.environ, TMPDIR=str(self.folder / "none")):
            done = self.decant("run", "run.esp", "--input=s=s.in", "--output=q=/dev/null", "--report=qc.html", status=1)
        self.assertIn("set TMPDIR", done.stderr)
        self.assertEqual((self.folder / "qc.html").read_text(), self.page)

    def test_a_large_fleet_is_counted_in_full_and_its_worst_come_first(self):
        lines = [f"{START + 1800 * step},a,{sensor},{'' if (sensor, step) == (10_049, 0) else 1}\n"
                 for step in range(2) for sensor in range(10_050)]
        found = self.report(STREAM, "ts,room,id,v\n" + "".join(lines), "--output=s=/dev/null")
        self.assertEqual([self.section[name] for name in ("sensors", "in_trouble", "values")], [10_050, 1, 20_099])
        self.assertEqual((next(iter(found)), len(found), sum("detail" in its for its in found.values())),
                         ("a,10049", 10_000, 1000))


class File(Test):
    def setUp(self):
        super().setUp()
        self.write("s.esp", STREAM)
        self.write("s.csv", five_days())

    def test_it_may_be_no_input_and_no_other_output(self):
        for name, message in (("s.csv", "is an input"), ("s.esp", "is an input"), ("o.csv", "one place")):
            done = self.decant("run", "s.esp", "--input=s=s.csv", "--output=s=o.csv", "--report", name, status=2)
            self.assertIn(message, done.stderr)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["s.csv", "s.esp"])

    def test_a_failure_leaves_the_old_page_and_no_new_one(self):
        self.write("bad.csv", "ts,v\nnoon,1\n")
        self.write("old.html", "as it was")
        for name in ("old.html", "new.html"):
            self.decant("run", "s.esp", "--input=s=s.csv", "bad.csv", "--report", name, status=1)
        self.assertEqual([path.read_text() for path in self.folder.glob("*.html*")], ["as it was"])

    def test_a_second_run_on_its_folder_passes_it_over(self):
        for _ in range(2):
            done = self.decant("run", "s.esp", "--input=s=.", "--report=qc.html")
            self.assertEqual(len(json_rows(done.stdout)), 610)
        self.assertIn("(an output): ./qc.html", done.stderr)
