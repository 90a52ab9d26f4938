"""A scene from straight above, north up, for videos and reports."""

import math

import numpy as np

from xfly_core.maps import Map, MapFrame
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.simulator import Views

_TILE = 16  # pixels. Each tile has its own distant camera, so no building leans.
_CAMERA_HEIGHT = 10_000.0


def top_down(
    simulator: EmbeddedSimulator, scene: str, positions: np.ndarray, size: int = 512, margin: float = 60.0
) -> Map:
    """The square around (N, 2 or more) positions, with a margin in metres. The simulator is on the CPU."""
    frame = MapFrame.around(positions, size, margin)
    fine = 2 * size  # drawn twice as large, for smooth edges
    tiles = math.ceil(fine / _TILE)
    step = frame.span / fine * _TILE
    down, across = (np.mgrid[:tiles, :tiles].reshape(2, -1) + 0.5) * step
    each = np.ones(tiles * tiles)
    poses = np.stack(
        [frame.west + across, frame.north - down, _CAMERA_HEIGHT * each, np.pi / 2 * each], axis=1
    )
    fov = 2 * math.degrees(math.atan(step / 2 / _CAMERA_HEIGHT))
    light = np.zeros(len(each), int)
    frames = simulator.render(
        Views([scene] * len(each), poses, -90 * each, 0 * each, fov * each, light, _TILE, _TILE, 1.0)
    )

    def joined(images: np.ndarray) -> np.ndarray:
        rows = images.reshape(tiles, tiles, _TILE, _TILE, -1).swapaxes(1, 2)
        return rows.reshape(tiles * _TILE, tiles * _TILE, -1)[:fine, :fine]

    rgb = joined(frames.rgb)
    building = joined(np.asarray(frames.building))
    outline = (np.diff(building, axis=0, prepend=building[:1]) != 0) | (
        np.diff(building, axis=1, prepend=building[:, :1]) != 0
    )
    rgb = np.where(outline, rgb // 3, rgb).reshape(size, 2, size, 2, 3).mean(axis=(1, 3))
    return Map(**vars(frame), rgb=rgb.astype(np.uint8))
