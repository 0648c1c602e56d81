"""The optimizer's thread in a daemon, while statements and readings keep coming."""
import random

from harness import Test, eventually, json_rows

STREAM = "CREATE STREAM s (ts TIME, sensor KEY, v REAL) EVERY 1s REPLAY;"
AVERAGE = "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER AUTO(2s TO 10m) "


class Live(Test):
    def start(self, script, sensors=100, cpu="100%", memory="256MB", **settings):
        self.daemon = self.serve(STREAM + script, tuning={"cpu": cpu, "memory": memory}, **settings)
        self.sensors, self.second, self.noise = sensors, 1_700_000_000, random.Random(1).gauss

    def feed(self, seconds=20):
        self.daemon.feed("".join(f"s,sensor=m{sensor} v={self.noise(20, 1):.3f} {self.second + i}000000000\n"
                                 for i in range(seconds) for sensor in range(self.sensors)))
        self.second += seconds

    def feed_until(self, holds):
        def look():
            self.feed()
            quality = self.daemon.ask("SHOW QUALITY q;")
            return holds(quality) and quality
        return eventually(look)

    def settles_at(self, analytic):
        self.feed_until(lambda quality: quality["status"] == "met" and
                        analytic <= quality["measures"][6]["value"] <= 1.5 * analytic and
                        quality["rows"][0]["value"] > quality["rows"][0]["limit"] / 1.5 ** 0.5)

    def test_it_follows_alter_and_tells_a_sink(self):
        self.start(AVERAGE + "REQUIRE confidence(v) <= 0.5; CREATE QUERY news AS FROM sys.tuning INTO gateway;",
                   sinks={"gateway": {"to": "file:changes.json"}})
        self.assertEqual(self.daemon.ask("SHOW QUALITY q;")["status"], "warming")
        self.settles_at(26.5)
        for limit, analytic in ((1, 6.6), (0.35, 54.1)):
            self.daemon.ask(f"ALTER QUERY q REQUIRE confidence(v) <= {limit};")
            self.settles_at(analytic)
        self.daemon.ask("ALTER QUERY q PAUSE;")
        window = self.daemon.ask("SHOW QUALITY q;")["parameters"]["smooth.window"]
        self.daemon.stop()
        changes = json_rows((self.folder / "changes.json").read_text())
        olds, news = ([change[side] for change in changes] for side in ("old", "new"))
        self.assertEqual(olds + [window], ["2s"] + news)
        self.assertLessEqual({"requirement", "slack"}, {change["cause"] for change in changes})

    def test_a_point_of_the_front_can_be_picked(self):
        self.start(AVERAGE + "REQUIRE granularity <= 30s MINIMIZE PARETO (confidence(v), timeliness);", sensors=20)
        self.feed_until(lambda _: len(self.daemon.ask("SHOW FRONT q;")["rows"]) >= 10)
        front = self.daemon.ask("SHOW FRONT q;")["rows"]
        for better, worse in zip(front, front[1:]):
            self.assertLess(better["confidence(v)"], worse["confidence(v)"])
            self.assertGreater(better["timeliness"], worse["timeliness"])
        self.daemon.ask("ALTER QUERY q PICK 3;")
        self.feed(500)
        quality = self.daemon.ask("SHOW QUALITY q;")
        self.assertEqual(quality["parameters"], front[2]["parameters"])
        self.assertEqual(quality["tuning"]["pinned"], ["smooth.window"])

    def test_a_small_mirror_takes_a_share_of_the_sensors(self):
        self.start(AVERAGE + "REQUIRE confidence(v) <= 1, volume <= 200/s;", sensors=1000, memory="2MB")
        quality = self.feed_until(lambda quality: quality["status"] == "met")
        # 1,000 sensors give 3,200 values a window.
        self.assertTrue(16 <= int(quality["parameters"]["smooth.window"][:-1]) <= 20, quality)
        self.assertLess(quality["tuning"]["mirror_share"], 1)
        self.assertLessEqual(quality["tuning"]["mirror_bytes"], 2 << 20)

    def test_a_query_can_be_changed_and_dropped_while_it_is_being_tuned(self):
        busy = AVERAGE.replace("QUERY", "OR REPLACE QUERY") + "MINIMIZE volume TUNE USING qes(replays => {});"
        self.start(busy.format(100_000), cpu="5%")
        for turn in range(20):
            self.feed()
            self.daemon.ask(("ALTER QUERY q SET smooth.window = 5s;", "ALTER QUERY q RESET ALL;",
                             "ALTER QUERY q REQUIRE confidence(v) <= 1;", busy.format(90_000 + turn))[turn % 4])
        self.feed()
        self.daemon.ask("DROP QUERY q;")
        self.assertEqual(self.daemon.show("STREAMS")["accepted"], 21 * 20 * 100)
