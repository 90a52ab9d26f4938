"""What the bridge tells `xfly fly` about the world, in a file. The policy never reads it."""

import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xfly_core.files import atomic
from xfly_core.goals import goal_distance
from xfly_core.maps import Map
from xfly_core.tasks import Task


@dataclass(frozen=True, eq=False)
class Briefing:
    welcome: str  # where the drone is, and what one might tell it there
    task: Task  # its route is the start alone where the goal is unknown; its instruction may be empty
    map: Map | None = None
    files: tuple[str, ...] = ()  # that the world was read from, which no output may replace

    @property
    def route(self) -> np.ndarray:
        return self.task.poses

    @property
    def goal(self) -> np.ndarray | None:
        """Where the expert's route ends, if there is a goal."""
        return self.task.goal if len(self.route) > 1 and not self.task.absent else None

    def distance_to_goal(self, pose: np.ndarray) -> float | None:
        """To the landmark's outline, or else to the route's end."""
        return None if self.goal is None else float(goal_distance(self.task, pose))

    def save(self, path: Path) -> None:
        with atomic(path) as scratch:
            scratch.write_bytes(pickle.dumps(self))

    @classmethod
    def load(cls, path: Path) -> "Briefing":
        """Only for the file that one's own bridge has just written, in a private folder."""
        return pickle.loads(path.read_bytes())
