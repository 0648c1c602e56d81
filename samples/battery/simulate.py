"""Four thermometers in cold stores, for two days. Any arguments are passed on to Mosquitto's clients."""
import json
import math
import random
import subprocess
import sys
import threading
import time
from collections.abc import Iterable

START, MINUTE, HOUR = 1_709_251_200, 60, 3600
DEVICES = ("1", "2", "3", "4")
periods = dict.fromkeys(DEVICES, float(MINUTE))


def temperature(device: str, second: int) -> float:
    """From 30 h to 36 h, the door of store 4 is opened again and again."""
    loading = 1.5 * (1 - math.cos(second * math.tau / (0.75 * HOUR))) if 30 * HOUR <= second < 36 * HOUR else 0
    return 4 + 0.3 * math.sin(second * math.tau / (24 * HOUR) + int(device)) + (loading if device == "4" else 0)


def listen(messages: Iterable[str]) -> None:
    for message in messages:
        order = json.loads(message)
        periods[order["sensor"]] = order["period"]


def main() -> None:
    options = [*sys.argv[1:], "-q", "1", "-t"]
    noise = random.Random(1).gauss
    last, sent = dict.fromkeys(DEVICES, -math.inf), dict.fromkeys(DEVICES, 0)
    with subprocess.Popen(["mosquitto_sub", *options, "stores/+/period"], stdout=subprocess.PIPE, text=True) as inbox, \
            subprocess.Popen(["mosquitto_pub", "-l", *options, "stores/readings"], stdin=subprocess.PIPE,
                             text=True) as outbox:
        threading.Thread(target=listen, args=[inbox.stdout], daemon=True).start()
        for second in range(0, 48 * HOUR, MINUTE):
            for device in DEVICES:
                if second - last[device] < periods[device]:
                    continue
                last[device], sent[device] = second, sent[device] + 1
                reading = {"ts": START + second, "device": device,
                           "temp": round(noise(temperature(device, second), 0.02), 2)}
                print(json.dumps(reading), file=outbox.stdin, flush=True)
            time.sleep(0.005)
        inbox.terminate()
    for device in DEVICES:
        print(f"device {device} sent {sent[device]} of {48 * HOUR // MINUTE} readings")


if __name__ == "__main__":
    main()
