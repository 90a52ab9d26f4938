"""Puts a simulator on the graph: a vehicle that follows setpoints, its sensors, and simulated time."""

import math
import uuid
from pathlib import Path
from time import monotonic, time_ns

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool, Float32, Header

from xfly_core.errors import InputError, require
from xfly_core.message_values import nanoseconds, read_pose, read_status, stamp_of
from xfly_core.missions import SECOND, Status
from xfly_core.processes import launch_time
from xfly_core.ros import topics
from xfly_core.ros.messages import header, path_message, request_message
from xfly_core.ros.nodes import now, run, wall_timer
from xfly_core.ros.parameters import declare
from xfly_core.ros.separation import refuse_real_graph
from xfly_sim_bridge.bridge import start
from xfly_sim_bridge.bridge.pacing import TICK, Pacing
from xfly_sim_bridge.bridge.settings import ClockSettings, SensorSettings, VehicleSettings, WorldSettings
from xfly_sim_bridge.bridge.vehicle import Vehicle
from xfly_sim_bridge.ros.sensors import WORLD_FRAME, Sensors
from xfly_sim_bridge.worlds import open_simulator

ANNOUNCEMENT_PERIOD = 0.25  # real seconds
SETTLING = SECOND // 5  # setpoints are ignored this long after a teleport: they lead back to the old place


class BridgeNode(Node):
    def __init__(self) -> None:
        super().__init__("bridge")
        world, clock = declare(self, WorldSettings), declare(self, ClockSettings)
        sensors, vehicle = declare(self, SensorSettings), declare(self, VehicleSettings)
        task = start.choose_task(world)
        self._simulator = open_simulator(world.world)
        self._scene = task.scene
        self._vehicle = Vehicle(vehicle, task.start, np.random.default_rng([sensors.seed, 1]))
        self._sensors = Sensors(self, sensors, self._simulator, task.camera, widen=world.sim == "embedded")
        self._pacing = Pacing(clock.speedup, clock.patience)
        self._time = SECOND if clock.publish_clock else now(self)  # a zero stamp means none
        self._obeys_from = 0
        self._collided = False
        self._status = Status()
        self._announcement = task.instruction if world.announce_task else ""
        self._mission, self._announced = uuid.uuid4().hex, -math.inf

        view = self._sensors.render(self._scene, self._vehicle)
        require(not view.failed[0], f"the simulator gave no frame of the scene {task.scene}")
        self._hits(task.start)  # compiles the check before time starts
        briefing = start.brief(world, task, self._simulator, view.rgb[0])
        self.get_logger().info(briefing.welcome)
        if world.briefing_file:
            briefing.save(Path(world.briefing_file))

        if self._announcement or self.count_publishers(self.resolve_topic_name(topics.IMAGE.name)) > 1:
            refuse_real_graph(self)
        self._route, self._collision = topics.ROUTE.publisher(self), topics.COLLISION.publisher(self)
        self._route.publish(path_message(briefing.route, self._time, WORLD_FRAME))
        self._collision.publish(Bool(data=False))
        self._request = topics.REQUEST.publisher(self)
        topics.CAMERA_PITCH.publisher(self).publish(
            Float32(data=float(task.camera.pitch + sensors.camera_pitch))
        )
        self._clock_publisher = topics.CLOCK.publisher(self) if clock.publish_clock else None
        topics.STATUS.subscribe(self, self._on_status)
        topics.RESET.subscribe(self, self._on_reset)
        topics.SETPOINT.subscribe(self, self._on_setpoint)
        topics.HEARTBEAT.subscribe(self, self._on_heartbeat)
        if clock.publish_clock:
            wall_timer(self, self._pacing.idle_period, self._advance)
            wall_timer(self, 0.2, self._publish_time)  # /clock is best effort, and a peer may have missed it
        else:
            self.create_timer(TICK / SECOND, lambda: self._step(now(self)))

    def destroy_node(self) -> None:
        self._simulator.close()
        super().destroy_node()

    def _advance(self) -> None:
        if self._clock_publisher and self._pacing.take_tick(self._time):
            self._step(self._time + TICK)

    def _step(self, time: int) -> None:
        before = self._vehicle.pose
        self._vehicle.step(min(max(time - self._time, 1), 5 * TICK) / SECOND)
        self._time = time
        if self._hits(before):
            self._vehicle.stop_at(before)
            self._set_collided(True)
        self._sensors.publish_pose(self._vehicle, time)  # first, so that it is there when the follower ticks
        self._publish_time()
        self._sensors.publish_camera(self._scene, self._vehicle, time)

    def _publish_time(self) -> None:
        if self._clock_publisher:
            self._clock_publisher.publish(Clock(clock=header(self._time).stamp))

    def _hits(self, origin: np.ndarray) -> bool:
        return self._simulator.collides([self._scene], np.array([[origin[:3], self._vehicle.pose[:3]]]))[0, 0]

    def _set_collided(self, collided: bool) -> None:
        if collided and not self._collided:
            self.get_logger().warning("the vehicle has hit something")
        if collided != self._collided:
            self._collided = collided
            self._collision.publish(Bool(data=collided))

    def _on_setpoint(self, message: PoseStamped) -> None:
        try:
            if self._time >= self._obeys_from:
                self._vehicle.setpoint = read_pose(message)
        except InputError as error:
            self.get_logger().warning(f"a setpoint was ignored: {error}", throttle_duration_sec=5)
        self._pacing.follower.heard(stamp_of(message), self._time)
        self._advance()

    def _on_heartbeat(self, message: Header) -> None:
        self._pacing.driver.heard(nanoseconds(message.stamp), self._time)
        if self._announcement and self._status.reason:  # the driver awaits one
            self._announce()
        self._advance()

    def _announce(self) -> None:
        """Repeated until the status shows it, since one sent while the nodes still meet can be lost."""
        if monotonic() > self._announced + ANNOUNCEMENT_PERIOD:
            refuse_real_graph(self)
            self._announced = monotonic()
            age = (time_ns() - launch_time()) / SECOND
            self._request.publish(request_message(self._mission, self._announcement, age))

    def _on_status(self, message: DiagnosticArray) -> None:
        self._status = read_status(message)
        if self._status.instruction:
            self._announcement = ""

    def _on_reset(self, message: PoseStamped) -> None:
        scene = self._scene if message.header.frame_id in ("", WORLD_FRAME) else message.header.frame_id
        try:
            require(self._status.state not in ("flying", "holding"), "a mission is running")
            pose = read_pose(message)
            self._simulator.collides([scene], np.array([[pose[:3], pose[:3]]]))  # refuses an unknown scene
        except InputError as error:
            self.get_logger().warning(f"{topics.RESET.name} was ignored: {error}")
            return
        self._scene, self._obeys_from = scene, self._time + SETTLING
        self._vehicle.place(pose)
        self._set_collided(False)


def main() -> int:
    return run(BridgeNode)


if __name__ == "__main__":
    raise SystemExit(main())
