"""A CSV of times and poses. Its titles say what the columns hold, and in which units."""

import math
import re
from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from xfly_core.errors import InputError, require
from xfly_core.frames import World
from xfly_core.text_files import read_text
from xfly_training.data.importers.options import ImportOptions
from xfly_training.data.importers.poses import (
    PoseTrack,
    flies_ahead,
    recorded_frames,
    require_above_ground,
    upright_poses,
)
from xfly_training.data.importers.tables import SECONDS_IN, Row, Table, read_seconds, title_words, ungrouped
from xfly_training.data.importers.videos.coordinates import from_degrees, from_ned

_SPELLINGS = {
    "time": "t, time, timestamp, stamp, time stamp, datetime, date time, elapsed, time boot",
    **{axis: f"{axis}, t{axis}, p{axis}, t {axis}, p {axis}" for axis in "xyz"},
    **{f"q{axis}": f"q{axis}, q {axis}, quat {axis}, orientation {axis}, rotation {axis}" for axis in "wxyz"},
    "north": "north, northing, pn",
    "east": "east, easting, pe",
    "down": "down, pd",
    "up": "up, altitude, alt, height",
    "latitude": "latitude, lat",
    "longitude": "longitude, lon, lng, long",
    "yaw": "yaw, psi",
    "heading": "heading, compass, compass heading",
}
_MEANINGS = {name: meaning for meaning, names in _SPELLINGS.items() for name in names.split(", ")}
_FILLERS = {"pose", "pos", "position", "local", "gps", "field", "header", "in", "ned", "enu", "utc", "unix"}
_METRES_IN = {
    "m": 1,
    "meters": 1,
    "metres": 1,
    "cm": 0.01,
    "mm": 0.001,
    "km": 1000,
    "ft": 0.3048,
    "feet": 0.3048,
}
_RADIANS_IN = {"rad": 1, "radians": 1, "deg": math.pi / 180, "degrees": math.pi / 180}
_UNITS: dict[str, Mapping[str, float]] = {
    "time": SECONDS_IN,
    **dict.fromkeys(("yaw", "heading", "latitude", "longitude"), _RADIANS_IN),
}
_POSITIONS = (
    ("x", "y", "z"),
    ("north", "east", "down"),
    ("north", "east", "up"),
    ("latitude", "longitude", "up"),
)
_QUATERNION = ("qw", "qx", "qy", "qz")
_NEEDED = (
    "a time, a position (x, y, z; north, east, down or up; or latitude, longitude, altitude) "
    "and a heading (yaw, heading, or qx, qy, qz, qw)"
)
_NO_VALUE = ("", "nan", "na", "n/a", "null", "none", "-")
_DATE = re.compile(r"\d+[-/. ]\w+[-/. ]\d|\d{8}T")
CLEARLY = 0.1  # by so much more of its travel, a vehicle flies ahead under the better reading of its yaw
FASTEST = 1e-4  # seconds between poses; times that step by less are in a larger unit
SLOWEST = 2.0  # seconds between poses; times that step by more are in a smaller unit


@dataclass(frozen=True)
class _Column:
    index: int
    title: str
    unit: float | None  # in seconds, metres or radians, where the title names one


def read_pose_table(path: Path, options: ImportOptions) -> PoseTrack:
    try:
        table = Table(read_text(path), lambda titles: bool(_chosen(titles)), _NEEDED)
        if table.titles[0] == "#":  # as TUM's files open their header
            table.titles.pop(0)
        columns = _chosen(table.titles)
        values = _values(table, columns)
        stamps = _seconds(values["time"], columns["time"])
        poses = _poses(values, columns, options)
        if not (options.world_axes or _world(columns)):
            require_above_ground(poses)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}, ')}") from None
    return PoseTrack(path.name, stamps, poses)


def _chosen(titles: list[str]) -> dict[str, _Column]:
    """The columns to read, by their meaning; none unless they make a pose."""
    found: dict[str, list[_Column]] = {}
    for index, title in enumerate(titles):
        if named := _meaning(title):
            found.setdefault(named[0], []).append(_Column(index, title, named[1]))
    position = next((names for names in _POSITIONS if found.keys() >= set(names)), ())
    turn = next((names for names in (_QUATERNION, ("yaw",), ("heading",)) if found.keys() >= set(names)), ())
    if not (position and turn and "time" in found):
        return {}
    for meaning in (*position, *turn):
        names = " and ".join(f"`{column.title}`" for column in found[meaning])
        require(len(found[meaning]) == 1, f"{names} could each be `{meaning}`; rename one")
    return {meaning: found[meaning][0] for meaning in ("time", *position, *turn)}


def _meaning(title: str) -> tuple[str, float | None] | None:
    words = [word for word in title_words(title) if word not in _FILLERS]
    if whole := _MEANINGS.get(" ".join(words)):
        return whole, None
    if words and set(words) <= {"sec", "secs", "seconds"}:
        return "time", 1.0
    meaning = _MEANINGS.get(" ".join(words[:-1]), "")
    units = _UNITS.get(meaning, _METRES_IN)
    return (meaning, units[words[-1]]) if meaning and words[-1] in units else None


