"""samples/weather: TOA5 files in a watched folder."""
import collections
import csv
import math
from datetime import datetime, timedelta

from harness import csv_rows, eventually, real_data
from jobs import Job

CLIMAVUE = "devices/toa5/Compass_GWI_W_411_ClimaVue50_15min_20221010000018.dat"


def records(text):
    lines = text.splitlines()
    return list(csv.DictReader([lines[1], *lines[4:]]))


def in_utc(local):
    return f"{local + timedelta(hours=5):%Y-%m-%dT%H:%M:%SZ}"


def grouped(rows, **start_of_window):
    groups = collections.defaultdict(list)
    for row in rows:
        inside = datetime.fromisoformat(row["TIMESTAMP"]) - timedelta(seconds=1)
        groups[in_utc(inside.replace(second=0, minute=0, **start_of_window))].append(row)
    return groups


class Weather(Job):
    SAMPLE = "weather"

    def await_readings(self, count):
        eventually(lambda: self.daemon.show("STREAMS")["received"] >= count)
        self.assertEqual(self.daemon.show("STREAMS")["accepted"], count)

    def finish(self):
        self.daemon.ask("FLUSH weather;")
        self.daemon.stop()

    def output(self, name, station):
        return [row for row in csv_rows((self.folder / name).read_text()) if row["station"] == station]

    def check_station(self, station, rows):
        readings = self.output("readings.csv", station)
        self.assertEqual([(row["ts"], float(row["raw"] or "inf")) for row in readings],
                         [(in_utc(datetime.fromisoformat(row["TIMESTAMP"])),
                           float(row["AirT_C_Avg"].replace("NAN", "inf"))) for row in rows])
        days, rain = grouped(rows, hour=0), self.output("rain.csv", station)
        self.assertEqual([row["ts"] for row in rain], list(days))
        for row in rain:
            self.assertAlmostEqual(float(row["rain"]), sum(float(each["Rain_mm_Tot"]) for each in days[row["ts"]]))
        hours, wind = grouped(rows), self.output("wind.csv", station)
        self.assertEqual([row["ts"] for row in wind], list(hours))
        for row in wind:
            east, north = (sum(float(each["WS_ms_S_WVT"]) * part(math.radians(float(each["WindDir_D1_WVT"])))
                               for each in hours[row["ts"]]) for part in (math.sin, math.cos))
            self.assertAlmostEqual(math.remainder(float(row["direction"]) - math.degrees(math.atan2(east, north)), 360),
                                   0)
        return readings, {row["ts"][:10]: float(row["rain"]) for row in rain}

    def test_two_stations_through_a_rotation_and_a_restart(self):
        logs = self.folder / "loggers"
        self.start()
        self.simulate()
        self.await_readings(192)
        (logs / "hill_ClimaVue.dat").rename(logs / "hill_ClimaVue.dat.backup")
        self.simulate()
        self.await_readings(384)
        self.daemon.stop()
        self.simulate()
        self.start()
        self.await_readings(576)
        self.finish()
        for station in ("hill", "marsh"):
            files = sorted(logs.glob(station + "*"), reverse=True)
            readings, _ = self.check_station(station, [row for file in files for row in records(file.read_text())])
            self.assertEqual(len(readings), 288)
            for row in readings:
                # The spike test also fails the spike's two neighbours.
                flag = {"16:45": "4", "17:00": "4", "17:15": "4", "20:00": "9"}.get(row["ts"][11:16], "1")
                self.assertEqual(row["raw_flag"], flag, row)
                hour = int(row["ts"][11:13]) + int(row["ts"][14:16]) / 60 - 5
                self.assertAlmostEqual(float(row["temp"]), 15 - 5 * math.cos((hour - 3) * math.pi / 12), delta=0.6)

    def test_a_real_file_that_grows_in_pieces(self):
        content = real_data(CLIMAVUE).read_bytes()
        (self.folder / "loggers").mkdir()
        self.start()
        for start in range(0, len(content), 50_000):
            with (self.folder / "loggers" / real_data(CLIMAVUE).name).open("ab") as file:
                file.write(content[start:start + 50_000])
            self.await_readings(content[:start + 50_000].count(b"\n") - 4)
        self.finish()
        rows = records(content.decode())
        _, rain = self.check_station("Compass_GWI_W_411", rows)
        stamped = sum(float(row["Rain_mm_Tot"]) for row in rows if row["TIMESTAMP"].startswith("2022-10-01"))
        next_midnight = next(float(row["Rain_mm_Tot"]) for row in rows if row["TIMESTAMP"] == "2022-10-02 00:00:00")
        self.assertAlmostEqual(rain["2022-10-01"], stamped - 2.329 + next_midnight)
