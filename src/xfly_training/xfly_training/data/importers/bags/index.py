"""A first pass over a bag: the stamps and small values of every topic that could matter, and no pixels."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from xfly_core.errors import InputError, require
from xfly_core.frames import check_pose, pose_numbers, words_in
from xfly_core.images import is_depth
from xfly_core.message_values import read_progress, read_status, stamp_of
from xfly_core.missions import SECOND
from xfly_training.data.importers.bags import messages
from xfly_training.data.importers.bags.files import Bag, Damage

IMAGE_TYPES = (
    "sensor_msgs/msg/Image",
    "sensor_msgs/msg/CompressedImage",
    messages.FOXGLOVE_VIDEO,
    messages.FFMPEG_VIDEO,
)
ROS_POSE_TYPES = (
    "geometry_msgs/msg/PoseStamped",
    "nav_msgs/msg/Odometry",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/TransformStamped",
)
PX4_TYPES = (messages.PX4_ODOMETRY, messages.PX4_POSITION)
TF_TYPE = "tf2_msgs/msg/TFMessage"
CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"
REPORT_TYPE = "diagnostic_msgs/msg/DiagnosticArray"
_TRANSPORT = re.compile(r"/(compressed|ffmpeg|foxglove|h264|h265)$")  # `image_transport` adds these
_NOT_SENSED = re.compile(r"/xfly/overlay$|/sim/reset$|/fmu/in/|/tf_static$")
_WISHES = {"setpoint", "goal", "target", "reference", "desired", "command", "cmd", "initialpose"}


@dataclass
class Series:
    """One topic's usable messages, in the order of recording. Times are in seconds."""

    topic: str
    type: str
    count: int = 0
    refused: Counter[str] = field(default_factory=Counter)  # by reason
    places: array = field(default_factory=lambda: array("q"))  # each message's number in the bag
    stamps: array = field(default_factory=lambda: array("d"))  # from the header
    logged: array = field(default_factory=lambda: array("d"))  # by the recorder
    poses: array = field(default_factory=lambda: array("d"))  # rows of x, y, z, quaternion, frames, resets
    values: list[Any] = field(default_factory=list)  # reports or calibrations, where they change
    frames: dict[tuple[str, str], int] = field(default_factory=dict)  # numbers for names of world and body
    is_depth: bool = False

    def add(self, place: int, logged: int, message: Any) -> None:
        if self.type in PX4_TYPES:
            stamp = 1000 * (getattr(message, "timestamp_sample", 0) or message.timestamp)
            self._add_pose(_px4_numbers(message), ("ned", "frd"), _px4_resets(message))
        else:
            stamp = stamp_of(message)
        if self.type in ROS_POSE_TYPES:
            names = message.header.frame_id, getattr(message, "child_frame_id", "")
            self._add_pose(ros_numbers(message), names)
        elif self.type in IMAGE_TYPES and not self.places:
            self.frames[message.header.frame_id, ""] = 0
            self.is_depth = is_depth(message, self.topic)
        elif self.type == CAMERA_INFO_TYPE:
            if not message.k.any() or (self.values and (message.k == self.values[-1].k).all()):
                return
            self.values.append(message)
        elif self.type == REPORT_TYPE:
            report = (read_status if self.topic.endswith("status") else read_progress)(message)
            if self.values and report == self.values[-1]:
                return
            require(stamp > 0, "the header stamp is zero")
            self.values.append(report)
        self.places.append(place)
        self.stamps.append(stamp / SECOND)
        self.logged.append(logged / SECOND)

    def complaint(self) -> str:
        causes = "; ".join(f"{reason} ({count})" for reason, count in self.refused.most_common(3))
        return f"{self.refused.total()} of {self.count} messages on {self.topic} are unusable: {causes}"

    def _add_pose(self, numbers: Sequence[float], names: tuple[str, str], resets: int = 0) -> None:
        self.poses.extend((*numbers, self.frames.setdefault(names, len(self.frames)), resets))


