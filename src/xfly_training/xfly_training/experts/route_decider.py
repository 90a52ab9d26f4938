"""The expert as a mission's decider: it flies a task's own route, and stops at its end."""

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_core.geometry import CHUNK, MAX_STEP, MAX_TURN, distance, wrap_angle
from xfly_core.tasks import Task
from xfly_policy.mission.decider import Proposal


def has_reached(pose: np.ndarray, waypoint: np.ndarray) -> bool:
    """Within half a control."""
    turn = abs(wrap_angle(pose[3] - waypoint[3]))
    return bool(distance(pose, waypoint) < MAX_STEP / 2 and turn < MAX_TURN / 2)


class Expert:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._cursor = 0  # controls of the route that have been flown

    def accept(self, instruction: str, last_flight: np.ndarray) -> None:
        require(instruction == self._task.instruction, "the expert flies only its tasks' own instructions")

    def begin(self, instruction: str, pose: np.ndarray) -> None:
        require(has_reached(pose, self._task.start), "the vehicle is not at the task's start")
        self._cursor = 0

    def decide(self, rgb: np.ndarray, camera: Camera | None) -> Proposal:
        last = len(self._task.poses) - 1
        ahead = np.minimum(self._cursor + np.arange(1, CHUNK + 1), last)
        return Proposal(self._task.poses[ahead], float(self._cursor == last), self._cursor == last)

    def advance(self, executed: np.ndarray) -> None:
        cursor = min(self._cursor + len(executed), len(self._task.poses) - 1)
        # A hold may have cut the last control short; then it is flown again.
        self._cursor = max(cursor - (not has_reached(executed[-1], self._task.poses[cursor])), 0)
