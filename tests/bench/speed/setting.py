"""What every part is given, and the rounds in which contenders take turns."""
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from speed.inputs import Workload

Result = TypeVar("Result")


@dataclass
class Setting:
    build: Path
    rounds: int
    workload: Workload
    release: Path | None = None  # The build folder of an earlier release.

    def take_turns(self, *contenders: Callable[[], Result]) -> list[list[Result]]:
        """The results of each contender, a round at a time."""
        rounds = [[run() for run in contenders] for _ in range(self.rounds)]
        return [list(results) for results in zip(*rounds)]

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """In the build folder, since /tmp may be memory, where a log costs less."""
        with tempfile.TemporaryDirectory(dir=self.build) as folder:
            yield Path(folder)
