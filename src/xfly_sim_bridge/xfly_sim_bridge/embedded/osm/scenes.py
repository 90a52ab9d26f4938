"""A scene from OpenStreetMap: real footprints, streets, parks and water, with the gaps filled from a seed."""

import logging
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.random import RandomState
from shapely.geometry.polygon import orient

from xfly_core.errors import require
from xfly_sim_bridge.embedded.city import ground, lots
from xfly_sim_bridge.embedded.city.outlines import Outlines, walls_of
from xfly_sim_bridge.embedded.city.scene import Scene, build_scene
from xfly_sim_bridge.embedded.osm import tags as osm_tags
from xfly_sim_bridge.embedded.osm.files import Feature, Projection, read_features

MAX_SIDE = 20_000.0  # metres
MARGIN = 40.0  # metres of ground around the buildings
DETAIL = 0.4  # metres by which simplifying may move a wall
SHED, BLOCK = 150.0, 2500.0  # square metres: below is too small for a landmark, above too large for a tower
USUAL_HEIGHT = 16.5  # metres: the median of a generated city

_log = logging.getLogger(__name__)


def read_map(path: Path) -> Scene:
    features, trees = read_features(path, lambda tags: osm_tags.kind_of(tags) is not None)
    kinds = defaultdict(list)
    for feature in features:
        kinds[osm_tags.kind_of(feature.tags)].append(feature)
    whole = [building for building in kinds["building"] if not building.clipped]
    advice = "; its buildings lack their nodes, which Overpass adds after `(._;>;);` or with `out geom`"
    require(whole, f"{path} holds no complete building outline{advice if kinds['building'] else ''}")
    corners = np.concatenate([line for building in whole for line in building.lines])
    projection = Projection.around(corners, MARGIN)
    east, north = (projection.metres(corners).max(axis=0) + MARGIN).tolist()
    require(
        max(east, north) <= MAX_SIDE,
        f"{path} spans {max(east, north) / 1000:.0f} km, over the limit of {MAX_SIDE / 1000:.0f}: "
        "cut out a district",
    )
    buildings = [(shape, each.tags) for each in whole for shape in _polygons(projection.area(each))]
    require(buildings, f"{path} holds no closed building outline")
    shapes, tags = zip(*buildings, strict=True)
    footprints = Outlines.of(map(_walls, shapes))
    area = shapely.area(shapes)
    mapped = np.array([osm_tags.height_of(each) for each in tags])
    colours = [(index, colour) for index, each in enumerate(tags) if (colour := osm_tags.colour_of(each))]

    # The name and the seed follow the map's own numbers, so tasks cannot be flown on another map by mistake.
    seed = zlib.crc32(corners.tobytes() + np.nan_to_num(mapped).tobytes() + repr(colours).encode())
    name = f"osm_{re.sub(r'[^A-Za-z0-9]+', '_', path.name.partition('.')[0])}_{seed:08x}"
    random = RandomState(seed)
    height = _filled(mapped, area, shapely.get_coordinates(shapely.centroid(shapes)), random)
    terrain = _terrain(kinds, projection, (east, north), random)
    trees = projection.metres(trees)
    trees = trees[((trees > 5) & (trees < (east - 5, north - 5))).all(axis=1)]
    _log.info(
        f"{path.name}: {len(height)} buildings, {np.isnan(mapped).sum()} with invented heights; "
        f"{len(kinds['building']) - len(whole)} cut off by the map's edge are left out"
    )
    altitude = _altitude(height[area >= min(SHED, area.max())])
    return build_scene(name, (east, north), altitude, footprints, height, terrain, trees, random, colours)


def _polygons(area: Any) -> list[Any]:
    parts = shapely.get_parts(shapely.simplify(area, DETAIL))
    return [orient(part) for part in shapely.normalize(parts) if part.area > 1]


def _walls(polygon: Any) -> np.ndarray:
    return walls_of(*(shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(polygon)))


def _filled(mapped: np.ndarray, area: np.ndarray, position: np.ndarray, random: RandomState) -> np.ndarray:
    """Missing heights come from a generated city's mix, scaled to the median of the mapped ones."""
    known = np.isfinite(mapped)
    scale = np.clip(np.median(mapped[known]) / USUAL_HEIGHT, 0.5, 2) if known.any() else 1
    invented = scale * lots.heights(position, area > BLOCK, random)
    invented = np.where(area < SHED, random.uniform(3, 8, len(area)), np.minimum(invented, 4 * np.sqrt(area)))
    return np.where(known, mapped, np.round(invented, 1))


def _altitude(height: np.ndarray) -> tuple[float, float]:
    """From just over most roofs to the tops of the lower towers."""
    roofs, towers = np.quantile(height, (0.55, 0.9))
    low = np.clip(np.round(roofs + 2), 8, 60)
    return float(low), float(np.clip(np.round(towers), low + 15, 120))


def _terrain(
    kinds: dict[Any, list[Feature]], projection: Projection, extent: tuple[float, float], random: RandomState
) -> np.ndarray:
    terrain = ground.paved(extent, random)
    for road in kinds["road"]:
        ground.paint_lines(terrain["road"], projection.segments(road), osm_tags.road_width(road.tags))
    for layer in ("grass", "water"):
        areas = [projection.area(feature) for feature in kinds[layer]]
        if layer == "water":
            areas += _sea([projection.segments(coast) for coast in kinds["coast"]], extent)
        if polygons := _polygons(shapely.union_all(areas)):
            ground.paint_areas(terrain[layer], np.concatenate([*map(_walls, polygons)]))
    return terrain


def _sea(coasts: Sequence[np.ndarray], extent: tuple[float, float]) -> list[Any]:
    """The parts into which coastlines cut the map that lie only on their right, as the sea does."""
    segments = np.concatenate([np.empty((0, 4)), *coasts]).reshape(-1, 2, 2)
    frame = shapely.box(0, 0, *extent).boundary
    coast = shapely.multilinestrings(shapely.linestrings(segments))
    # An extract cuts its coastlines short of our margin.
    continued = shapely.shortest_line(shapely.get_parts(shapely.boundary(coast)), frame)
    lines = shapely.union_all([frame, coast, *continued], grid_size=1 / 64)
    rightward = (segments[:, 1] - segments[:, 0])[:, ::-1] * (1e-3, -1e-3)
    right, left = (segments.mean(axis=1) + side * rightward for side in (1, -1))
    return [
        part
        for part in shapely.get_parts(shapely.polygonize(shapely.get_parts(lines)))
        if shapely.contains_xy(part, right).any() and not shapely.contains_xy(part, left).any()
    ]
