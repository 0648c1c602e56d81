"""KEEP OTHERS, and a source's where, set and unmatched."""
import json

from harness import Test, csv_rows, eventually, json_rows, source
from servers import Mosquitto, request

KEEPING = "CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY KEEP OTHERS;"
ODD = r's,z\ one=a\,b\=c,id=1,host=h v=1.5,n=7i,big=18446744073709551615u,ok=t,note="say \"hi\", \\",x=1.0 100000000000'


class KeepOthers(Test):
    def output(self, script, text, *options):
        return self.decant("run", self.write("q.esp", script), f"--input=s={self.write('s.in', text)}",
                           "--quality=none", *options).stdout

    def test_line_protocol_keeps_its_tags_and_the_types_of_its_fields(self):
        self.assertEqual(self.output(KEEPING + "CREATE QUERY q AS FROM s POINT v < 9;", ODD, "--format=line"),
                         r'q,id=1,host=h,z\ one=a\,b\=c v=1.5,n=7i,big=18446744073709551615u,ok=t,'
                         r'note="say \"hi\", \\",x=1.0 100000000000' + "\n")
        self.assertEqual(json_rows(self.output(KEEPING, ODD)), [
            {"ts": "1970-01-01T00:01:40Z", "id": "1", "host": "h", "z one": "a,b=c", "v": 1.5, "n": 7,
             "big": 2 ** 64 - 1, "ok": True, "note": 'say "hi", \\', "x": 1.0}])

    def test_tags_in_any_order_name_one_sensor_and_fields_end_at_a_window(self):
        lines = "s,a=1,b=2 v=1,n=1i 0\ns,b=2,a=1 v=3,n=2i 1\ns,a=1 v=10 2\n"
        rows = json_rows(self.output(KEEPING + "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 1s;", lines))
        self.assertEqual([{name: row[name] for name in row if name not in ("ts", "id")} for row in rows],
                         [{"a": "1", "v": 10}, {"a": "1", "b": "2", "v": 2}])

    def test_json_and_csv_keep_their_values_and_a_column_of_the_query_wins(self):
        others = {"deep": {"a": [1, 'x"']}, "list": [1, 2], "none": None, "text": "7", "n": 7, "line": "a\nb"}
        rows = json_rows(self.output(KEEPING + "CREATE QUERY q AS FROM s VIRTUALIZE 2 * v AS twice;",
                                     json.dumps({"ts": 0, "id": "a", "v": 1, "twice": "old", **others})))
        self.assertEqual(rows, [{"ts": "1970-01-01T00:00:00Z", "id": "a", "v": 1, "twice": 2, **others}])
        rows = json_rows(self.output(KEEPING, "ts,id,v,n,note\n0,a,1,007,fine\n"))
        self.assertEqual((rows[0]["n"], rows[0]["note"]), (7, "fine"))

    def test_csv_output_and_send_carry_them_in_two_columns(self):
        table = self.output(KEEPING, ODD, "--format=csv")
        self.assertEqual(list(csv_rows(table)[0]), ["ts", "id", "_tags", "v", "_fields"])
        direct = self.output(KEEPING, ODD, "--format=line")
        self.assertEqual(self.output(KEEPING, table, "--format=line"), direct)
        daemon = self.serve(KEEPING)
        tail = daemon.tail("s", "FORMAT line QUALITY none")
        self.decant("send", "s", self.write("odd.line", ODD), daemon.server)
        self.assertEqual(tail.lines.readline().decode(), direct)

    def test_whatever_those_columns_hold_the_output_parses(self):
        rows = json_rows(self.output(KEEPING, json.dumps({"ts": 0, "_fields": 'a=j"{",b=1x,=3,c="open'})))
        self.assertEqual([rows[0][name] for name in "abc"], ["{", "1x", "open"])


