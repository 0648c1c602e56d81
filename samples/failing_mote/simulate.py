"""Print a day of three motes in a room of 18 to 24 degrees. All have spikes, and from noon mote 3 drifts away."""
import math
import random

START = 1_709_251_200
chance = random.Random(1)
print("ts,mote,temp")
for second in range(0, 86_400, 30):
    for mote in (1, 2, 3):
        temp = 21 - 3 * math.cos(2 * math.pi * second / 86_400) + 0.1 * mote + chance.gauss(0, 0.05)
        if mote == 3:
            temp += 90 * (max(0, second - 43_200) / 43_200) ** 2
        print(f"{START + second},{mote},{85 if chance.random() < 0.01 else temp:.2f}")
