"""From a user's file to a `Site`: read it, stand it upright in metres, and index it."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from xfly_core.errors import InputError, require
from xfly_sim_bridge.mesh import earth, textures
from xfly_sim_bridge.mesh.layout import GROUP, MIP_LEVELS, Mesh
from xfly_sim_bridge.mesh.readers.axes import TO_Z_UP, bounds_of, facing, guess_up
from xfly_sim_bridge.mesh.readers.gltf import read_gltf
from xfly_sim_bridge.mesh.readers.obj import read_obj
from xfly_sim_bridge.mesh.readers.parts import Part, Sources, translation
from xfly_sim_bridge.mesh.readers.tiles import read_tileset
from xfly_sim_bridge.mesh.site import PREFIX, Site
from xfly_sim_bridge.mesh.tree import build_tree

NARROWEST, WIDEST = 20.0, 20_000.0  # metres across a site
_FAR = 10_000.0  # metres from the origin beyond which float32 is too coarse, and a site is shifted
_STRAYS = 0.001  # share of a survey's triangles that may be stray ones, far under the ground


def convert(path: Path, up: str | None, sources: Sources) -> Site:
    """`up` is the file's up axis, or None to find it out. `sources` notes each file that is read."""
    try:
        return replace(_convert(path, up, sources), files=tuple(sources.stamps))
    except InputError as error:
        raise InputError(f"cannot open the site {path}: {error}") from None


def _convert(path: Path, up: str | None, sources: Sources) -> Site:
    data, kind = sources.read(path), path.suffix.lower()
    left_out: list[str] = []
    if kind == ".json":
        tileset = read_tileset(path, sources)
        parts = _with_faces(tileset.parts)
        centre = tileset.centre
        left_out = tileset.left_out
        on_earth, up = earth.is_near_surface(centre), up or "z"
    else:
        if kind == ".obj":
            parts = read_obj(path, sources)
            offset = np.zeros(3)
            usual_up = None
        else:
            (parts, offset), usual_up = read_gltf(data, path.parent, sources), "y"
        parts, on_earth = _upright(_with_faces(parts), offset, up, usual_up)
        centre, up = bounds_of(parts).mean(axis=0), "z"

    origin, shift = None, np.zeros(3)
    if on_earth:
        origin = earth.longitude_latitude(centre)
        matrix = earth.to_local(*origin)
    else:
        centre = TO_Z_UP[up][:3, :3] @ centre
        shift = np.where(np.abs(centre) > _FAR, np.round(centre, -3), 0)
        matrix = translation(-shift) @ TO_Z_UP[up]
    name = PREFIX + hashlib.sha256(data).hexdigest()[:10]
    site = build_site(name, [part.moved(matrix) for part in parts])
    east, north, height = shift.tolist()
    return replace(site, origin=origin, shift=(east, north, height), left_out=tuple(left_out))


def _with_faces(parts: list[Part]) -> list[Part]:
    parts = [part for part in parts if len(part.faces)]
    require(parts, "it holds no triangles; a point cloud has to be meshed first")
    return parts


def _upright(
    parts: list[Part], offset: np.ndarray, up: str | None, default: str | None
) -> tuple[list[Part], bool]:
    """A single file's parts, with z up or Earth-centred, and whether they are the second."""
    for axis in [up] if up else ["z", "y"]:
        centre = TO_Z_UP[axis][:3, :3] @ bounds_of(parts).mean(axis=0) + offset
        # UTM can be as far from its origin as the Earth's surface is, but its land does not face away.
        outward = TO_Z_UP[axis][:3, :3] @ facing(parts) @ centre if earth.is_near_surface(centre) else 0
        if outward > 0.9 * np.linalg.norm(centre):
            return [part.moved(translation(offset) @ TO_Z_UP[axis]) for part in parts], True
    found = up or guess_up(parts) or default
    if not found:
        raise InputError("its up axis is unknown, since its shape does not show it; give --up z, or --up y")
    return [part.moved(translation(offset) @ TO_Z_UP[found]) for part in parts], False


def build_site(name: str, parts: list[Part]) -> Site:
    """Index parts that are already in metres, with z up."""
    low, high = bounds_of(parts)
    across = (high - low).max()
    require(
        NARROWEST <= across <= WIDEST,
        f"it is {across:,.6g} across, and a site is from {NARROWEST:.0f} to {WIDEST:,.0f} m; "
        "export it in metres",
    )
    triangles = np.concatenate([part.vertices.astype(np.float32)[part.faces] for part in parts])
    skins, levels, texels = textures.paint(parts, triangles)
    nodes, order = build_tree(triangles)

    order = np.pad(order, (0, -len(order) % GROUP), mode="edge")
    groups = triangles[order].reshape(-1, GROUP, 9)
    points = groups.reshape(len(groups), -1, 3)
    centres = (points.min(axis=1) + points.max(axis=1)) / 2
    radii = np.linalg.norm(points - centres[:, None], axis=-1).max(axis=1)
    corners = np.ascontiguousarray(groups.swapaxes(1, 2))
    mesh = Mesh(nodes, corners, np.column_stack([centres, radii]), skins[order], levels, texels)

    floor = np.quantile(triangles[:, :, 2].min(axis=1), _STRAYS)
    return Site(name, mesh, len(triangles), float(floor), _mean_colour(mesh))


def _mean_colour(mesh: Mesh) -> tuple[float, float, float]:
    firsts = mesh.levels["first_texel"][MIP_LEVELS - 1 :: MIP_LEVELS]
    ends = [*mesh.levels["first_texel"][MIP_LEVELS::MIP_LEVELS], len(mesh.texels)]
    smallest = np.concatenate([mesh.texels[first:end] for first, end in zip(firsts, ends, strict=True)])
    red, green, blue, _ = smallest.view(np.uint8).reshape(-1, 4).mean(axis=0).tolist()
    return red, green, blue
