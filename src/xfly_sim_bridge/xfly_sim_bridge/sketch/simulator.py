"""The sketch world behind the `Simulator` interface. Its frames are maps, which only `open` can read."""

from collections.abc import Sequence

import numpy as np
from numba import prange

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.portable import FAST
from xfly_sim_bridge.simulator import VEHICLE_RADIUS, Frames, Views
from xfly_sim_bridge.sketch.boxes import meet
from xfly_sim_bridge.sketch.drawing import CHANNELS, SIDE, VIEW, draw_cell
from xfly_sim_bridge.sketch.scenes import SCENE, load_scene


class SketchSimulator:
    def __init__(self, device: str = "cpu") -> None:
        self._device = device

    def render(self, views: Views) -> Frames:
        """(B, 28, 28, 5) colour, match and sky, whatever size is asked for. A pose always looks the same."""
        scenes, numbers = _scenes_of(views.scenes)
        failed = ~np.isfinite(views.poses).all(axis=1)
        records = _pack(views, scenes, numbers)
        if self._device != "cpu":
            from xfly_sim_bridge.sketch.gpu import draw

            return Frames(draw(scenes, records, self._device), failed)
        maps = np.empty((len(records), SIDE, SIDE, CHANNELS), np.float32)
        _draw(scenes, records, maps)
        return Frames(maps, failed)

    def collides(self, scenes: Sequence[str], paths: np.ndarray) -> np.ndarray:
        records, numbers = _scenes_of(scenes)
        return _blocked(records, numbers, _above_ground(paths[..., :3], records, numbers))

    def close(self) -> None:
        """Nothing is held."""


def _scenes_of(names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct scenes' records, and each name's index among them."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    records = bytearray().join(load_scene(name).data for name in numbers)
    return np.frombuffer(records, SCENE), np.array([numbers[name] for name in names], int)


def _above_ground(vectors: np.ndarray, scenes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Shear (B, N, 3) points or directions so that the sloping ground is z = 0. Lines stay straight."""
    sheared = vectors.astype(float)
    sheared[..., 2] -= scenes["slope_x"][numbers, None] * vectors[..., 0]
    sheared[..., 2] -= scenes["slope_y"][numbers, None] * vectors[..., 1]
    return sheared


def _pack(views: Views, scenes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    poses = np.nan_to_num(views.poses)
    # A frame's noise is new for every few metres flown and degrees turned, as a real model's is.
    places = np.floor(poses / (4, 4, 4, 0.1)).astype(np.int64)
    keys = (scenes["key"][numbers] + places @ (73856093, 19349663, 83492791, 2654435761)) % 2**32
    wobble = scenes["wobble"][numbers]
    pitch = np.radians(views.pitch + wobble / 2 * np.sin(keys))
    roll = np.radians(views.roll + wobble * np.sin(3.0 * keys))[:, None]

    cos, sin = np.cos(poses[:, 3]), np.sin(poses[:, 3])
    ahead = np.column_stack([cos * np.cos(pitch), sin * np.cos(pitch), np.sin(pitch)])
    level_right = np.column_stack([sin, -cos, np.zeros(len(poses))])
    level_down = np.cross(ahead, level_right)
    half_width = np.tan(np.radians(views.fov) / 2)
    right = (np.cos(roll) * level_right + np.sin(roll) * level_down) * half_width[:, None]
    down = (np.cos(roll) * level_down - np.sin(roll) * level_right) * (half_width / views.aspect)[:, None]

    records = np.empty(len(poses), VIEW)
    vectors = _above_ground(np.stack([poses[:, :3], ahead, right, down], axis=1), scenes, numbers)
    records["eye"], records["ahead"], records["right"], records["down"] = vectors.swapaxes(0, 1)
    records["scene"], records["key"] = numbers, keys
    return records


@cached_njit(parallel=True, **FAST)
def _draw(scenes: np.ndarray, views: np.ndarray, maps: np.ndarray) -> None:
    for index in prange(len(views)):
        for row in range(SIDE):
            for column in range(SIDE):
                draw_cell(scenes[views[index].scene], views[index], row, column, maps[index, row, column])


@cached_njit(parallel=True)
def _blocked(scenes: np.ndarray, numbers: np.ndarray, paths: np.ndarray) -> np.ndarray:
    hits = np.zeros((len(paths), paths.shape[1] - 1), np.bool_)
    for row in prange(len(paths)):
        things = scenes[numbers[row]].things
        for step in range(hits.shape[1]):
            first, last = paths[row, step], paths[row, step + 1]
            origin = first[0], first[1], first[2]
            ray = last[0] - first[0], last[1] - first[1], last[2] - first[2]
            lowest = min(first[2], last[2]) - VEHICLE_RADIUS
            hits[row, step] = not lowest > 0
            for index in range(len(things)):
                if things[index].top > lowest and meet(things[index], origin, ray, VEHICLE_RADIUS) <= 1:
                    hits[row, step] = True
    return hits
