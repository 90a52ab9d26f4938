"""What a run learns from: tasks in a simulator, and recorded flights."""

from collections import Counter
from functools import cached_property

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_core.geometry import controls_between
from xfly_core.task_files import read_tasks
from xfly_core.tasks import Task
from xfly_policy.policy import Policy
from xfly_policy.runtime.preparation import cropped_fov
from xfly_sim_bridge.simulator import Simulator
from xfly_sim_bridge.worlds import open_simulator, open_world
from xfly_training.data.augmentation import Augmentation
from xfly_training.data.batches import Mixture, Source
from xfly_training.data.mapped import MappedSource
from xfly_training.data.recorded import EMBEDDED, PLAIN, RecordedSource, Recordings, read_shares
from xfly_training.data.samples import expert_samples
from xfly_training.data.simulated import FOV_CHANGE, TILT, SimulatedSource
from xfly_training.data.task_prefetcher import TaskPrefetcher
from xfly_training.imitation.searching import search_demonstrations
from xfly_training.job import Job

HELD_OUT_SHARE = 10  # one route in this many of a task file is kept for validation, up to HELD_OUT_MOST
HELD_OUT_MOST = 384
SCALE_ROUTES = 512
SMALLEST_SCALE = 1 / 3  # of the largest translation's: an axis that never moves must not blow up
SMALLEST_STEP_SCALE = 0.01  # metres
SMALLEST_TURN_SCALE = 0.1  # radians


class DataSources:
    def __init__(self, world: Job, device: str) -> None:
        self.world, self.device = world, device
        self._maker = TaskPrefetcher(world)
        self.recordings = Recordings(world.data) if world.data else None
        self._shares = read_shares(world.mix, self.recordings) if self.recordings else {}
        # Whether the expert's windows include a simulator's.
        if self._shares:
            self.simulated = bool(self._shares.get(EMBEDDED))
        else:
            self.simulated = bool(world.tasks) or not world.data
        require(
            not self.simulated or world.tasks or world.sim == "embedded",
            f"--sim {world.sim} needs --tasks to train on",
        )

    @cached_property
    def simulator(self) -> Simulator:
        scenes = {task.scene for tasks in self._listed for task in tasks} if self.world.tasks else ()
        return open_simulator(self.world, self.device, scenes)

    def close(self) -> None:
        self._maker.close()
        if "simulator" in vars(self):
            self.simulator.close()

    def tasks(self, count: int, seed: list[int], again: bool = True) -> list[Task]:
        """Training tasks: the world's new ones for each seed, or a sample of the task file.

        Where they will be asked for `again`, the next round's are made ahead.
        """
        if self.world.tasks is None:
            return self._maker.tasks(count, seed, again)
        listed = self._listed[0]
        return [listed[index] for index in np.random.default_rng(seed).permutation(len(listed))[:count]]

    def held_out(self, count: int) -> list[Task]:
        """Tasks that are never trained on, for choosing weights."""
        if self.world.tasks is None:
            return open_world(self.world).training_tasks("val", count, 0)
        return self._listed[1][:count]

    def demonstrations(
        self, policy: Policy, routes: int, seed: list[int], augmentation: Augmentation = PLAIN
    ) -> Mixture:
        """The expert's windows for one round."""
        drawn, recorded = self._proportions()
        sources: list[tuple[Source, float]] = []
        if policy.backbone.searches:
            require(not self.recordings, "the `open` preset learns from a simulator, and cannot take --data")
            flown = search_demonstrations(
                self.simulator, self.tasks(routes, seed), np.random.default_rng(seed)
            )
            return [(MappedSource(flown, self.simulator, policy, seed), 1.0)]
        if self.simulated:
            samples = expert_samples(self.tasks(routes, seed))
            sources.append((SimulatedSource(samples, self.simulator, policy), drawn))
        if self.recordings:
            sources.append((RecordedSource(self.recordings, policy, self._shares, augmentation), recorded))
        return sources

    def window_count(self) -> int | None:
        """Windows in one epoch, which shows each recorded one about once; None where there is no end."""
        if self.recordings:
            drawn, recorded = self._proportions()
            return round(self.recordings.window_counts.sum() * (drawn + recorded) / recorded)
        return self._listed_windows if self.world.tasks else None

    def camera(self) -> Camera:
        """The most common one."""
        return Counter(task.camera for task in self._sample).most_common(1)[0][0]

    def lenses(self, policy: Policy) -> list[tuple[float, float]]:
        """The fields of view and the pitches that training shows a policy."""
        if policy.backbone.searches:
            return [(round(task.camera.fov), round(task.camera.pitch)) for task in self._sample]
        shown, trained = [], policy.config.camera
        if self.recordings:
            for camera in {task.camera for task in self.recordings.tasks(SCALE_ROUTES)}:
                shown.append((round(cropped_fov(camera, trained), 3), camera.pitch))
        if self.simulated:
            for camera in {task.camera for task in self.tasks(SCALE_ROUTES if self.world.tasks else 1, [0])}:
                shown += [
                    (camera.fov + change, camera.pitch + tilt)
                    for change, tilt in zip(FOV_CHANGE, (-TILT, TILT), strict=True)
                ]
        return shown

    def control_scale(self) -> tuple[float, float, float, float]:
        """The root mean square of each axis, with a floor."""
        controls = np.concatenate([controls_between(task.poses) for task in self._sample])
        size = np.sqrt(np.mean(controls**2, axis=0))
        least_step = max(SMALLEST_SCALE * size[:3].max(), SMALLEST_STEP_SCALE)
        floor = [least_step, least_step, least_step, SMALLEST_TURN_SCALE]
        return tuple(np.maximum(size, floor).round(3).tolist())

    def _proportions(self) -> tuple[float, float]:
        """Of simulated windows to recorded ones: as given, or as many as there are."""
        if not self.recordings:
            return 1.0, 0.0
        if self._shares:
            drawn = self._shares.get(EMBEDDED, 0.0)
            return drawn, sum(self._shares.values()) - drawn
        return self._listed_windows if self.simulated else 0, int(self.recordings.window_counts.sum())

    @cached_property
    def _sample(self) -> list[Task]:
        recorded = self.recordings.tasks(SCALE_ROUTES) if self.recordings else []
        return recorded + (self.tasks(SCALE_ROUTES, [0]) if self.simulated else [])

    @cached_property
    def _listed_windows(self) -> int:
        return sum(len(task.poses) for task in self._listed[0])

    @cached_property
    def _listed(self) -> tuple[list[Task], list[Task]]:
        """The task file's training and validation routes. A file too short to spare any serves as both."""
        assert self.world.tasks
        tasks = read_tasks(self.world.tasks)
        tasks = [tasks[index] for index in np.random.default_rng(0).permutation(len(tasks))]
        kept = min(len(tasks) // HELD_OUT_SHARE, HELD_OUT_MOST)
        return tasks[kept:], tasks[:kept] or tasks
