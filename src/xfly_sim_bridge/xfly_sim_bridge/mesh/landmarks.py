"""A landmarks file: what people call the things in a site, and their outlines. JSON, YAML or GeoJSON."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import yaml

from xfly_core.errors import InputError, require
from xfly_core.text_files import read_text
from xfly_sim_bridge.mesh import earth
from xfly_sim_bridge.mesh.site import Site

MAX_BYTES = 16 << 20
MAX_LANDMARKS = 10_000
MAX_CORNERS = 64  # an outline with more is simplified
_THIN = 0.5  # metres to each side of a point or a line, such as a mast or a fence
_TINY = 0.2  # an outline narrower than this in metres was written in degrees
_PHRASE_KEYS = ("phrase", "name", "label", "title")


@dataclass(frozen=True, eq=False)
class Landmark:
    phrase: str  # such as "yellow warehouse"
    outline: np.ndarray | None  # (N, 2) in the site's metres; None for a thing that is not there

    @property
    def instruction(self) -> str:
        return f"Fly to the {self.phrase}."


def read_landmarks(path: Path | str, site: Site) -> list[Landmark]:
    path = Path(path).expanduser()
    require(path.is_file(), f"the landmarks file {path} is not a file")
    require(path.stat().st_size <= MAX_BYTES, f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")
    entries = _entries(_parsed(path), path)
    require(
        0 < len(entries) <= MAX_LANDMARKS,
        f"{path} lists {len(entries)} landmarks, not 1 to {MAX_LANDMARKS:,}",
    )
    landmarks: dict[str, Landmark] = {}
    for number, entry in enumerate(entries, 1):
        where = f"{path}, landmark {number}"
        try:
            require(isinstance(entry, dict), "it must have a `phrase` and an `outline`")
            facts = {str(key).strip().lower(): value for key, value in entry.items()}
            phrase = _phrase(facts)
            where += f" ({phrase})"
            require(_words(phrase) not in landmarks, "another has the same phrase; each must name one thing")
            landmarks[_words(phrase)] = Landmark(phrase, _outline(facts, site))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    return list(landmarks.values())


def named_in(instruction: str, landmarks: Sequence[Landmark]) -> list[Landmark]:
    """The landmarks whose phrases an instruction holds, in its order. A phrase inside a longer one is not."""
    by_words = {_words(landmark.phrase): landmark for landmark in landmarks}
    phrases = "|".join(map(re.escape, sorted(by_words, key=len, reverse=True)))
    found = re.findall(rf"(?<![a-z0-9])(?:{phrases})(?![a-z0-9])", _words(instruction)) if phrases else []
    return [by_words[words] for words in found]


def _words(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)  # macOS may store an accent apart from its letter
    return " ".join(re.sub(r"[-_.,;:!?'\"()]", " ", text.casefold()).split())


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict:
    """Both parsers would keep the last of two equal keys, and so lose a landmark in silence."""
    for key, count in Counter(key for key, _ in pairs).most_common(1):
        require(count == 1, f"it has the key {key!r} twice")
    return dict(pairs)


class _TextLoader(yaml.BaseLoader):
    """Leaves `no` and `007` as text."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict:
        return _without_repeats([(str(key), value) for key, value in self.construct_pairs(node, deep)])


def _parsed(path: Path) -> Any:
    text = read_text(path)
    try:
        if path.suffix.lower() in (".json", ".geojson"):
            return json.loads(text, object_pairs_hook=_without_repeats)
        return yaml.load(text, _TextLoader)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}") from None


def _entries(tree: Any, path: Path) -> list:
    """A list of landmarks, from a list, from GeoJSON, or from a mapping of phrases to outlines."""
    if isinstance(tree, dict):
        if tree.get("type") == "Feature":
            tree = [tree]
        elif "features" in tree or "landmarks" in tree:
            tree = tree.get("features", tree.get("landmarks"))
        elif "phrase" in tree:
            tree = [tree]
        else:
            tree = [{"phrase": phrase, "outline": outline} for phrase, outline in tree.items()]
    require(isinstance(tree, list), f"{path} must list landmarks, each with a `phrase` and an `outline`")
    return [_flattened(entry) if isinstance(entry, dict) and "geometry" in entry else entry for entry in tree]


def _flattened(feature: dict) -> dict:
    properties = feature.get("properties")
    return {**(properties if isinstance(properties, dict) else {}), "geometry": feature["geometry"]}


def _phrase(facts: dict) -> str:
    phrase = next((facts[key] for key in _PHRASE_KEYS if facts.get(key)), "")
    require(isinstance(phrase, str) and _words(phrase), "it has no `phrase` or `name` that is text")
    require(not re.search("[\ud800-\udfff]", phrase), "its phrase is not valid Unicode")
    return re.sub(r"(?i)^(the|an?) (?=\S)", "", " ".join(phrase.split())).rstrip(".")


