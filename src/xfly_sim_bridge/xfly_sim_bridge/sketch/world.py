"""The sketch world in the table of worlds."""

from collections.abc import Iterable

from xfly_core.errors import InputError
from xfly_core.tasks import Split, Task
from xfly_sim_bridge.sketch.simulator import SketchSimulator
from xfly_sim_bridge.sketch.tasks import sketch_tasks
from xfly_sim_bridge.world import WorldSource


class Sketches(WorldSource):
    place = "in the sketch world, whose maps are made up"

    def simulator(self, device: str = "cpu", scenes: Iterable[str] = ()) -> SketchSimulator:
        return SketchSimulator(device)

    def tasks(self, split: Split, count: int, seed: int) -> list[Task]:
        return sketch_tasks(split, count, seed)

    def first_task(self, instruction: str) -> Task:
        raise InputError("the sketch world has no pixels for a camera; it serves `train` and `eval`")
