"""Everything that stands on the ground, as upright prisms and spheres listed on a uniform grid."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.embedded.city import appearance
from xfly_sim_bridge.embedded.city.outlines import Outlines, signed_distance, walls_of

CELL_SIZE = 32.0  # metres
FEATURE = len(appearance.FACADES)  # the `surface` of a roof feature or a tree; a building's is its facade

WALL = np.dtype([(name, "f4") for name in ("x0", "y0", "x1", "y1")], align=True)
# x, y and radius give a circle around the footprint. A solid without walls is a sphere.
SOLID = np.dtype(
    [(name, "f4") for name in ("x", "y", "radius", "base", "top", "red", "green", "blue")]
    + [("first_wall", "u4"), ("end_wall", "u4"), ("building", "i4"), ("surface", "i4")],
    align=True,
)
CELL = np.dtype([("top", "f4"), ("first_solid", "u4"), ("end_solid", "u4")], align=True)


class Geometry(NamedTuple):
    cells: np.ndarray  # (rows * columns,) of CELL
    solids: np.ndarray  # of SOLID, cell by cell and highest first; one that spans cells is repeated
    walls: np.ndarray  # of WALL
    columns: np.int32
    rows: np.int32
    ceiling: np.float32  # the highest top


class Solids(NamedTuple):
    solids: np.ndarray
    walls: np.ndarray  # (W, 4)


def buildings(footprints: Outlines, height: np.ndarray, rgb: np.ndarray, facade: np.ndarray) -> Solids:
    return _prisms(footprints, 0, height, rgb, np.arange(len(height)), facade)


def roof_features(roof: np.ndarray, centre: np.ndarray, room: np.ndarray, height: np.ndarray) -> list[Solids]:
    """Larger than life, so that they show in a small frame from 100 m."""

    def tier(feature: int, sides: int, radius: float, base: float, top: float, rgb: ArrayLike) -> Solids:
        owner = np.flatnonzero(roof == feature)
        angle = (np.arange(sides) + 0.5) * 2 * np.pi / sides
        ring = walls_of(radius * np.stack([np.cos(angle), np.sin(angle)], axis=1))
        outlines = Outlines.of(np.tile(centre[owner], 2)[:, None] + ring)
        return _prisms(outlines, height[owner] + base, height[owner] + top, rgb, owner, FEATURE)

    domed = np.flatnonzero(roof == appearance.DOME)
    radius = np.minimum(room[domed] - 0.3, 11)
    return [
        tier(appearance.ANTENNA, 4, 1.8, 0, 8, (200, 40, 36)),
        tier(appearance.ANTENNA, 4, 1.5, 8, 13, (240, 240, 240)),
        tier(appearance.ANTENNA, 4, 1.2, 13, 21, (200, 40, 36)),
        tier(appearance.WATER_TANK, 4, 2.2, 0, 5, (52, 52, 58)),
        tier(appearance.WATER_TANK, 8, 4.8, 5, 12, (140, 104, 76)),
        tier(appearance.WATER_TANK, 4, 3.0, 12, 13.2, (70, 62, 58)),
        _spheres(centre[domed], height[domed] + 0.3 * radius, radius, (104, 176, 160), domed),
    ]


def trees(positions: np.ndarray, random: np.random.RandomState) -> Solids:
    radius = random.uniform(2.8, 4.8, len(positions))
    rgb = random.uniform((44, 88, 38), (78, 118, 54), (len(positions), 3))
    return _spheres(positions, 0.8 * radius, radius, rgb, -1)


def index(parts: Sequence[Solids], extent: tuple[float, float]) -> Geometry:
    """List the solids under each grid cell that they touch."""
    solids = np.concatenate([part.solids for part in parts], dtype=SOLID)
    walls = np.concatenate([part.walls for part in parts])
    starts = np.cumsum([0] + [len(part.walls) for part in parts[:-1]], dtype=np.uint32)
    for field in ("first_wall", "end_wall"):
        solids[field] += np.repeat(starts, [len(part.solids) for part in parts])
    solids = solids[np.argsort(-solids["top"], kind="stable")]

    columns, rows = (math.ceil(side / CELL_SIZE) for side in extent)
    cell, member = _touched_cells(solids, walls, columns, rows).T
    listed = solids[member[np.argsort(cell, kind="stable")]]
    counts = np.bincount(cell, minlength=rows * columns)
    cells = np.zeros(rows * columns, CELL)
    cells["end_solid"] = np.cumsum(counts)
    cells["first_solid"] = cells["end_solid"] - counts
    cells["top"] = -math.inf
    cells["top"][counts > 0] = listed["top"][cells["first_solid"][counts > 0]]
    return Geometry(
        cells, listed, walls.view(WALL)[:, 0], np.int32(columns), np.int32(rows), solids["top"][0]
    )


def _solids(centre: np.ndarray, rgb: ArrayLike, **fields: ArrayLike) -> np.ndarray:
    solids = np.zeros(len(centre), SOLID)
    solids["x"], solids["y"] = centre.T
    solids["red"], solids["green"], solids["blue"] = np.transpose(rgb)
    for name, values in fields.items():
        solids[name] = values
    return solids


def _prisms(
    outlines: Outlines, base: ArrayLike, top: ArrayLike, rgb: ArrayLike, owner: ArrayLike, surface: ArrayLike
) -> Solids:
    walls, first = outlines
    centre = np.mean(outlines.bounds(), axis=0)
    reach = np.linalg.norm(walls[:, :2] - np.repeat(centre, np.diff(first), axis=0), axis=1)
    radius = np.maximum.reduceat(reach, first[:-1]) + 0.01
    solids = _solids(centre, rgb, radius=radius, base=base, top=top, building=owner, surface=surface)
    solids["first_wall"], solids["end_wall"] = first[:-1], first[1:]
    return Solids(solids, walls)


def _spheres(
    centre: np.ndarray, z: np.ndarray, radius: np.ndarray, rgb: ArrayLike, owner: ArrayLike
) -> Solids:
    solids = _solids(
        centre, rgb, radius=radius, base=z - radius, top=z + radius, building=owner, surface=FEATURE
    )
    return Solids(solids, np.empty((0, 4), np.float32))


@cached_njit()
def cell_span(low: float, high: float, cells: int | np.int32) -> range:
    """The columns or rows, of so many, that an interval touches."""
    return range(int(min(max(low / CELL_SIZE, 0), cells)), int(min(max(high / CELL_SIZE + 1, 0), cells)))


@cached_njit()
def _touched_cells(solids: np.ndarray, walls: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """(cell, solid) pairs. A few are near misses."""
    pairs = []
    for member in range(len(solids)):
        solid = solids[member]
        own = walls[solid.first_wall : solid.end_wall]
        for row in cell_span(solid.y - solid.radius, solid.y + solid.radius, rows):
            for column in cell_span(solid.x - solid.radius, solid.x + solid.radius, columns):
                touches = len(own) == 0
                for quarter in range(4):  # the circles around its quarters cover a cell closely
                    x = (column + 0.25 + 0.5 * (quarter % 2)) * CELL_SIZE
                    y = (row + 0.25 + 0.5 * (quarter // 2)) * CELL_SIZE
                    touches = touches or signed_distance(own, x, y) < 0.36 * CELL_SIZE
                if touches:
                    pairs.append((row * columns + column, member))
    return np.array(pairs)
