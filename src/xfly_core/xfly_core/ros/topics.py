"""Every topic and service, declared once beside its type and QoS. Names are relative to the namespace."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry, Path
from rclpy.node import Node, PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Bool, Empty, Float32, Header, String
from trajectory_msgs.msg import MultiDOFJointTrajectory


@dataclass(frozen=True)
class Topic:
    """A topic that is published reliably, so that any subscriber can match it."""

    name: str
    type: Any
    depth: int = 10
    latched: bool = False  # a late subscriber gets the last message
    best_effort: bool = False  # how it is subscribed to, so that any publisher matches

    def publisher(self, node: Node) -> Publisher:
        # rclpy's default QoS warnings cost time in every spin, and these profiles match any other.
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        qos = self._qos(1 if self.latched else self.depth)
        return node.create_publisher(self.type, self.name, qos, event_callbacks=quiet)

    def subscribe(self, node: Node, callback: Callable[..., None], raw: bool = False) -> Subscription:
        qos = self._qos(self.depth, self.best_effort)
        events = SubscriptionEventCallbacks(use_default_callbacks=not self.best_effort)
        return node.create_subscription(self.type, self.name, callback, qos, event_callbacks=events, raw=raw)

    def _qos(self, depth: int, best_effort: bool = False) -> QoSProfile:
        return QoSProfile(
            depth=depth,
            reliability=ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE,
        )


# From the vehicle. Subscribe to the images through `xfly_core.ros.inputs.ImageSubscription`.
IMAGE = Topic("camera/image_raw", Image, depth=3)
COMPRESSED_IMAGE = Topic("camera/image_raw/compressed", CompressedImage, depth=3)
DEPTH = Topic("camera/depth", Image, depth=3)
CAMERA_INFO = Topic("camera/camera_info", CameraInfo, depth=1, best_effort=True)
CAMERA_PITCH = Topic("camera/pitch", Float32, latched=True)  # degrees; it replaces `camera_pitch`
POSE = Topic("pose", PoseStamped, depth=50, best_effort=True)
ODOMETRY = Topic("odom", Odometry, depth=50, best_effort=True)

# Not latched, so that a restarted node never finds an old instruction.
INSTRUCTION = Topic("xfly/instruction", String)
REQUEST = Topic("xfly/request", DiagnosticArray)

# From the policy or the expert.
STATUS = Topic("xfly/status", DiagnosticArray, depth=50, latched=True)
CHUNK = Topic("xfly/chunk", MultiDOFJointTrajectory)
STOP = Topic("xfly/stop", Bool, latched=True)
STOP_PROBABILITY = Topic("xfly/stop_probability", Float32)
HEARTBEAT = Topic("xfly/heartbeat", Header, depth=1)  # 20 Hz while active; its stamp rests during a decision
PATH = Topic("xfly/path", Path, latched=True)
OVERLAY = Topic("xfly/overlay", Image)

# From the follower.
PROGRESS = Topic("xfly/progress", DiagnosticArray, depth=50)
SETPOINT = Topic("xfly/setpoint", PoseStamped)
ABORT_SERVICE = "xfly/abort"  # std_srvs/Trigger
ENABLE_SERVICE = "xfly/enable"  # std_srvs/SetBool

REAL_VEHICLE = Topic("xfly/real_vehicle", Empty)  # never sent; its publishers mark a real graph
DIAGNOSTICS = Topic("/diagnostics", DiagnosticArray)

# The simulator bridge.
CLOCK = Topic("/clock", Clock, depth=1)
COLLISION = Topic("sim/collision", Bool, latched=True)
SCENE_POSE = Topic("sim/pose", PoseStamped, best_effort=True)  # in the scene, where an autopilot flies
RESET = Topic("sim/reset", PoseStamped)  # `header.frame_id` may name another scene
ROUTE = Topic("sim/route", Path, latched=True)  # the expert's route for the task, for display

# Between the follower and a link to an autopilot.
REFERENCE = Topic("xfly/reference", MultiDOFJointTrajectory)  # the setpoint with its feed-forward
AUTOPILOT = Topic("xfly/autopilot", DiagnosticArray, depth=50)
