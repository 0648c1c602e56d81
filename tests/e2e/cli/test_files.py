"""Files as people and devices write them, and `decant infer`."""
import csv
import gzip
import json
import re
from datetime import datetime

from harness import Test, json_rows, real_data

SCRIPT = "CREATE STREAM s (ts TIME, id KEY, v REAL); CREATE QUERY q AS FROM s;"
RECORDS = [{"ts": "2024-03-01T12:00:00Z", "id": "é", "v": 1234.5},
           {"ts": "2024-03-01T12:00:01Z", "id": "b", "v": -2.0}]
PLAIN = "ts,id,v\n2024-03-01T12:00:00Z,é,1234.5\n2024-03-01T12:00:01Z,b,-2\n"


def seconds(row):
    return datetime.fromisoformat(row["ts"].replace("Z", "+00:00")).timestamp()


class Spellings(Test):
    def read(self, content, rejected=0, blanked=""):
        done = self.decant("run", self.write("s.esp", SCRIPT), f"--input=s={self.write('s.in', content)}",
                           "--quality=none")
        self.assertIn(f" accepted, {rejected} rejected{blanked}\n", done.stderr)
        return json_rows(done.stdout)

    def test_encodings_and_gzip(self):
        halves = gzip.compress(PLAIN[:20].encode()) + gzip.compress(PLAIN[20:].encode())
        for content in (*(PLAIN.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "latin-1", "utf-8-sig")),
                        gzip.compress(PLAIN.encode("utf-16")), halves):
            self.assertEqual(self.read(content), RECORDS, content[:9])

    def test_gzip_that_is_cut_short_says_so(self):
        done = self.decant("run", self.write("s.esp", SCRIPT), status=1,
                           *[f"--input=s={self.write('s.gz', gzip.compress(PLAIN.encode())[:-9])}"])
        self.assertIn("s.gz: its gzip data is cut short", done.stderr)

    def test_gzip_that_is_damaged_says_so(self):
        whole = gzip.compress(PLAIN.encode())
        for content in (whole[:-8] + bytes(4) + whole[-4:], whole[:-4] + bytes(4), whole + b"rubbish"):
            done = self.decant("run", self.write("s.esp", SCRIPT), f"--input=s={self.write('s.gz', content)}", status=1)
            self.assertIn("s.gz: its gzip data is damaged", done.stderr)

    def test_gzip_with_empty_members_and_members_that_just_fill_a_buffer(self):
        members = (b"", PLAIN.encode().ljust(2 ** 18, b"\n"), b"", b"\n" * 2 ** 19)
        self.assertEqual(self.read(b"".join(map(gzip.compress, members))), RECORDS)

    def test_a_byte_that_is_no_part_of_utf_8_is_windows_1252(self):
        overlong, surrogate, too_high, cut = b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82"
        for odd in (b"\x80\xff", overlong, b"\xe0\x9f\xbf", surrogate, too_high, cut):
            rows = self.read("ts,id,v\n1,é€😀".encode() + odd + b",1\n")
            self.assertEqual(rows[0]["id"], "é€😀" + "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte)
                                                            for byte in odd))

    def test_titles_and_units_are_no_readings(self):
        header, rows = PLAIN.split("\n", 1)
        self.assertEqual(self.read(f"Logger 7, March\n\n{header}\nUTC,,°C\n,,Avg\n{rows}"), RECORDS)
        self.assertEqual(self.read(f"{header}\n2024-03-01T11:00:00Z,b,ERR\n{rows}", blanked=", 1 blanked"),
                         [{"ts": "2024-03-01T11:00:00Z", "id": "b", "v": None}, *RECORDS])
        self.assertEqual(self.read("no header follows this\n" + rows, rejected=1), RECORDS)

    def test_dates_and_numbers_that_can_mean_one_thing(self):
        for time in ("1 Mar 2024 12:00", "Fri, 01 Mar 2024 12:00:00 GMT", "March 1, 2024, 12:00 PM",
                     "01-MAR-2024 12:00", "01.03.2024 12:00:00", "20240301T120000Z"):
            for number in ("1,234.5", "1.234,5", "1 234,5", "1'234.5", "1\u00a0234.5"):
                self.assertEqual(self.read(f"ts;id;v\n{time};é;{number}\n"), RECORDS[:1], (time, number))

    def test_day_numbers_of_a_spreadsheet_are_refused(self):
        for time, refused in (("45352.5", True), ("1700000000", False), ("10", False)):
            done = self.decant("run", self.write("s.esp", SCRIPT), "--input=s=-", stdin=f"ts,id,v\n{time},a,1\n",
                               status=int(refused))
            self.assertEqual("day number" in done.stderr, refused)

    def test_a_config_as_editors_save_it(self):
        config = "control: :7400\nsources:\n  - listen: :7401\n"
        for content in (config.replace("\n", "\r"), config.replace("\n", "\r\n").encode("utf-16")):
            self.decant("check", self.write("a.yaml", content))
        tabbed = self.write("a.yaml", config.replace("  ", "\t"))
        self.assertIn("not tabs", self.decant("check", tabbed, status=1).stderr)

    def test_json_in_other_shapes(self):
        for text in (json.dumps(RECORDS), json.dumps(RECORDS, indent=2), json.dumps(RECORDS, indent=0),
                     "".join(json.dumps(record, indent=2) + "\n" for record in RECORDS),
                     "".join(map(json.dumps, RECORDS)),
                     json.dumps({"meta": {"count": 2}, "feeds": RECORDS}), json.dumps({"data": RECORDS}, indent=1)):
            self.assertEqual(self.read(text), RECORDS, text)
        outer = {"id": "é", "readings": [{"ts": RECORDS[0]["ts"], "v": 1234.5}]}
        self.assertEqual(self.read(json.dumps(outer)), RECORDS[:1])

    def test_an_array_on_one_line_may_be_longer_than_a_line(self):
        records = [{"ts": number, "id": "a } b", "v": number} for number in range(60_000)]
        self.assertEqual([row["v"] for row in self.read(json.dumps(records))], list(range(60_000)))

    def test_an_object_that_is_cut_short_costs_only_itself(self):
        for cut in ('{"ts":1,"v":', '{"ts":1,', '{"ts":1,"id":"a', '{"ts":1,"o":{"a":1}', "{"):
            self.assertEqual(self.read(f"\n{cut}\n".join(map(json.dumps, RECORDS)), rejected=1), RECORDS, cut)


