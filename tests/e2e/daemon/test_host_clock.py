"""Steps of the host's clock, and the time for which a daemon is down, lose no reading and raise no alert."""
import time
from pathlib import Path

import harness
from harness import eventually

HOUR = 3600


class HostClock(harness.Test):
    def step_to(self, offset_s):
        Path(self.write("offset.new", str(offset_s))).rename(self.folder / "offset")

    def start(self, script):
        return self.serve(script, state="state", environment={
            "CLOCK_OFFSET": str(self.folder / "offset"),
            "LD_PRELOAD": str(Path(harness.DECANT).parent / "tests/libstepped_clock.so")})

    def setUp(self):
        super().setUp()
        self.step_to(0)

    def send(self, daemon, sensors="abc", stamp=""):
        daemon.feed("".join(f"s,id={sensor} v=1 {stamp}".strip() + "\n" for sensor in sensors))

    def events(self, daemon):
        """The queries of these tests pass sys.health on to `alerts`."""
        return daemon.ask("SHOW QUERIES;")["rows"][0]["emitted"]

    def assert_none_late(self, daemon, count):
        stream = daemon.show("STREAMS")
        self.assertEqual((stream["received"], stream["accepted"]), (count, count), stream)

    COUNTS = "CREATE STREAM s (id KEY, v REAL); CREATE QUERY q AS FROM s SMOOTH count(v) AS n OVER 10s;"

    def test_readings_after_a_step_back_are_used_and_survive_a_crash(self):
        daemon = self.start(self.COUNTS)
        self.send(daemon)
        self.step_to(-HOUR)
        self.send(daemon)
        self.assert_none_late(daemon, 6)
        eventually(lambda: daemon.show("STREAMS")["synced"] == 6)
        daemon.crash()
        daemon = self.start(self.COUNTS)
        self.send(daemon)
        self.assert_none_late(daemon, 9)

    def test_a_step_back_while_the_daemon_is_down(self):
        daemon = self.start(self.COUNTS)
        self.send(daemon)
        daemon.stop()
        self.step_to(-HOUR)
        daemon = self.start(self.COUNTS)
        self.send(daemon)
        self.assert_none_late(daemon, 6)

    def test_a_step_forward_does_not_make_the_sensors_own_times_late(self):
        daemon = self.start("CREATE STREAM s (ts TIME, id KEY, v REAL) LATENESS 10m;"
                            "CREATE QUERY q AS FROM s SMOOTH count(v) AS n OVER 10s;"
                            "CREATE STREAM probe (v REAL) LATENESS 0;"
                            "CREATE QUERY ticks AS FROM probe SMOOTH count(v) AS n OVER 100ms;")
        self.send(daemon, stamp=time.time_ns())
        self.step_to(HOUR)
        # A window that closes by itself shows that the daemon has looked at its clock since.
        ticks = daemon.tail("ticks")
        daemon.feed("probe v=1\n")
        ticks.read()
        self.send(daemon, stamp=time.time_ns())
        stream = next(row for row in daemon.ask("SHOW STREAMS;")["rows"] if row["name"] == "s")
        self.assertEqual((stream["received"], stream["accepted"]), (6, 6))

    def test_after_an_outage_one_senders_backlog_makes_no_other_late(self):
        script = ("CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s LATENESS 20s;"
                  "CREATE QUERY q AS FROM s SMOOTH count(v) AS n OVER 5s;")
        daemon = self.start(script)
        start = int(time.time())
        self.send(daemon, stamp=start * 10**9)
        daemon.stop()
        self.step_to(120)
        daemon = self.start(script)
        for sensor in "abc":
            daemon.feed("".join(f"s,id={sensor} v=1 {start + second}000000000\n" for second in range(1, 121)))
        self.assert_none_late(daemon, 363)

    WATCHED = "CREATE STREAM s (id KEY, v REAL) EVERY 1m LATENESS 0; CREATE QUERY alerts AS FROM sys.health;"

    def test_a_restart_raises_no_alert(self):
        for end in ("stop", "crash"):
            with self.subTest(end):
                self.setUp()
                daemon = self.start(self.WATCHED)
                self.send(daemon)
                eventually(lambda: daemon.show("STREAMS")["synced"] == 3)
                getattr(daemon, end)()
                self.step_to(HOUR)
                daemon = self.start(self.WATCHED)
                self.send(daemon, "ab")
                self.assertEqual({row["state"] for row in daemon.ask("SHOW SENSORS;")["rows"]}, {"ok"})
                self.assertEqual(self.events(daemon), 0)
                daemon.stop()

    def test_a_sensor_that_died_during_a_restart_is_found(self):
        script = "CREATE STREAM s (id KEY, v REAL) EVERY 1s SILENT AFTER 3s LATENESS 0;"
        daemon = self.start(script)
        self.send(daemon)
        daemon.stop()
        self.step_to(HOUR)
        daemon = self.start(script)

        def states():
            self.send(daemon, "ab")
            return {row["sensor"]: row["state"] for row in daemon.ask("SHOW SENSORS;")["rows"]}
        eventually(lambda: states() == {"a": "ok", "b": "ok", "c": "silent"}, pause_s=0.2)

    def test_a_step_forward_raises_no_alert(self):
        daemon = self.start(self.WATCHED)
        self.send(daemon)
        self.step_to(HOUR)
        self.send(daemon)
        self.assert_none_late(daemon, 6)
        self.assertEqual(self.events(daemon), 0)
