"""Write ten minutes of an office into a folder: simulate.py FOLDER. Somebody is there in every second minute."""
import random
import sys
from pathlib import Path

START = 1_709_287_200
chance = random.Random(1)
lines = {"sound": ["ts,mote,level"], "badges": ["ts,tag"], "motion": ["ts,detector"]}
for second in range(600):
    is_there = second // 60 % 2 == 1
    for number in (1, 2, 3):
        lines["sound"].append(f"{START + second},{number},{chance.gauss(50 if is_there else 38, 8):.1f}")
        if chance.random() < (0.15 if is_there else 0.005):
            lines["motion"].append(f"{START + second},{number}")
    if is_there and chance.random() < 0.4:
        lines["badges"].append(f"{START + second},badge")

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for stream, its_lines in lines.items():
    (folder / f"{stream}.csv").write_text("\n".join(its_lines) + "\n")
