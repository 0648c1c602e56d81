"""The counts of causes, in SHOW SENSORS, /metrics and the summary of a run."""
import json
import re

from harness import Test, eventually
from servers import request

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s LATENESS 0 REPLAY FORGET AFTER 10m;"
CHECKED = "CREATE QUERY q AS FROM s FLAG v USING range(suspect => (0, 30)) POINT v < 50 ELSE NULL;"
ODD = 'a "b" \\ c'


def readings(seconds, **faults):
    """Each sensor has a function from the second to what it reads too high by."""
    return "".join(json.dumps({"ts": 1_700_000_000 + second, "id": name, "v": 20 + second % 7 / 10 + fault(second)})
                   + "\n" for second in seconds for name, fault in faults.items())


def sound(_second):
    return 0


def wild(second):
    """Of ten readings, one fails the POINT and two only the FLAG."""
    return {0: 70, 3: 15, 6: 15}.get(second % 10, 0)


class Daemon(Test):
    def send(self, daemon, lines):
        self.decant("send", "s", self.write("s.json", lines), daemon.server)

    def test_a_sensor_whose_rows_a_point_rejects_is_faulty_until_they_pass_again(self):
        def start():
            return self.serve(STREAM + "CREATE QUERY q AS FROM s POINT v < 30;", http="127.0.0.1:0", state="state")

        def sensors():
            rows = json.loads(request(daemon.ports("http")[0], "GET", "/sensors")[1])["rows"]
            return {row["sensor"]: (row["condition"], row["rejected"]) for row in rows}

        daemon = start()
        self.send(daemon, readings(range(30), a=sound, b=wild))
        self.assertEqual(sensors(), {"a": ("ok", 0), "b": ("faulty", 9)})
        for first in range(30, 10_000, 200):
            self.send(daemon, readings(range(first, first + 200), a=sound, b=sound))
            if sensors()["b"][0] == "ok":
                break
        self.assertEqual(sensors(), {"a": ("ok", 0), "b": ("ok", 9)})
        daemon.stop()
        daemon = start()
        self.assertEqual(sensors(), {"a": ("ok", 0), "b": ("ok", 9)})

    def sensors(self, daemon, field):
        return {row["sensor"]: row[field] for row in daemon.ask("SHOW SENSORS;")["rows"]}

    def test_two_queries_double_nothing_and_each_takes_its_counts_away(self):
        daemon = self.serve(STREAM + CHECKED + "CREATE QUERY r AS FROM s POINT v < 50 ELSE NULL;"
                            "CREATE QUERY reader AS FROM r VIRTUALIZE v + 1 AS w;")
        self.send(daemon, readings(range(100), a=wild, b=sound))
        self.assertEqual(self.sensors(daemon, "causes"), {"a": {"point": 10, "range": 20}, "b": {}})
        self.assertEqual(self.sensors(daemon, "causes_by_query")["a"],
                         {"q": {"v": {"point": 10, "range": 20}}, "r": {"v": {"point": 10}}})
        daemon.ask("DROP QUERY q;")
        self.assertEqual(self.sensors(daemon, "causes"), {"a": {"point": 10}, "b": {}})

    def test_the_condition_follows_the_recent_readings(self):
        daemon = self.serve(STREAM + CHECKED)
        self.send(daemon, readings(range(500), a=wild, b=sound, c=lambda second: 70 * (second == 490)))
        self.assertEqual(self.sensors(daemon, "condition"), {"a": "faulty", "b": "ok", "c": "ok"})
        self.assertAlmostEqual(self.sensors(daemon, "recent_causes")["a"], 0.3, delta=0.03)
        self.send(daemon, readings(range(500, 1500), a=sound, b=sound, c=sound))
        self.assertEqual(self.sensors(daemon, "condition")["a"], "ok")
        self.assertEqual(self.sensors(daemon, "causes")["a"], {"point": 50, "range": 100})

    def test_rare_causes_in_a_backlog_that_a_stage_holds_back(self):
        daemon = self.serve(STREAM.replace("LATENESS 0", "LATENESS 5s") + CHECKED)
        self.send(daemon, readings(range(400), a=wild, b=lambda second: 15 * (second % 50 == 0)))
        self.assertEqual(self.sensors(daemon, "condition"), {"a": "faulty", "b": "ok"})
        self.assertEqual(self.sensors(daemon, "causes")["b"], {"range": 8})

    def test_a_forgotten_sensor_starts_again(self):
        daemon = self.serve(STREAM + CHECKED)
        self.send(daemon, readings(range(100), a=wild, b=sound) + readings(range(100, 2000), b=sound) +
                  readings(range(2000, 2010), a=wild, b=sound))
        self.assertEqual(self.sensors(daemon, "causes")["a"], {"point": 1, "range": 2})

    def test_a_crash_neither_loses_nor_doubles_them(self):
        daemon = self.serve(STREAM + CHECKED, state="state")
        self.send(daemon, readings(range(100), a=wild))
        daemon.ask("CHECKPOINT;")
        self.send(daemon, readings(range(100, 150), a=wild))
        eventually(lambda: daemon.show("STREAMS")["synced"] == 150)
        daemon.crash()
        daemon = self.serve(STREAM + CHECKED, state="state")
        self.assertEqual(self.sensors(daemon, "causes"), {"a": {"point": 15, "range": 30}})

    def test_metrics(self):
        daemon = self.serve(STREAM + CHECKED, http="127.0.0.1:0")
        self.send(daemon, readings(range(100), b=sound, **{ODD: wild}))
        text = request(daemon.ports("http")[0], "GET", "/metrics")[1]
        labels = r'stream="s",sensor="a \"b\" \\ c",query="q",column="v"'
        self.assertEqual(re.findall(r"^decant_(?:sensor|query)_causes.*", text, re.M), [
            'decant_query_causes{query="q",column="v",cause="point"} 10',
            'decant_query_causes{query="q",column="v",cause="range"} 20',
            f'decant_sensor_causes{{{labels},cause="point"}} 10', f'decant_sensor_causes{{{labels},cause="range"}} 20'])
        self.assertNotIn('sensor="b"', text)

    def test_the_series_of_a_large_fleet_are_bounded(self):
        queries = "".join(f"CREATE QUERY q{n} AS FROM s POINT v < 50 ELSE NULL;" for n in range(11))
        daemon = self.serve(STREAM + queries, http="127.0.0.1:0")
        self.send(daemon, readings([0], **{f"{n:04}": wild if n >= 100 else sound for n in range(1200)}))
        self.assertEqual(list(self.sensors(daemon, "causes").values()), [{"point": 1}] * 1000)
        text = request(daemon.ports("http")[0], "GET", "/metrics")[1]
        self.assertEqual(text.count("\ndecant_sensor_causes{"), 10_000)
        self.assertIn('decant_query_causes{query="q0",column="v",cause="point"} 1100\n', text)