def _values(table: Table, columns: dict[str, _Column]) -> dict[str, np.ndarray]:
    flat = array("d")
    for row in table:
        require(
            not any(row.cells[len(table.titles) :]),
            f"{row.place} has more cells than the header; put quotes around numbers that hold a comma",
        )
        flat.extend([_number(table, row, column, meaning == "time") for meaning, column in columns.items()])
    require(flat, "it holds no poses")
    return dict(zip(columns, np.reshape(flat, (-1, len(columns))).T, strict=True))


def _number(table: Table, row: Row, column: _Column, is_time: bool) -> float:
    """In the column's unit; NaN where the cell is empty."""
    text = "".join(row.cells[column.index : column.index + 1]).replace("\N{MINUS SIGN}", "-")
    if text.lower() in _NO_VALUE:
        return math.nan
    what = f"{row.place}: `{column.title}`"
    try:
        if "," in text:
            table.require_plain_comma(text, row.place)
        return float(ungrouped(text).replace(",", "."))
    except InputError:
        raise
    except ValueError:
        require(is_time, f"{what} is {text!r}, which is no number")
    seconds = _unix_time(text, what) if _DATE.match(text) else read_seconds(text, what)
    return seconds / (column.unit or 1)


def _unix_time(text: str, what: str) -> float:
    """The year must come first: 01/02/2024 may be in January or in February."""
    try:
        date = datetime.fromisoformat(text.replace("/", "-").replace("Z", "+00:00"))
    except ValueError:
        raise InputError(f"{what} is {text!r}; write a date as 2024-03-15 10:00:00.250") from None
    return date.replace(tzinfo=date.tzinfo or timezone.utc).timestamp()


def _seconds(times: np.ndarray, column: _Column) -> np.ndarray:
    """Where the title names no unit, only one of s, ms, us and ns gives a rate from 0.5 to 500 Hz."""
    steps = np.diff(np.unique(times[np.isfinite(times)]))
    period = np.median(steps) if len(steps) else 0
    require(
        column.unit or not 0 < period < FASTEST,
        f"`{column.title}` steps by {period:.2g}, as a spreadsheet's days do; give seconds or ISO dates",
    )
    likely = next((unit for unit in (1, 1e-3, 1e-6) if period * unit <= SLOWEST), 1e-9)
    return times * (column.unit or likely)


def _positions(values: dict[str, np.ndarray], columns: dict[str, _Column], world: World) -> np.ndarray:
    """(N, 3) metres along the world's axes."""
    scaled = {name: values[name] * (column.unit or 1) for name, column in columns.items()}
    if "x" in values:
        return np.column_stack([scaled[axis] for axis in "xyz"])
    up = scaled["up"] if "up" in values else -scaled["down"]
    if "north" in values:
        east, north = scaled["east"], scaled["north"]
    else:
        latitude, longitude = (
            np.degrees(scaled[name]) if columns[name].unit else values[name]
            for name in ("latitude", "longitude")
        )
        east, north = from_degrees(latitude, longitude, up, np.zeros(len(up))).T[:2]
    return np.column_stack([north, east, -up] if world == "ned" else [east, north, up])


def _world(columns: dict[str, _Column]) -> World | None:
    """Which way the angles count, as far as the titles tell."""
    words = {word for column in columns.values() for word in title_words(column.title)}
    if "enu" in words or columns.keys() >= {"north", "up", "yaw"} or columns.keys() >= {"north", "up", "qw"}:
        return "enu"
    return "ned" if "ned" in words or "x" not in columns else None


def _poses(values: dict[str, np.ndarray], columns: dict[str, _Column], options: ImportOptions) -> np.ndarray:
    world = options.world_axes or _world(columns)
    positions = _positions(values, columns, world or "enu")
    if "qw" in values:
        rows = np.column_stack([positions, *(values[name] for name in _QUATERNION)])
        valid = np.isfinite(rows).all(axis=1) & (abs(np.linalg.norm(rows[:, 3:], axis=1) - 1) < 0.5)
        require(valid.any(), "no row holds a position and a unit quaternion")
        poses = np.full((len(rows), 4), np.nan)
        frames = recorded_frames(rows[valid], world or "", "", "", world, options.body_axes)
        poses[valid] = upright_poses(rows[valid], frames)
        return poses
    name = "yaw" if "yaw" in values else "heading"
    require(
        name == "yaw" or world == "ned",
        "`heading` beside x, y and z may count from north or from x; call it `yaw` if it turns "
        "anticlockwise from x with z up, or give --world-axes ned",
    )
    return _with_yaw(positions, values[name], columns[name], world)


def _with_yaw(positions: np.ndarray, angles: np.ndarray, column: _Column, world: World | None) -> np.ndarray:
    def read_in(unit: float) -> np.ndarray:
        north, east, down = positions.T
        if world == "ned":
            return from_ned(north, east, down, angles * unit)
        return np.column_stack([positions, angles * unit])

    if column.unit:
        return read_in(column.unit)
    in_radians = read_in(1)
    in_degrees = read_in(_RADIANS_IN["deg"])
    known = np.isfinite(in_radians).all(axis=1)
    gain = flies_ahead(in_degrees[known]) - flies_ahead(in_radians[known])
    largest = abs(angles[known]).max(initial=0)
    if largest <= 2 * np.pi + 0.01 and gain < CLEARLY:
        return in_radians
    require(
        largest > 2 * np.pi and gain > -CLEARLY,
        f"`{column.title}` may be in degrees or radians; end its title with `(deg)` or `(rad)`",
    )
    return in_degrees
