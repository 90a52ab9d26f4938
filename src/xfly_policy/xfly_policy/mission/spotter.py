"""Where in a frame a checkpoint that was trained in the embedded city sees a building, by its patch head."""

import math
from typing import cast

import numpy as np
import torch
from torch import Tensor

from xfly_core.camera import Camera
from xfly_policy.model.motion import observe_motion
from xfly_policy.model.network import SlowCache
from xfly_policy.model.token_network import TokenNetwork
from xfly_policy.policy import Policy
from xfly_policy.runtime.preparation import cropped_fov

# Told where a landmark is, the head marks whatever stands there. Only the true one is marked under all three.
WORDINGS = (
    "Fly to the {}.",
    "Turn slightly left and fly to the {}.",
    "Turn slightly right and fly to the {}.",
)


class Spotter:
    def __init__(self, policy: Policy) -> None:
        self._policy, self._network = policy, cast(TokenNetwork, policy.network)
        self._landmark = ""
        self._caches: list[SlowCache] = []  # of its wordings

    @torch.no_grad()
    def spot(self, landmark: str, rgb: np.ndarray, camera: Camera | None) -> tuple[float, float]:
        """The radians to the left at which it shows best, and the log odds that it shows there."""
        policy = self._policy
        with policy.autocast():
            if landmark != self._landmark:
                self._caches = [self._read(wording.format(landmark)) for wording in WORDINGS]
                self._landmark = landmark
            logits = self._logits(policy.backbone.fast(policy.prepare(rgb[None], camera)))
        side = math.isqrt(len(logits))
        columns = np.exp(logits.reshape(side, side)).sum(axis=0)
        near_peak = np.abs(np.arange(side) - columns.argmax()) <= 2
        fov = cropped_fov(camera or policy.config.camera, policy.config.camera)
        lefts = math.tan(math.radians(fov) / 2) * (1 - (2 * np.arange(side) + 1) / side)
        return math.atan(np.average(lefts[near_peak], weights=columns[near_peak])), float(logits.max())

    def _read(self, instruction: str) -> SlowCache:
        backbone = self._policy.backbone
        return self._network.read(backbone.slow(backbone.tokenize([instruction]), None, np.ones(1, int)))

    def _logits(self, frame: Tensor) -> np.ndarray:
        """(patches,), as at the start of a flight."""
        policy, network = self._policy, self._network
        start = np.zeros((1, 1, 4)), np.zeros(1, int), np.zeros((1, 1), int)
        motion = observe_motion(*start, policy.config, policy.device)
        try:
            network.train()  # only then does it keep its patches
            patches = [cast(Tensor, network.encode(frame, cache, motion).patches) for cache in self._caches]
        finally:
            network.eval()
        return network.patch_head(torch.cat(patches))[..., 0].float().mean(dim=0).cpu().numpy()
