"""Headers, titles, encodings and number marks, in files for streams and for tables."""
import gzip
import json
import os
import subprocess

from harness import DECANT, IS_SANITIZED, Test, csv_rows, eventually, json_rows, source

PASS = "CREATE STREAM s (ts TIME, {}); CREATE QUERY q AS FROM s;"
JOIN = """CREATE STREAM s (ts TIME, id KEY, v REAL); CREATE TABLE t FROM 't.csv';
          CREATE QUERY q AS FROM s JOIN t USING (id)"""
INFLUX = """#group,false,false,true,true
#datatype,string,long,dateTime:RFC3339,double,string
#default,_result,,,,
,result,table,_time,_value,{}
,,0,2024-05-01T10:00:0{}Z,{}

"""


def column(rows, name):
    return [row[name] for row in rows]


class Files(Test):
    def run_file(self, script, text, *options, status=0):
        return self.decant("run", self.write("s.esp", script), f"--input=s={self.write('s.csv', text)}", *options,
                           status=status)

    def rows(self, script, text):
        done = self.run_file(script, text, "--quality=none")
        self.assertIn(" accepted, 0 rejected\n", done.stderr)
        return json_rows(done.stdout)

    def joined(self, table, keys, rest=""):
        self.write("t.csv", table)
        return self.rows(f"{JOIN} {rest};", "ts;id;v\n" + "".join(f"{100 + i};{key};2\n" for i, key in enumerate(keys)))


class Headers(Files):
    def test_a_name_that_comes_twice_is_refused_and_either_can_be_picked(self):
        text = "Time\tHum\tTemp\tHum\tx\tx\n100\t70\t5\t40\t1\t2\n"
        done = self.run_file(PASS.replace("TIME", "TIME FROM 'Time'").format("hum REAL"), text, status=1)
        self.assertIn("2 columns called 'Hum'; pick one with FROM 'Hum#1' or FROM 'Hum#2'", done.stderr)
        script = PASS.replace("TIME", "TIME FROM 'Time'").format("a REAL FROM 'Hum#2', b REAL FROM 'hum#1', temp REAL")
        self.assertEqual([[row[name] for name in ("a", "b", "temp")] for row in self.rows(script, text)], [[40, 70, 5]])

    def test_infer_picks_both(self):
        text = "ts,Hum,Hum\n" + "".join(f"2024-03-01 12:0{minute},70.5,40.5\n" for minute in range(5))
        row = self.rows(self.decant("infer", self.write("s.csv", text)).stdout, text)[0]
        self.assertEqual([value for value in row.values() if isinstance(value, float)], [70.5, 40.5])

    def test_a_title_may_be_long_and_look_like_anything(self):
        for line in ("  Setting {0}    =value {0}", "Channel gain={0}", "key {0},value", "Note {0}"):
            title = "".join(line.format(number) + "\n" for number in range(500))
            rows = self.rows(PASS.format("v REAL"), title + "\nts,v,w\n1700000000,1040,1\n1700000001,1044,1\n")
            self.assertEqual(column(rows, "v"), [1040, 1044], line)

    def test_a_stated_separator(self):
        self.assertEqual(column(self.rows(PASS.format("v REAL"), "sep=|\nts|v\n100|1,5\n"), "v"), [1.5])

    def test_each_table_of_an_influxdb_export_has_its_own_tags(self):
        script = "CREATE STREAM s (ts TIME FROM '_time', room KEY, v REAL FROM '_value'); CREATE QUERY q AS FROM s;"
        tables = [("tank", "1,t0"), ("room", "20,lab"), ("tank", "7,t1"), ("room", "22,hall")]
        rows = self.rows(script, "".join(INFLUX.format(tag, i, cells) for i, (tag, cells) in enumerate(tables)))
        self.assertEqual([(row["room"], row["v"]) for row in rows], [("", 1), ("lab", 20), ("", 7), ("hall", 22)])

    def test_a_header_that_lacks_a_key_is_refused_if_another_column_could_be_it(self):
        script = PASS.format("id KEY, v REAL")
        for cells in (("a", "b"), ("1", "2"), ("1.0", "2.0")):
            text = "ts,battery,device,v\nUTC,V,,°C\n100,3.1,{},1\n101,3,{},9\n".format(*cells)
            self.assertIn("declare id KEY FROM 'device'", self.run_file(script, text, status=1).stderr)
        self.assertEqual(len(self.rows(script, "ts,battery,rssi,v\n100,3,-70,1\n101,3.1,-71,9\n")), 2)
        self.assertEqual(len(self.rows(PASS.format("id KEY FROM FILE, v REAL"), "ts,device,v\n100,a,1\n")), 1)

    def test_a_key_that_the_source_sets_is_not_lacking(self):
        daemon = self.serve(PASS.format("id KEY, v REAL"), [source(form="csv", stream="s", set={"id": "x"}),
                                                            source(form="csv", stream="s")])
        for number in (0, 1):
            daemon.feed("ts,device,v\n1700000000,a,1\n", number)
        eventually(lambda: daemon.show("STREAMS")["received"] == 2)
        self.assertEqual(daemon.show("STREAMS")["reasons"], {"malformed": 1})


