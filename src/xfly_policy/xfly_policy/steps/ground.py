"""A grid of squares of ground, seen from above. Its arrays are indexed by x, then y."""

import cv2
import numpy as np

CELL = 2.0  # metres
CELLS = 200  # along each side


def widened(mask: np.ndarray) -> np.ndarray:
    """By one square on every side."""
    return cv2.dilate(mask.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0


class Ground:
    def __init__(self, middle: np.ndarray) -> None:
        self._corner = middle[:2] - CELL * CELLS / 2

    def cells(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The index of (N, 2 or more) positions. One beyond the grid gets the nearest square."""
        x, y = self._unbounded(positions).clip(0, CELLS - 1).T
        return x, y

    def middles(self, mask: np.ndarray) -> np.ndarray:
        """The (N, 2) positions of the squares at which a mask is true."""
        return self._corner + (np.argwhere(mask) + 0.5) * CELL

    def from_middle(self) -> np.ndarray:
        """The metres from the grid's middle to each square."""
        offsets = (np.arange(CELLS) + 0.5 - CELLS / 2) * CELL
        return np.hypot(offsets[:, None], offsets)

    def total(self, positions: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The sum of the (N,) values that lie on each square."""
        totals, inside = np.zeros((CELLS, CELLS)), self.holds(positions)
        np.add.at(totals, self.cells(positions[inside]), values[inside])
        return totals

    def highest(self, positions: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The highest of the (N,) values that lie on each square; minus infinity where none does."""
        highest, inside = np.full((CELLS, CELLS), -np.inf), self.holds(positions)
        np.maximum.at(highest, self.cells(positions[inside]), values[inside])
        return highest

    def holds(self, positions: np.ndarray) -> np.ndarray:
        """Which of (N, 2 or more) positions lie on the grid."""
        cells = self._unbounded(positions)
        return np.asarray(((cells >= 0) & (cells < CELLS)).all(axis=1))

    def _unbounded(self, positions: np.ndarray) -> np.ndarray:
        return np.floor((positions[:, :2] - self._corner) / CELL).astype(int)
