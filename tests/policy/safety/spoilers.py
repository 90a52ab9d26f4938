"""Filters that turn the stand-in's good messages into faulty ones."""

import copy
import math

from geometry_msgs.msg import Quaternion

from xfly_core.frames import Axes
from xfly_core.message_values import read_pose, stamp_of
from xfly_core.ros.messages import setpoint_message


def silent(message):
    return None


def frozen(fresh_stamps):
    first = []

    def spoil(message):
        first[:] = first or [message]
        repeat = copy.copy(first[0])
        repeat.header = message.header if fresh_stamps else first[0].header
        return repeat

    return spoil


def edit(change):
    def spoil(message):
        change(message)
        return message

    return spoil


def in_ned(message):
    """As PX4 itself gives a pose: north, east and down, of a body whose z points down."""
    return setpoint_message(read_pose(message), stamp_of(message), "map_ned", Axes("ned", "frd"))


upside_down = edit(lambda message: setattr(message.pose, "orientation", Quaternion(x=1.0, w=0.0)))
late = edit(lambda message: setattr(message.header.stamp, "sec", message.header.stamp.sec - 2))
reframed = edit(lambda message: setattr(message.header, "frame_id", "odom"))
nan = edit(lambda message: setattr(message.pose.position, "x", math.nan))
unset = edit(lambda message: setattr(message.pose, "orientation", Quaternion(w=0.0)))
truncated = edit(lambda message: setattr(message, "data", message.data[:100]))
