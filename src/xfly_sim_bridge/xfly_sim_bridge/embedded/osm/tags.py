"""What OpenStreetMap's tags mean for a scene."""

import colorsys
import math
import re

from PIL import ImageColor

from xfly_sim_bridge.embedded.city.appearance import COLOURS, PAINTS
from xfly_sim_bridge.embedded.osm.elements import Tags

STOREY = 3.0  # metres
HEIGHT_RANGE = 2.0, 900.0  # metres; a tag outside it is a slip, and counts as missing

ROAD_WIDTHS = {"motorway": 20, "trunk": 18, "primary": 14, "secondary": 13, "tertiary": 11}
ROAD_WIDTHS |= {"residential": 9, "unclassified": 9, "living_street": 7, "service": 6}
_GRASS = {
    "leisure": {"park", "garden", "pitch", "golf_course"},
    "landuse": {"grass", "meadow", "forest", "cemetery", "recreation_ground", "village_green", "farmland"},
    "natural": {"wood", "scrub", "grassland", "heath", "wetland"},
}
_WATER = {"natural": {"water"}, "waterway": {"riverbank", "dock"}, "landuse": {"basin", "pond", "reservoir"}}

_NUMBER = r"(\d+(?:[.,]\d+)?)"
_METRES = re.compile(rf"{_NUMBER} ?(?:m|met(?:er|re)s?)?")
_FEET = re.compile(rf"{_NUMBER} ?(?:'|ft|feet)(?: ?{_NUMBER} ?\")?")


def kind_of(tags: Tags) -> str | None:
    """One of building, road, grass, water and coast; None for what is not drawn."""
    if tags.get("building", "no") != "no":
        return None if tags.get("location") == "underground" else "building"
    if "highway" in tags:
        return "road" if road_width(tags) and tags.get("tunnel", "no") == "no" else None
    for kind, values in (("water", _WATER), ("grass", _GRASS), ("coast", {"natural": {"coastline"}})):
        if any(tags.get(key) in values[key] for key in values):
            return kind
    return None


def road_width(tags: Tags) -> float:
    return ROAD_WIDTHS.get(tags["highway"].removesuffix("_link"), 0)


def height_of(tags: Tags) -> float:
    """Metres, or NaN if the tags do not say. Of several values, the largest."""
    for key, read in (("height", _lengths), ("building:height", _lengths), ("building:levels", _storeys)):
        heights = read(tags.get(key, "").lower())
        if plausible := [height for height in heights if HEIGHT_RANGE[0] <= height <= HEIGHT_RANGE[1]]:
            return max(plausible)
    return math.nan


def colour_of(tags: Tags) -> str | None:
    """The nearest of our colours to a name or a hex code."""
    text = tags.get("building:colour", tags.get("building:color", "")).lower().split(";")[0]
    name = re.sub("gray|silver", "grey", re.sub("light|dark|[ _-]", "", text))
    if name in COLOURS:
        return name
    try:
        rgb = ImageColor.getrgb(name)[:3]
    except ValueError:
        return None
    return min(COLOURS, key=lambda colour: math.dist(_in_hsv_cylinder(PAINTS[colour]), _in_hsv_cylinder(rgb)))


def _in_hsv_cylinder(rgb: tuple[int, ...]) -> tuple[float, float, float]:
    hue, saturation, value = colorsys.rgb_to_hsv(*(part / 255 for part in rgb))
    return saturation * math.cos(math.tau * hue), saturation * math.sin(math.tau * hue), 1.5 * value


def _lengths(text: str) -> list[float]:
    """One comma between digits is a decimal mark; more of them, or one before a space, make a list."""
    separators = "[;,]" if ";" not in text and text.count(",") > 1 else ";|, "
    return [_length(value.strip()) for value in re.split(separators, text)]


def _storeys(text: str) -> list[float]:
    """Storeys are whole or half, so a comma makes a list, except in `2,5`."""
    text = re.sub(r"^([1-3]|[5-9]|\d\d),5$", r"\1.5", text.strip())
    values = (value.strip() for value in re.split(r"[;,/]|(?<=\d) ?- ?", text))
    return [STOREY * float(value) for value in values if re.fullmatch(_NUMBER, value)]


def _length(text: str) -> float:
    text = text.replace(",", ".")
    if metres := _METRES.fullmatch(text):
        return float(metres[1])
    if feet := _FEET.fullmatch(text):
        return 0.3048 * float(feet[1]) + 0.0254 * float(feet[2] or 0)
    return math.nan
