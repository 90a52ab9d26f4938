"""The nodes, ways and relations of an OpenStreetMap file, in whatever order it lists them.

libosmium reads PBF. XML is read here, since libosmium builds what JOSM has deleted, and refuses the
coordinates that Overpass writes into relations.
"""

import bz2
import gzip
import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import osmium

Tags = Mapping[str, str]
Place = tuple[float, float]  # longitude and latitude
NOWHERE = (math.nan, math.nan)
UNREADABLE = (
    RuntimeError,
    ValueError,
    KeyError,
    EOFError,
    OSError,
    zlib.error,
    ElementTree.ParseError,
    osmium.InvalidLocationError,
)
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}


@dataclass
class Elements:
    shapes: dict[tuple[str, int], tuple[Tags, list[int]]] = field(default_factory=dict)  # tags, and ways
    ways: dict[int, list[int]] = field(default_factory=dict)  # their nodes
    drawn: dict[int, list[Place]] = field(default_factory=dict)  # ways that carry their own coordinates
    places: dict[int, Place] = field(default_factory=dict)
    trees: dict[int, Place] = field(default_factory=dict)


def read_pbf(path: Path, wanted: Callable[[Tags], bool]) -> Elements:
    def objects(kind: Any) -> Any:
        # Absolute, since libosmium would fetch a path that begins like a URL.
        source = osmium.io.File(str(path.absolute()), "pbf")
        return filter(attrgetter("visible"), osmium.FileProcessor(source, kind))

    found = Elements()
    for relation in objects(osmium.osm.RELATION):
        if relation.tags.get("type") == "multipolygon" and wanted(relation.tags):
            ways = [member.ref for member in relation.members if member.type == "w"]
            found.shapes["relation", relation.id] = dict(relation.tags), ways

    in_relations = {way for _, ways in found.shapes.values() for way in ways}
    for way in objects(osmium.osm.WAY):
        if wanted(way.tags):
            found.shapes["way", way.id] = dict(way.tags), [way.id]
        elif way.id not in in_relations:
            continue
        found.ways[way.id] = [node.ref for node in way.nodes]
        if len(way.nodes) and way.nodes[0].location.valid():
            found.drawn[way.id] = [(n.lon, n.lat) if n.location.valid() else NOWHERE for n in way.nodes]

    needed = {node for nodes in found.ways.values() for node in nodes}
    for node in objects(osmium.osm.NODE):
        if node.id in needed:
            found.places[node.id] = node.lon, node.lat
        if node.tags.get("natural") == "tree":
            found.trees[node.id] = node.lon, node.lat
    return found


def read_xml(path: Path, wanted: Callable[[Tags], bool]) -> Elements:
    found = Elements()
    for element in _xml_objects(path):
        number = int(element.attrib["id"])
        if element.get("action") == "delete" or element.get("visible") == "false":
            found.shapes.pop((element.tag, number), None)  # an earlier version of it
            continue
        tags = {tag.attrib["k"]: tag.get("v", "") for tag in element if tag.tag == "tag"}
        if element.tag == "node":
            found.places[number] = _place(element)
            if tags.get("natural") == "tree":
                found.trees[number] = found.places[number]
        elif element.tag == "way":
            _add_way(found, number, element)
            if wanted(tags):
                found.shapes["way", number] = tags, [number]
        elif tags.get("type") == "multipolygon" and wanted(tags):
            members = [member for member in element.iter("member") if member.get("type") == "way"]
            found.shapes["relation", number] = tags, [int(member.attrib["ref"]) for member in members]
            for member in members:
                _add_way(found, int(member.attrib["ref"]), member)
    return found


def _xml_objects(path: Path) -> Iterator[ElementTree.Element]:
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        events = ElementTree.iterparse(file, ("start", "end"))
        _, root = next(events)
        if root.tag != "osm":
            raise ValueError(f"it opens with <{root.tag}>, not <osm>")
        for event, element in events:
            if event == "end" and element.tag in ("node", "way", "relation"):
                yield element
                root.clear()
            elif event == "end" and element.tag == "remark" and "error" in (element.text or ""):
                raise ValueError(f"Overpass left it unfinished ({(element.text or '').strip()})")


def _add_way(found: Elements, number: int, element: ElementTree.Element) -> None:
    nodes = element.findall("nd")
    if any("lat" in node.attrib for node in nodes):
        found.drawn[number] = [*map(_place, nodes)]
    elif nodes:
        found.ways[number] = [int(node.get("ref", 0)) for node in nodes]


def _place(element: ElementTree.Element) -> Place:
    """To seven decimals, as PBF stores it, so that a map's checksum is the same in either form."""
    if "lat" not in element.attrib:
        return NOWHERE
    longitude, latitude = float(element.attrib["lon"]), float(element.attrib["lat"])
    if not (abs(longitude) <= 180 and abs(latitude) <= 90):
        raise ValueError(f"longitude {longitude}, latitude {latitude} is no place on earth")
    return round(longitude * 1e7) / 1e7, round(latitude * 1e7) / 1e7
