"""The ground as signed distances to roads, grass and water. Interpolated, they keep edges sharp."""

import math

import numpy as np

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.embedded.city.outlines import squared_gap

TEXEL_SIZE = 4.0  # metres; texel (row, column) is the point (column, row) * TEXEL_SIZE
UNIT = 1 / 12  # metres in one step of a stored distance
FAR = 127  # steps at which distances saturate
TEXEL = np.dtype([("road", "i1"), ("grass", "i1"), ("water", "i1"), ("grain", "i1")], align=True)


def paved(extent: tuple[float, float], random: np.random.RandomState) -> np.ndarray:
    """Ground with nothing on it yet."""
    columns, rows = (math.ceil(side / TEXEL_SIZE) + 1 for side in extent)
    ground = np.full((rows, columns, 4), FAR, np.int8).view(TEXEL)[..., 0]
    ground["grain"] = random.randint(-FAR, FAR, ground.shape, dtype=np.int8)
    return ground


def distance_at(layer: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Roughly how far (N, 2) points are from a layer such as ground["road"]; negative inside it."""
    column, row = np.clip(np.rint(points / TEXEL_SIZE).astype(int), 0, np.array(layer.shape[::-1]) - 1).T
    return layer[row, column] * UNIT


def paint_lines(layer: np.ndarray, segments: np.ndarray, width: np.ndarray | float) -> None:
    """Add (N, 4) segments of some width, with round ends."""
    _paint_lines(layer, np.ascontiguousarray(segments, float), np.full(len(segments), width) / 2)


def paint_areas(layer: np.ndarray, walls: np.ndarray) -> None:
    """Add the polygons, which must not overlap, that have these (W, 4) walls."""
    edge = np.full(layer.shape, FAR, np.int8)
    paint_lines(edge[:, :], walls, 0.0)
    inside = _inside(np.ascontiguousarray(walls, float) / TEXEL_SIZE, *layer.shape)
    np.minimum(layer, np.where(inside, -edge, edge), out=layer)


@cached_njit()
def _paint_lines(layer: np.ndarray, segments: np.ndarray, half_width: np.ndarray) -> None:
    rows, columns = layer.shape
    for index in range(len(segments)):
        x0, y0, x1, y1 = segments[index]
        margin = half_width[index] + FAR * UNIT
        west, east = (min(x0, x1) - margin) / TEXEL_SIZE, (max(x0, x1) + margin) / TEXEL_SIZE
        south, north = (min(y0, y1) - margin) / TEXEL_SIZE, (max(y0, y1) + margin) / TEXEL_SIZE
        for row in range(max(int(south), 0), min(int(north) + 1, rows)):
            for column in range(max(int(west), 0), min(int(east) + 1, columns)):
                gap = squared_gap(column * TEXEL_SIZE, row * TEXEL_SIZE, x0, y0, x1, y1)
                if gap < margin * margin:
                    steps = round((math.sqrt(gap) - half_width[index]) / UNIT)
                    layer[row, column] = max(min(layer[row, column], steps), -FAR)


@cached_njit()
def _inside(walls: np.ndarray, rows: int, columns: int) -> np.ndarray:
    inside = np.zeros((rows, columns), np.bool_)
    for x0, y0, x1, y1 in walls:
        for row in range(max(math.ceil(min(y0, y1)), 0), min(math.ceil(max(y0, y1)), rows)):
            column = max(math.ceil(x0 + (row - y0) * (x1 - x0) / (y1 - y0)), 0)
            if column < columns:
                inside[row, column] ^= True
    for row in range(rows):
        for column in range(1, columns):
            inside[row, column] ^= inside[row, column - 1]
    return inside
