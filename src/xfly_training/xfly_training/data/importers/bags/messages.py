"""Raw messages as ROS 2's own, whichever ROS or package wrote them."""

import struct
from functools import cache
from types import SimpleNamespace
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

from xfly_core.errors import InputError, require
from xfly_training.data.importers.bags.storage import RawMessage

PX4_ODOMETRY, PX4_POSITION = "px4_msgs/msg/VehicleOdometry", "px4_msgs/msg/VehicleLocalPosition"
FOXGLOVE_VIDEO = "foxglove_msgs/msg/CompressedVideo"
FFMPEG_VIDEO = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"

# For bags that hold no definitions, as Humble's sqlite3 ones. The first is PX4's since 1.14.
_DEFINITIONS = {
    PX4_ODOMETRY: """uint64 timestamp
        uint64 timestamp_sample
        uint8 pose_frame
        float32[3] position
        float32[4] q
        uint8 velocity_frame
        float32[15] velocities_and_variances
        uint8 reset_counter
        int8 quality""",
    FOXGLOVE_VIDEO: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format",
}


def deserialize(raw: RawMessage) -> Any:
    """Video packets of any package come back as a `CompressedImage`."""
    channel = raw.channel
    types = _types_for(channel.type, channel.definition)
    require(types, f"the bag holds no readable definition of {channel.type}")
    try:
        data = types.ros1_to_cdr(raw.data, channel.type) if channel.ros1 else raw.data
        message = types.deserialize_cdr(data, channel.type)
    except (SerdeError, AssertionError, ValueError, LookupError, struct.error):
        raise InputError(f"the message is not a whole {channel.type}") from None
    if channel.type == FOXGLOVE_VIDEO:
        header = SimpleNamespace(stamp=message.timestamp, frame_id=message.frame_id)
        return SimpleNamespace(header=header, format=message.format, data=message.data)
    if channel.type == FFMPEG_VIDEO:
        return SimpleNamespace(header=message.header, format=message.encoding, data=message.data)
    return message


@cache
def _common_types() -> Any:
    return get_typestore(Stores.ROS2_HUMBLE)


@cache
def _types_for(name: str, definition: str) -> Any:
    """Each definition of another package's type has its own store, since bags differ in its version."""
    if name in _common_types().types:
        return _common_types()
    types = get_typestore(Stores.ROS2_HUMBLE)
    try:
        own = get_types_from_msg(definition or _DEFINITIONS[name], name)
        types.register({key: fields for key, fields in own.items() if key not in types.types})
    except (KeyError, TypesysError):
        return None
    return types
