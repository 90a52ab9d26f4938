"""What the bridge and the camera node share: a world with a task in it, its sensors and its collisions."""

import uuid
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from std_msgs.msg import Bool, Float32

from xfly_core.errors import InputError, require
from xfly_core.message_values import read_pose, read_status
from xfly_core.missions import Status
from xfly_core.ros import topics
from xfly_core.ros.messages import path_message, request_message
from xfly_core.ros.nodes import now
from xfly_core.ros.parameters import declare
from xfly_sim_bridge.bridge import start
from xfly_sim_bridge.bridge.settings import SensorSettings, WorldSettings
from xfly_sim_bridge.ros.sensors import WORLD_FRAME, Sensors
from xfly_sim_bridge.worlds import open_simulator


class StageNode(Node):
    def __init__(self, pose_topic: topics.Topic) -> None:
        super().__init__("bridge")
        self.world, self.sensor_settings = declare(self, WorldSettings), declare(self, SensorSettings)
        self.task = task = start.choose_task(self.world)
        self.scene, self.status = task.scene, Status()
        self.announcement = task.instruction if self.world.announce_task else ""
        self._simulator = open_simulator(self.world.world)
        widen = self.world.sim == "embedded"
        self.sensors = Sensors(self, self.sensor_settings, self._simulator, task.camera, widen, pose_topic)
        self._collided = False
        self._mission = uuid.uuid4().hex

        view = self.sensors.render(task.scene, task.start)
        require(not view.failed[0], f"the simulator gave no frame of the scene {task.scene}")
        self._collides(task.scene, task.start, task.start)  # compiles the check before time starts
        briefing = start.brief(self.world, task, view.rgb[0])
        self.get_logger().info(briefing.welcome)
        if self.world.briefing_file:
            briefing.save(Path(self.world.briefing_file))

        self._request, self._collision = topics.REQUEST.publisher(self), topics.COLLISION.publisher(self)
        self._collision.publish(Bool(data=False))
        topics.ROUTE.publisher(self).publish(path_message(briefing.route, now(self), WORLD_FRAME))
        pitch = task.camera.pitch + self.sensor_settings.camera_pitch
        topics.CAMERA_PITCH.publisher(self).publish(Float32(data=float(pitch)))
        topics.STATUS.subscribe(self, self._on_status)
        topics.RESET.subscribe(self, self._on_reset)

    def place(self, pose: np.ndarray) -> None:
        """Put the vehicle at a pose of the scene."""
        raise NotImplementedError

    def announce(self, age: float) -> None:
        """Call it until the status shows the instruction: one sent while the nodes still meet can be lost."""
        self._request.publish(request_message(self._mission, self.announcement, age))

    def hits(self, before: np.ndarray, after: np.ndarray) -> bool:
        """Whether a move runs into something. That is published, and stays so until a reset."""
        hit = self._collides(self.scene, before, after)
        if hit and not self._collided:
            self.get_logger().warning("the vehicle has hit something")
            self._set_collided(True)
        return hit

    def destroy_node(self) -> None:
        self._simulator.close()
        super().destroy_node()

    def _collides(self, scene: str, before: np.ndarray, after: np.ndarray) -> bool:
        return bool(self._simulator.collides([scene], np.array([[before[:3], after[:3]]]))[0, 0])

    def _set_collided(self, collided: bool) -> None:
        if collided != self._collided:
            self._collided = collided
            self._collision.publish(Bool(data=collided))

    def _on_status(self, message: DiagnosticArray) -> None:
        self.status = read_status(message)
        if self.status.instruction:
            self.announcement = ""

    def _on_reset(self, message: PoseStamped) -> None:
        scene = self.scene if message.header.frame_id in ("", WORLD_FRAME) else message.header.frame_id
        try:
            require(self.status.state not in ("flying", "holding"), "a mission is running")
            pose = read_pose(message)
            self._collides(scene, pose, pose)  # refuses an unknown scene
        except InputError as error:
            self.get_logger().warning(f"{topics.RESET.name} was ignored: {error}")
            return
        self.scene = scene
        self.place(pose)
        self._set_collided(False)
