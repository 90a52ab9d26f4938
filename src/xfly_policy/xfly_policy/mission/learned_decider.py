"""The learned policy as a mission's decider: a `Pilot` with a batch of one."""

from dataclasses import replace

import numpy as np

from xfly_core.camera import Camera
from xfly_core.reasons import Fault
from xfly_policy.backbones.map_layout import MATCH, SIDE
from xfly_policy.base_policy import load_policy
from xfly_policy.checkpoint import folder_of
from xfly_policy.mission.decider import Proposal
from xfly_policy.mission.settings import PolicySettings
from xfly_policy.pilot import Pilot
from xfly_policy.runtime.preparation import cropped_fov

# Degrees outside the lenses and pitches of training.
TOLERANCE = 1.0  # beyond this it is reported
FAR_OUTSIDE = 20.0  # and beyond this the mission is refused
LEAN = 30.0  # by which a braking vehicle tilts its camera


class LearnedDecider:
    def __init__(self, settings: PolicySettings, k: int) -> None:
        self.policy = load_policy(settings.checkpoint, settings.device, settings.threads)
        self.policy.warm_up()
        self._seed, self._k = settings.seed, k
        self.folder, self.reads = folder_of(settings.checkpoint), self.policy.config.reads

    def begin(self, instruction: str, pose: np.ndarray) -> None:
        self._pilot = Pilot(self.policy, [instruction], pose[None], [self._seed], self._k)

    def decide(self, rgb: np.ndarray, camera: Camera | None) -> Proposal:
        if self._pilot.step == 0:
            self.check_camera(camera)
        decision = self._pilot.decide(self.policy.prepare(rgb[None], camera))
        return Proposal(
            decision.poses[0],
            float(decision.stop_probability[0]),
            bool(decision.stop[0]),
            bool(decision.gave_up[0]),
            landmark=None if decision.landmark is None else tuple(decision.landmark[0].tolist()),
            match=self._match_map(),
        )

    def advance(self, executed: np.ndarray) -> None:
        self._pilot.advance(executed[None])

    def check_camera(self, camera: Camera | None) -> None:
        """Refuse one that is far from any seen in training."""
        if camera and (remarks := self._unlike_training(camera, FAR_OUTSIDE, LEAN)):
            raise Fault("camera_unsuited", remarks)

    def caution(self, camera: Camera | None, pitch: float) -> str:
        """How a camera differs from those seen in training, if it does."""
        trained = self.policy.config.camera
        remarks = self._unlike_training(replace(camera or trained, pitch=pitch), TOLERANCE, TOLERANCE)
        assumed = (
            "" if camera else f"no calibrated CameraInfo, so the lens is taken as {trained.fov:g} degrees"
        )
        return "; ".join(filter(None, [assumed, remarks]))

    def _match_map(self) -> np.ndarray | None:
        """Of the last frame, if the checkpoint sees through landmark maps."""
        if self.policy.config.backbone.kind != "maps":
            return None
        cells = np.array(self._pilot.frame[0, :, MATCH].tolist())  # from a tensor on any device, or an array
        return cells.reshape(SIDE, SIDE)

    def _unlike_training(self, camera: Camera, tolerance: float, pitch_tolerance: float) -> str:
        config = self.policy.config
        if self.policy.searches:
            fov = _outside("the field of view", camera.fov, config.fov_range, tolerance)
        else:
            cropped = cropped_fov(camera, config.camera)
            fov = _outside("the field of view after cropping", cropped, config.fov_range, tolerance)
        pitch = _outside("camera_pitch", camera.pitch, config.pitch_range, pitch_tolerance)
        return "; ".join(filter(None, [fov, pitch]))


def _outside(name: str, degrees: float, trained: tuple[float, float], tolerance: float) -> str:
    low, high = trained
    if low - tolerance <= degrees <= high + tolerance:
        return ""
    return f"{name} is {degrees:.0f} degrees, but the checkpoint was trained on {low:g} to {high:g}"
