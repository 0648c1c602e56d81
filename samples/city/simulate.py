"""Write three days of six buses in a city into a folder: simulate.py FOLDER.

NO2 follows the refinery, land use, the rush hours and the wind; not the museum, nor the pressure. One reading in 30
is a spike or is missing. The column `truth` is what the sensor should have read.
"""
import math
import random
import sys
from pathlib import Path

START = 1_709_251_200
EXTRA_BY_STRIP = (12, 4, -6, 4)
chance = random.Random(1)
buses, weather = ["ts,bus,lat,lon,district,no2,truth"], ["ts,wind,pressure"]
wind = 0.0
for second in range(0, 3 * 86_400, 120):
    if second % 1_800 == 0:
        wind = chance.uniform(0, 8)
        weather.append(f"{START + second},{wind:.1f},{chance.gauss(1013, 5):.0f}")
    for bus in range(6):
        north = math.sin(second / (1_100 + 170 * bus) + bus)
        east = math.sin(second / (1_900 - 130 * bus) + 2 * bus)
        lat, lon, strip = 44.8 + 0.04 * north, 20.46 + 0.07 * east, min(3, int(2 * (east + 1)))
        to_refinery_km = math.hypot(111.2 * (lat - 44.8), 78.9 * (lon - 20.4))
        rush = 8 * math.cos(2 * math.pi * (second // 3_600 - 7) / 12)
        truth = 40 + 45 * math.exp(-to_refinery_km / 3) + EXTRA_BY_STRIP[strip] + rush - 2 * wind + chance.gauss(0, 2)
        read = chance.choice(("", f"{truth + 60:.1f}")) if chance.random() < 1 / 30 else f"{truth:.1f}"
        buses.append(f"{START + second},{bus},{lat:.5f},{lon:.5f},{'SN'[north > 0]}{strip + 1},{read},{truth:.1f}")

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
(folder / "buses.csv").write_text("\n".join(buses) + "\n")
(folder / "weather.csv").write_text("\n".join(weather) + "\n")
