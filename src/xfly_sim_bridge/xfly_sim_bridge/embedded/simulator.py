"""The embedded city behind the `Simulator` interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from xfly_sim_bridge.embedded.atlas import atlas_of
from xfly_sim_bridge.embedded.cities import load_scene
from xfly_sim_bridge.embedded.clearance import mark_blocked
from xfly_sim_bridge.embedded.cpu import Cpu
from xfly_sim_bridge.embedded.scene import Scene
from xfly_sim_bridge.embedded.views import PLACE, pack
from xfly_sim_bridge.simulator import Frames, Views


class EmbeddedSimulator:
    """Generated cities load by name when first asked for. `scene` adds a map file, under its scene's name."""

    def __init__(self, scene: str | None = None, device: str = "cpu") -> None:
        if device == "cpu":
            self._device: Any = Cpu()
        else:
            from xfly_sim_bridge.embedded.gpu import Gpu

            self._device = Gpu(device)
        self._scenes: list[Scene] = [load_scene(scene)] if scene else []
        self._numbers = {loaded.name: 0 for loaded in self._scenes}
        self._places = np.empty((0, len(PLACE)), np.uint32)

    def scene(self, name: str) -> Scene:
        return self._scenes[self._number([name])[0]]

    def render(self, views: Views) -> Frames:
        records, failed = pack(views, self._places_of(views.scenes))
        rgb, depth, building = self._device.draw(records, views.width, views.height)
        return Frames(rgb, failed, depth, building)

    def collides(self, scenes: Sequence[str], paths: np.ndarray) -> np.ndarray:
        places, paths = self._places_of(scenes), np.ascontiguousarray(paths[..., :3], float)
        hits = np.empty((len(paths), paths.shape[1] - 1), bool)
        if len(paths):
            mark_blocked(self._atlas, places, paths, hits)
        return hits

    def close(self) -> None:
        """Nothing is held but memory."""

    def _places_of(self, names: Sequence[str]) -> np.ndarray:
        numbers = self._number(names)
        if len(self._places) < len(self._scenes):
            self._atlas, self._places = atlas_of(self._scenes)
            self._device.hold(self._atlas)
        return self._places[numbers]

    def _number(self, names: Sequence[str]) -> np.ndarray:
        for name in set(names).difference(self._numbers):
            self._scenes.append(load_scene(str(name)))
            self._numbers[name] = len(self._scenes) - 1
        return np.array([self._numbers[name] for name in names], int)
