"""What a run learns from: tasks in a simulator, and recorded flights."""

from functools import cached_property

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_core.geometry import controls_between
from xfly_core.options import World
from xfly_core.task_files import read_tasks
from xfly_core.tasks import Task
from xfly_policy.policy import Policy
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_sim_bridge.simulator import Simulator
from xfly_sim_bridge.worlds import open_simulator
from xfly_training.lessons import expert_lessons
from xfly_training.simulated import SimulatedWindows
from xfly_training.windows import Mixture

HELD_OUT_SHARE = 10  # one route in this many of a task file is kept for validation, up to HELD_OUT_MOST
HELD_OUT_MOST = 384
SCALE_ROUTES = 512
SMALLEST_SCALE = 1 / 3  # of the largest translation's: an axis that never moves must not blow up
SMALLEST_TURN_SCALE = 0.1  # radians


class Material:
    def __init__(self, world: World, device: str) -> None:
        require(world.tasks or world.sim == "embedded", f"--sim {world.sim} needs --tasks to train on")
        self.world, self.device = world, device

    @cached_property
    def simulator(self) -> Simulator:
        return open_simulator(self.world, self.device)

    def close(self) -> None:
        if "simulator" in vars(self):
            self.simulator.close()

    def tasks(self, count: int, seed: list[int]) -> list[Task]:
        """Training tasks: new ones for each seed in the embedded city, or a sample of the task file."""
        rng = np.random.default_rng(seed)
        if self.world.tasks is None:
            return make_tasks("train", count, int(rng.integers(2**62)), self.world.scene)
        listed = self._listed[0]
        return [listed[index] for index in rng.permutation(len(listed))[:count]]

    def held_out(self, count: int) -> list[Task]:
        """Tasks that are never trained on, for choosing weights."""
        if self.world.tasks is None:
            return make_tasks("val", count, 0, self.world.scene)
        return self._listed[1][:count]

    def demonstrations(self, policy: Policy, routes: int, seed: list[int]) -> Mixture:
        """The expert's windows for one round."""
        return [(SimulatedWindows(expert_lessons(self.tasks(routes, seed)), self.simulator, policy), 1.0)]

    def window_count(self) -> int | None:
        """Windows in one epoch; None where there is no end of them."""
        return sum(len(task.poses) for task in self._listed[0]) if self.world.tasks else None

    def camera(self) -> Camera:
        return self.tasks(1, [0])[0].camera

    def control_scale(self) -> tuple[float, ...]:
        """The root mean square of each axis, with a floor."""
        controls = np.concatenate([controls_between(task.poses) for task in self.tasks(SCALE_ROUTES, [0])])
        size = np.sqrt(np.mean(controls**2, axis=0))
        floor = [*[max(SMALLEST_SCALE * size[:3].max(), 0.01)] * 3, SMALLEST_TURN_SCALE]
        return tuple(np.maximum(size, floor).round(3).tolist())

    @cached_property
    def _listed(self) -> tuple[list[Task], list[Task]]:
        """The task file's training and validation routes. A file too short to spare any serves as both."""
        assert self.world.tasks
        tasks = read_tasks(self.world.tasks)
        tasks = [tasks[index] for index in np.random.default_rng(0).permutation(len(tasks))]
        kept = min(len(tasks) // HELD_OUT_SHARE, HELD_OUT_MOST)
        return tasks[kept:], tasks[:kept] or tasks
