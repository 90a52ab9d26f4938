"""A square of the world from straight above, north up, and where positions fall in it."""

from dataclasses import dataclass

import numpy as np

from xfly_core.tasks import Task


@dataclass(frozen=True)
class MapFrame:
    west: float
    north: float
    span: float  # metres along a side
    size: int  # pixels along a side

    @classmethod
    def around(cls, positions: np.ndarray, size: int, margin: float) -> "MapFrame":
        """The least square that holds (N, 2 or more) positions, with a margin in metres."""
        low, high = positions[:, :2].min(axis=0), positions[:, :2].max(axis=0)
        span = float((high - low).max() + 2 * margin)
        east, north = (low + high).tolist()
        return cls((east - span) / 2, (north + span) / 2, span, size)

    @property
    def metres_per_pixel(self) -> float:
        return self.span / self.size

    def pixels(self, positions: np.ndarray) -> np.ndarray:
        """(..., 2 or more) positions to (..., 2) columns and rows, from the image's top left corner."""
        return (positions[..., :2] - (self.west, self.north)) * (1, -1) / self.metres_per_pixel

    def centres(self) -> np.ndarray:
        """(size, size, 2): the x and y at the middle of each pixel."""
        offsets = (np.arange(self.size) + 0.5) * self.metres_per_pixel
        return np.stack(np.meshgrid(self.west + offsets, self.north - offsets), axis=-1)


@dataclass(frozen=True, eq=False)
class Map(MapFrame):
    rgb: np.ndarray  # (size, size, 3) uint8


def goal_region(task: Task, radius: float) -> np.ndarray:
    """(N, 2): the edge, seen from above, of where a flight succeeds."""
    import shapely

    goal = shapely.Point(task.goal[:2]) if task.outline is None else shapely.Polygon(task.outline)
    return np.array(shapely.make_valid(goal).buffer(radius).exterior.coords)
