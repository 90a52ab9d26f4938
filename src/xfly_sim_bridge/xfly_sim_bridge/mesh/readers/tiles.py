"""3D Tiles: a tree of ever finer tiles, of which the finest that fit a budget are kept."""

import heapq
import itertools
import json
import struct
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from xfly_core.errors import InputError, require
from xfly_sim_bridge.mesh.earth import earth_centred
from xfly_sim_bridge.mesh.readers.axes import TO_Z_UP
from xfly_sim_bridge.mesh.readers.gltf import DAMAGE, column_major, linked_path, read_gltf
from xfly_sim_bridge.mesh.readers.parts import (
    Part,
    Sources,
    require_few_enough,
    translation,
    triangles_in,
)

TRIANGLE_BUDGET = 4_000_000
FINE_ENOUGH = 0.15  # metres of geometric error: about a pixel of a 448 px frame, from 30 m


@dataclass(frozen=True)
class Tileset:
    parts: list[Part]  # in the tileset's own frame, which is often Earth-centred
    centre: np.ndarray  # (3,) of the root's bounding volume: the same at any level of detail
    left_out: list[str]  # a line for each tile that could not be used


@dataclass(frozen=True, eq=False)
class _Tile:
    entry: dict  # as the JSON has it
    files: tuple[Path, ...]  # the tilesets that lead to it; its own is last
    matrix: np.ndarray
    up: str  # in its glTF
    adds: bool  # its children add to it, and do not replace it
    parts: list[Part] = field(default_factory=list)
    nested: list["_Tile"] = field(default_factory=list)  # roots of the tilesets that it links to

    def child(self, entry: dict) -> "_Tile":
        adds = entry["refine"].upper() == "ADD" if "refine" in entry else self.adds
        return _Tile(entry, self.files, self.matrix @ column_major(entry.get("transform")), self.up, adds)

    def children(self) -> list["_Tile"]:
        return self.nested + [self.child(entry) for entry in self.entry.get("children") or ()]


def read_tileset(path: Path, sources: Sources, budget: int = TRIANGLE_BUDGET) -> Tileset:
    try:
        reader = _TileReader(sources)
        root = _root_of(sources.read(path), path, _Tile({}, (), np.eye(4), "y", adds=False))
        parts = reader.refined(root, budget)
        require(parts or not reader.left_out, f"no tile could be read; {''.join(reader.left_out[:1])}")
        return Tileset(parts, _centre(root), reader.left_out)
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"it is not a 3D Tiles tileset ({type(error).__name__}: {error})") from None


def _root_of(data: bytes, path: Path, outer: _Tile) -> _Tile:
    require(path.resolve() not in map(Path.resolve, outer.files), "it links to itself")
    tileset = json.loads(data)
    require(isinstance(tileset, dict) and "root" in tileset, "it is JSON, but not a 3D Tiles tileset")
    root = tileset["root"]
    implicit = "implicitTiling" in root or "3DTILES_implicit_tiling" in root.get("extensions", {})
    require(not implicit, "it uses implicit tiling, which is not read; export explicit tiles (3D Tiles 1.0)")
    up = tileset.get("asset", {}).get("gltfUpAxis", outer.up).lower()
    require(up in TO_Z_UP, f"its gltfUpAxis is {up!r}, which is no known up axis")
    return replace(outer, files=(*outer.files, path), up=up).child(root)


def _centre(root: _Tile) -> np.ndarray:
    volume = root.entry["boundingVolume"]
    if "region" in volume:
        west, south, east, north, low, high = volume["region"]
        longitude = west + (east - west) % (2 * np.pi) / 2
        return earth_centred(np.degrees(longitude), np.degrees(south + north) / 2, (low + high) / 2)
    return (root.matrix @ [*(volume.get("box") or volume["sphere"])[:3], 1])[:3]


