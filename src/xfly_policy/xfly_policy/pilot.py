"""The one way from observation to motion: a batch of flights, each with its memory.

The policy node flies a batch of one. Training and evaluation fly thousands.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xfly_core.errors import require
from xfly_core.geometry import CHUNK, CONTROL_BUDGET, distance, poses_after, rotate
from xfly_core.stopping import has_stopped, sigmoid
from xfly_policy.base_policy import Array, BasePolicy, Cache, Prediction, Sampler
from xfly_policy.model.motion import keyframe_steps, pack_motion

HOVER = 8.0  # metres: a chunk that ends nearer than this stays about where it is


@dataclass(frozen=True)
class Decision:
    controls: np.ndarray  # (B, 8, 4)
    poses: np.ndarray  # (B, 8, 4): where those controls lead, in the world
    stop_logit: np.ndarray  # (B,)
    stop_probability: np.ndarray  # (B,): zero at the first decision, which may not be STOP
    stop: np.ndarray  # (B,) bool: the chance of having stopped by now has reached one half
    gave_up: np.ndarray  # (B,) bool: it has not found the landmark. Never together with `stop`.
    absent_probability: np.ndarray  # (B,): that the thing named is not there; zero if the policy cannot tell
    landmark: np.ndarray | None  # (B, 3): its centre's x and y in the world, and its radius, as estimated


class Pilot:
    def __init__(
        self,
        policy: BasePolicy,
        instructions: Sequence[str],
        starts: np.ndarray,
        seeds: Sequence[int],
        k: int = CHUNK,
    ) -> None:
        """Begin B flights at (B, 4) poses, each with a seed for its noise, deciding every k controls."""
        require(1 <= k <= CHUNK, f"k must be from 1 to {CHUNK}, not {k}")
        self.policy, self.k = policy, k
        self.tokens = policy.tokenize(instructions)
        self.tracks = np.array(starts, dtype=float)[:, None]  # (B, step + 1, 4)
        shape = CONTROL_BUDGET // k + 1, CHUNK, 4
        self.noise = np.stack(
            [np.random.default_rng(seed).standard_normal(shape, np.float32) for seed in seeds]
        )
        self.still_flying = np.ones(len(starts))  # the chance of no STOP so far
        self.frame: Array = None  # (B, fast_tokens, fast_width): the latest, once one has been seen
        self.keyframes: list[Array] = []  # earlier values of `frame`, oldest first
        self.keyframe_steps: list[int] = []  # when each was taken; with no keyframes, when the text was read
        self.slow: Any = None  # the slow path's latest pass
        self.slow_rows = np.arange(len(starts))  # each flight's row of it
        self.cache: Cache = None

    @property
    def step(self) -> int:
        """Controls flown."""
        return self.tracks.shape[1] - 1

    @property
    def keyframe_slots(self) -> list[int]:
        """`keyframe_steps` at one length for every decision: spare slots repeat the newest."""
        spare = self.policy.config.backbone.keyframes - len(self.keyframe_steps)
        return self.keyframe_steps + self.keyframe_steps[-1:] * spare

    def decide(self, images: Array, sampler: Sampler | None = None) -> Decision:
        """Decide at the last pose, from its prepared frames."""
        self.see(images)
        return self.act(sampler)

    def see(self, images: Array) -> None:
        """The first half of `decide`: run the frozen backbone."""
        self.frame = self.policy.look(images, self.tokens)
        due = keyframe_steps(np.array([self.step]), self.policy.config, self.k)[0][0, -1]
        if self.cache is None or due > self.keyframe_steps[-1]:
            self._take_keyframe()

    def act(self, sampler: Sampler | None = None) -> Decision:
        """The second half of `decide`: run the network."""
        assert self.cache is not None
        count = len(self.tracks)
        noise = self.noise[:, self.step // self.k % self.noise.shape[1]]
        taken = np.tile(self.keyframe_slots, (count, 1))
        motion = pack_motion(self.tracks, np.full(count, self.step), taken, self.policy.config)
        return self._decision(self.policy.infer(self.frame, self.cache, motion, noise, sampler))

    def advance(self, executed: np.ndarray) -> None:
        """Note the (B, n, 4) poses really reached. The last is where the next frame is taken."""
        self.tracks = np.concatenate([self.tracks, executed], axis=1)

    def keep(self, rows: np.ndarray) -> None:
        """Forget all flights but these."""
        index = self.policy.row_index(rows)
        self.tokens = [self.tokens[row] for row in rows]
        self.tracks = self.tracks[rows]
        self.noise = self.noise[rows]
        self.still_flying = self.still_flying[rows]
        self.slow_rows = self.slow_rows[rows]
        if self.cache is not None:
            self.frame = self.frame[index]
            self.keyframes = [keyframe[index] for keyframe in self.keyframes]
            self.cache = self.cache.rows(index)

    def _take_keyframe(self) -> None:
        """Run the slow path, on the latest frame and the keyframes before it."""
        most = self.policy.config.backbone.keyframes
        self.keyframe_steps = [*self.keyframe_steps, self.step][-max(most, 1) :]
        if most:
            self.keyframes = [*self.keyframes, self.frame][-most:]
        self.slow, self.cache = self.policy.refresh(self.tokens, self.keyframes)
        self.slow_rows = np.arange(len(self.frame))

    def _decision(self, predicted: Prediction) -> Decision:
        config, here, may_end = self.policy.config, self.tracks[:, -1], self.step > 0
        controls = predicted.chunk * np.array(config.control_scale)
        poses = poses_after(here, controls)
        stop_logit = predicted.stop_logit.astype(float)
        hovers = distance(poses[:, -1], here) < HOVER
        may_stop = may_end & (hovers | (not config.stops_at_rest))
        stop_probability = sigmoid(stop_logit + config.hover_bias * hovers) * may_stop

        absent = np.zeros(len(here))
        if predicted.give_up_logit is not None:
            absent = sigmoid(predicted.give_up_logit.astype(float)) * may_end
        gave_up = absent > config.give_up_above
        if predicted.best_match is not None:  # its best guess may never have looked like the thing
            would_stop = has_stopped(1 - self.still_flying * (1 - stop_probability))
            gave_up |= would_stop & (predicted.best_match < config.least_match)
        self.still_flying = self.still_flying * (1 - stop_probability * ~gave_up)

        landmark = None
        if predicted.landmark is not None:
            landmark = rotate(predicted.landmark, here[:, 3])
            landmark[:, :2] += here[:, :2]
        return Decision(
            controls,
            poses,
            stop_logit,
            stop_probability,
            has_stopped(1 - self.still_flying) & ~gave_up,
            gave_up,
            absent,
            landmark,
        )