class Summary(Test):
    def summary(self, script, lines, *options):
        return self.decant("run", self.write("a.esp", script), "--input=s=" + self.write("s.json", lines),
                           *options).stderr

    def test_totals_and_the_worst_sensors_even_if_forgotten(self):
        def until(end):
            return lambda second: wild(second) * (second < end)
        lines = readings(range(100), a=until(10), b=until(40), c=until(20), d=until(30), e=sound)
        self.assertIn("  causes in v: 10 point, 20 range\n    sensor b: 4 point, 8 range\n"
                      "    sensor d: 3 point, 6 range\n    sensor c: 2 point, 4 range\n    and 1 more\n",
                      self.summary(STREAM + CHECKED, lines + readings(range(100, 2000), e=sound)))
        self.assertNotIn("causes", self.summary(STREAM + CHECKED, readings(range(100), e=sound)))

    def test_workers_count_the_same(self):
        lines = readings(range(100), **{str(n): wild for n in range(200)})
        for workers in (1, 2):
            self.assertIn("causes in v: 2000 point, 4000 range\n",
                          self.summary(STREAM + CHECKED, lines, f"--workers={workers}"))

    def test_the_replays_of_tuning_are_not_counted(self):
        script = STREAM + CHECKED[:-1] + " SMOOTH avg(v) AS v OVER AUTO(2s TO 1m) REQUIRE confidence(v) <= 5;"
        summary = self.summary(script, readings(range(3000), a=wild))
        self.assertRegex(summary, r"after [1-9]\d* rounds")
        self.assertIn("causes in v: 300 point, 600 range\n", summary)
