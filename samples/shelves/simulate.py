"""Print a minute of reads from two shelves. Each has five items at first; after 30 s two move from left to right."""
import random

START = 1_709_287_200
chance = random.Random(1)
print("ts,shelf,tag")
for epoch in range(300):
    for tag in range(10):
        place = "left" if tag < (5 if epoch < 150 else 3) else "right"
        for shelf in ("left", "right"):
            if chance.random() < (0.6 if shelf == place else 0.15):
                print(f"{START + epoch / 5:.1f},{shelf},item{tag}")