class Marks(Files):
    def test_a_grouped_number_is_found_among_lines_that_take_the_short_cut(self):
        for usual, grouped, both in (("998,5", "1.013", "1.013,5"), ("998.5", "1,013", "1,013.5")):
            cells = [usual] * 300 + [grouped] * 300 + [both]
            rows = self.rows(PASS.format("v REAL"), "ts\tv\n" + "".join(f"{1700000000 + i}\t{cell}\n"
                                                                        for i, cell in enumerate(cells)))
            self.assertEqual(column(rows, "v"), [998.5] * 300 + [1013] * 300 + [1013.5])

    def test_one_odd_cell_does_not_change_the_others(self):
        for odd in ("3.301.302,1", '"3,3",1', "3.301,1.234.567", '3.301,"3,4"'):
            for place in (0, 5):
                cells = ["3.301,1"] * 10
                cells[place] = odd
                text = "ts,v,w\n" + "".join(f'"{1700000000 + i}",{cell}\n' for i, cell in enumerate(cells))
                values = column(json_rows(self.run_file(PASS.format("v REAL, w REAL"), text).stdout), "v")
                self.assertEqual(values[:place] + values[place + 1:], [3.301] * 9, odd)

    def test_a_message_or_another_scale_is_no_unit(self):
        for cells, values in ((["503 Error", "20 °C", "21 °C"], [None, 20, 21]), (["900", "1.2 kW"], [900, None])):
            text = "ts,v\n" + "".join(f"{100 + i},{cell}\n" for i, cell in enumerate(cells))
            self.assertEqual(column(json_rows(self.run_file(PASS.format("v REAL"), text).stdout), "v"), values)

    def test_a_sender_whose_later_lines_belie_the_first_is_reported(self):
        daemon = self.serve(PASS.format("v REAL"), [source(form="csv", stream="s")])
        link = daemon.connect(daemon.source_ports[0])
        link.socket.sendall(b"ts;v\n1700000000;1.013\n")
        eventually(lambda: daemon.show("STREAMS")["received"] == 1)
        link.socket.sendall(b"1700000001;998,5\n")
        eventually(lambda: daemon.show("STREAMS")["received"] == 2)
        self.assertIn("such as '1.013' may have been read", daemon.show("STREAMS")["examples"]["bad_value"])

    def test_a_watched_file_is_looked_ahead_in(self):
        self.write("a.csv", "ts;v\n100;1.013\n101;1.013,5\n")
        self.serve("CREATE STREAM s (ts TIME, v REAL) REPLAY; CREATE QUERY q AS FROM s INTO out;",
                   [{"watch": "a.csv", "stream": "s"}], sinks={"out": {"to": "file:out.json"}})
        out = self.folder / "out.json"
        eventually(lambda: out.exists() and out.read_text().count("\n") == 2)
        self.assertEqual(column(json_rows(out.read_text()), "v"), [1013, 1013.5])


class Units(Test):
    def test_the_first_unit_outlives_a_stop_and_a_crash_and_binds_every_sender(self):
        for number, end in enumerate(("stop", "crash")):
            def start():
                return self.serve("CREATE STREAM s (ts TIME, v REAL) REPLAY;", [source(form="csv", stream="s")],
                                  state=f"state{number}")
            daemon = start()
            if end == "stop":
                self.decant("send", daemon.server, "s", self.write("c.csv", "100,20 °C\n"))
            else:
                daemon.feed("100,20 °C\n")
            eventually(lambda: daemon.show("STREAMS")["synced"] == 1)
            self.assertEqual(daemon.show("STREAMS")["reasons"], {})
            getattr(daemon, end)()
            daemon = start()
            daemon.feed("101,70 °F\n102,21 °C\n")
            self.decant("send", daemon.server, "s", self.write("f.csv", "103,71 °F\n"), status=1)
            eventually(lambda: daemon.show("STREAMS")["received"] == 4)
            self.assertEqual(daemon.show("STREAMS")["reasons"], {"bad_value": 2})
            self.assertIn("v is in °C", daemon.show("STREAMS")["examples"]["bad_value"])


