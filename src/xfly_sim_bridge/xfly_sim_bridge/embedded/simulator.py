"""The embedded city behind the `Simulator` interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from xfly_sim_bridge.embedded.city.cities import load_scene
from xfly_sim_bridge.embedded.city.clearance import mark_blocked
from xfly_sim_bridge.embedded.city.scene import Scene
from xfly_sim_bridge.embedded.render.atlas import atlas_of
from xfly_sim_bridge.embedded.render.cpu import CpuRayCaster
from xfly_sim_bridge.embedded.render.views import PLACE, pack
from xfly_sim_bridge.simulator import Frames, Views


class EmbeddedSimulator:
    """Generated cities load by name when first asked for. `scene` adds a map file, under its scene's name."""

    def __init__(self, scene: str | None = None, device: str = "cpu") -> None:
        if device == "cpu":
            self._device: Any = CpuRayCaster()
        else:
            from xfly_sim_bridge.embedded.render.gpu import gpu_renderer

            self._device = gpu_renderer(device)
        self._scenes: list[Scene] = [load_scene(scene)] if scene else []
        self._numbers = {loaded.name: 0 for loaded in self._scenes}
        self._places = np.empty((0, len(PLACE)), np.uint32)

    def scene(self, name: str) -> Scene:
        return self._scenes[self._number([name])[0]]

    def render(self, views: Views) -> Frames:
        numbers = self._number(views.scenes)
        if len(self._places) < len(self._scenes):
            arrays, self._places = atlas_of(self._scenes)
            self._device.hold(arrays)
        records, failed = pack(views, self._places[numbers])
        rgb, depth, building = self._device.draw(records, views.width, views.height)
        return Frames(rgb, failed, depth, building)

    def collides(self, scenes: Sequence[str], paths: np.ndarray) -> np.ndarray:
        numbers = self._number(scenes)
        paths = np.ascontiguousarray(paths[..., :3], float)
        hits = np.empty((len(paths), paths.shape[1] - 1), bool)
        rows = np.argsort(numbers)
        ends = np.bincount(numbers).cumsum().tolist()
        for scene, first, end in zip(self._scenes, [0, *ends], ends, strict=False):
            if first < end:
                mark_blocked(scene.geometry, paths, rows[first:end], hits)
        return hits

    def close(self) -> None:
        """Nothing is held but memory."""

    def _number(self, names: Sequence[str]) -> np.ndarray:
        for name in set(names).difference(self._numbers):
            self._scenes.append(load_scene(str(name)))
            self._numbers[name] = len(self._scenes) - 1
        return np.array([self._numbers[name] for name in names], int)
