"""One instruction's flight: what has been flown, and when the next decision is due. No ROS, no torch."""

import uuid
from dataclasses import dataclass

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import InputError, require
from xfly_core.geometry import (
    CHUNK,
    CONTROL_BUDGET,
    MAX_STEP,
    MAX_TURN,
    controls_between,
    poses_after,
    relative,
    step_lengths,
)
from xfly_core.missions import Chunk, Progress
from xfly_core.pose_history import PoseHistory
from xfly_policy.mission.decider import Decider

MIN_POINT_TIME = 0.1  # seconds; trajectory tools expect times that rise, also through a hover


@dataclass(frozen=True, eq=False)
class View:
    """An image, and the pose at its stamp."""

    stamp: int
    rgb: np.ndarray
    camera: Camera | None
    pose: np.ndarray
    frame: str  # of the pose


class Mission:
    def __init__(self, instruction: str, decider: Decider, k: int, cruise_speed: float) -> None:
        self.id = uuid.uuid4().hex
        self.instruction = instruction
        self.chunk: Chunk | None = None
        self.path: list[np.ndarray] = []  # the start, then the pose after each control up to the last anchor
        self.due: int | None = 0  # an image from this stamp on may be decided on; None while flying
        self.decisions = 0
        self.stopping = False  # STOP is decided, and the last chunk leads back to its anchor
        self._decider, self._k, self._cruise_speed = decider, k, cruise_speed
        self._completions: list[int] = []  # when each control of the chunk was flown
        self._reached: list[np.ndarray] = []  # and where, as far as the poses have come in
        self._cut_short = False

    @property
    def completed(self) -> int:
        """Controls of the current chunk that have been flown."""
        return len(self._completions)

    @property
    def controls(self) -> int:
        """Controls flown since the start."""
        return max(len(self.path) - 1, 0) + self.completed

    @property
    def flown(self) -> np.ndarray:
        return np.reshape(self.path + self._reached, (-1, 4))

    def note_progress(self, progress: Progress, stamp: int) -> None:
        if self.chunk is None or progress.chunk != self.chunk.stamp or self.due is not None:
            return
        k = min(self._k, CONTROL_BUDGET - (len(self.path) - 1))
        self._completions += [stamp] * (min(progress.completed, k) - self.completed)
        if self.completed == k or progress.dropped:
            self._cut_short = self.completed < k
            self.due = max(stamp, self.chunk.stamp + 1)

    def note_poses(self, poses: PoseHistory) -> None:
        """Look up where the completed controls ended, before the history forgets."""
        waiting = self._completions[len(self._reached) :]
        self._reached += [poses.near(stamp) for stamp in waiting if stamp <= poses.newest]

    def decide(self, view: View) -> tuple[Chunk, float]:
        """The next chunk, and the probability of STOP."""
        if self.chunk is None:
            try:
                self._decider.begin(self.instruction, view.pose)
            except InputError as error:
                raise InputError(f"bad_instruction: {error}") from None
            self.path = [view.pose]
        elif count := self.completed + (self._cut_short and self._mostly_flown(self.chunk, view.pose)):
            executed = [*self._reached[: count - 1], view.pose]
            self._decider.advance(np.array(executed))
            self.path += executed
        self._completions, self._reached, self._cut_short, self.due = [], [], False, None

        decision = self._decider.decide(view.rgb, view.camera)
        require(not decision.gave_up, "not_found: the policy has looked, and does not see the landmark")
        poses = np.asarray(decision.poses, float)
        require(poses.shape == (CHUNK, 4), f"bad_chunk: its shape is {poses.shape}, not ({CHUNK}, 4)")
        require(np.isfinite([*poses.flat, decision.stop_probability]).all(), "bad_chunk: it is not finite")
        if self.path[-1] is not view.pose:  # a hold came before any control was flown, yet the vehicle moved
            poses = poses_after(view.pose, controls_between(np.vstack([self.path[-1], poses])))
        self.decisions += 1
        self.stopping = decision.stop
        if self.stopping:
            poses = np.tile(view.pose, (CHUNK, 1))
        seconds = step_lengths(np.vstack([view.pose, poses])) / self._cruise_speed
        times = np.cumsum(np.maximum(seconds, MIN_POINT_TIME))
        self.chunk = Chunk(self.id, view.stamp, view.frame, poses, times)
        return self.chunk, float(decision.stop_probability)

    def _mostly_flown(self, chunk: Chunk, pose: np.ndarray) -> bool:
        """Whether a control that a hold cut short counts. A stub of one would read as the end of a leg."""
        ends = np.vstack([self.path[-1], chunk.poses])[self.completed : self.completed + 2]
        behind, ahead = np.linalg.norm(relative(ends, pose) / [*[MAX_STEP] * 3, MAX_TURN], axis=1)
        return bool(ahead < behind)
