"""samples/air: the EPA's published rules, and a calibration that outlasts its reference."""
import collections
import json
import math
import statistics
from datetime import datetime, timedelta

from harness import csv_rows, eventually, json_rows, real_data
from job_folder import SampleDaemon, SampleTest

FITTED, INSECT_DAY = "2024-03-15T01", "2024-03-31"


def rms(errors):
    return math.sqrt(statistics.fmean(error ** 2 for error in errors))


def by_the_epa(messages):
    """For each hour and unit whose channels agree: equation 10 of Barkjohn, Gantt and Clements (2021)."""
    hours = collections.defaultdict(list)
    for message in messages:
        hours[message["DateTime"][:13].replace("/", "-") + ":00:00Z", message["SensorId"]].append(message)
    expected = {}
    for key, its in hours.items():
        a, b, rh = (statistics.fmean(message[name] for message in its)
                    for name in ("pm2_5_cf_1", "pm2_5_cf_1_b", "current_humidity"))
        if not (abs(a - b) >= 5 and 2 * abs(a - b) / (a + b) >= 0.7):
            expected[key] = 0.524 * (a + b) / 2 - 0.0862 * rh + 5.75
    return expected


class Job(SampleTest):
    def setUp(self):
        super().setUp()
        self.copy_sample("air")

    def run_sample(self, purpleair="purpleair.json", monitor="monitor.csv"):
        inputs = [f"--input=purpleair={purpleair}"] + [f"--input=monitor={monitor}"] * bool(monitor)
        return json_rows(self.decant("run", "air.esp", *inputs).stdout)

    def check_epa(self, rows, messages):
        expected = by_the_epa(messages)
        self.assertEqual([(row["ts"], row["unit"]) for row in rows], sorted(expected))
        for row in rows:
            self.assertAlmostEqual(float(row["epa"]), expected[row["ts"], row["unit"]], delta=1e-9)


class Simulated(Job):
    def setUp(self):
        super().setUp()
        self.simulate()
        self.lines = (self.folder / "purpleair.json").read_text().splitlines(keepends=True)
        self.truth = {row["ts"]: float(row["pm25"]) for row in csv_rows((self.folder / "truth.csv").read_text())}

    def check_calibration(self, rows):
        self.assertEqual({row["calibrated"] or None for row in rows if row["ts"] < FITTED}, {None})
        for unit in ("garden", "roof"):
            later = [row for row in rows if row["unit"] == unit and row["ts"] >= FITTED]
            self.assertEqual(len(later), 24 * (46 - (unit == "roof")) - 1)
            errors = [float(row["calibrated"]) - self.truth[row["ts"]] for row in later]
            # The monitor's own noise is 1.
            self.assertLess(rms(errors), 1)
            self.assertLess(rms(errors), rms(float(row["epa"]) - self.truth[row["ts"]] for row in later) / 2)
            held = [abs(error) <= float(row["calibrated_confidence"]) for error, row in zip(errors, later)]
            self.assertGreater(statistics.fmean(held), 0.95)

    def cut_monitor(self, keeps):
        header, *lines = (self.folder / "monitor.csv").read_text().splitlines(keepends=True)
        self.write("monitor.csv", header + "".join(line for hour, line in enumerate(lines) if keeps(hour / 24)))

    def test_run(self):
        rows = self.run_sample()
        self.check_epa(rows, map(json.loads, self.lines))
        self.assertEqual({row["unit"] for row in rows if row["ts"].startswith(INSECT_DAY)}, {"garden"})
        self.check_calibration(rows)

    def test_a_monitor_that_has_an_outage_and_leaves_early(self):
        self.cut_monitor(lambda day: day < 7 or 10 <= day < 10.25)
        self.check_calibration(self.run_sample())

    def test_refits_stop_with_the_monitor(self):
        self.edit("air.esp", "WHERE reference IS NOT NULL", "EVERY 1d")
        self.check_calibration(self.run_sample())

    def test_a_daemon_goes_on_after_a_stop_and_a_crash(self):
        def send(daemon, first_day, end_day):
            part = self.write("part.json", "".join(self.lines[first_day * 1_440:end_day * 1_440]))
            self.decant("send", "purpleair", part, daemon.server)
            daemon.ask("CHECKPOINT;")

        daemon = SampleDaemon(self)
        self.decant("send", "monitor", "monitor.csv", daemon.server)
        send(daemon, 0, 7)
        daemon.stop()
        daemon = SampleDaemon(self)
        send(daemon, 7, 20)
        daemon.crash()
        daemon = SampleDaemon(self)
        send(daemon, 20, 60)
        # The monitor's clock is weeks behind, and holds up no hour.
        eventually(lambda: "2024-04-29T22:00:00Z,roof" in (self.folder / "air.csv").read_text())
        daemon.ask("FLUSH purpleair;")
        daemon.stop()
        rows = csv_rows((self.folder / "air.csv").read_text())
        self.check_epa(rows, map(json.loads, self.lines))
        self.check_calibration(rows)

    def test_a_unit_that_was_away_for_a_month_still_has_its_fit(self):
        rows = self.run_sample()
        self.write("purpleair.json", "".join(
            line for number, line in enumerate(self.lines) if "roof" not in line or not 20 <= number / 1_440 < 50))
        self.assertAlmostEqual(self.run_sample()[-1]["calibrated"], rows[-1]["calibrated"], delta=1e-9)

    def test_live_with_a_monitor_that_is_some_minutes_late_and_then_stops(self):
        start, steps = 1_704_067_200, ["load air.esp", "test live"]
        for minute in range(0, 16 * 1_440, 4):
            hour = minute // 60
            raw = 20 + 2 * (hour % 13)
            steps += ["feed purpleair", f"  {start + 60 * minute},roof,{raw},{raw},{40 + hour % 17}"]
            if minute % 60 == 4 * (hour % 3) and 1 <= hour <= 300:
                steps += ["feed monitor", f"  {start + 3_600 * hour},{10 + (hour - 1) % 13}"]
            steps.append("wait 4m")
        steps += ["expect SHOW MODEL colocation", "  rows  error", "  300  ~0.000", ""]
        self.decant("test", self.write("live.test", "\n".join(steps)))


