"""A site behind the `Simulator` interface."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from xfly_core.errors import require
from xfly_sim_bridge.mesh.render.cpu import CpuRasteriser
from xfly_sim_bridge.mesh.render.views import pack
from xfly_sim_bridge.mesh.site import Site
from xfly_sim_bridge.simulator import VEHICLE_RADIUS, Frames, Views


class MeshSimulator:
    def __init__(self, site: Site, device: str = "cpu") -> None:
        self.site = site
        if device == "cpu":
            self._device: Any = CpuRasteriser(site.mesh)
        else:
            from xfly_sim_bridge.mesh.render.gpu import gpu_renderer

            self._device = gpu_renderer(site.mesh, device)

    def render(self, views: Views) -> Frames:
        self.require_shown(views.scenes)
        records, failed = pack(views, self.site)
        rgb, depth = self._device.draw(records, views.width, views.height)
        return Frames(rgb, failed, depth)

    def collides(self, scenes: Sequence[str], paths: np.ndarray) -> np.ndarray:
        self.require_shown(scenes)
        return self.site.blocked(paths, VEHICLE_RADIUS)

    def close(self) -> None:
        """Nothing is held but memory."""

    def require_shown(self, scenes: Iterable[str]) -> None:
        for scene in set(scenes):
            require(
                scene == self.site.name,
                f"a task lies in {scene}, but --scene is {self.site.name}; give the site it was made from",
            )