def _outline(facts: dict, site: Site) -> np.ndarray | None:
    drawn = facts.get("geometry") or facts.get("outline")
    if str(facts.get("absent")).lower() in ("true", "yes"):
        require(not drawn, "it is `absent`, so it cannot have an outline")
        return None
    require(drawn, "it has no `outline`; if it is not in the site, say `absent: true`")
    points, closed = _geometry(drawn) if isinstance(drawn, dict) else (_points(drawn), True)
    points = _in_site(points, site)

    shape = shapely.Polygon(points) if closed and len(points) > 2 else shapely.MultiPoint(points).convex_hull
    if not closed and len(points) > 2:
        shape = shapely.LineString(points)
    if shape.convex_hull.area == 0 or not closed:
        shape = shape.buffer(_THIN, cap_style="square", join_style="mitre")
    require(shape.is_valid, "its outline crosses itself; list the corners in order, going round it")
    tolerance = 0.05
    while len(shape.exterior.coords) - 1 > MAX_CORNERS:
        shape = shapely.Polygon(shape.exterior).simplify(tolerance)
        tolerance *= 2
    return np.array(shape.exterior.coords)[:-1]


def _geometry(geometry: dict) -> tuple[np.ndarray, bool]:
    """A GeoJSON geometry's points, and whether they enclose an area. Holes count as inside."""
    kind = str(geometry.get("type"))
    coordinates = geometry.get("coordinates")
    require(isinstance(coordinates, list) and coordinates, f"its {kind} has no coordinates")
    assert isinstance(coordinates, list)
    if kind.startswith("Multi"):  # as GIS tools write even a single shape
        require(len(coordinates) == 1, f"it is {len(coordinates)} separate shapes; give each its own phrase")
        return _geometry({"type": kind.removeprefix("Multi"), "coordinates": coordinates[0]})
    require(
        kind in ("Polygon", "LineString", "Point"), f"it is a {kind}, and no Polygon, LineString or Point"
    )
    return _points(
        {"Polygon": coordinates[0], "Point": [coordinates]}.get(kind, coordinates)
    ), kind == "Polygon"


def _points(listed: Any) -> np.ndarray:
    """(N, 2). A third number, the height, is dropped."""
    try:
        rows = listed if isinstance(listed[0], list) else [listed]
        plain = all(isinstance(row, list) and len(row) in (2, 3) for row in rows) and isinstance(listed, list)
        points = np.array([[float(row[0]), float(row[1])] for row in rows] if plain else [])
    except (TypeError, ValueError, LookupError, OverflowError):
        points = np.empty(0)
    require(points.size and np.isfinite(points).all(), "its outline must be a list of [x, y] numbers")
    return points


def _in_site(points: np.ndarray, site: Site) -> np.ndarray:
    """Points in the site's metres: from those, from its file's own coordinates, or from degrees."""
    low, high = site.bounds[:, :2]
    x, y = points[0]
    if _are_degrees(points, site):
        if not site.origin:
            raise InputError(
                "it is in degrees, but the site has no place on Earth; use the top view's metres"
            )
        to_site = earth.to_local(*site.origin)
        on_earth = earth.earth_centred(points[:, 0], points[:, 1], site.floor)
        readings = [on_earth @ to_site[:2, :3].T + to_site[:2, 3]]
        complaint = (
            f"it lies at longitude {x:.5f}, latitude {y:.5f}, but the site is at "
            f"{site.origin[0]:.5f}, {site.origin[1]:.5f}; longitude comes first"
        )
    else:
        readings = [points, points - site.shift[:2]]
        complaint = (
            f"it lies at ({x:g}, {y:g}), outside the site, whose x is from {low[0]:.0f} to {high[0]:.0f} "
            f"and y from {low[1]:.0f} to {high[1]:.0f}"
        )
    for reading in readings:
        if ((reading.max(axis=0) >= low) & (reading.min(axis=0) <= high)).all():
            return reading
    raise InputError(complaint)


def _are_degrees(points: np.ndarray, site: Site) -> bool:
    extent = np.ptp(points, axis=0).max()
    if np.abs(points).max() > 180 or extent >= _TINY:
        return False
    if extent > 0:
        return True
    if site.origin:  # a single point has no size to tell by, but lies near the site's place, in either order
        return bool(np.abs(np.sort(points[0]) - np.sort(site.origin)).max() < _TINY)
    return bool((points.round(3) != points).all())  # no one gives metres to a tenth of a millimetre
