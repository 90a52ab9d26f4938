"""Scenes by name: `city_<plan>_<seed>` is generated, and a path is read as an OpenStreetMap file.

Generation draws from RandomState, whose stream NumPy never changes, so a name is one city everywhere.
"""

import re
import zlib
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import RandomState

from xfly_core.errors import InputError, require
from xfly_core.options import SITE_SUFFIXES
from xfly_sim_bridge.embedded.city import ground, lots
from xfly_sim_bridge.embedded.city.scene import Scene, build_scene
from xfly_sim_bridge.embedded.city.streets import PLANS, Blocks

SIDE = 2304.0  # metres
ALTITUDE = (22.0, 60.0)
PAVEMENT = 3.0  # metres between the kerb and the lots

_GENERATED = re.compile(rf"city_({'|'.join(PLANS)})_\d+")


@lru_cache(maxsize=256)
def load_scene(name: str) -> Scene:
    if generated := _GENERATED.fullmatch(name):
        return _generate(name, generated[1])
    if not name.lower().endswith((".osm", ".xml", ".pbf", ".gz", ".bz2")):
        require(
            not name.startswith("osm_"), f"scene {name!r} needs --scene with the very map it was made from"
        )
        require(not name.startswith("site_"), f"scene {name!r} needs --scene with the site it was made from")
        raise InputError(
            f"unknown scene {name!r}: the embedded simulator takes city_<{'|'.join(PLANS)}>_<seed>, "
            f"an .osm, .xml or .osm.pbf file, or a site as {', '.join(SITE_SUFFIXES)}"
        )
    from xfly_sim_bridge.embedded.osm.scenes import read_map

    return read_map(Path(name).expanduser())


def _generate(name: str, plan: str) -> Scene:
    random = RandomState(zlib.crc32(name.encode()))
    corners, street = _placed(PLANS[plan](random), random)
    blocks = lots.inset(corners, street / 2 + PAVEMENT)
    terrain = ground.paved((SIDE, SIDE), random)
    ground.paint_lines(terrain["road"], lots.sides_of(corners), street.ravel())

    # Blocks on the river's way are left as its banks.
    ground.paint_lines(terrain["water"], _river(random), random.uniform(30, 55))
    u, v = np.mgrid[0:1:6j, 0:1:6j].reshape(2, 1, -1)
    to_water = ground.distance_at(terrain["water"], lots.within(blocks, u, v).reshape(-1, 2))
    bank = (to_water.reshape(len(blocks), -1) < 4).any(axis=1)
    park = ~bank & (random.random_sample(len(blocks)) < 0.08)
    ponds = blocks[park][::3]
    shores = lots.within(ponds, *random.uniform(0.36, 0.64, (2, len(ponds), 2))).reshape(-1, 4)
    ground.paint_lines(terrain["water"], shores, random.uniform(18, 30, len(ponds)))

    built = ~bank & ~park
    ground.paint_areas(terrain["grass"], lots.sides_of(lots.inset(blocks[built], np.full((1, 4), -PAVEMENT))))
    terrain["grass"] *= -1  # grass is wherever blocks are not
    footprints, height = lots.build_on(blocks[built], random)
    trees = _trees(blocks[~built], terrain, random)
    return build_scene(name, (SIDE, SIDE), ALTITUDE, footprints, height, terrain, trees, random)


def _turned(points: np.ndarray, angle: float) -> np.ndarray:
    """(..., 2) points turned about the origin, which then moves to the middle of the city."""
    x = points[..., 0]
    y = points[..., 1]
    cos = np.cos(angle)
    sin = np.sin(angle)
    return np.stack([cos * x - sin * y, sin * x + cos * y], axis=-1) + SIDE / 2


def _placed(blocks: Blocks, random: RandomState) -> Blocks:
    corners = _turned(blocks.corners, random.uniform(0, 2 * np.pi))
    inside = (np.abs(corners - SIDE / 2) < SIDE / 2 - 24).all(axis=(1, 2))
    return Blocks(corners[inside], blocks.street[inside])


def _river(random: RandomState) -> np.ndarray:
    along = np.linspace(-0.75 * SIDE, 0.75 * SIDE, 100)
    bends = 110 * np.sin(along / random.uniform(200, 330) + random.uniform(0, 2 * np.pi))
    course = _turned(np.stack([along, random.uniform(300, 800) + bends], 1), random.uniform(0, 2 * np.pi))
    return np.hstack([course[:-1], course[1:]])


def _trees(greens: np.ndarray, terrain: np.ndarray, random: RandomState) -> np.ndarray:
    spots = lots.within(greens, *random.uniform(0.04, 0.96, (2, len(greens), 22))).reshape(-1, 2)
    return spots[ground.distance_at(terrain["water"], spots) > 4]
