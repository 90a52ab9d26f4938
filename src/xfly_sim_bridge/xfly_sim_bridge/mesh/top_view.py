"""A site from straight above, north up: for `xfly site`, videos and reports."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy import float32 as f32

from xfly_core.compiled import cached_njit
from xfly_core.maps import MapFrame
from xfly_sim_bridge.mesh.layout import DEPTH, Mesh
from xfly_sim_bridge.mesh.rays import NOTHING, trace
from xfly_sim_bridge.mesh.render.shading import surface_colour
from xfly_sim_bridge.mesh.site import Site
from xfly_sim_bridge.portable import FAST, ONE, ZERO, byte

BEYOND = (58, 62, 68)  # the colour past the site's edge
_SMOOTHED = 1024  # pixels; a map up to this size is drawn twice as large, and shrunk


def top_view(site: Site, frame: MapFrame) -> np.ndarray:
    """(size, size, 3) uint8."""
    fine = replace(frame, size=2 * frame.size) if frame.size <= _SMOOTHED else frame
    rgb = np.full((fine.size, fine.size, 3), BEYOND, np.uint8)
    above = f32(site.bounds[1, 2] + 1)
    _look_down(site.mesh, fine.centres().astype(np.float32), above, f32(fine.metres_per_pixel), rgb)
    return cv2.resize(rgb, (frame.size, frame.size), interpolation=cv2.INTER_AREA)


@cached_njit(nogil=True, **FAST)
def _look_down(mesh: Mesh, points: Any, above: f32, pixel_size: f32, rgb: Any) -> None:
    stack, down = np.empty(DEPTH, np.uint32), (ZERO, ZERO, -ONE)
    for row in range(len(rgb)):
        for column in range(len(rgb)):
            origin = points[row, column, 0], points[row, column, 1], above
            _, found = trace(mesh, origin, down, stack)
            if found != NOTHING:
                colour = surface_colour(mesh, found, origin, down, pixel_size)
                for channel in range(3):
                    rgb[row, column, channel] = byte(colour[channel])