class Picking(Test):
    STREAM = "CREATE STREAM s (ts TIME, site KEY, id KEY, v REAL FROM 'temperature_C') REPLAY;"

    def rest(self, lines):
        path = self.folder / "rest.txt"
        return eventually(lambda: path.exists() and len(text := path.read_text().splitlines()) >= lines and text)

    def serve_with(self, form, script=STREAM, **picking):
        return self.serve(script, [source("tcp", form, unmatched="rest", **picking)], state="state",
                          sinks={"rest": {"to": "file:rest.txt"}})

    def test_where_may_name_what_the_stream_does_not_and_others_need_not_fit_it(self):
        daemon = self.serve_with("json", stream="s", set={"site": "north"},
                                 where="model = 'Tower' AND radio.rssi > -9 AND v IS NOT NULL AND site = 'north'")
        tail = daemon.tail("s")
        unwanted = ['{"model": "Blind", "temperature_C": "open"}', '{"ts":1,"model":"Tower","radio":{"rssi":-10}}',
                    '{"ts":1,"model":"Tower","radio":{"rssi":"weak"},"temperature_C":1}']
        daemon.feed("\n".join([*unwanted, '{"ts":2,"model":"Tower","radio":{"rssi":-1},"id":7,"temperature_C":5}\n']))
        row = tail.read()
        self.assertEqual((row["site"], row["id"], row["v"]), ("north", "7", 5))
        self.assertEqual(self.rest(3), unwanted)
        self.assertEqual((daemon.show("SOURCES")["passed_over"], daemon.show("STREAMS")["received"]), (3, 1))

    def test_csv_that_is_passed_on_has_its_header(self):
        daemon = self.serve_with("csv", stream="s", where="kind IN (1, 2)")
        daemon.feed("kind,ts,temperature_C\n1,0,5\n3,1,6\n")
        self.assertEqual(self.rest(2), ["kind,ts,temperature_C", "3,1,6"])
        self.assertEqual(daemon.show("STREAMS")["accepted"], 1)

    def test_other_measurements_pass_in_nanoseconds_and_once_across_a_crash(self):
        daemon = self.serve_with("line", precision="s")
        daemon.feed('cpu,host=a n=1i,note="x 5" 17\ns temperature_C=1 17\n')
        daemon.ask("CHECKPOINT;")
        daemon.feed('cpu n=2i\ns temperature_C=1 18\n')
        stamped = self.rest(2)[1]
        self.assertRegex(stamped, r"^cpu n=2i \d{19}$")
        eventually(lambda: daemon.show("STREAMS")["synced"] == 2)
        daemon.crash()
        daemon = self.serve_with("line", precision="s")
        daemon.feed("cpu n=3i 19\n")
        self.assertEqual(self.rest(3), ['cpu,host=a n=1i,note="x 5" 17000000000', stamped, "cpu n=3i 19000000000"])

    def test_http_writes_are_picked_too(self):
        daemon = self.serve(self.STREAM, sinks={"rest": {"to": "file:rest.txt"}}, http={
            "listen": "127.0.0.1:0", "unmatched": "rest", "where": "measurement = 's' AND id <> 'test'"})
        lines = ["cpu n=1i 1", "s,id=test temperature_C=1 1", "s,id=a temperature_C=1 1"]
        self.assertEqual(request(daemon.ports("http")[0], "POST", "/write", "\n".join(lines))[0], 204)
        self.assertEqual(self.rest(2), lines[:2])
        self.assertEqual(daemon.show("STREAMS")["accepted"], 1)

    def test_a_broker_gets_what_is_passed_on_under_its_old_topic(self):
        broker = Mosquitto(self).start()
        take = broker.subscribe("rest/#")
        daemon = self.serve(self.STREAM, [{"connect": broker.url, "topic": "in/{id}", "format": "json", "stream": "s",
                                           "where": "id <> 'bridge'", "unmatched": "rest"}],
                            sinks={"rest": {"to": broker.url, "topic": "rest/{topic}"}})
        eventually(lambda: daemon.show("SOURCES")["connections"])
        broker.publish("in/bridge", '{"state":"online"}')
        self.assertEqual(take(1), [("rest/in/bridge", '{"state":"online"}')])

    def test_a_fault_in_them_is_named_with_its_line(self):
        for key, words in [("where: model = ", "in where"), ("where: a + 1", "a condition is needed"),
                           ("unmatched: nowhere", "no sink 'nowhere'")]:
            config = self.write("bad.yaml", f"sources:\n  - listen: tcp://127.0.0.1:0\n    {key}\n")
            self.assertRegex(self.decant("check", config, status=1).stderr, "bad.yaml:3.*" + words)
