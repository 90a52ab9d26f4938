"""Reads the shapes that matter to a scene from an OpenStreetMap file, in metres.

Shapes are assembled here and not by libosmium, which wants sorted files with positive ids: Overpass
writes ways before their nodes, and JOSM numbers new objects downward.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from xfly_core.errors import InputError, require
from xfly_sim_bridge.embedded.osm.elements import NOWHERE, UNREADABLE, Tags, read_pbf, read_xml

MAX_MEGABYTES = {"packed": 64, "text": 1024}


class Feature(NamedTuple):
    tags: Tags
    lines: list[np.ndarray]  # each (nodes, 2): longitude and latitude, NaN where the file lacks the node

    @property
    def clipped(self) -> bool:
        return any(np.isnan(line).any() for line in self.lines)


class Projection(NamedTuple):
    """A flat map, true to scale along its middle."""

    origin: np.ndarray
    metres_per_degree: np.ndarray

    @classmethod
    def around(cls, points: np.ndarray, margin: float) -> "Projection":
        """With its origin `margin` metres west and south of all (N, 2) points."""
        latitude = math.radians(points[:, 1].min() + points[:, 1].max()) / 2
        east = 111412.84 * math.cos(latitude) - 93.5 * math.cos(3 * latitude)  # on the WGS 84 ellipsoid
        scale = np.array([east, 111132.92 - 559.82 * math.cos(2 * latitude)])
        return cls(points.min(axis=0) - margin / scale, scale)

    def metres(self, points: np.ndarray) -> np.ndarray:
        return np.round((points - self.origin) * self.metres_per_degree * 64) / 64

    def segments(self, feature: Feature) -> np.ndarray:
        """(N, 4): every stretch between two nodes that the file holds."""
        lines = [self.metres(line) for line in feature.lines]
        segments = np.concatenate([np.hstack([line[:-1], line[1:]]) for line in lines])
        return segments[np.isfinite(segments).all(axis=1)]

    def area(self, feature: Feature) -> Any:
        """What the feature's lines enclose, less its holes."""
        lines = shapely.multilinestrings(shapely.linestrings(self.segments(feature).reshape(-1, 2, 2)))
        return shapely.build_area(shapely.node(lines))


def read_features(path: Path, wanted: Callable[[Tags], bool]) -> tuple[list[Feature], np.ndarray]:
    """The wanted ways and multipolygons in order of id, and the (T, 2) places of trees."""
    require(path.is_file(), f"{path}: no such file")
    suffix = path.suffix.lower()
    limit = MAX_MEGABYTES["text" if suffix in (".osm", ".xml") else "packed"]
    require(path.stat().st_size <= limit << 20, f"{path} is over {limit} MB: cut out a district")
    try:
        elements = read_pbf(path, wanted) if suffix == ".pbf" else read_xml(path, wanted)
    except UNREADABLE as error:
        raise InputError(f"{path} is not a readable OpenStreetMap file: {error}") from None

    def line(way: int) -> np.ndarray:
        places = [elements.places.get(node, NOWHERE) for node in elements.ways.get(way, ())]
        return np.array(elements.drawn.get(way) or places or [NOWHERE])

    shapes = (shape for _, shape in sorted(elements.shapes.items()))
    features = [Feature(tags, [*map(line, ways)]) for tags, ways in shapes if ways]
    trees = np.reshape(sorted(elements.trees.values()), (-1, 2))
    _join_across_the_antimeridian([trees, *(line for feature in features for line in feature.lines)])
    return features, trees


def _join_across_the_antimeridian(lines: list[np.ndarray]) -> None:
    """Where a map straddles 180 degrees, its longitudes go on past that."""
    longitudes = np.concatenate(lines)[:, 0]
    if (longitudes > 170).any() and (longitudes < -170).any():
        for line in lines:
            line[:, 0] %= 360
