"""What a row of the table of worlds offers. Only `simulator` has to be written."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from xfly_core.errors import InputError
from xfly_core.maps import Map
from xfly_core.options import World
from xfly_core.tasks import Split, Task
from xfly_sim_bridge.simulator import Simulator


class WorldSource(ABC):
    place = ""  # where flights took place, in a report's words: "in the embedded city"
    has_pixels = False  # its frames are pictures, which a report can show

    def __init__(self, options: World) -> None:
        self.options = options

    @abstractmethod
    def simulator(self, device: str = "cpu", scenes: Iterable[str] = ()) -> Simulator:
        """One of the `scenes` that cannot be shown may be refused at once."""

    def tasks(self, split: Split, count: int, seed: int) -> list[Task]:
        """New tasks. A longer request begins with the same ones."""
        raise InputError(f"{self.options.sim} needs a task file, which says where the vehicle starts")

    def training_tasks(self, split: Split, count: int, seed: int) -> list[Task]:
        """As `tasks`, with any other kinds that a policy should learn from."""
        return self.tasks(split, count, seed)

    def first_task(self, instruction: str) -> Task:
        """Where to start when no task file says.

        With an instruction, the route is the start alone unless the world knows where it leads.
        """
        return self.tasks("val", 1, 0)[0]

    def suggestions(self, task: Task, count: int) -> list[str]:
        """Instructions that make sense from a task's start."""
        return []

    def top_view(self, scene: str, positions: np.ndarray, size: int, margin: float) -> Map | None:
        """The square around (N, 2 or more) positions, with a margin in metres."""
        return None

    @property
    def cautions(self) -> list[str]:
        """Lines about what is missing from it."""
        return []

    @property
    def files(self) -> Sequence[str]:
        """Those that it is read from, which no output may replace."""
        return [str(file) for file in (self.options.scene, self.options.landmarks) if file]
