"""What the bridge tells `xfly fly` about the world, in a file. The policy never reads it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xfly_core.files import atomic


@dataclass(frozen=True, eq=False)
class Briefing:
    welcome: str  # where the drone is, and what one might tell it there
    route: np.ndarray  # (N, 4): the expert's; the start alone where the instruction belongs to no task
    map_rgb: np.ndarray  # (size, size, 3), north up; empty where there is no map
    map_bounds: np.ndarray  # (3,): its west and north edges and its side, in metres

    @property
    def goal(self) -> np.ndarray | None:
        return self.route[-1, :3] if len(self.route) > 1 else None

    def save(self, path: Path) -> None:
        with atomic(path) as scratch:
            np.savez(scratch, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "Briefing":
        with np.load(path) as arrays:
            return cls(**{**arrays, "welcome": str(arrays["welcome"])})
