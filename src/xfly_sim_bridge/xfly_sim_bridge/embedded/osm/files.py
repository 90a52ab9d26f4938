"""Reads the shapes that matter to a scene from an OpenStreetMap file, in metres.

Shapes are assembled here and not by libosmium, which wants sorted files with positive ids: Overpass
writes ways before their nodes, and JOSM numbers new objects downward.
"""

import math
from collections.abc import Callable, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import osmium
import shapely

from xfly_core.errors import InputError, require

Tags = Mapping[str, str]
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
    limit = MAX_MEGABYTES["text" if path.suffix.lower() == ".osm" else "packed"]
    require(path.stat().st_size <= limit << 20, f"{path} is over {limit} MB: cut out a district")
    try:
        return _read(path, wanted)
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise InputError(f"{path} is not a readable OpenStreetMap file: {error}") from None


def _read(path: Path, wanted: Callable[[Tags], bool]) -> tuple[list[Feature], np.ndarray]:
    suffix = path.suffix.lower()

    def objects(kind: Any) -> Any:
        # Absolute, since libosmium would fetch a path that begins like a URL.
        source = osmium.io.File(
            str(path.absolute()), "pbf" if suffix == ".pbf" else "xml" + suffix.removeprefix(".osm")
        )
        return filter(attrgetter("visible"), osmium.FileProcessor(source, kind))

    members: dict[tuple[str, int], tuple[Tags, list[int]]] = {}
    for relation in objects(osmium.osm.RELATION):
        if relation.tags.get("type") == "multipolygon" and wanted(relation.tags):
            parts = [member.ref for member in relation.members if member.type == "w"]
            members["relation", relation.id] = dict(relation.tags), parts

    in_relations, ways = {way for _, parts in members.values() for way in parts}, {}
    for way in objects(osmium.osm.WAY):
        if wanted(way.tags):
            members["way", way.id] = dict(way.tags), [way.id]
        elif way.id not in in_relations:
            continue
        ways[way.id] = [node.ref for node in way.nodes]

    missing = (math.nan, math.nan)
    places, trees = {node: missing for nodes in ways.values() for node in nodes}, []
    for node in objects(osmium.osm.NODE):
        if node.id in places:
            places[node.id] = node.lon, node.lat
        if node.tags.get("natural") == "tree":
            trees.append((node.lon, node.lat))

    def line(way: int) -> np.ndarray:
        return np.array([places[node] for node in ways.get(way, ())] or [missing])

    features = [Feature(tags, [*map(line, parts)]) for _, (tags, parts) in sorted(members.items()) if parts]
    return features, np.reshape(sorted(trees), (-1, 2))
