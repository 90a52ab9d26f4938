"""The vehicle's camera: its lens, and how it is mounted."""

from typing import Any

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.lenses import Lens, Size, read_lens
from xfly_policy.sensing.gimbal import camera_state
from xfly_policy.sensing.transform_tree import TransformTree


class Optics:
    def __init__(self, pitch: float, fov: float, body_frame: str = "") -> None:
        """Degrees above the body's horizon, and across the picture. A `fov` of zero is left to `info`."""
        self.info: Any = None  # the last `CameraInfo`
        self.mount_pitch = pitch
        self.pose_is_optical = False  # the pose is the camera's own, so the mount is in it already
        self.body_frame = body_frame  # if it is named, TF tells the mount
        self.transforms = TransformTree()
        self._fov = fov

    @property
    def known(self) -> bool:
        return bool(self._fov or self.info is not None)

    @property
    def pitch(self) -> float:
        """Degrees that the camera looks above the pose's own forward axis."""
        return 0.0 if self.pose_is_optical or self.body_frame else self.mount_pitch

    def aim(self, state: np.ndarray, frame: str, stamp: int) -> np.ndarray:
        """The (6,) state that an image was taken in, by the vehicle's. `InputError` says what TF lacks."""
        if not self.body_frame:
            return state
        return camera_state(state, self.transforms.lookup(frame, self.body_frame, stamp))

    def lens(self, size: Size, topic: str) -> Lens | None:
        """Of a topic's pictures; None if uncalibrated. `InputError` names a calibration that does not fit."""
        if self._fov:
            return Lens(Camera(size[0] / size[1], self._fov, self.pitch))
        if self.info is None:
            return None
        try:
            return read_lens(self.info, size, topic, self.pitch)
        except InputError as error:
            raise InputError(f"{error}; mend the CameraInfo, or set camera_fov in its place") from None

    def depth_camera(self, size: Size, topic: str) -> Camera:
        """Depth is registered to the colour camera, at any size. An unknown lens is 90 degrees wide."""
        aspect = min(max(size[0] / size[1], 0.1), 10)
        lens = read_lens(self.info, None, topic, self.pitch) if self.info and not self._fov else None
        if lens is None:
            return Camera(aspect, self._fov or 90.0, self.pitch)
        if lens.distortion and lens.distortion.fisheye:
            raise InputError("depth through a fisheye lens must be rectified")
        return lens.camera