class Tables(Files):
    def test_a_table_may_be_saved_like_a_stream(self):
        plain = "id;room;height\n1;Süd;2,5\n2;hall;(3)\n"
        header, rows = plain.split("\n", 1)
        for table in ("sep=;\n" + plain, "Sensor places\n" + plain, "Places;;\nOwner;Bob;\n;;\n" + plain,
                      "# made by Bob\n" + plain + "# the end\n", "Rooms; floor; east\n\n" + plain,
                      "key,value\n" * 200 + plain, f"{header}\n;;m\n{rows}", f"{header}\n-;-;[metres]\n{rows}",
                      gzip.compress(("Places\r\n" + plain).encode("utf-16")), ("Places\n" + plain).encode("cp1252")):
            self.assertEqual([(row["room"], row["height"]) for row in self.joined(table, "12")],
                             [("Süd", 2.5), ("hall", -3)], table)

    def test_a_bad_row_is_not_taken_for_a_title_nor_a_row_of_words_for_units(self):
        self.write("t.csv", "id,room\na\nb,hall\nc,lab\n")
        self.assertIn("line 2: it has 1 cells", self.run_file(JOIN + ";", "100,a,1\n", status=1).stderr)
        self.assertEqual(column(self.joined("id,height\na,unknown\nb,3\n", "ab"), "height"), ["unknown", "3"])

    def test_ids_stay_as_written(self):
        table = "id,p,long_number,probe,gain\na,1.1,12345678901234567891,1.10,1.50\nb,1.10,12345678901234567892,1.2,2\n"
        self.assertEqual([list(row.values())[3:] for row in self.joined(table, "ab")],
                         [["1.1", "12345678901234567891", "1.10", 1.5], ["1.10", "12345678901234567892", "1.2", 2]])
        self.assertEqual(column(self.joined(table, "ab", "MERGE avg(v) AS v BY p OVER 1h"), "p"), ["1.1", "1.10"])
        self.assertEqual(column(self.joined(table, "ab", "WHERE p = '1.10'"), "id"), ["b"])

    def test_numbers_in_two_spellings_are_still_numbers(self):
        rows = self.joined("id;gain\na;2,5\nb;2,50\nc;1,0\nd;10\ne;\n", "abcde",
                           "VIRTUALIZE v * gain AS w, gain > 2 AS high, gain = 1 AS one, coalesce(gain, 7) AS g")
        self.assertEqual([(row["w"], row["high"], row["one"], row["g"]) for row in rows],
                         [(5, True, False, 2.5), (5, True, False, 2.5), (2, False, True, 1), (20, True, False, 10),
                          (None, None, None, 7)])

    def test_whole_numbers_match_with_a_point_and_without(self):
        table = "id;room\n1;a\n2.0;b\n1.1;c\n1.10;d\n3;e\n3.0;f\n"
        keys = ("1.0", "1,00", "2", "2.00", "1.1", "1.10", "1.100", "3", "3.0", "01")
        self.assertEqual(column(self.joined(table, keys), "room"), ["a", "a", "b", "b", "c", "d", None, "e", "f", None])

    def test_thousands_in_a_table(self):
        self.assertEqual(column(self.joined("id;p\na;1.013\nb;998,5\n", "ab"), "p"), [1013, 998.5])
        self.assertEqual(column(self.joined("id\tp\na\t1,013\nb\t998.5\n", "ab"), "p"), [1013, 998.5])
        self.assertEqual(column(self.joined("id;p\na;1.013\nb;998\n", "ab"), "p"), [1.013, 998])

    def test_another_column_does_not_make_a_gain_a_thousand_times_larger(self):
        for other in ('"3,4"', "2.100.003"):
            table = f"id,gain,x1\na,1.013,{other}\nb,1.020,{other.replace('3', '5')}\n"
            self.assertEqual(column(self.joined(table, "ab"), "gain"), [1.013, 1.02])
        self.assertEqual(column(self.joined("id;gain;h\na;1.013;2,5\n", "a"), "gain"), ["1.013"])

    def test_the_first_row_and_the_header_are_found(self):
        for table in ("id,room,door\na,hall,A\nb,lab,2\n", "id,room\n\na,hall\nb,lab\nc,room 1012\n",
                      "id,room,no of doors\r\r\na,hall,none\r\r\nb,lab,2\r\r\n",
                      "Sensors\nid,room,gain_2024\na,hall,1.5\nb,lab,2\n"):
            self.assertEqual(column(self.joined(table, "ab"), "room"), ["hall", "lab"], table)

    def test_windows_1252_joins_with_utf_8_as_a_key_and_as_text(self):
        name = "Šárka’s €"
        self.write("t.csv", f"id,room\n{name},lab\n")
        for script in (JOIN, JOIN.replace("id KEY", "id TEXT")):
            rows = self.rows(script + ";", f"ts,id,v\n100,{name},1\n".encode("cp1252"))
            self.assertEqual((rows[0]["id"], rows[0]["room"]), (name, "lab"))


