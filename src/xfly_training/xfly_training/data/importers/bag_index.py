"""A first pass over a bag: the stamps and small values of every topic that could matter, and no pixels."""

import struct
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from xfly_core.errors import InputError, require
from xfly_core.images import read_camera
from xfly_core.message_values import read_pose, read_progress, read_status, stamp_of
from xfly_core.missions import SECOND
from xfly_training.data.importers.bag_files import Bag, Damage, RawMessage

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
POSE_TYPES = (
    "geometry_msgs/msg/PoseStamped",
    "nav_msgs/msg/Odometry",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
)
CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"
REPORT_TYPE = "diagnostic_msgs/msg/DiagnosticArray"
_DEPTH_FORMATS = ("16UC1", "32FC1")
_NOT_SENSED = ("/xfly/setpoint", "/xfly/overlay", "/sim/reset")
_typestore = cache(lambda: get_typestore(Stores.ROS2_HUMBLE))


@dataclass
class Series:
    """One topic's usable messages, in the order of recording."""

    topic: str
    type: str
    count: int = 0
    refused: Counter[str] = field(default_factory=Counter)  # by reason
    numbers: array = field(default_factory=lambda: array("q"))  # each message's place in the bag
    stamps: array = field(default_factory=lambda: array("d"))  # from the header, in seconds
    poses: array = field(default_factory=lambda: array("d"))  # x, y, z, yaw and frame number, row by row
    values: list[Any] = field(default_factory=list)  # of reports, one each; of a camera, its first lens
    frames: dict[str, int] = field(default_factory=dict)
    is_depth: bool = False

    def add(self, number: int, raw: RawMessage) -> None:
        message = deserialize(raw)
        stamp = stamp_of(message)
        if self.type == CAMERA_INFO_TYPE:
            self.values = [read_camera(message)]
            return
        if self.type in IMAGE_TYPES:
            self.is_depth = (getattr(message, "encoding", "") or getattr(message, "format", "")).startswith(
                _DEPTH_FORMATS
            )
        if self.type == REPORT_TYPE:
            report = (read_status if self.topic.endswith("status") else read_progress)(message)
            if self.values and report == self.values[-1]:
                return
        require(stamp > 0, "the header stamp is zero")
        if self.type == REPORT_TYPE:
            self.values.append(report)
        elif self.type in POSE_TYPES:
            frame = self.frames.setdefault(message.header.frame_id, len(self.frames))
            self.poses.extend((*read_pose(message).tolist(), frame))
        self.numbers.append(number)
        self.stamps.append(stamp / SECOND)

    def complaint(self) -> str:
        causes = "; ".join(f"{reason} ({count})" for reason, count in self.refused.most_common(3))
        return f"{self.refused.total()} of {self.count} messages on {self.topic} are unusable: {causes}"


@dataclass
class BagIndex:
    topics: dict[str, Series] = field(default_factory=dict)
    damage: list[tuple[int, str]] = field(default_factory=list)  # the place in the bag, and the reason

    def camera(self, topic: str | None, namespace: str | None) -> Series:
        cameras = [series for series in self._of_type(IMAGE_TYPES) if not series.is_depth]
        names = {series.topic for series in cameras}
        # `image_transport` publishes one camera twice.
        distinct = [series for series in cameras if series.topic.rpartition("/compressed")[0] not in names]
        ours = ("camera/image_raw", "camera/image_raw/compressed")
        return self._choose("camera", cameras if topic else distinct, topic, namespace, ours)

    def pose(self, topic: str | None, namespace: str | None) -> Series:
        return self._choose("pose", self._of_type(POSE_TYPES), topic, namespace, ("pose", "odom"))

    def status(self, topic: str | None) -> Series | None:
        found = [series for series in self._of_type([REPORT_TYPE]) if series.topic.endswith("xfly/status")]
        return self._choose("status", found, topic, None, ()) if found or topic else None

    def lens(self, camera: Series) -> Any:
        """The `Camera` of the `camera_info` beside an image topic, or None."""
        folder = camera.topic.removesuffix("/compressed").rpartition("/")[0]
        info = self.topics.get(f"{folder}/camera_info")
        return info.values[0] if info and info.values else None

    def _of_type(self, types: Sequence[str]) -> list[Series]:
        return [s for s in self.topics.values() if s.type in types and not s.topic.endswith(_NOT_SENSED)]

    def _choose(
        self, role: str, found: list[Series], topic: str | None, namespace: str | None, ours: Sequence[str]
    ) -> Series:
        if topic:
            found = [series for series in found if series.topic.lstrip("/") == topic.lstrip("/")]
        elif namespace is not None:  # X-Fly flew here, and its own names say what it read
            by_name = {series.topic: series for series in found}
            found = [by_name[namespace + name] for name in ours if namespace + name in by_name][:1] or found
        if not found:
            held = ", ".join(f"{s.topic} ({s.type}, {s.count})" for s in self.topics.values()) or "nothing"
            damage = "".join(f"; {reason}" for _, reason in self.damage)
            raise InputError(f"it has no {role} topic{f' {topic}' if topic else ''}; it holds {held}{damage}")
        names = ", ".join(series.topic for series in found)
        require(len(found) == 1, f"it has several {role} topics ({names}); choose one with --{role}-topic")
        return found[0]


def index_bag(bag: Bag) -> BagIndex:
    index = BagIndex()
    for number, raw in enumerate(bag.messages()):
        if isinstance(raw, Damage):
            index.damage.append((number, raw.reason))
            continue
        series = index.topics.get(raw.topic) or index.topics.setdefault(raw.topic, Series(*raw[:2]))
        series.count += 1
        if _matters(series):
            try:
                series.add(number, raw)
            except InputError as error:
                series.refused[str(error)] += 1
    return index


def deserialize(raw: RawMessage) -> Any:
    try:
        return _typestore().deserialize_cdr(raw.data, raw.type)
    except (SerdeError, AssertionError, ValueError, IndexError, struct.error):
        raise InputError(f"the message is not a whole {raw.type}") from None


def _matters(series: Series) -> bool:
    if series.type == REPORT_TYPE:
        return series.topic.endswith(("xfly/status", "xfly/progress"))
    if series.type == CAMERA_INFO_TYPE:
        return not series.values
    return series.type in IMAGE_TYPES or series.type in POSE_TYPES