class RealFiles(Job):
    def test_a_units_own_json(self):
        file = real_data("devices/purpleair/pa2_outdoor_dual_laser.json")
        self.check_epa(self.run_sample(file, None), [json.loads(file.read_text())])

    def test_a_real_channel_beside_a_copy_that_fails(self):
        # The file has only channel B, and no humidity. Channel A is made from it, and fades away to nothing.
        rows = csv_rows(real_data("devices/purpleair/July_B.csv").read_text())
        messages = [{"SensorId": "july", "DateTime": row["created_at"][:19].replace(" ", "T") + "z",
                     "pm2_5_cf_1": float(row["PM2.5_CF1_ug/m3"]) * (1 - number / len(rows)),
                     "pm2_5_cf_1_b": float(row["PM2.5_CF1_ug/m3"]), "current_humidity": 30 + number % 50}
                    for number, row in enumerate(rows)]
        hours = self.run_sample(self.write("july.json", "\n".join(map(json.dumps, messages))), None)
        self.check_epa(hours, messages)
        self.assertTrue(0 < len(hours) < len({message["DateTime"][:13] for message in messages}))

    def test_a_real_co_location(self):
        # No PurpleAir file has a reference, so a benzene sensor stands in for both channels, beside its analyser.
        def number(text):
            return float(text.replace(",", "."))

        cells = [line.split(";") for line in real_data("air/AirQualityUCI.csv").read_text().splitlines()[1:]]
        hours = {datetime.strptime(row[0] + row[1], "%d/%m/%Y%H.%M.%S"): [number(row[i]) for i in (5, 6, 13)]
                 for row in cells if row[0] and number(row[5]) != -200}
        gone = min(hours) + timedelta(days=14)
        self.write("monitor.csv", "".join(
            f"{time + timedelta(hours=1)},{its[0]}\n" for time, its in hours.items() if time < gone))
        self.write("purpleair.json", "".join(f"{time},uci,{raw},{raw},{rh}\n" for time, (_, raw, rh) in hours.items()))
        rows = {datetime.fromisoformat(row["ts"][:-1]): row["calibrated"] for row in self.run_sample()}
        later = [time for time in hours if time > gone]
        self.assertGreater(later[-1] - gone, timedelta(days=365))
        self.assertLess(rms(rows[time] - hours[time][0] for time in later),
                        statistics.pstdev(hours[time][0] for time in later) / 3)
