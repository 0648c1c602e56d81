"""samples/alerts, with a real HTTP server for its webhook."""
import bisect
import collections
import http.server
import json
import math
import random
import statistics
import sys
import threading
from datetime import datetime, timezone

from harness import eventually, real_data
from job_folder import SampleDaemon, SampleTest
from servers import free_port

MINUTE, HOUR, DAY = 60, 3_600, 86_400
START = 1_709_251_200
# A vote is stamped with a time in its window. It is told at the window's end, plus the lateness.
VOTE_DELAY = 6 * MINUTE

Call = collections.namedtuple("Call", "mote column event time")


def seconds(text):
    return datetime.fromisoformat(text.rstrip("Z")).replace(tzinfo=timezone.utc).timestamp()


def room(hours, fault, since=0):
    """Five motes. `fault` is given the hour and what mote 1 would read; None is no reading."""
    chance = random.Random(since)
    for time in range(since * HOUR, hours * HOUR, 30):
        for mote in range(1, 6):
            temp = 21 + mote / 5 + 2 * math.sin(time / 20_000) + chance.gauss(0, 0.05)
            if (temp := fault(time / HOUR, temp) if mote == 1 else temp) is not None:
                yield START + time, mote, round(temp, 2)


class Job(SampleTest):
    def setUp(self):
        super().setUp()
        self.copy_sample("alerts")
        bodies = self.bodies = []

        class Hook(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response_only(204)
                self.end_headers()

        hook = http.server.HTTPServer(("127.0.0.1", 0), Hook)
        threading.Thread(target=hook.serve_forever, args=[0.02]).start()
        self.addCleanup(hook.server_close)
        self.addCleanup(hook.shutdown)
        self.edit("decant.yaml", ":7490", f":{hook.server_port}")

    def play(self, readings, daemon=None):
        """Gives all the calls so far."""
        daemon = daemon or SampleDaemon(self)
        text = "".join(f"{time:.3f},lab,{mote},{temp}\n" for time, mote, temp in readings)
        self.decant("send", "motes", self.write("motes.csv", text), daemon.server)
        daemon.ask("CHECKPOINT;")
        eventually(lambda: daemon.show("SINKS")["queued"] == 0)
        repeats = len(lines := text.splitlines()) - len(set(lines))
        self.assertEqual((daemon.show("STREAMS")["rejected"], daemon.show("SINKS")["lost"]), (repeats, 0))
        return [Call(int(body["sensor"].split(",")[1]), body["column"], body["event"], seconds(body["seen"]))
                for body in self.bodies]


class Simulated(Job):
    def check(self, readings, *expected, daemon=None):
        """Each is an event of mote 1, and the hours between which it must come."""
        calls = self.play(readings, daemon)
        self.assertEqual([(call.mote, call.event) for call in calls], [(1, event) for event, _, _ in expected])
        for call, (_, earliest, latest) in zip(calls, expected):
            self.assertTrue(earliest <= (call.time - START) / HOUR <= latest, (call, earliest, latest))

    def test_the_readme(self):
        port = free_port()
        self.edit("decant.yaml", r":\d+/alerts", f":{port}/alerts")
        hook = self.background(sys.executable, self.folder / "webhook.py", str(port))
        self.decant("send", "motes", self.write("motes.csv", self.simulate()), SampleDaemon(self).server)
        lines = [hook.stdout.readline().split()[:3] for _ in range(6)]
        self.assertEqual([(sensor, event) for _, sensor, event in lines],
                         [(f"lab,{mote}", f"{event}:") for mote, alert in enumerate(("silent", "stuck", "outvoted"), 1)
                          for event in (alert, "recovered")])
        for (time, _, _), hour in zip(lines, (4, 6, 9, 11, 15, 17)):
            self.assertTrue(0 <= seconds(time) - START - hour * HOUR <= 2 * HOUR, time)

    def test_the_last_sensor_dies_by_the_wall_clock(self):
        self.edit("alerts.esp", "EVERY 30s LATENESS 1m SILENT AFTER 5m", "EVERY 100ms LATENESS 0 SILENT AFTER 1s")
        daemon = SampleDaemon(self)
        daemon.feed("motes,room=a,mote=1 temp=20\n")
        eventually(lambda: self.bodies)
        daemon.feed("motes,room=a,mote=1 temp=21\n")
        eventually(lambda: len(self.bodies) > 1)
        self.assertEqual([(body["sensor"], body["event"]) for body in self.bodies[:2]],
                         [("a,1", "silent"), ("a,1", "recovered")])

    def test_a_sensor_that_dies_twice(self):
        self.check(room(6, lambda hour, temp: None if 1 <= hour < 2 or 3 <= hour < 4 else temp),
                   ("silent", 1, 1.1), ("recovered", 2, 2), ("silent", 3, 3.2), ("recovered", 4, 4))

    def test_one_that_limps_back_is_not_told_again(self):
        self.check(room(8, lambda hour, temp: None if 2 < hour < 6 and round(hour * 120) % 30 else temp),
                   ("silent", 2, 2.1), ("recovered", 2.25, 2.25))

    def test_one_that_is_stuck_but_for_glitches(self):
        self.check(room(12, lambda hour, temp: (0 if round(hour * 120) % 100 == 0 else 23) if 3 <= hour < 9 else temp),
                   ("stuck", 3, 3.2), ("recovered", 9, 11))

    def test_one_that_is_stuck_from_its_start(self):
        self.check(room(2, lambda hour, temp: 21), ("stuck", 0.5, 0.6))

    def test_a_value_that_is_constant_in_all_sensors_is_not_stuck(self):
        self.check((time, mote, 21) for time, mote, _ in room(12, lambda hour, temp: temp))

    def test_a_constant_sensor_that_is_alone(self):
        self.check(((START + 30 * number, 1, 21) for number in range(1_200)), ("stuck", 8.5, 8.6))

    def test_one_that_jumps_out_of_range(self):
        self.check(room(8, lambda hour, temp: temp + 100 * (3 <= hour < 5)), ("outvoted", 3, 3.25), ("recovered", 5, 6))

    def test_one_that_is_wrong_on_and_off(self):
        # Each good spell would do for a first recovery, but not for a second.
        self.check(room(24, lambda hour, temp: temp + 5 * (4 <= hour < 17 and 1 <= hour % 3 < 1.5)),
                   ("outvoted", 4, 4.25), ("recovered", 4.5, 7), ("outvoted", 7, 7.25), ("recovered", 16.5, 21))

    def test_one_that_is_forgotten_in_trouble_recovers_from_each_alert(self):
        self.check(room(36, lambda hour, temp: temp if hour < 3 or hour >= 33 else 30 if hour < 5 else None),
                   ("stuck", 3, 3.2), ("silent", 5, 5.1), ("recovered", 33, 33), ("recovered", 33, 35))
        self.assertEqual([body["column"] for body in self.bodies], ["temp", "", "", "temp"])

    def test_an_alert_stays_open_across_a_restart_and_a_new_query(self):
        def fault(hour, temp):
            return temp + 100 * (3 <= hour < 7)

        daemon = SampleDaemon(self)
        self.check(room(5, fault), ("outvoted", 3, 3.25), daemon=daemon)
        daemon.stop()
        self.edit("alerts.esp", "-10 AND 50", "-20 AND 60")
        self.check(room(10, fault, since=5), ("outvoted", 3, 3.25), ("recovered", 7, 8))


class IntelLab(Job):
    def setUp(self):
        super().setUp()
        self.motes = collections.defaultdict(list)
        for file in real_data("intel-lab").glob("Node*.txt"):
            for date, time, _, mote, temp, *_ in map(str.split, file.read_text().splitlines()):
                whole, _, fraction = time.partition(".")
                self.motes[int(mote)].append((seconds(f"{date}T{whole}") + float("0." + fraction), float(temp)))
        self.assertEqual(len(self.motes), 9)
        for readings in self.motes.values():
            readings.sort()

    def play_motes(self):
        return self.play(sorted((time, mote, temp) for mote, its in self.motes.items() for time, temp in its))

    def level(self, mote, time):
        end = bisect.bisect(self.motes[mote], (time + VOTE_DELAY,))
        return statistics.median(temp for _, temp in self.motes[mote][end - 3:end])

    def check_failures(self, calls):
        failed = {mote: next(time for time, temp in its if temp > 50) for mote, its in self.motes.items()}
        for mote, hot in failed.items():
            # It is the last word on that mote's temperature, since none of them gets well.
            alert = [call for call in calls if call.mote == mote and call.column][-1]
            self.assertIn(alert.event, ("outvoted", "stuck"), mote)
            self.assertTrue(hot - DAY < alert.time + VOTE_DELAY <= hot + HOUR, (alert, hot))
            # And it is about this failure: the mote is by then warmer than those that last for over a day more.
            sound = [self.level(other, alert.time) for other in failed if failed[other] > alert.time + DAY]
            self.assertGreater(self.level(mote, alert.time), statistics.median(sound or [25]) + 1, alert)

    def check_silences(self, calls):
        for mote, its in self.motes.items():
            silences = [call.time for call in calls if call.mote == mote and call.event == "silent"]
            times = [time for time, _ in its]
            gaps = [(last, back) for last, back in zip(times, times[1:]) if back - last > 5 * MINUTE]
            for last, back in gaps:
                if back - last > 2 * HOUR:
                    self.assertEqual(sum(last < time <= last + HOUR + 1 for time in silences), 1, (mote, last))
            self.assertLess(len(silences), len(gaps) / 10, mote)

    def test_five_weeks(self):
        calls = self.play_motes()
        self.check_failures(calls)
        self.check_silences(calls)
        for subject in {call[:2] for call in calls}:
            is_recovery = [call.event == "recovered" for call in calls if call[:2] == subject]
            self.assertEqual(is_recovery, [turn % 2 == 1 for turn in range(len(is_recovery))], subject)
        early = [call for call in calls if call.event in ("stuck", "outvoted") and call.time < seconds("2004-03-17")]
        for call in early:
            self.assertEqual([other for other in early if other.mote == call.mote and
                              abs(other.time - call.time) < 7 * DAY], [call])
        cold = next(time for time, temp in self.motes[6] if abs(temp - 1.7) < 0.1)
        self.assertLess([call for call in calls if call.mote == 6 and call.column][-1].time, cold)

    def test_mote_6_is_caught_at_1_7_degrees_even_without_the_heat_before(self):
        # Its cold readings are moved to a time when it was well, and they take the place of all its later ones.
        start = seconds("2004-03-05T12:00")
        cold = [time for time, temp in self.motes[6] if temp == 1.731]
        self.motes[6] = [its for its in self.motes[6] if its[0] < start] + [(start + t - cold[0], 1.731) for t in cold]
        alert, = [call for call in self.play_motes() if call.mote == 6 and call.column]
        self.assertIn(alert.event, ("outvoted", "stuck"))
        self.assertTrue(start <= alert.time + VOTE_DELAY <= start + HOUR, alert)
