"""Which way is up in a mesh. OBJ does not say, and mapping tools often ignore glTF's rule that it is y."""

import numpy as np

from xfly_sim_bridge.mesh.readers.parts import Part


def _rotation(*rows: tuple[int, int, int]) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3] = rows
    return matrix


TO_Z_UP = {
    "x": _rotation((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "y": _rotation((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "z": _rotation((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-x": _rotation((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
    "-y": _rotation((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-z": _rotation((1, 0, 0), (0, -1, 0), (0, 0, -1)),
}

_FLAT = 0.5  # a site is flat along an axis if it is this much thinner there than along the others
_OPEN = 0.2  # a surface is open if its net area is this share of its whole area
_ALIGNED = np.cos(np.radians(35))  # of the net area's direction with an axis; a hillside leans
_LOW = 0.35  # most of a site's level area lies within this share of its height, unless it is upside down


def bounds_of(parts: list[Part]) -> np.ndarray:
    """(2, 3): the least and greatest coordinates."""
    low = np.min([part.vertices.min(axis=0) for part in parts], axis=0)
    high = np.max([part.vertices.max(axis=0) for part in parts], axis=0)
    return np.array([low, high])


def _areas(part: Part) -> np.ndarray:
    """(F, 3): each face's normal, as long as the face is large."""
    a, b, c = part.vertices[part.faces.T]
    return np.cross(b - a, c - a) / 2


def facing(parts: list[Part]) -> np.ndarray:
    """The unit vector that a surface faces on the whole, as land faces the sky; zero for a closed one."""
    net, whole = np.zeros(3), 0.0
    for areas in map(_areas, parts):
        net += areas.sum(axis=0)
        whole += np.linalg.norm(areas, axis=1).sum()
    size = np.linalg.norm(net)
    return net / size if size > _OPEN * whole else np.zeros(3)


def guess_up(parts: list[Part]) -> str | None:
    """A key of TO_Z_UP, from the way that the land faces and the axis along which it is flat."""
    low, high = bounds_of(parts)
    extent, faces = high - low, facing(parts)
    thinnest, next_thinnest, _ = np.argsort(extent)
    votes = {int(axis) for axis in np.flatnonzero(np.abs(faces) > _ALIGNED)}
    if extent[thinnest] < _FLAT * extent[next_thinnest]:
        votes.add(int(thinnest))
    if len(votes) != 1:
        return None
    (axis,) = votes
    if faces[axis] > _ALIGNED or extent[axis] == 0:
        return "xyz"[axis]

    # It is closed, upside down, or wound backwards. The ground is the end that most level area lies at.
    weights = np.concatenate([np.abs(_areas(part)[:, axis]) for part in parts])
    heights = np.concatenate([part.vertices[part.faces, axis].mean(axis=1) for part in parts])
    level = (weights @ heights / weights.sum() - low[axis]) / extent[axis]
    if level < _LOW:
        return "xyz"[axis]
    return "-" + "xyz"[axis] if level > 1 - _LOW else None
