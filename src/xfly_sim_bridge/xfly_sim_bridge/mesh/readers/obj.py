"""Wavefront OBJ, with the materials and textures that it names.

Mesh libraries pass over a missing texture in silence, and a grey site would be flown as if it were whole.
"""

import codecs
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xfly_core.errors import InputError, require
from xfly_sim_bridge.mesh.readers.parts import GREY, Part, Sources, checked_image, require_few_enough

# What may stand between `map_Kd` and the file's name, such as `-s 1 1 1` or `-clamp on`.
_MAP_OPTIONS = re.compile(rb"^(-[a-z]+(\s+(on|off|[-+.\d]+)(?=\s))+\s+)*")


@dataclass
class _Material:
    colour: np.ndarray
    texture: Path | None = None


def read_obj(path: Path, sources: Sources) -> list[Part]:
    text = _tidied(sources.read(path))
    require_few_enough(text.count(b"\nf "))
    materials: dict[bytes, _Material] = {}
    for library in dict.fromkeys(_values(b"mtllib", text)):
        for file in _libraries(path.parent, library):
            materials.update(_read_materials(file, sources))
    try:
        points, uv = _numbers(_values(b"v", text), 3), _numbers(_values(b"vt", text), 2)
        faces = _faces_by_material(text)
    except ValueError as error:
        raise InputError(f"it is damaged or cut short ({error})") from None

    images: dict[Path | None, bytes] = {}
    parts = []
    for name, corners in faces.items():
        known = name in materials or not name or not materials
        require(known, f"its material {name.decode(errors='replace')!r} is in none of its material files")
        material = materials.get(name, _Material(GREY))
        if material.texture and material.texture not in images:
            data = sources.read(material.texture, "texture")
            images[material.texture] = checked_image(data, str(material.texture))
        parts.append(_part(corners, points, uv, material.colour, images.get(material.texture)))
    return parts


def _tidied(data: bytes) -> bytes:
    """Each statement on a line of its own, which starts with its keyword and a space."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = b"\n" + data.replace(b"\\\n", b" ").replace(b"\t", b" ")
    return re.sub(rb"\n +", b"\n", re.sub(rb" #.*", b"", data))


def _values(keyword: bytes, text: bytes) -> list[bytes]:
    return re.findall(rb"\n" + keyword + rb" +(.*\S)", text)


def _numbers(lines: list[bytes], least: int) -> np.ndarray:
    """A row for each line. Where their lengths differ, only the first `least` columns."""
    if not lines:
        return np.empty((0, least))
    try:
        return np.loadtxt(lines, ndmin=2, usecols=range(max(len(lines[0].split()), least)))
    except ValueError:
        return np.loadtxt(lines, ndmin=2, usecols=range(least))


def _faces_by_material(text: bytes) -> dict[bytes, np.ndarray]:
    """(F, 3, 2): each corner's vertex and texture point, counted from 1. Zero is no texture point."""
    found: dict[bytes, list[np.ndarray]] = {}
    name, listed = b"", np.zeros(2, int)
    # A negative index counts back from the last vertex so far, so each run of faces is read by itself.
    breaks = rb"(?=\nusemtl )|(?=\nv )" if re.search(rb"\nf [^\n-]*-", text) else rb"(?=\nusemtl )"
    for run in re.split(breaks, text):
        name = next(iter(_values(b"usemtl", run)), name)
        listed += run.count(b"\nv "), run.count(b"\nvt ")
        if lines := _values(b"f", run):
            corners = _triangles(lines)
            found.setdefault(name, []).append(np.where(corners < 0, corners + listed + 1, corners))
    return {name: np.concatenate(runs) for name, runs in found.items()}


def _triangles(lines: list[bytes]) -> np.ndarray:
    """Faces in any of the forms `1`, `1/2`, `1//3` and `1/2/3`. A polygon becomes a fan of triangles."""
    alike: dict[tuple[int, int], list[bytes]] = {}
    for line in lines:
        alike.setdefault((len(line.split()), line.count(b"/")), []).append(line)
    triangles = [np.empty((0, 3, 2), np.int64)]
    for (sides, _), group in alike.items():
        spaced = b"\n".join(group).replace(b"//", b" 0 ").replace(b"/", b" ")
        numbers = np.loadtxt(spaced.split(b"\n"), np.int64, ndmin=2).reshape(len(group), sides, -1)
        corners = np.pad(numbers, ((0, 0), (0, 0), (0, 1)))[..., :2]
        triangles += [corners[:, [0, side, side + 1]] for side in range(1, sides - 1)]
    return np.concatenate(triangles)


def _part(
    corners: np.ndarray, points: np.ndarray, uv: np.ndarray, colour: np.ndarray, image: bytes | None
) -> Part:
    corners = corners.reshape(-1, 2)
    listed = (corners >= (1, 0)).all() and (corners <= (len(points), len(uv))).all()
    require(listed, "a face names a vertex or a texture point that is not there")
    pairs, faces = np.unique(corners[:, 0] * (len(uv) + 1) + corners[:, 1], return_inverse=True)
    point_numbers, uv_numbers = np.divmod(pairs, len(uv) + 1)
    used, faces = points[point_numbers - 1], faces.reshape(-1, 3)
    if image and uv_numbers.any():
        return Part(used[:, :3], faces, colour, image, uv[uv_numbers - 1, :2] * (1, -1) + (0, 1))
    if points.shape[1] >= 6:  # x, y, z, red, green, blue
        colour = used[:, 3:6] / (255 if used[:, 3:6].max(initial=0) > 1 else 1)
    return Part(used[:, :3], faces, colour)


def _linked(folder: Path, name: bytes) -> Path:
    """Where a named file is. Tools write Windows paths, absolute paths of other machines, and any case."""
    written = folder / os.fsdecode(name.strip(b'"')).replace("\\", "/")
    if os.path.isfile(written):  # noqa: PTH113 (pathlib's raises if the name is too long)
        return written
    for place in (written.parent, folder):
        for file in place.glob("*"):
            if file.name.lower() == written.name.lower():
                return file
    return written


def _libraries(folder: Path, names: bytes) -> list[Path]:
    """`mtllib` lists files, but a single name with spaces in it is as common."""
    several = all(name.lower().endswith(b".mtl") for name in names.split())
    return [_linked(folder, name) for name in (names.split() if several else [names])]


def _read_materials(path: Path, sources: Sources) -> dict[bytes, _Material]:
    materials = {}
    for block in re.split(rb"(?=\nnewmtl )", _tidied(sources.read(path, "material file"))):
        for name in _values(b"newmtl", block):
            material = materials[name] = _Material(GREY)
            for colour in _values(b"Kd", block):
                try:
                    material.colour = np.array(colour.replace(b",", b".").split()[:3], float) * np.ones(3)
                except ValueError:
                    raise InputError(f"{path} has a colour that is not three numbers: {colour!r}") from None
            for texture in _values(b"(?i:map_Kd)", block):
                material.texture = _linked(path.parent, _MAP_OPTIONS.sub(b"", texture))
    return materials
