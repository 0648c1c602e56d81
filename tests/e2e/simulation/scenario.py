"""What a seed draws: streams, readings, queries, and the order in which things happen to them."""
import math
import random
import time
from dataclasses import dataclass

from queries import POOL, draw_names

MINUTE, HOUR, DAY = 60, 3600, 86400
TROUBLES = ("late", "repeats", "edits", "crashes")
CLOSING = 30 * HOUR  # The readings of this last stretch close the windows before it.
ROOMS = ("east", "north", "west")


@dataclass(frozen=True, order=True)
class Reading:
    ts: int
    stream: str
    keys: tuple  # Pairs of a name and a value, like the fields.
    fields: tuple


@dataclass
class Send:
    way: str
    stream: str
    readings: list
    killed_after_s: float = None  # The daemon is killed while it is under way, and it is sent again.


@dataclass
class Replace:
    name: str
    query: str


@dataclass
class Reload:
    scripted: dict
    places: str


@dataclass
class Crash:
    pass


class Scenario:
    def __init__(self, seed, troubles=TROUBLES):
        # Each part has its own random numbers, so that a trouble can be left out and the rest stay as it was.
        self.seed, self.troubles = seed, troubles
        self.draw_streams(self.random("streams"))
        rng = self.random("queries")
        self.first_queries = {name: POOL[name].draw(rng) for name in draw_names(rng, rng.randint(4, 7))}
        self.first_places = self.draw_places(rng)
        self.hub_forms = {name: rng.choice(["http", "line", "json", "csv"]) for name in self.first_queries}
        self.queries, self.places, self.edited = dict(self.first_queries), self.first_places, set()
        self.readings, arrivals = [], []
        for number, (stream, keys) in enumerate(self.sensors):
            readings = self.draw_readings(self.random(f"readings {number}"), stream, keys)
            self.readings += readings
            arrivals += self.draw_arrivals(self.random(f"arrivals {number}"), readings)
        self.events = self.draw_sends(self.random("sends"), sorted(arrivals))
        for trouble, add in (("repeats", self.add_repeats), ("edits", self.add_edits), ("crashes", self.add_crashes)):
            if trouble in troubles:
                add(self.random(trouble))
        self.crashes_in_reprocess = "crashes" in troubles and self.random("reprocess").random() < 0.3

    def random(self, part):
        return random.Random(f"{self.seed} {part}")

    def draw_streams(self, rng):
        self.period = rng.choice([5, 10, 15]) * MINUTE
        self.has_noise = rng.random() < 0.6
        self.is_aligned = rng.random() < 0.5
        is_replay = rng.random() < 0.5
        self.end = 1_714_521_600 if is_replay else int(time.time()) // DAY * DAY
        self.horizon = self.end - CLOSING
        self.start = self.horizon - rng.randint(36, 96) * HOUR
        options = " ".join(filter(None, [
            rng.choice(["", f"EVERY {self.period}s", f"EVERY {self.period}s"]),
            rng.choice(["", "", "LATENESS 10m", "LATENESS 1h"]), rng.choice(["", "", "CLOCK PER SENSOR"]),
            "REPLAY" * is_replay]))
        errors = "ACCURACY 0.1" + " NOISE 0.2" * self.has_noise
        self.streams = (
            f"CREATE STREAM motes (ts TIME, room KEY, mote KEY, v REAL {errors},"
            f" total REAL {rng.choice(['', 'COUNTER'])}{' NOISE 0.01' * self.has_noise}) {options};\n"
            f"CREATE STREAM targets (ts TIME, room KEY, target REAL {errors}) {options};\n"
            "CREATE TABLE places FROM 'places.csv';\n")
        self.motes = [f"m{number}" for number in range(rng.randint(4, 8))]
        self.sensors = [("motes", (("room", ROOMS[number % 3]), ("mote", mote)))
                        for number, mote in enumerate(self.motes)]
        self.sensors += [("targets", (("room", room),)) for room in ROOMS]

    def draw_places(self, rng):
        return "mote,level,bias\n" + "".join(
            f"{mote},{rng.choice(['ground', 'first', 'attic'])},{rng.randint(-8, 8) / 4}\n" for mote in self.motes)

    def is_steady(self, keys):
        """One sensor of each stream is never away. A stream that leaps by MAX AHEAD is taken to have a wrong clock."""
        return keys in (self.sensors[0][1], self.sensors[-1][1])

    def draw_readings(self, rng, stream, keys):
        offset, level, total = 0 if self.is_aligned else rng.randrange(self.period), rng.gauss(20, 0.5), 100
        loss = 0 if self.is_steady(keys) else rng.choice([0, 0.03])
        gap_start = rng.randrange(self.start, self.horizon)
        gap_end = gap_start + (rng.randrange(8 * HOUR) if loss else 0)
        readings = []
        for ts in range(self.start + offset, self.end, self.period):
            value = level + 2 * math.sin(2 * math.pi * (ts - self.start) / DAY) + rng.gauss(0, 0.2)
            value = round(value + (rng.uniform(30, 60) if rng.random() < 0.005 else 0), 3)
            total += rng.randint(1, 12) / 4
            fields = (("v", value), ("total", total)) if stream == "motes" else (("target", value),)
            if ts >= self.horizon or not (rng.random() < loss or gap_start <= ts < gap_end):
                readings.append(Reading(ts, stream, keys, fields))
        return readings

    def draw_arrivals(self, rng, readings):
        """Gives each reading as its time of arrival, the name of its backlog if it is in one, and itself."""
        if "late" not in self.troubles or self.is_steady(readings[0].keys):
            return [(reading.ts, "", reading) for reading in readings]
        jitter, stragglers = rng.choice([0, 0, 25 * MINUTE]), rng.choice([0, 0.003, 0.02])
        outages = []
        for _ in range(rng.choice([0, 1, 1, 2])):
            start = rng.randrange(self.start - 6 * HOUR, self.horizon)
            end = start + rng.choice([HOUR, 6 * HOUR, 2 * DAY]) * rng.uniform(0.5, 1.5)
            # A logger uploads when it is back, or its card is found later.
            outages.append((start, end, end + rng.choice([0, rng.uniform(0, 2 * DAY)])))
        arrivals = []
        for reading in readings:
            delay = rng.uniform(0, 3 * DAY) ** rng.uniform(0.6, 1) if rng.random() < stragglers else 0
            arrival, backlog = reading.ts + delay + rng.uniform(0, jitter), ""
            for start, end, upload in outages:
                if start <= reading.ts < end:
                    arrival, backlog = upload, f"{reading.keys} {start}"
            arrivals.append((min(arrival, self.end), backlog, reading))
        return arrivals

    def draw_sends(self, rng, arrivals):
        sends, due, groups = [], self.start, {}

        def send_all():
            for (backlog, stream), readings in sorted(groups.items()):
                if backlog:
                    rng.choice([list.sort, list.sort, list.reverse, rng.shuffle])(readings)
                sends.append(Send(rng.choice(["http", "http", "feed", "send"]), stream, readings))
            groups.clear()

        for arrival, backlog, reading in arrivals:
            if arrival >= due:
                send_all()
                due = arrival + rng.uniform(0.2, 10) * HOUR
            groups.setdefault((backlog, reading.stream), []).append(reading)
        send_all()
        return sends

    def add_repeats(self, rng):
        """Equal readings within one delivery would all count, so a repeat always comes in another."""
        for send in rng.sample(self.events, len(self.events) // 5):
            after = next(place for place, event in enumerate(self.events) if event is send) + 1
            place = rng.choice([after, rng.randint(after, len(self.events))])
            again = send.readings[rng.choice([0, rng.randrange(len(send.readings))]):]
            later = self.events[place] if place < len(self.events) else None
            if later and later.stream == send.stream and rng.random() < 0.7:
                later.readings = list(dict.fromkeys(again + later.readings))
            else:
                self.events.insert(place, Send(rng.choice(["http", "feed", "send"]), send.stream, again))

    def add_edits(self, rng):
        scripted = dict(self.first_queries)
        for done, place in enumerate(sorted(rng.sample(range(2, len(self.events)), rng.randint(0, 3)))):
            joining = [name for name, query in self.queries.items() if "JOIN places" in query]
            if joining and rng.random() < 0.4:
                self.places = self.draw_places(rng)
                self.edited.update(joining)
                self.events.insert(place + done, Reload(dict(scripted), self.places))
                continue
            name = rng.choice(list(self.queries))
            query = next(text for text in iter(lambda: POOL[name].draw(rng), None) if text != self.queries[name])
            self.queries[name] = query
            self.edited.add(name)
            # A reload passes over a query whose script is as it was.
            if rng.random() < 0.5 or query == scripted[name]:
                self.events.insert(place + done, Replace(name, query))
            else:
                scripted[name] = query
                self.events.insert(place + done, Reload(dict(scripted), self.places))

    def add_crashes(self, rng):
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(self.events))
            if isinstance(self.events[place], Send) and rng.random() < 0.6:
                self.events[place].killed_after_s = rng.choice([0, 0.001, 0.005, 0.02, 0.06])
            else:
                self.events.insert(place + 1, Crash())
