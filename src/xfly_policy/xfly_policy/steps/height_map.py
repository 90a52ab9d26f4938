"""The highest thing that depth images have shown in each square of ground, around one place."""

import cv2
import numpy as np

CELL = 2.0  # metres
CELLS = 200  # along each side


class HeightMap:
    def __init__(self, centre: np.ndarray) -> None:
        self._corner = centre[:2] - CELL * CELLS / 2
        self._tops = np.full((CELLS, CELLS), -np.inf)

    def add(self, points: np.ndarray) -> None:
        """Note (N, 3) world points."""
        cells = np.floor((points[:, :2] - self._corner) / CELL).astype(int)
        inside = ((cells >= 0) & (cells < CELLS)).all(axis=1)
        np.maximum.at(self._tops, tuple(cells[inside].T), points[inside, 2])

    def above(self, level: float) -> np.ndarray:
        """The (N, 3) tops of the cells that reach a level."""
        cells = np.argwhere(self._tops > level)
        return np.column_stack([self._corner + (cells + 0.5) * CELL, self._tops[tuple(cells.T)]])

    def highest_near(self, path: np.ndarray, reach: float, level: float) -> np.ndarray | None:
        """The highest top within `reach` metres of (N, 2 or more) positions, if it reaches the level."""
        tops = self.above(level)
        gaps = np.linalg.norm(tops[:, None, :2] - path[None, :, :2], axis=-1).min(axis=1)
        return max(tops[gaps < reach], key=lambda top: top[2], default=None)

    def things_at(self, positions: np.ndarray, level: float) -> np.ndarray:
        """The (N, 2) cells that reach a level, and hang together with one at (M, 2) positions."""
        high = self._tops > level
        # Distant depth points lie apart, so a gap of one cell still joins.
        _, labels = cv2.connectedComponents(cv2.dilate(high.astype(np.uint8), np.ones((2, 2), np.uint8)))
        own = labels[tuple(np.floor((positions - self._corner) / CELL).astype(int).T)]
        return self._corner + (np.argwhere(high & np.isin(labels, own)) + 0.5) * CELL
