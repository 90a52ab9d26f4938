"""One instruction's flight: what has been flown, and when the next decision is due. No ROS, no torch."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from xfly_core.errors import InputError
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
from xfly_core.reasons import Fault
from xfly_policy.follower.fence import Fence
from xfly_policy.mission.decider import Decider, Proposal
from xfly_policy.mission.senses import View

MIN_POINT_TIME = 0.1  # seconds; trajectory tools expect times that rise, also through a hover


class Mission:
    def __init__(self, id: str, instruction: str, k: int, cruise_speed: float) -> None:
        self.id, self.instruction = id, instruction
        self.chunk: Chunk | None = None
        self.path: list[np.ndarray] = []  # the start, then the pose after each control up to the last anchor
        self.due: int | None = 0  # an image from this stamp on may be decided on; None until then
        self.view: View | None = None  # the one that is being decided on
        self.decisions = 0
        self.step = ""
        self.stopping = False  # STOP is decided, and the last chunk leads back to where that was
        self._k, self._cruise_speed = k, cruise_speed
        self._exact = False  # the chunk is geometry's, not the camera's
        self._step_began = 0  # controls flown before this step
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
    def over_budget(self) -> bool:
        return not self._exact and self.controls - self._step_began >= CONTROL_BUDGET

    @property
    def flown(self) -> np.ndarray:
        return np.reshape(self.path + self._reached, (-1, 4))

    def note_progress(self, progress: Progress, stamp: int) -> None:
        if self.chunk is None or progress.chunk != self.chunk.stamp or self.due is not None or self.view:
            return
        left_in_budget = CONTROL_BUDGET - (len(self.path) - 1 - self._step_began)
        k = CHUNK if self._exact else min(self._k, left_in_budget)
        self._completions += [stamp] * (min(progress.completed, k) - self.completed)
        if self.completed == k or progress.dropped:
            self._cut_short = self.completed < k
            self.due = max(stamp, self.chunk.stamp + 1)

    def note_poses(self, poses: PoseHistory) -> None:
        """Look up where the completed controls ended, before the history forgets."""
        waiting = self._completions[len(self._reached) :]
        self._reached += [poses.near(stamp)[:4] for stamp in waiting if stamp <= poses.newest]

    def ask(self, decider: Decider, view: View) -> Callable[[], Proposal]:
        """The work of deciding on a view. It touches only the decider, so another thread may do it."""
        start, executed = self.chunk is None, []
        if self.chunk is None:
            self.path = [view.pose]
        elif count := self.completed + (self._cut_short and self._mostly_flown(self.chunk, view.pose)):
            executed = [*self._reached[: count - 1], view.pose]
            self.path += executed
        self._completions, self._reached, self._cut_short = [], [], False
        self.due, self.view = None, view
        return partial(_decide, decider, self.instruction if start else None, np.array(executed), view)

    def answer(self, proposal: Proposal, limits: Progress) -> Chunk:
        """The chunk to send for the view that was asked about. Raises a `Fault` if there is none."""
        view, self.view = self.view, None
        assert view is not None
        if proposal.gave_up:
            raise Fault("not_found", "the policy has looked, and does not see the landmark")
        poses = proposal.poses
        if proposal.course is not None:
            Fence(self.path[0], limits).admit(proposal.course, "the move")
        elif proposal.stop:
            poses = np.tile(view.pose, (CHUNK, 1))
        elif (
            self.path[-1] is not view.pose
        ):  # a hold came before any control was flown, yet the vehicle moved
            poses = poses_after(view.pose, controls_between(np.vstack([self.path[-1], poses])))

        exact = proposal.course is not None
        if proposal.step != self.step or exact != self._exact:
            self.step, self._exact, self._step_began = proposal.step, exact, self.controls
        self.decisions += 1
        self.stopping = proposal.stop
        seconds = step_lengths(np.vstack([view.pose, poses])) / self._cruise_speed
        times = np.cumsum(np.maximum(seconds, MIN_POINT_TIME))
        self.chunk = Chunk(self.id, view.stamp, view.frame, poses, times)
        return self.chunk

    def _mostly_flown(self, chunk: Chunk, pose: np.ndarray) -> bool:
        """Whether a control that a hold cut short counts. A stub of one would read as the end of a leg."""
        ends = np.vstack([self.path[-1], chunk.poses])[self.completed : self.completed + 2]
        behind, ahead = np.linalg.norm(relative(ends, pose) / [*[MAX_STEP] * 3, MAX_TURN], axis=1)
        return bool(ahead < behind)


def _decide(decider: Decider, instruction: str | None, executed: np.ndarray, view: View) -> Proposal:
    """Begin with an instruction if there is one, or else go on from the executed poses."""
    if instruction is not None:
        decider.begin(instruction, view.pose)
    elif len(executed):
        decider.advance(executed)
    try:
        return _checked(decider.decide(view.rgb, view.camera))
    except InputError as error:
        raise Fault("camera_unsuited", str(error)) from None


def _checked(proposal: Proposal) -> Proposal:
    poses = np.asarray(proposal.poses, float)
    if poses.shape != (CHUNK, 4):
        raise Fault("bad_chunk", f"its shape is {poses.shape}, not ({CHUNK}, 4)")
    if not np.isfinite([*poses.flat, proposal.stop_probability]).all():
        raise Fault("bad_chunk", "it is not finite")
    return replace(proposal, poses=poses)
