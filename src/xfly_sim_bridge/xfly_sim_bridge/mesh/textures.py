"""Gathers a site's images and plain colours into one array of texels, each at several sizes."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.mesh.layout import LEVEL, MIP_LEVELS, SKIN
from xfly_sim_bridge.mesh.readers.parts import Part, open_image

TEXEL_BUDGET = 128 * 2**20  # 0.7 GB, with the smaller sizes
_PALETTE_WIDTH = 1024
_SUN = np.array([0.48, -0.36, 0.8])  # shades surfaces that have no photograph, so that their edges show
_SPILL = 0.01  # how far an atlas's points may stray outside it before it counts as a repeating pattern


@dataclass(frozen=True)
class _Texture:
    """An image, and the triangles that it covers."""

    image: bytes
    rows: np.ndarray  # (F,) among all triangles
    uv: np.ndarray  # (F, 3, 2)
    size: np.ndarray  # (2,) width and height
    texels_per_metre: float  # on average


def paint(parts: list[Part], triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The skins, levels and texels of parts whose (T, 3, 3) triangles are given end to end."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = np.linalg.norm(normals, axis=1) / 2 + 1e-12
    ends = np.cumsum([len(part.faces) for part in parts])
    by_image: dict[bytes | None, list[tuple[Part, np.ndarray]]] = {}
    for part, end in zip(parts, ends, strict=True):
        by_image.setdefault(part.image, []).append((part, np.arange(end - len(part.faces), end)))

    atlas = _Atlas(areas)
    if plain := by_image.pop(None, None):
        rows = np.concatenate([rows for _, rows in plain])
        colours = np.concatenate([_face_colours(part) for part, _ in plain])
        lit = np.abs(normals[rows] @ _SUN) / (2 * areas[rows])
        atlas.add_palette(rows, colours * (0.6 + 0.4 * lit[:, None]))
    textures = [_texture(image, users, areas) for image, users in by_image.items() if image]
    for texture, share in zip(textures, _shares_within_budget(textures), strict=True):
        atlas.add_image(texture, np.maximum(np.round(texture.size * share), 1).astype(int))
    return atlas.skins.view(SKIN)[:, 0], np.array(atlas.levels, LEVEL), np.concatenate(atlas.texels)


def _face_colours(part: Part) -> np.ndarray:
    return np.broadcast_to(part.colours, part.vertices.shape)[part.faces].mean(axis=1)


def _uv_areas(uv: np.ndarray) -> np.ndarray:
    a, b = uv[:, 1] - uv[:, 0], uv[:, 2] - uv[:, 0]
    return np.abs(a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) / 2


def _texture(image: bytes, users: list[tuple[Part, np.ndarray]], areas: np.ndarray) -> _Texture:
    rows = np.concatenate([rows for _, rows in users])
    uv = np.concatenate([np.asarray(part.uv, np.float32)[part.faces] for part, _ in users])
    uv = np.nan_to_num(uv, posinf=0, neginf=0)
    size = np.array(open_image(image).size)
    return _Texture(image, rows, uv, size, math.sqrt(_uv_areas(uv).sum() * size.prod() / areas[rows].sum()))


def _shares_within_budget(textures: list[_Texture]) -> np.ndarray:
    """How much of its width each texture keeps. The finest shrink first, as no frame shows their detail."""
    texels = np.array([texture.size.prod() for texture in textures])
    fineness = np.array([texture.texels_per_metre for texture in textures]) + 1e-3
    finest = fineness.max(initial=0)
    while texels @ np.minimum(finest / fineness, 1) ** 2 > TEXEL_BUDGET:
        finest *= 0.95
    return np.minimum(finest / fineness, 1)


class _Atlas:
    def __init__(self, areas: np.ndarray) -> None:
        self.areas = areas
        self.skins = np.zeros((len(areas), 8), np.float32)
        self.levels: list[tuple[int, int, int, bool]] = []
        self.texels: list[np.ndarray] = []
        self.texel_count = 0

    def add_palette(self, rows: np.ndarray, colours: np.ndarray) -> None:
        """Give each plain triangle one texel."""
        height = math.ceil(len(rows) / _PALETTE_WIDTH)
        image = np.zeros((height * _PALETTE_WIDTH, 3), np.uint8)
        image[: len(rows)] = np.round(255 * np.nan_to_num(colours).clip(0, 1))
        down, across = np.divmod(np.arange(len(rows)), _PALETTE_WIDTH)
        uv = (np.stack([across, down], axis=1) + 0.5) / (_PALETTE_WIDTH, height)
        sizes = [image.reshape(height, _PALETTE_WIDTH, 3)] + [image[None, :1]] * (MIP_LEVELS - 1)
        self._add(rows, uv[:, None].repeat(3, axis=1), sizes, repeats=False)

    def add_image(self, texture: _Texture, size: np.ndarray) -> None:
        stored = open_image(texture.image)
        stored.draft("RGB", tuple(size))
        image = cv2.resize(np.asarray(stored.convert("RGB")), tuple(size), interpolation=cv2.INTER_AREA)
        repeats = bool(np.abs(texture.uv - 0.5).max() > 0.5 + _SPILL)
        used = np.full(image.shape[:2], repeats, np.float32)
        if not repeats:
            _mark_used(texture.uv * size.astype(np.float32) - np.float32(0.5), used)
        self._add(texture.rows, texture.uv, _mip_levels(image, used), repeats)

    def _add(self, rows: np.ndarray, uv: np.ndarray, sizes: list[np.ndarray], repeats: bool) -> None:
        self.skins[rows, :6] = uv.reshape(-1, 6)
        self.skins[rows, 6] = np.sqrt(_uv_areas(uv) * sizes[0][..., 0].size / self.areas[rows])
        self.skins.view(np.uint32)[rows, 7] = len(self.levels)
        for image in sizes:
            height, width, _ = image.shape
            self.levels.append((self.texel_count, width, height, repeats))
            self.texels.append(cv2.cvtColor(image, cv2.COLOR_RGB2RGBA).view(np.uint32).ravel())
            self.texel_count += width * height


def _mip_levels(image: np.ndarray, used: np.ndarray) -> list[np.ndarray]:
    """An atlas at each size. The gaps between its patches count for nothing, or every seam would darken."""
    weighted = [cv2.merge([*(channel * used for channel in cv2.split(image)), used])]
    for _ in range(MIP_LEVELS - 1):
        height, width, _ = weighted[-1].shape
        half = max(width // 2, 1), max(height // 2, 1)
        weighted.append(cv2.resize(weighted[-1], half, interpolation=cv2.INTER_AREA))

    # From the smallest up, each size's gaps are filled from the one before.
    sizes: list[np.ndarray] = []
    filling = cv2.resize(image, (1, 1), interpolation=cv2.INTER_AREA)
    for level in reversed(weighted):
        filling = cv2.resize(filling, level.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        _fill_used(level, filling)
        sizes.insert(0, filling)
    return sizes


@cached_njit()
def _fill_used(weighted: np.ndarray, image: np.ndarray) -> None:
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            weight = weighted[row, column, 3]
            if weight > 1e-6:
                for channel in range(3):
                    image[row, column, channel] = min(weighted[row, column, channel] / weight + 0.5, 255)


@cached_njit()
def _mark_used(triangles: np.ndarray, used: np.ndarray) -> None:
    """Set the texels that any of (F, 3, 2) triangles touch. Their corners are in texels."""
    height, width = used.shape
    for index in range(len(triangles)):
        x, y = triangles[index, :, 0], triangles[index, :, 1]
        winding = 1 if (x[1] - x[0]) * (y[2] - y[0]) > (y[1] - y[0]) * (x[2] - x[0]) else -1
        for row in range(max(round(y.min()), 0), min(round(y.max()) + 1, height)):
            for column in range(max(round(x.min()), 0), min(round(x.max()) + 1, width)):
                inside = True
                for corner in range(3):
                    along_x, along_y = x[corner] - x[corner - 1], y[corner] - y[corner - 1]
                    inward = winding * (along_x * (row - y[corner]) - along_y * (column - x[corner]))
                    inside &= inward >= -(abs(along_x) + abs(along_y)) / 2
                if inside:
                    used[row, column] = 1
