"""Write May's downloads of two pH probes into downloads/, and the river's true pH into truth.csv."""
import math
import random
from datetime import datetime, timedelta
from pathlib import Path

STEP = timedelta(minutes=30)
END = datetime(2024, 6, 1)
# For each visit: its time, the probe's offset as it was left, and its drift in a day from then on.
VISITS = {
    "bridge": [(datetime(2024, 5, 1), 0.002, 0.0248), (datetime(2024, 5, 13, 10), 0.017, 0.0312),
               (datetime(2024, 5, 27, 9), -0.012, 0.027)],
    "weir": [(datetime(2024, 5, 1), 0.053, -0.0215), (datetime(2024, 5, 13, 14), -0.004, -0.0271),
             (datetime(2024, 5, 27, 13), 0.028, -0.024)],
}
FLAT_BATTERY = ("weir", datetime(2024, 5, 25, 3), datetime(2024, 5, 27, 13))
SPIKES = (datetime(2024, 5, 6, 4), datetime(2024, 5, 19, 21, 30))


def true_ph(probe: str, time: datetime) -> float:
    """Algae raise it by day."""
    days = (time - END) / timedelta(days=1)
    return (7.9 if probe == "bridge" else 7.6) + 0.12 * math.sin(2 * math.pi * (days - 0.4)) + 0.05 * math.sin(days / 2)


def main() -> None:
    noise = random.Random(1).gauss
    Path("downloads").mkdir(exist_ok=True)
    truth = ["ts,probe,ph"]
    for probe, visits in VISITS.items():
        for (since, offset, drift), until in zip(visits, [visit[0] for visit in visits[1:]] + [END]):
            lines = ["ts,ph"]
            for time in (since + number * STEP for number in range((until - since) // STEP)):
                truth.append(f"{time},{probe},{true_ph(probe, time):.4f}")
                error = offset + drift * ((time - since) / timedelta(days=1)) + noise(0, 0.008) - 1.5 * (time in SPIKES)
                if probe != FLAT_BATTERY[0] or not FLAT_BATTERY[1] <= time < FLAT_BATTERY[2]:
                    lines.append(f"{time},{true_ph(probe, time) + error:.3f}")
            Path(f"downloads/{probe}_{until:%Y%m%d}.csv").write_text("\n".join(lines) + "\n")
    Path("truth.csv").write_text("\n".join(truth) + "\n")


if __name__ == "__main__":
    main()
