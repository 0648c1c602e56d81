"""What `decant infer` prints runs on its file, and gives the right rows."""
import re

from harness import Test, json_rows


def hourly(header, *cells):
    return header + "\n" + "".join(f"2024-05-01 {hour:02}:00,{cell}\n" for hour, cell in enumerate(cells))


class Inferred(Test):
    def read(self, text):
        path = self.write("a.csv", text)
        self.script = self.decant("infer", path).stdout
        done = self.decant("run", self.write("a.esp", self.script), f"--input=a={path}", "--quality=none")
        self.summary = done.stderr
        return json_rows(done.stdout)

    def column(self, text, name):
        return [row[name] for row in self.read(text)]

    def units(self, text):
        self.read(text)
        return re.findall(r"UNIT '(.*?)'", self.script)

    def keys(self, text):
        self.read(text)
        return re.findall(r"(\w+) KEY", self.script)


class Times(Inferred):
    def test_times_in_numbers(self):
        for text in ("STATIONS_ID;MESS_DATUM;TT\n  777;2024030123;4.0\n  777;2024030200;2.0\n",
                     "stamp,v\n202403012300,1\n202403020000,2\n",
                     "Date,v\n45352.9583333333,1\n45353,2\n",
                     "Year,Day,Time,v\n2024,61,2300,1\n2024,61,2400,2\n",
                     "101,2024,61,2300,1.5\n101,2024,62,0,2.5\n",
                     "date,time,v\n20240301,2300,1\n20240302,0,2\n",
                     "date,hour,v\n2024-03-01,23,1\n2024-03-02,0,2\n",
                     "Date,Time,v\n01-Mar-24,23:00,1\n01-Mar-24,24:00,2\n",
                     "date,time,v\n2024-03-01,2024-03-01 23:00,1\n2024-03-01,2024-03-02 00:00,2\n"):
            self.assertEqual(self.column(text, "ts"), ["2024-03-01T23:00:00Z", "2024-03-02T00:00:00Z"], text)

    def test_short_dates(self):
        for times, second in (("202402 202403", "2024-03-01T00:00:00Z"), ("2024060 2024061", "2024-03-01T00:00:00Z"),
                              ("240229 240301 240301 240302", "2024-03-01T00:00:00Z"),
                              ("2023 2024", "2024-01-01T00:00:00Z"), ("2099 2100", "1970-01-01T00:35:00Z"),
                              ("202412 202413", "1970-01-03T08:13:33Z")):
            text = "date,v\n" + "".join(f"{time},1\n" for time in times.split())
            self.assertEqual(self.column(text, "ts")[1], second, times)

    def test_a_column_after_an_offset_is_no_part_of_the_time(self):
        self.assertEqual(self.column("ts,id,v\n2024-03-01T12:00:00+01:00,a,1\n", "id"), ["a"])

    def test_seconds_are_not_days(self):
        self.assertEqual(self.column("Time (s),v\n43200,1\n43260,2\n", "ts")[1], "1970-01-01T12:01:00Z")

    def test_a_long_title_and_a_footer(self):
        text = "".join(f"Setting {n} = on\n" for n in range(50)) + hourly("when,p[cm]", 1, 2, 3) + "END\n"
        self.assertIn("p_cm REAL UNIT 'cm'", self.decant("infer", self.write("a.csv", text)).stdout)


