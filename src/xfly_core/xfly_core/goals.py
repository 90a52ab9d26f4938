"""How far positions are from their tasks' goals. A flight succeeds within `SUCCESS_RADIUS` of its goal.

A goal is a landmark's outline, seen from above, or else the last point of the expert's route, in 3D.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xfly_core.geometry import distance
from xfly_core.tasks import Task

NOWHERE = 1000.0  # metres: the distance of a thing that is not there. It is finite, so that sums stay so.


@dataclass(frozen=True)
class Goals:
    points: np.ndarray  # (B, 3)
    outlines: np.ndarray  # (B, M, 2); the last corner repeats. M is 0 if no task has an outline.
    outlined: np.ndarray  # (B,) bool
    absent: np.ndarray  # (B,) bool

    @classmethod
    def of(cls, tasks: Sequence[Task]) -> "Goals":
        corners = max((len(task.outline) for task in tasks if task.outline is not None), default=0)
        outlines = np.zeros((len(tasks), corners, 2))
        for padded, task in zip(outlines, tasks, strict=True):
            if task.outline is not None:
                padded[:] = task.outline[-1]
                padded[: len(task.outline)] = task.outline
        return cls(
            np.array([task.goal for task in tasks]),
            outlines,
            np.array([task.outline is not None for task in tasks]),
            np.array([task.absent for task in tasks]),
        )

    def __getitem__(self, rows: np.ndarray | slice) -> "Goals":
        return Goals(self.points[rows], self.outlines[rows], self.outlined[rows], self.absent[rows])

    def distance(self, positions: np.ndarray) -> np.ndarray:
        """(B, ..., 3 or 4) positions to (B, ...) metres, each from its own row's goal."""
        rows = positions.reshape(
            len(positions), np.prod(positions.shape[1:-1], dtype=int), positions.shape[-1]
        )
        metres = distance(rows, self.points[:, None])
        if self.outlined.any():
            metres[self.outlined] = outline_distance(self.outlines[self.outlined], rows[self.outlined])
        metres[self.absent] = NOWHERE
        return metres.reshape(positions.shape[:-1])


def goal_distance(task: Task, positions: np.ndarray) -> np.ndarray:
    """(..., 3 or 4) positions to their (...) metres from one task's goal."""
    return Goals.of([task]).distance(positions[None])[0]


def outline_distance(outlines: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """From (..., M, 2) polygons to (..., N, 2 or more) positions, seen from above: (..., N), and 0 inside."""
    x, y = positions[..., 0], positions[..., 1]
    nearest = np.inf
    inside = np.False_
    for corner in range(outlines.shape[-2]):
        first, last = outlines[..., None, corner - 1, :], outlines[..., None, corner, :]
        side_x, side_y = last[..., 0] - first[..., 0], last[..., 1] - first[..., 1]
        east, north = x - first[..., 0], y - first[..., 1]
        along = ((east * side_x + north * side_y) / (side_x**2 + side_y**2 + 1e-12)).clip(0, 1)
        nearest = np.minimum(nearest, (east - along * side_x) ** 2 + (north - along * side_y) ** 2)
        # A ray towards the east crosses an odd number of sides from inside.
        level_with_side = (first[..., 1] > y) != (last[..., 1] > y)
        inside = inside ^ (level_with_side & ((side_x * north > side_y * east) == (side_y > 0)))
    return np.sqrt(nearest) * ~inside