class Infer(Test):
    def read(self, path):
        script = self.decant("infer", path).stdout
        stream = re.search(r"CREATE STREAM (\w+)", script)[1]
        done = self.decant("run", self.write("inferred.esp", script), f"--input={stream}={path}", "--quality=none")
        self.assertIn(" accepted, 0 rejected\n", done.stderr)
        return json_rows(done.stdout)

    def test_fault_5_dates_are_settled_by_the_rest_of_the_file_or_asked_about(self):
        days = "".join(f"03/{day:02}/2024 {hour}:00,{day}\n" for day in (4, 5, 6) for hour in (10, 22))
        self.assertEqual(self.read(self.write("a.csv", "when,v\n" + days))[0]["ts"], "2024-03-04T10:00:00Z")
        script = self.decant("infer", self.write("b.csv", "when,v\n03/04/2024 10:00,1\n03/04/2024 11:00,2\n")).stdout
        self.assertIn("add FORMAT '%d/%m/%Y %H:%M' or FORMAT '%m/%d/%Y %H:%M'", script)
        self.assertNotIn("FORMAT", script.split("CREATE STREAM")[1])

    def test_line_protocol_and_files_with_no_header(self):
        self.assertEqual(self.read(self.write("a.lp", "air,room=a t=1.5,on=true 1000000000\n")),
                         [{"ts": "1970-01-01T00:00:01Z", "room": "a", "t": 1.5, "on": True}])
        self.assertEqual(self.read(self.write("b.txt", "2024-03-01 12:00:00 7.5\n2024-03-01 12:00:30 8\n"))[1],
                         {"ts": "2024-03-01T12:00:30Z", "c3": 8})

    def test_times_in_other_places(self):
        for text in ("year,month,day,hour,v\n2024,3,1,12,7\n", ",v\n2024-03-01 12:00:00,7\n", "time,v\n2024030112,7\n",
                     '{"status":"ok","data":[{"ts":1709294400,"v":7}]}', '[{"bt":1709294400,"n":"t","v":7}]'):
            row = self.read(self.write("a.txt", text))[0]
            self.assertEqual((row["ts"], row["v"]), ("2024-03-01T12:00:00Z", 7), text)

    def test_every_file_of_a_device_reads(self):
        # The count of rows, and the first row's time and one value, as the file has them.
        expected = {"6265.csv": (49, "2019-11-05T13:00:00Z", "temp", 21.855),
                    "20024354_comma.csv": (51, "2021-04-08T21:00:00Z", "rh", 43.792),
                    "20024354_semicolon.txt": (51, "2021-04-08T21:00:00Z", "rh", 43.792),
                    "44013.txt": (6508, "2022-04-21T00:00:00Z", "pres", 1029.6),
                    "July_B.csv": (1999, "2021-07-01T04:00:52Z", "pm2_5_atm_ug_m3", 9.86),
                    "xaa_excerpt.jsonl": (11, "2022-06-09T07:08:27Z", "temperature_c", 13.5),
                    "TestLogger_Hourly_1.dat": (3, "2021-06-18T21:00:00Z", "airt_c_42", 26.29),
                    "uplink_full.json": (1, "2022-01-19T19:02:34.007345025Z",
                                         "uplink_message_decoded_payload_temperature_2", 4.2),
                    "issue798_aqara_glitch.txt": (4, "2019-03-04T02:47:49.052Z", "temperature", -100),
                    "AirQualityUCI.csv": (9357, "2004-03-10T18:00:00Z", "co_gt", 2.6)}
        for path in (*real_data("devices").glob("*/*"), *real_data("air").iterdir()):
            if path.parent.name == "line_protocol":
                continue
            with self.subTest(path.name):
                rows = self.read(path)
                if path.name in expected:
                    column = expected[path.name][2]
                    self.assertEqual((len(rows), rows[0]["ts"], column, rows[0][column]), expected.pop(path.name))
        self.assertEqual(expected, {})

    def test_the_marker_for_no_reading_is_found(self):
        path = real_data("air/AirQualityUCI.csv")
        cells = [row["NO2(GT)"] for row in csv.DictReader(path.read_text().splitlines(), delimiter=";") if row["Date"]]
        self.assertEqual([row["no2_gt"] for row in self.read(path)], [None if c == "-200" else int(c) for c in cells])

    def test_senml_resolves_as_the_standard_does(self):
        for number in range(1, 7):
            rows = self.read(real_data(f"devices/senml/ex{number}.json"))
            resolved = json.loads(real_data(f"devices/senml/ex{number}.gen.resolved.json").read_text())
            # The first two have no times of their own.
            self.assertEqual(sorted((row["n"], row["u"], seconds(row) * (number > 2), row["v"]) for row in rows),
                             sorted((one["n"], one["u"], one["t"] * (number > 2), one["v"]) for one in resolved))