class Exports(Inferred):
    def test_influxdb(self):
        def table(tag, value):
            span = "2024-05-01T00:00:00Z,2024-05-02T00:00:00Z"
            return ("#group,false,false,true,true,false,false,true,true,true\n"
                    "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string,"
                    f"string\n#default,_result,,,,,,,,\n,result,table,_start,_stop,_time,_value,_field,_measurement,"
                    f"{tag}\n,,0,{span},2024-05-01T10:00:00Z,{value},temp,env,7\n\n")
        self.assertEqual(self.read(table("shelf", 20)), [
            {"ts": "2024-05-01T10:00:00Z", "field": "temp", "measurement": "env", "shelf": "7", "value": 20}])
        script = self.decant("infer", self.write("a.csv", table("shelf", 20) + table("tank", 21))).stdout
        self.assertEqual(re.findall(r"(\w+) KEY", script), ["field", "measurement", "shelf", "tank"])

    def test_usgs(self):
        readings = (("00:30", "EDT", "Ice"), ("01:30", "EST", "Eqp"), ("02:00", "EST", 108), ("02:30", "EST", 110))
        rows = self.read("# A notice, of some length\n#\n" * 9 + "# retrieved: today\t(host)\n"
                         "agency_cd\tsite_no\tdatetime\ttz_cd\t1_00060\t1_00060_cd\n5s\t15s\t20d\t6s\t14n\t10s\n" +
                         "".join(f"USGS\t0001\t2023-11-05 {at}\t{zone}\t{flow}\tP\n" for at, zone, flow in readings))
        self.assertEqual([(row["ts"][11:16], row["site_no"], row["c_1_00060"]) for row in rows],
                         [("04:30", "0001", None), ("06:30", "0001", None), ("07:00", "0001", 108),
                          ("07:30", "0001", 110)])

    def test_campbell(self):
        text = hourly('"TOA5","a","CR1000"\n"TIMESTAMP","light","t"\n"TS","lux","Deg C"\n"","Avg","Smp"',
                      '5000,"NAN"', '7999,"NAN"', '-7999,"NAN"', '"NAN","NAN"')
        self.assertEqual(self.column(text, "light"), [5000, None, None, None])
        self.assertEqual(self.units(text), ["lux", "Deg C"])

    def test_home_assistant(self):
        self.assertEqual(self.column(hourly("last_changed,state", 20, "unavailable", "unknown", 21), "state"),
                         [20, None, None, 21])
        self.assertIn("0 rejected", self.summary)
        self.assertEqual(self.column(hourly("last_changed,state", "on", "unavailable", "off"), "state"),
                         [True, None, False])


class Columns(Inferred):
    def test_numbers_with_a_few_bad_cells_are_real(self):
        for cells in ([1.5] * 11 + ["5.#9"], ["<0.5", "<0.5", 2], ["20.5 °C", "21 °C"]):
            self.assertIn("v REAL", self.decant("infer", self.write("a.csv", hourly("ts,v", *cells))).stdout)
        self.assertEqual(self.column(hourly("ts,v", "door open", "12a", 3), "v"), ["door open", "12a", "3"])

    def test_units(self):
        header = 'ts,Temp (°C),t2 [degC],"RH, % (LGR S/N: 1)",CO(GT),x(42),y[0],Flow (total) (m3/h)'
        self.assertEqual(self.units(hourly(header, "1,2,3,4,5,6,7")), ["°C", "degC", "%", "m3/h"])
        self.assertEqual(self.units(hourly("ts,t [degC],rh", "20.5 °C,40%", "21 °C,1", "22 °C,2")), ["°C", "%"])
        self.assertEqual(self.units(hourly("ts,t,p\nUTC,[°C],[hPa]", "1,2")), ["°C", "hPa"])
        self.assertEqual(self.units('[{"bt":1709294400,"bu":"Cel","n":"t","v":7},{"n":"t","t":1,"v":8}]'), ["Cel"])
        self.assertEqual(self.units('[{"bt":1709294400,"u":"Cel","n":"t","v":7},{"n":"h","u":"%RH","v":8}]'), [])

    def test_what_tells_rows_of_one_time_apart_is_a_key(self):
        for ids in (("1.1", "1.10"), ("north", "south"), ("12345678901234567890", "12345678901234567891")):
            text = "ts,v,which\n" + "".join(f"2024-05-01 0{hour}:00,{hour}.{place},{name}\n"
                                            for hour in range(3) for place, name in enumerate(ids))
            self.assertEqual(self.keys(text), ["which"])
            self.assertEqual(self.column(text, "which"), [*ids] * 3)
        self.assertEqual(self.keys(hourly("ts,v,sky", "1,clear", "1,clear", "2,cloudy", "2,cloudy")), [])

    def test_columns_of_one_name_are_all_read(self):
        self.assertEqual([list(row.values())[1:] for row in self.read(hourly("ts,Hum,Hum", "70,40"))], [[70, 40]])

    def test_text_from_the_file_stays_text(self):
        rows = self.read(hourly("ts,v [a'); DROP--],\x1b[2Jw,{x},note", "1,1,1,\"a\nb\"", "o'k,1,1,c"))
        self.assertEqual([list(row.values())[1:] for row in rows], [[1, "a\nb"], [None, "c"]])
        self.assertNotIn("\x1b", self.script)
