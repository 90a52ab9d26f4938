"""The latest seconds of TF, and the camera's place on the body by them."""

from collections import deque
from typing import Any

import numpy as np

from xfly_core.errors import InputError, require
from xfly_core.frames import pose_numbers, rotation_matrices
from xfly_core.message_values import stamp_of
from xfly_core.missions import SECOND

KEPT = 200  # samples of each moving link
MAX_GAP = SECOND // 4  # between an image and the sample that stands for it


class TransformTree:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._samples: dict[str, deque[tuple[int | None, Any]]] = {}  # a static one has no stamp

    def add(self, link: Any, static: bool) -> None:
        """Take a `TransformStamped`."""
        child = link.child_frame_id.lstrip("/")
        self._parents[child] = link.header.frame_id.lstrip("/")
        if static:
            self._samples[child] = deque([(None, link.transform)], maxlen=1)
        else:
            self._samples.setdefault(child, deque(maxlen=KEPT)).append((stamp_of(link), link.transform))

    def lookup(self, frame: str, base: str, stamp: int) -> np.ndarray:
        """The (4, 4) pose of a frame in another. `InputError` names what TF lacks."""
        upward, downward = self._ancestry(frame), self._ancestry(base)
        shared = next((ancestor for ancestor in upward if ancestor in downward), None)
        if shared is None:
            raise InputError(f"TF does not link {frame!r} to {base!r}")
        frame_pose, base_pose = (
            self._compose(line[: line.index(shared)], stamp) for line in (upward, downward)
        )
        return np.linalg.inv(base_pose) @ frame_pose

    def _ancestry(self, frame: str) -> list[str]:
        line = [frame.lstrip("/")]
        while (parent := self._parents.get(line[-1])) and parent not in line:
            line.append(parent)
        return line

    def _compose(self, line: list[str], stamp: int) -> np.ndarray:
        pose = np.eye(4)
        for frame in line:
            pose = self._in_parent(frame, stamp) @ pose
        return pose

    def _in_parent(self, frame: str, stamp: int) -> np.ndarray:
        def gap(sample: tuple[int | None, Any]) -> int:
            return 0 if sample[0] is None else abs(sample[0] - stamp)

        nearest = min(self._samples[frame], key=gap)
        require(gap(nearest) <= MAX_GAP, f"TF has no {frame!r} within {MAX_GAP / SECOND:g} s of the image")
        numbers = np.array(pose_numbers(nearest[1].translation, nearest[1].rotation))
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = rotation_matrices(numbers[3:]), numbers[:3]
        return pose
