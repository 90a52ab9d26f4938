"""A city as arrays. Metres, ENU; the south-west corner is the origin and the ground is z = 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from xfly_sim_bridge.embedded.city import appearance, solids
from xfly_sim_bridge.embedded.city.outlines import Outlines
from xfly_sim_bridge.embedded.city.solids import Geometry

if TYPE_CHECKING:
    import shapely

ROOM_FOR_FEATURE = 4.5  # metres from a roof feature's axis to the nearest wall
LOWEST_FEATURE = 14.0  # metres: a feature would dwarf a lower building


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    extent: tuple[float, float]  # metres east and north
    altitude: tuple[float, float]  # the band fit for flight
    footprints: Outlines  # of the B buildings
    centre: np.ndarray  # (B, 2): the point deepest inside each footprint, where its roof feature stands
    height: np.ndarray  # (B,) of the roof, without its feature
    colour: np.ndarray  # (B,) index into appearance.COLOURS
    facade: np.ndarray  # (B,) index into appearance.FACADES
    roof: np.ndarray  # (B,) index into appearance.ROOFS
    size: np.ndarray  # (B,) index into appearance.SIZES
    ground: np.ndarray  # (rows, columns) of ground.TEXEL
    geometry: Geometry  # what `raycast` and `clearance` take

    def footprint(self, building: int) -> "shapely.Geometry":
        import shapely  # rendering starts without it

        first, end = self.footprints.first[building : building + 2]
        walls = self.footprints.walls[first:end]
        return shapely.build_area(shapely.multilinestrings(walls.reshape(-1, 2, 2)))


def build_scene(
    name: str,
    extent: tuple[float, float],
    altitude: tuple[float, float],
    footprints: Outlines,
    height: np.ndarray,
    ground: np.ndarray,
    trees: np.ndarray,
    random: np.random.RandomState,
    known_colours: Sequence[tuple[int, str]] = (),
) -> Scene:
    """Dress buildings at random and index them. `trees` is (T, 2); a known colour is (building, name)."""
    colour, facade, roof = (
        random.choice(len(shares), len(height), p=shares)
        for shares in (appearance.COLOUR_SHARES, appearance.FACADE_SHARES, appearance.ROOF_SHARES)
    )
    for building, known in known_colours:
        colour[building] = appearance.COLOURS.index(known)
    centre, room = footprints.deepest_points()
    roof[(room < ROOM_FOR_FEATURE) | (height < LOWEST_FEATURE)] = appearance.BARE
    parts = [
        solids.buildings(footprints, height, appearance.shades_of(colour, random), facade),
        *solids.roof_features(roof, centre, room, height),
        solids.trees(trees, random),
    ]
    size = appearance.size_of(height)
    geometry = solids.index(parts, extent)
    return Scene(
        name, extent, altitude, footprints, centre, height, colour, facade, roof, size, ground, geometry
    )
