"""One group of a script that is split by its keys. Between two steps it is only its state."""
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from .frames import REJECTS
from .library import TIME_NAME, Error
from .session import Description, Script, Session, find_stream, plain_time_name, read_script


class State(NamedTuple):
    checksum: int  # Of the script that made it.
    newest_ms: int  # Of its readings.
    snapshot: bytes


class Step(NamedTuple):
    state: State | None  # None: all is forgotten.
    rows: list[str]  # As JSON.
    rejects: list[str]


@dataclass(frozen=True)
class Split:
    description: Description
    fresh: bytes  # The snapshot of a group that has seen nothing. It holds the script's files.

    @classmethod
    def of(cls, script: Script, output: str | None = None) -> "Split":
        text, folder = read_script(script)
        with Session.compile(text, folder) as session:
            whole = session.describe(output)
        if whole["cannot_split"]:
            raise Error("cannot_split", f"{whole['name']} cannot be split: {whole['cannot_split']}")
        # The script's other queries may cross these keys.
        with Session.compile(whole["script"], folder, sort=True) as session:
            session.follow()
            session.follow(REJECTS)
            return cls(session.describe(), session.snapshot())

    def step(self, state: State | None, readings: Iterable[tuple[str, int, bytes]], watermark_ms: int) -> Step:
        """Each of `readings` is a stream, the newest time among some lines of JSON, and those lines."""
        checksum, newest_ms, snapshot = state or State(self.description["checksum"], 0, self.fresh)
        if checksum != self.description["checksum"]:
            raise Error("other_script", "the checkpoint is of another script, table or model; start a new one")
        with Session.restore(snapshot) as session:
            for stream, time_ms, lines in readings:
                time_name = plain_time_name(find_stream(self.description["streams"], stream))
                # Spark cuts a batch into frames anywhere, so equal readings in two of them are no repeats.
                session.push(stream, lines, plain_time=True, time_apart=time_name == TIME_NAME, continued=True)
                newest_ms = max(newest_ms, time_ms)
            # 0 is Spark's watermark before it has one.
            if watermark_ms > 0:
                session.advance(watermark_ms * 1_000_000)
            is_forgotten = watermark_ms - newest_ms > 2_000 * self.description["memory"]
            if is_forgotten:
                session.finish()
            rows, rejects = (session.take(name).decode().split("\n")[:-1] for name in (None, REJECTS))
            return Step(None if is_forgotten else State(checksum, newest_ms, session.snapshot()), rows, rejects)
