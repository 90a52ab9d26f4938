"""Which descriptions of a building fit it alone, among all that a flyer might take it for.

A description is a set of attributes, written as a sum of the bits below.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.embedded.city.appearance import BARE, ROOFS, SIZES
from xfly_sim_bridge.embedded.city.solids import Geometry
from xfly_sim_bridge.embedded.render.raycast import first_hit
from xfly_sim_bridge.tasks.planning.horizon import FRAME_EDGE, Skyline, survey

SIZE, COLOUR, FACADE, ROOF = 1, 2, 4, 8
DESCRIPTIONS = 16

SIGHT_RANGE = 600.0  # metres; beyond it haze leaves little to tell
NOTICEABLE = 0.15  # of SIGHT area: about 33 pixels of a 224 x 224 frame
NEARBY = 110.0  # metres within which a hidden building may show to a flyer who is a little off the route
LIKE_HEIGHT = 1.3  # two heights in a smaller ratio pass for the same size
_TALL = SIZES.index("tall")
# Metres above the roof from which a feature must show in order to be recognised.
_TELLING_HEIGHT = np.array([{"antenna": 9.0, "water tank": 6.0}.get(roof, 3.0) for roof in ROOFS])


@cached_njit()
def unambiguous(skyline: Skyline, row: int, x: float, y: float, z: float, yaw: float, spread: int) -> int:
    """Bit d is set if description d of a building fits no other within `spread` degrees of a heading."""
    landmark, fitting = skyline.buildings[row], 2**DESCRIPTIONS - 2
    for sight in survey(skyline, x, y, z, yaw, spread, SIGHT_RANGE):
        other = skyline.buildings[sight.row]
        nearby = (other.x - x) ** 2 + (other.y - y) ** 2 < NEARBY**2
        if sight.row != row and (nearby or sight.area >= NOTICEABLE):
            shared = _shared(landmark, other)
            for description in range(DESCRIPTIONS):
                if description & ~shared == 0:
                    fitting &= ~(1 << description)
    return fitting


@njit
def _shared(landmark: Any, other: Any) -> int:
    """The attributes that would be true of the other building too. A skyscraper is also tall."""
    like_size = (landmark.size >= _TALL) == (other.size >= _TALL)
    like_size |= 1 / LIKE_HEIGHT < other.height / landmark.height < LIKE_HEIGHT
    return (
        SIZE * like_size
        + COLOUR * (landmark.colour == other.colour)
        + FACADE * (landmark.facade == other.facade)
        + ROOF * (landmark.roof == other.roof)
    )


@cached_njit()
def evident(geometry: Geometry, building: Any, x: float, y: float, z: float) -> int:
    """The fullest description that can be checked from a point: a roof feature only if it is in the frame."""
    east, north = building.x - x, building.y - y
    up = building.height + _TELLING_HEIGHT[building.roof] - z
    if building.roof == BARE or up > 0.8 * FRAME_EDGE * math.sqrt(east * east + north * north):
        return SIZE + COLOUR + FACADE
    length = math.sqrt(east * east + north * north + up * up)
    met, distance = first_hit(geometry, x, y, z, east / length, north / length, up / length, length)
    shows = met == building.index and z + up * distance / length > building.height
    return SIZE + COLOUR + FACADE + ROOF * shows
