"""A stand-in for MAVROS and PX4, with a camera and the graph's clock.

From MAVROS it keeps the topic names, the sensor-data QoS and the `map` frame. From PX4 it keeps the default
position gains and the offboard rules: the mode is refused unless setpoints are already streaming, setpoints
count only in that mode, and a second of silence ends it. `mavros_msgs` has no wheel, so modes are methods.
"""

from collections import deque

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovariance
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock

from policy.follower.rig import PX4, Vehicle
from xfly_core.message_values import read_pose, stamp_of
from xfly_core.missions import SECOND
from xfly_core.ros import messages, topics

POSE, SETPOINT = "/mavros/local_position/pose", "/mavros/setpoint_position/local"
ODOMETRY = "/mavros/local_position/odom"
TICK = SECOND // 50
OFFBOARD_LOSS = SECOND  # COM_OF_LOSS_T


class Autopilot:
    def __init__(self, node):
        self.place(np.zeros(4))
        self.now = 1000 * SECOND
        self.mode = "POSCTL"
        self.sticks = (0, 0, 0)
        self.wall = None  # the x of a wall that a depth camera sees
        self.setpoints = deque(maxlen=5000)  # (stamp, setpoint, the vehicle's pose then)
        self.heal()
        self._clock = topics.CLOCK.publisher(node)
        self._pose = node.create_publisher(PoseStamped, POSE, qos_profile_sensor_data)
        self._image = topics.IMAGE.publisher(node)
        self.depth = topics.DEPTH.publisher(node)
        self._odometry = node.create_publisher(Odometry, ODOMETRY, qos_profile_sensor_data)
        node.create_subscription(PoseStamped, SETPOINT, self._on_setpoint, qos_profile_sensor_data)

    def place(self, pose):
        """A new vehicle, at rest."""
        self.vehicle = Vehicle(**PX4, pose=np.array(pose, float))

    def heal(self):
        """A fault replaces one of these filters, each of which returns the message to send, or None."""
        self.spoil_pose = self.spoil_image = lambda message: message

    def request_offboard(self):
        if sum(0 <= self.now - stamp < OFFBOARD_LOSS for stamp, *_ in self.setpoints) >= 2:
            self.mode = "OFFBOARD"
        return self.mode == "OFFBOARD"

    def take_over(self, sticks):
        self.mode, self.sticks = "POSCTL", sticks

    def step(self):
        self.now += TICK
        if self.mode == "OFFBOARD" and self.now - self.setpoints[-1][0] > OFFBOARD_LOSS:
            self.mode, self.sticks = "FAILSAFE", (0, 0, 0)
        offboard = self.mode == "OFFBOARD"
        self.vehicle.sticks = None if offboard else self.sticks
        self.vehicle.step(self.setpoints[-1][1] if offboard else None)
        ticks = self.now // TICK
        if ticks % 2 == 0:
            pose = messages.pose_message(self.vehicle.pose, self.now, "map")
            if self._odometry.get_subscription_count():
                self._odometry.publish(Odometry(header=pose.header, pose=PoseWithCovariance(pose=pose.pose)))
            self._send(self._pose, self.spoil_pose(pose))
        if ticks % 4 == 0:
            pixels = np.full((32, 32, 3), ticks % 251, np.uint8)
            self._send(self._image, self.spoil_image(messages.image_message(pixels, self.now, "camera")))
            if self.wall is not None:
                depth = np.full((32, 32), self.wall - self.vehicle.pose[0], np.float32)
                self.depth.publish(messages.image_message(depth, self.now, "camera"))
        self.tell_time()

    def tell_time(self):
        self._clock.publish(Clock(clock=messages.header(self.now).stamp))

    def _send(self, publisher, message):
        if message is not None:
            publisher.publish(message)

    def _on_setpoint(self, message):
        assert message.header.frame_id in ("map", "odom", "map_ned")
        self.last_message = message
        self.setpoints.append((stamp_of(message), read_pose(message), self.vehicle.pose))  # raises on a NaN
