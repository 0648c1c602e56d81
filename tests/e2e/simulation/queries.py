"""The pool of queries that a seed draws from. Each has choices in it, and an edit draws those again."""
import re
from dataclasses import dataclass

SENSOR = ("room", "mote")


@dataclass(frozen=True)
class Template:
    text: str  # {a|b} is a choice.
    keys: tuple = SENSOR
    values: tuple = ("v",)
    flags: tuple = ()
    reads: tuple = ()  # The other queries.
    learns: bool = False
    guesses_motion: bool = False  # Its error bar rests on how the signal has moved, whatever the noise.

    def draw(self, rng):
        return re.sub(r"\{(.*?)\}", lambda choice: rng.choice(choice[1].split("|")), self.text)


POOL = {
    "checked": Template("FROM motes POINT v BETWEEN {0|17.5} AND {22.5|40}", values=("v", "total")),
    "blanked": Template("FROM motes POINT v < {21.5|23|40} ELSE NULL SELECT v, total", values=("v", "total")),
    "tumbling": Template("FROM motes POINT v < {23|40} SMOOTH avg(v) AS v, max(v) AS top, count(*) AS n "
                         "OVER {30m|1h|2h}", values=("v", "top", "n")),
    "sliding": Template("FROM motes SMOOTH {avg|median|min}(v) AS v OVER {2h|3h} EVERY {30m|1h}"),
    "daily": Template("FROM motes SMOOTH {sum|avg|last}(v) AS v OVER 1d ZONE '{Europe/Rome|UTC}'"),
    "counted": Template("FROM motes SMOOTH avg(v) AS v OVER {4|9} ROWS{| EVERY 2 ROWS}"),
    "rooms": Template("FROM motes SMOOTH avg(v) AS v OVER {1h|2h} MERGE {avg|median}(v) AS v, count(*) AS n BY room",
                      keys=("room",), values=("v", "n")),
    "building": Template("FROM motes POINT v < 40 MERGE {avg|max}(v) AS v OVER {1h|3h}", keys=()),
    "corrected": Template("FROM motes JOIN places USING (mote) SELECT v {+|-} bias AS v"),
    "floors": Template("FROM motes JOIN places USING (mote) MERGE avg(v) AS v BY level OVER {1h|2h}", keys=("level",)),
    "used": Template("FROM motes SMOOTH increase(total) AS v OVER {1h|2h|6h}", guesses_motion=True),
    "regular": Template("FROM motes SELECT v RESAMPLE EVERY {15m|30m} USING {linear|hold}", guesses_motion=True),
    "banded": Template("FROM motes SELECT v DEADBAND v {0.4995|0.9995}{| HEARTBEAT 3h}"),
    "compressed": Template("FROM motes SELECT v COMPRESS v WITHIN {0.4995|0.9995}{| MAX DELAY 3h}"),
    "sampled": Template("FROM motes SELECT v SAMPLE {0.25|0.5}{| USING mean}"),
    "changes": Template("FROM motes SELECT {1|2} * (v - lag(v)) AS v"),
    "warm": Template("FROM tumbling WHERE v > {19.50001|20.50001} SELECT v", reads=("tumbling",)),
    "shifts": Template("FROM tumbling SMOOTH {avg|max}(v) AS v OVER {4h|6h}", reads=("tumbling",)),
    "excess": Template("FROM motes JOIN targets USING (room) WITHIN {45m|2h} SELECT v - target AS v",
                       guesses_motion=True),
    "repaired": Template("FROM motes POINT v > {-50|0} SELECT v SMOOTH v USING auto", flags=("v_repaired",),
                         learns=True),
    "cleaned": Template("FROM motes SMOOTH v USING {auto|hampel} SMOOTH avg(v) AS v OVER {1h|2h}", learns=True),
}


def draw_names(rng, count):
    """With the queries that they read, each before its readers."""
    names = set(rng.sample(list(POOL), count))
    return [name for name in POOL if name in names or any(name in POOL[other].reads for other in names)]
