"""The search in another process: decant tune --follow."""
import json
import random
import signal

from harness import Test, eventually

SCRIPT = """CREATE STREAM s (ts TIME, sensor KEY, v REAL) EVERY 1s REPLAY;
CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER AUTO(2s TO 10m) REQUIRE confidence(v) <= 0.5 """
SENSORS = 100


def analytic_window(limit):
    return (2.5758 / limit) ** 2


class Follow(Test):
    def start(self, tune=""):
        self.daemon = self.serve(SCRIPT + tune + "; CREATE QUERY kept AS FROM q INTO archive;", tuning={"cpu": "100%"},
                                 sinks={"archive": {"to": "file:rows.json"}})
        self.seconds, self.noise = 0, random.Random(1).gauss
        self.follower = self.background(self.daemon.process.args[0], "tune", self.daemon.server, "--follow")
        eventually(lambda: self.quality()["tuning"]["follower"])

    def quality(self):
        return self.daemon.ask("SHOW QUALITY q;")

    def feed_until(self, holds):
        def look():
            self.daemon.feed("".join(f"s,sensor=m{sensor} v={self.noise(20, 1):.3f} {1_700_000_000 + second}000000000\n"
                                     for second in range(self.seconds, self.seconds + 20) for sensor in range(SENSORS)))
            self.seconds += 20
            quality = self.quality()
            return holds(quality) and quality
        return eventually(look)

    def settles_for(self, limit):
        """As near to the best window as the daemon's own search must come."""
        self.daemon.ask(f"ALTER QUERY q REQUIRE confidence(v) <= {limit};")
        return self.feed_until(lambda quality: quality["status"] == "met" and limit / 1.5 ** 0.5 <
                               quality["rows"][0]["value"] and 1 <= quality["measures"][6]["value"] /
                               analytic_window(limit) <= 1.5)["tuning"]

    def assert_no_reading_is_lost(self):
        self.daemon.ask("FLUSH s;")
        self.daemon.stop()
        rows = map(json.loads, (self.folder / "rows.json").read_text().splitlines())
        self.assertEqual(sum(row["v_amount"] for row in rows), self.seconds * SENSORS)

    def test_the_daemon_only_checks_and_goes_on_alone_after_a_kill(self):
        self.start()
        for limit in (0.5, 1, 0.35):
            tuning = self.settles_for(limit)
        self.follower.kill()
        proposals = [json.loads(line) for line in self.follower.stdout]
        self.assertGreaterEqual(len(proposals), 3)
        self.assertGreater(tuning["follower_replays"], 2 * tuning["replays"])
        # One replay finds the length of a partition. Then the running and the proposed setting are tried on two.
        self.assertLessEqual(tuning["replays"], 5 * len(proposals))
        self.assertIsNone(self.settles_for(0.7)["follower"])
        self.assert_no_reading_is_lost()

    def test_a_search_that_hangs_is_given_up_and_may_come_back(self):
        self.start()
        self.settles_for(0.5)
        self.follower.send_signal(signal.SIGSTOP)
        eventually(lambda: self.quality()["tuning"]["follower"] is None)
        before = self.settles_for(1)["follower_replays"]
        self.follower.send_signal(signal.SIGCONT)
        eventually(lambda: self.quality()["tuning"]["follower"])
        self.assertGreater(self.settles_for(0.5)["follower_replays"], before)
        self.assert_no_reading_is_lost()

    def test_it_finds_a_setting_for_each_sensor(self):
        self.start("TUNE PER SENSOR")
        quality = self.feed_until(lambda quality: quality["status"] == "met")
        self.assertGreater(quality["tuning"]["follower_replays"], quality["tuning"]["replays"])
        self.assertGreater(len(quality["sensor_parameters"]), 1)
        self.assert_no_reading_is_lost()

    def test_an_unknown_query_is_named(self):
        daemon = self.serve(SCRIPT + ";")
        self.assertIn("nope", self.decant("tune", daemon.server, "--follow", "--query=nope", status=1).stderr)
