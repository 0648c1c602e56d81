"""Write an hour of a contact lens line into a folder: simulate.py FOLDER.

The moulds start to wear after 20 minutes, and the lenses get thinner ever faster. The line has failed once
0.8 * centre + edge + skew falls by 0.005 a second.
"""
import random
import sys
from datetime import datetime, timezone
from pathlib import Path

START = 1_709_280_000
WEAR_S = 1200
FAILURE_S = 3000
FAILURE_DRIFT = -0.005


def thinning(second: float) -> float:
    """Of the centre and the edge alike, which have 1.8 of the sum between them."""
    return FAILURE_DRIFT / 1.8 * max(0.0, second - WEAR_S) ** 2 / (2 * (FAILURE_S - WEAR_S))


def main(folder: Path) -> None:
    noise = random.Random(1).gauss
    seconds = range(3600)
    files = {
        "centre": ["ts,thickness", *(f"{START + s},{80 + thinning(s) + noise(0, 0.01):.4f}" for s in seconds)],
        "edges": ["ts,side,thickness", *(f"{START + s},{side},{100 + thinning(s) + noise(0, 0.01):.4f}"
                                         for s in seconds for side in "NESW")],
        "axial": ["ts,offset", *(f"{START + i / 5:.1f},{noise(0.1, 0.003):.4f}" for i in range(5 * len(seconds)))],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / f"{name}.csv").write_text("\n".join(lines) + "\n")
    print(f"The line fails at {datetime.fromtimestamp(START + FAILURE_S, timezone.utc):%Y-%m-%dT%H:%M:%SZ}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