class Formulas(Files):
    ESCAPED = ["=1+1", "+a", "-", "-2+3", "-inf", "@SUM(A1)", "\tx", "\rx", "'=1", "''-a", '=a,"b"\r\n\n c']
    UNCHANGED = ["-5", "+1.5e3", "-.5", "-1,5", "'", "'abc", "'-5", "O'Brien", "a=b"]

    def test_text_stays_text_and_reads_back(self):
        texts = self.ESCAPED + self.UNCHANGED + ["=1"] * 100
        script = PASS.format('id KEY, "=note" TEXT, v REAL')
        lines = "".join(json.dumps({"ts": 100 + i, "id": text, "=note": text, "v": -1}) + "\n"
                        for i, text in enumerate(texts))
        self.run_file(script, lines, "--output=q=out.csv", "--quality=none")
        written = (self.folder / "out.csv").read_bytes()
        cells = [text if text in self.UNCHANGED else "'" + text for text in texts]
        self.assertEqual([(row["id"], row["'=note"], row["v"]) for row in csv_rows(written.decode())],
                         [(cell, cell, "-1.0") for cell in cells])
        self.assertEqual([(row["id"], row["=note"]) for row in self.rows(script, written)], list(zip(texts, texts)))

        self.write("t.csv", written[:written.index(b"'=1,'=1,")].rsplit(b"\n", 1)[0].replace(b"ts,", b"at,", 1)
                   .replace(b",v\n", b",w\n", 1))
        once = texts[:-100]
        rows = self.rows(JOIN + ";", "".join(lines.splitlines(keepends=True)[:len(once)]))
        self.assertEqual(column(rows, "=note"), once)

    def test_a_quality_record_starts_no_formula(self):
        done = self.run_file(PASS.format("id KEY, v REAL"), '100,"a,=1+1",1\n', "--format=csv", "--quality=windows")
        record = done.stdout.splitlines()[-1]
        self.assertIn("_quality", record)
        self.assertNotIn(",=", record)
        self.assertEqual(column(self.rows(PASS.format("id KEY, v REAL"), done.stdout), "id"), ["a,=1+1"])


class HugeFiles(Test):
    def refusal(self, script, name, start, piece):
        with (self.folder / name).open("wb") as file:
            file.write(start)
            for _ in range(60):
                file.write(piece * (1_000_000 // len(piece)))
        with subprocess.Popen([DECANT, "run", self.write("s.esp", script), "--input=s=s.csv"], cwd=self.folder,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            message = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        self.assertEqual(process.returncode, 1, message[:1000])
        self.assertLess(len(message), 5000)
        if not IS_SANITIZED:
            self.assertLess(usage.ru_maxrss, 300_000, message)
        return message

    def test_a_huge_table_is_refused_in_little_memory(self):
        self.write("s.csv", "100,a,1\n")
        for start, piece, cause in ((b"", b"a,", "line 1: the row is longer"), (b"", b",", "line 1: the row is longer"),
                                    (b'id,x\n1,"', b"a\n", "line 2: the row is longer"),
                                    (b"id,x\n", b"1,2\n", "may have 2000000 cells")):
            self.assertIn(cause, self.refusal(JOIN + ";", "t.csv", start, piece))

    def test_so_is_a_huge_header_of_a_stream(self):
        for piece in (b"a,", b",", b"a"):
            self.assertIn("the line is longer", self.refusal(PASS.format("v REAL"), "s.csv", b"ts,v,", piece))