@dataclass
class BagIndex:
    topics: dict[str, Series] = field(default_factory=dict)
    damage: list[tuple[int, str]] = field(default_factory=list)  # the place in the bag, and the reason

    def camera(self, topic: str | None, namespace: str | None) -> Series:
        cameras = self._of_type(IMAGE_TYPES, topic)
        if not topic:
            cameras = [series for series in cameras if not series.is_depth]
            names = {series.topic for series in cameras}
            twins = {name for name in names if _TRANSPORT.sub("", name) in names - {name}}
            cameras = [series for series in cameras if series.topic not in twins]
        ours = ("camera/image_raw", "camera/image_raw/compressed")
        return self._choose("camera", cameras, topic, namespace, ours)

    def pose(self, topic: str | None, namespace: str | None, from_tf: bool = False) -> Series:
        """Unless one is named, ROS's own pose types come first, then PX4's, and then the transforms."""
        ranks = [[TF_TYPE]] if from_tf else [ROS_POSE_TYPES, *([kind] for kind in (*PX4_TYPES, TF_TYPE))]
        for types in ranks:
            found = self._of_type(types, topic)
            found = [series for series in found if topic or _is_measured(series)]
            if found:
                break
        return self._choose("pose", found, topic, namespace, ("pose", "odom"))

    def status(self, topic: str | None) -> Series | None:
        found = [s for s in self._of_type([REPORT_TYPE], topic) if s.topic.endswith("xfly/status")]
        return self._choose("status", found, topic, None, ()) if found or topic else None

    def calibrations(self, camera: Series) -> Series | None:
        """The `camera_info` beside an image topic, if any of it is calibrated."""
        folder, slash, _ = _TRANSPORT.sub("", camera.topic).rpartition("/")
        info = self.topics.get(f"{folder}{slash}camera_info")
        return info if info and info.values else None

    def _of_type(self, types: Sequence[str], topic: str | None) -> list[Series]:
        found = [series for series in self.topics.values() if series.type in types]
        if topic:
            return [series for series in found if series.topic.lstrip("/") == topic.lstrip("/")]
        return [series for series in found if not _NOT_SENSED.search(series.topic)]

    def _choose(
        self, role: str, found: list[Series], topic: str | None, namespace: str | None, ours: Sequence[str]
    ) -> Series:
        if not topic and namespace is not None:  # X-Fly flew here, and its own names say what it read
            by_name = {series.topic: series for series in found}
            found = [by_name[namespace + name] for name in ours if namespace + name in by_name][:1] or found
        if not found:
            held = ", ".join(map(_description, self.topics.values())) or "nothing"
            damage = "".join(f"; {reason}" for _, reason in self.damage)
            raise InputError(f"it has no {role} topic{f' {topic}' if topic else ''}; it holds {held}{damage}")
        names = ", ".join(series.topic for series in found)
        require(len(found) == 1, f"it has several {role} topics ({names}); choose one with --{role}-topic")
        return found[0]


def index_bag(bag: Bag) -> BagIndex:
    index = BagIndex()
    for place, raw in enumerate(bag.messages()):
        if isinstance(raw, Damage):
            index.damage.append((place, raw.reason))
            continue
        topic = raw.channel.topic
        series = index.topics.get(topic) or index.topics.setdefault(topic, Series(topic, raw.channel.type))
        series.count += 1
        if _matters(series):
            try:
                series.add(place, raw.logged, messages.deserialize(raw))
            except InputError as error:
                series.refused[str(error)] += 1
    return index


def ros_numbers(message: Any) -> tuple[float, ...]:
    """(x, y, z, qw, qx, qy, qz) of any of `ROS_POSE_TYPES`."""
    if hasattr(message, "transform"):
        return pose_numbers(message.transform.translation, message.transform.rotation)
    pose = getattr(message.pose, "pose", message.pose)
    return pose_numbers(pose.position, pose.orientation)


def _px4_numbers(message: Any) -> tuple[float, ...]:
    valid = getattr(message, "xy_valid", True) and getattr(message, "z_valid", True)
    require(valid, "the estimator marks the position as invalid")
    position = message.position if hasattr(message, "position") else (message.x, message.y, message.z)
    if hasattr(message, "q"):
        turn = message.q
    else:
        half = (message.heading if hasattr(message, "heading") else message.yaw) / 2
        turn = (math.cos(half), 0, 0, math.sin(half))
    numbers = tuple(map(float, (*position, *turn)))
    check_pose(numbers)
    return numbers


def _px4_resets(message: Any) -> int:
    return sum(getattr(message, f"{part}reset_counter", 0) for part in ("", "xy_", "z_", "heading_"))


def _is_measured(series: Series) -> bool:
    """Setpoints and goals have the types of poses, too."""
    return series.count > 1 and not _WISHES.intersection(words_in(series.topic))


def _description(series: Series) -> str:
    return f"{series.topic} ({'depth, ' * series.is_depth}{series.type}, {series.count})"


def _matters(series: Series) -> bool:
    if series.type == REPORT_TYPE:
        return series.topic.endswith(("xfly/status", "xfly/progress"))
    return series.type in (*IMAGE_TYPES, *ROS_POSE_TYPES, *PX4_TYPES, CAMERA_INFO_TYPE)
