"""Flies missions through the plan without ROS, one at a time, teleporting from pose to pose."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xfly_core.geometry import CHUNK, CONTROL_BUDGET
from xfly_core.reasons import NO_REASON, Fault, Reason
from xfly_core.tasks import Task
from xfly_policy.follower.fence import Fence
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.mission.decider import Decider, Proposal
from xfly_policy.sensing.depth import obstacles_in
from xfly_policy.steps.plan_decider import PlanDecider
from xfly_sim_bridge.simulator import Frames, Simulator, Views

DEPTH_SIDE = 64  # pixels, as the bridge publishes
DEPTH_REACH = 150.0  # metres
DECISION_TIME = 1.0  # seconds that pass for each decision


@dataclass(frozen=True, eq=False)
class FlownMission:
    path: np.ndarray  # (N, 4), from the start
    reason: Reason  # why it was aborted; none if every step was completed


class OfflineMissions:
    """It keeps the follower's fence and the budget, but has no depth brake: what is hit is a collision."""

    def __init__(
        self, learned: Decider, checkpoint: Path, simulator: Simulator, size: tuple[int, int]
    ) -> None:
        """`size` is the width and height of the frames."""
        self._simulator, self._size = simulator, size
        self._decider = PlanDecider(learned, checkpoint, self._look, lambda: self._time)
        self._time = 0.0

    def fly(
        self,
        task: Task,
        light: int = 0,
        last_flight: np.ndarray | None = None,
        disturb: Callable[[np.ndarray], np.ndarray] = lambda poses: poses,
    ) -> FlownMission:
        """`disturb` turns a chunk's poses into those really reached."""
        self._task, self._light, self._path = task, light, [task.start]
        try:
            self._decider.accept(task.instruction, np.empty((0, 4)) if last_flight is None else last_flight)
            self._decider.begin(task.instruction, task.start)
            self._fly_until_stop(disturb)
        except Fault as fault:
            return FlownMission(np.array(self._path), fault.reason)
        return FlownMission(np.array(self._path), NO_REASON)

    def _fly_until_stop(self, disturb: Callable[[np.ndarray], np.ndarray]) -> None:
        fence, step, controls = Fence(self._task.start, FollowerSettings()), "", 0
        while not (proposal := self._decide()).stop:
            controls = (controls if proposal.step == step else 0) + CHUNK * (proposal.course is None)
            step = proposal.step
            if proposal.gave_up or controls > CONTROL_BUDGET:
                raise Fault("not_found" if proposal.gave_up else "budget", step)
            for pose in proposal.poses if proposal.course is None else proposal.course:
                if breach := fence.breach(pose, "the path"):
                    raise breach
            poses = disturb(proposal.poses)
            way = np.vstack([self._path[-1], poses])[None, :, :3]
            if self._simulator.collides([self._task.scene], way).any():
                raise Fault("collision", step)
            self._path.extend(poses)
            self._decider.advance(poses)

    def _decide(self) -> Proposal:
        self._time += DECISION_TIME
        return self._decider.decide(self._render(self._size).rgb[0], self._task.camera)

    def _look(self) -> np.ndarray | None:
        camera = self._task.camera
        depth = self._render((round(DEPTH_SIDE * camera.aspect), DEPTH_SIDE)).depth
        level = np.append(self._path[-1], [0, 0])
        return None if depth is None else obstacles_in(depth[0], camera, level, DEPTH_REACH)

    def _render(self, size: tuple[int, int]) -> Frames:
        task, pose = self._task, self._path[-1]
        views = Views.through([task.camera], [task.scene], pose[None], np.array([self._light]), size)
        return self._simulator.render(views)
