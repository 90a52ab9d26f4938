"""The learned policy as a mission's decider: a `Pilot` with a batch of one."""

import numpy as np
import torch

from xfly_core.camera import Camera
from xfly_policy.checkpoint import folder_of
from xfly_policy.mission.decider import Proposal
from xfly_policy.mission.settings import PolicySettings
from xfly_policy.pilot import Pilot
from xfly_policy.policy import Policy
from xfly_policy.runtime.preparation import cropped_fov

TOLERANCE = 1.0  # degrees


class LearnedDecider:
    def __init__(self, settings: PolicySettings, k: int) -> None:
        torch.set_num_threads(settings.threads)
        self._policy = Policy.load(settings.checkpoint, settings.device)
        self._policy.warm_up()
        self._seed, self._k = settings.seed, k
        self.folder, self.reads = folder_of(settings.checkpoint), self._policy.config.reads

    def begin(self, instruction: str, pose: np.ndarray) -> None:
        self._pilot = Pilot(self._policy, [instruction], pose[None], [self._seed], self._k)

    def decide(self, rgb: np.ndarray, camera: Camera | None) -> Proposal:
        decision = self._pilot.decide(self._policy.prepare(rgb[None], camera))
        return Proposal(
            decision.poses[0],
            float(decision.stop_probability[0]),
            bool(decision.stop[0]),
            bool(decision.gave_up[0]),
        )

    def advance(self, executed: np.ndarray) -> None:
        self._pilot.advance(executed[None])

    def caution(self, camera: Camera | None, pitch: float) -> str:
        """How a camera differs from those seen in training, if it does."""
        config, remarks = self._policy.config, []
        if camera is None:
            remarks.append(f"no calibrated CameraInfo, so the lens is taken as {config.camera.fov:g} degrees")
        else:
            fov = cropped_fov(camera, config.camera)
            remarks.append(_outside("the field of view after cropping", fov, config.fov_range))
        remarks.append(_outside("camera_pitch", pitch, config.pitch_range))
        return "; ".join(filter(None, remarks))


def _outside(name: str, degrees: float, trained: tuple[float, ...]) -> str:
    low, high = trained
    if low - TOLERANCE <= degrees <= high + TOLERANCE:
        return ""
    return f"{name} is {degrees:.0f} degrees, but the checkpoint was trained on {low:g} to {high:g}"
