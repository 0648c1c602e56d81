"""`decant infer` declares a kind of signal only where the name and the data agree."""
import math
import random
import re
from itertools import accumulate

from harness import Test, real_data

KIND = r"(\w+) REAL (COUNTER(?: WRAPS AT \d+)?|ANGLE|PULSES|STEPS)"


def growing(rows, most=20, start=1000):
    chance = random.Random(rows)
    return list(accumulate((chance.randint(1, most) for _ in range(rows - 1)), initial=start))


def noisy(values, sigma):
    chance = random.Random(1)
    return [round(value + chance.gauss(0, sigma), 2) for value in values]


def sunshine(rows):
    return [round(max(0, 3000 * math.sin(row * math.pi / 48)), 1) for row in range(rows)]


class Kinds(Test):
    def script_of(self, text):
        return self.decant("infer", self.write("a.csv", text)).stdout

    def script(self, **columns):
        return self.script_of(f"ts,{','.join(columns)}\n" + "".join(
            f"{1_700_000_000 + 900 * row},{','.join(map(str, cells))}\n"
            for row, cells in enumerate(zip(*columns.values()))))

    def kinds(self, **columns):
        return dict(re.findall(KIND, self.script(**columns)))

    def test_counters(self):
        meter = growing(100)
        self.assertEqual(self.kinds(
            energy=meter, rxBytes=meter[:60] + [value - meter[59] for value in meter[60:]],
            count=meter[:50] + [0] + meter[51:], rain_mm=[row // 10 * 0.25 + 3 for row in range(100)]),
            dict.fromkeys(("energy", "rxbytes", "count", "rain_mm"), "COUNTER"))
        self.assertEqual(self.kinds(total_kWh=[5.1, 5.3, 5.3, 5.4, 5.9]), {"total_kwh": "COUNTER"})
        self.assertEqual(self.kinds(x=growing(300)), {"x": "COUNTER"})

    def test_a_wrap_is_told_from_a_reset(self):
        meter = growing(100, most=300, start=60_000)
        self.assertEqual(self.kinds(counter=[value % 65536 for value in meter]), {"counter": "COUNTER WRAPS AT 65536"})
        self.assertEqual(self.kinds(counter=[value % 63000 for value in meter]), {"counter": "COUNTER"})

    def test_each_sensor_is_judged_in_order_of_time(self):
        lines = [f"{1_700_000_000 + 60 * row},{name},{value * scale}\n"
                 for row, value in enumerate(growing(50)) for name, scale in (("a", 1), ("b", 7))]
        self.assertIn("energy REAL COUNTER", self.script_of("ts,id,energy\n" + "".join(reversed(lines))))

    def test_what_only_rises_for_a_while_is_no_counter(self):
        warming = [value / 100 for value in growing(300)]
        self.assertEqual(self.kinds(temp=warming, x=warming, total_power=warming, water_level=growing(300)), {})
        self.assertEqual(self.kinds(x=range(0, 900, 3)), {})
        self.assertEqual(self.kinds(energy=sunshine(20), count=growing(20)), {})
        self.assertEqual(self.kinds(energy=sunshine(400), total=noisy([50] * 400, 3)), {})

    def test_angles(self):
        wind = [round(value % 360) for value in noisy([350] * 50, 30)]
        self.assertEqual(self.kinds(
            WindDir=wind, heading=wind, wind_dir_sd=wind, x=wind, direction=[value % 16 for value in wind],
            dir=[value * 3 for value in wind], course=[value - 180 for value in wind]),
            {"winddir": "ANGLE", "heading": "ANGLE"})

    def test_a_bearing_may_be_part_of_a_machine(self):
        warm, wind = noisy([60] * 50, 2), [round(value % 360) for value in noisy([350] * 50, 30)]
        self.assertEqual(self.kinds(bearing=warm, bearing_2=[0] + warm[1:], bearing_degC=warm, course=warm), {})
        self.assertEqual(self.kinds(bearing=wind, compass_bearing=warm),
                         {"bearing": "ANGLE", "compass_bearing": "ANGLE"})

    def test_pulses(self):
        showers = ([0] * 30 + [0.2, 1.4, 0.6, 0.2]) * 6
        self.assertEqual(self.kinds(rain=showers, ac_power=sunshine(204), x=showers, strikes=noisy([9] * 204, 1),
                                    precip=[0] * 150 + [0.2] * 54), {"rain": "PULSES"})

    def test_steps(self):
        on = [row // 25 % 2 for row in range(200)]
        self.assertEqual(self.kinds(
            temp_setpoint=[18 + 3 * x for x in on], heating=on, pump_power=noisy([900 * x for x in on], 4),
            room_temp=[18 + x for x in on], power=sunshine(200), setpoint=noisy(on, 1)),
            dict.fromkeys(("temp_setpoint", "heating", "pump_power"), "STEPS"))

    def test_suggestions(self):
        script = self.script(sensorID=[7] * 40, seq=growing(40, most=2), kwh=growing(40), t=noisy([20] * 40, 1))
        self.assertEqual(re.findall("-- (SMOOTH.*)", script),
                         ["SMOOTH t USING auto", "SMOOTH increase(kwh) AS kwh_increase OVER 1h"])
        self.decant("run", self.write("a.esp", script.replace("-- SMOOTH", "SMOOTH")), "--input=a=a.csv")
        self.assertNotIn("auto", self.script(kwh=growing(5), packet_no=growing(5)))

    def test_real_files(self):
        for name, kinds in (
                ("devices/ndbc/44013.txt", {"wdir": "ANGLE", "mwd": "ANGLE"}),
                ("field/vlinder/datafile.csv",
                 {"neerslagintensiteit": "PULSES", "neerslagsom": "COUNTER", "windrichting": "ANGLE"}),
                ("field/solar/serf_east_15min_ac_power.csv", {}), ("field/epa/toco_toucan_RT01_raw.csv", {})):
            self.assertEqual(dict(re.findall(KIND, self.decant("infer", real_data(name)).stdout)), kinds, name)