class _TileReader:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.left_out: list[str] = []

    def refined(self, root: _Tile, budget: int) -> list[Part]:
        """Replace the coarsest tile by its children, again and again, while the budget allows."""
        kept: list[Part] = []
        coarsest: list[tuple[float, int, _Tile]] = []
        arrivals = itertools.count()

        def offer(tiles: list[_Tile]) -> None:
            for tile in tiles:
                heapq.heappush(coarsest, (-float(tile.entry.get("geometricError", 0)), next(arrivals), tile))

        first, _ = self._cover([root])
        total = sum(triangles_in(tile.parts) for tile in first)
        require_few_enough(total)
        offer(first)
        while coarsest and -coarsest[0][0] > FINE_ENOUGH:
            tile = heapq.heappop(coarsest)[2]
            finer, whole = self._cover(tile.children())
            growth = sum(triangles_in(child.parts) for child in finer)
            growth -= 0 if tile.adds else triangles_in(tile.parts)
            refine = bool(finer) and (whole or tile.adds) and total + growth <= budget
            if tile.adds or not refine:
                kept += tile.parts
            if refine:
                total += growth
                offer(finer)
            elif total + growth > budget:
                break
        return kept + [part for _, _, tile in coarsest for part in tile.parts]

    def _cover(self, tiles: list[_Tile]) -> tuple[list[_Tile], bool]:
        """The first tiles with triangles at or under these, and whether they leave no hole."""
        found, whole = [], True
        for tile in tiles:
            readable = self._load(tile)
            if tile.parts:
                found.append(tile)
            else:
                below, filled = self._cover(tile.children())
                found += below
                whole &= filled and (readable or bool(below))
        return found, whole

    def _load(self, tile: _Tile) -> bool:
        """Fill in a tile's parts and nested tilesets. False if any could not be read."""
        readable = True
        for content in tile.entry.get("contents") or [tile.entry.get("content") or {}]:
            if uri := content.get("uri") or content.get("url"):
                try:
                    self._load_content(tile, linked_path(tile.files[-1].parent, uri))
                except DAMAGE as error:
                    cause = str(error) if isinstance(error, InputError) else "it is damaged or cut short"
                    self.left_out.append(f"{uri}: {cause}")
                    readable = False
        return readable

    def _load_content(self, tile: _Tile, path: Path) -> None:
        data = self.sources.read(path, "tile")
        if path.suffix.lower() == ".json":
            tile.nested.append(_root_of(data, path, tile))
        else:
            parts = self._parts(data, path.parent, tile.up)
            tile.parts.extend(part.moved(tile.matrix) for part in parts if len(part.faces))

    def _parts(self, data: bytes, folder: Path, up: str) -> list[Part]:
        require(not data.startswith(b"i3dm"), "it holds instanced models, which are not read")
        if data.startswith(b"pnts"):  # points, which some tools use for the coarsest levels
            return []
        if data.startswith(b"cmpt"):
            return [part for inner in _inner_tiles(data) for part in self._parts(inner, folder, up)]
        offset = np.zeros(3)
        if data.startswith(b"b3dm"):
            data, offset = _unwrap(data)
        parts, centre = read_gltf(data, folder, self.sources)
        return [part.moved(translation(offset + centre) @ TO_Z_UP[up]) for part in parts]


def _inner_tiles(composite: bytes) -> list[bytes]:
    tiles, start = [], 16
    for _ in range(struct.unpack_from("<I", composite, 12)[0]):
        (length,) = struct.unpack_from("<I", composite, start + 8)
        require(length > 0, "it is damaged")
        tiles.append(composite[start : start + length])
        start += length
    return tiles


def _unwrap(b3dm: bytes) -> tuple[bytes, np.ndarray]:
    """The GLB in a b3dm, and the (3,) point that its vertices are measured from."""
    lengths = struct.unpack_from("<4I", b3dm, 12)
    start = 28 + sum(lengths)
    if b3dm[start : start + 4] != b"glTF":  # the format's drafts had shorter headers, and no such point
        return b3dm[b3dm.index(b"glTF") :], np.zeros(3)
    table = json.loads(b3dm[28 : 28 + lengths[0]].strip(b" \0") or b"{}")
    centre = table.get("RTC_CENTER", (0, 0, 0))
    if isinstance(centre, dict):
        centre = struct.unpack_from("<3f", b3dm, 28 + lengths[0] + centre["byteOffset"])
    return b3dm[start:], np.array(centre, float)
