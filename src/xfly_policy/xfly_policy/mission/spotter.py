"""Where in a frame a checkpoint that was trained in the embedded city sees a building, by its patch head."""

import math

import numpy as np

from xfly_core.camera import Camera
from xfly_policy.base_policy import BasePolicy, Cache
from xfly_policy.model.motion import pack_motion
from xfly_policy.runtime.preparation import cropped_fov

# Told where a landmark is, the head marks whatever stands there. Only the true one is marked under all three.
WORDINGS = (
    "Fly to the {}.",
    "Turn slightly left and fly to the {}.",
    "Turn slightly right and fly to the {}.",
)


class Spotter:
    def __init__(self, policy: BasePolicy) -> None:
        self._policy = policy
        self._landmark = ""
        self._tokens: list[list[int]] = []  # of its wordings
        self._cache: Cache = None

    def spot(self, landmark: str, rgb: np.ndarray, camera: Camera | None) -> tuple[float, float]:
        """The radians to the left at which it shows best, and the log odds that it shows there."""
        policy = self._policy
        if landmark != self._landmark:
            self._tokens = policy.tokenize([wording.format(landmark) for wording in WORDINGS])
            _, self._cache = policy.refresh(self._tokens, [])
            self._landmark = landmark
        logits = self._logits(rgb, camera)
        side = math.isqrt(len(logits))
        columns = np.exp(logits.reshape(side, side)).sum(axis=0)
        near_peak = np.abs(np.arange(side) - columns.argmax()) <= 2
        fov = cropped_fov(camera or policy.config.camera, policy.config.camera)
        lefts = math.tan(math.radians(fov) / 2) * (1 - (2 * np.arange(side) + 1) / side)
        return math.atan(np.average(lefts[near_peak], weights=columns[near_peak])), float(logits.max())

    def _logits(self, rgb: np.ndarray, camera: Camera | None) -> np.ndarray:
        """(patches,): the mean over the wordings, as at the start of a flight."""
        policy, count = self._policy, len(WORDINGS)
        frame = policy.look(policy.prepare(rgb[None], camera), self._tokens[:1])
        frames = frame[policy.row_index(np.zeros(count, int))]
        start = np.zeros((count, 1, 4)), np.zeros(count, int), np.zeros((count, 1), int)
        return policy.patch_logits(frames, self._cache, pack_motion(*start, policy.config)).mean(axis=0)
