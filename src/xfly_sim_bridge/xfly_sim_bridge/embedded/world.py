"""The embedded cities, or a map's, in the table of worlds."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from xfly_core.maps import Map
from xfly_core.tasks import Split, Task
from xfly_sim_bridge.embedded import splits
from xfly_sim_bridge.embedded.maps import top_down
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.world import WorldSource


class Cities(WorldSource):
    place = "in the embedded city, whose scores are not OpenFly's"
    has_pixels = True

    def simulator(self, device: str = "cpu", scenes: Iterable[str] = ()) -> EmbeddedSimulator:
        return EmbeddedSimulator(self.options.scene, device)

    def tasks(self, split: Split, count: int, seed: int) -> list[Task]:
        return splits.make_tasks(split, count, seed, self.options.scene)

    def first_task(self, instruction: str) -> Task:
        task = self.tasks("val", 1, 0)[0] if self.options.scene else splits.default_task()
        return replace(task, poses=task.poses[:1]) if instruction else task

    def suggestions(self, task: Task, count: int) -> list[str]:
        return splits.suggestions(self.options.scene or task.scene, task.start, count)

    def top_view(self, scene: str, positions: np.ndarray, size: int, margin: float) -> Map:
        return top_down(self._map_maker, scene, positions, size, margin)

    @cached_property
    def _map_maker(self) -> EmbeddedSimulator:
        return self.simulator()
