"""Draws views of a site on all cores."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from numpy import float32 as f32

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.mesh.layout import Mesh
from xfly_sim_bridge.mesh.rays import NOTHING
from xfly_sim_bridge.mesh.render.raster import SCRATCH, rasterise
from xfly_sim_bridge.mesh.render.shading import paint
from xfly_sim_bridge.mesh.render.views import NOISE
from xfly_sim_bridge.portable import FAST, ONE

_JOBS_PER_THREAD = 2  # so that threads finish together
_NARROWEST_STRIP = 32  # columns


@cached_njit(nogil=True, **FAST)
def _draw_strip(
    mesh: Mesh, noise: Any, views: Any, index: int, first: int, end: int, rgb: Any, depth: Any
) -> None:
    view, height = views[index], depth.shape[1]
    nearness = np.zeros((height, end - first), np.float32)
    found = np.full((height, end - first), NOTHING, np.int32)
    rasterise(mesh, view, first, nearness, found, np.empty(SCRATCH, np.float32))
    for row in range(height):
        for column in range(first, end):
            away, triangle = ONE / nearness[row, column - first], found[row, column - first]
            red, green, blue, away = paint(mesh, noise, view, f32(row), f32(column), away, triangle)
            rgb[index, row, column, 0], rgb[index, row, column, 1], rgb[index, row, column, 2] = (
                red,
                green,
                blue,
            )
            depth[index, row, column] = away


class CpuRasteriser:
    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self.threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

    def draw(self, views: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        rgb = np.empty((len(views), height, width, 3), np.uint8)
        depth = np.empty((len(views), height, width), np.float32)
        wanted = math.ceil(_JOBS_PER_THREAD * self.threads / max(len(views), 1)) if self.threads > 1 else 1
        strips = min(wanted, math.ceil(width / _NARROWEST_STRIP))
        edges = [width * strip // strips for strip in range(strips + 1)]

        def draw_strip(job: int) -> None:
            index, strip = divmod(job, strips)
            _draw_strip(self.mesh, NOISE, views, index, edges[strip], edges[strip + 1], rgb, depth)

        with ThreadPoolExecutor(self.threads) as threads:
            list(threads.map(draw_strip, range(len(views) * strips)))
        return rgb, depth
