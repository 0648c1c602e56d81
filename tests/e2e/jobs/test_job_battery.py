"""samples/battery: devices that obey sys.tuning, through a real broker."""
import re
import runpy
from datetime import datetime
from statistics import fmean

from harness import IS_SANITIZED, eventually, json_rows
from jobs import Job
from servers import Mosquitto

HOUR = 3600


class Battery(Job):
    SAMPLE = "battery"

    def test_devices_sleep_wake_with_their_signal_and_keep_the_limit(self):
        broker = Mosquitto(self).start()
        daemon = self.start({1883: broker.port})
        eventually(lambda: "subscribed to" in daemon.log.read_text())
        sent = [int(count) for count in re.findall(r"sent (\d+)", self.simulate("-h", "127.0.0.1", "-p", broker.port))]
        eventually(lambda: self.shown("STREAMS")["stores"]["accepted"] == sum(sent))
        self.assertEqual({row["state"] for row in self.shown("SENSORS", "sensor").values()}, {"ok"})
        daemon.ask("FLUSH stores;")
        daemon.stop()
        world = runpy.run_path(str(self.folder / "simulate.py"))
        rows = {(row["device"], (int(datetime.fromisoformat(row["ts"]).timestamp()) - world["START"]) // HOUR): row
                for row in json_rows((self.folder / "means.json").read_text())}
        self.assertEqual(len(rows), 4 * 48)
        self.assertEqual(sum(row["temp_amount"] for row in rows.values()), sum(sent))
        errors = [abs(row["temp"] - fmean(world["temperature"](device, second)
                                          for second in range(hour * HOUR, (hour + 1) * HOUR, 60)))
                  for (device, hour), row in rows.items()]
        self.assertGreaterEqual(fmean(error <= 0.2 for error in errors), 0.97)
        # The devices run on whatever the daemon's speed, so a slow one is obeyed late.
        if not IS_SANITIZED:
            self.assertLess(max(sent[:3]), 0.25 * 48 * 60)
            self.assertGreater(rows["4", 34]["temp_amount"], 2 * rows["4", 28]["temp_amount"])
            self.assertGreater(fmean(row["temp_completeness"] for row in rows.values()), 0.97)
