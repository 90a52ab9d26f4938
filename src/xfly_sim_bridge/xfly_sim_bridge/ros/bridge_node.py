"""Puts a simulator on the graph: a vehicle that follows setpoints, its sensors, and simulated time."""

import math
from time import monotonic, time_ns

import numpy as np
from geometry_msgs.msg import PoseStamped
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header

from xfly_core.errors import InputError
from xfly_core.message_values import nanoseconds, read_pose, stamp_of
from xfly_core.missions import SECOND
from xfly_core.processes import launch_time
from xfly_core.ros import topics
from xfly_core.ros.messages import header
from xfly_core.ros.nodes import now, run, wall_timer
from xfly_core.ros.parameters import declare
from xfly_core.ros.separation import refuse_real_graph
from xfly_sim_bridge.bridge.pacing import TICK, Pacing
from xfly_sim_bridge.bridge.settings import ClockSettings, VehicleSettings
from xfly_sim_bridge.bridge.vehicle import Vehicle
from xfly_sim_bridge.ros.stage import StageNode

ANNOUNCEMENT_PERIOD = 0.25  # real seconds
SETTLING = SECOND // 5  # setpoints are ignored this long after a teleport: they lead back to the old place


class BridgeNode(StageNode):
    def __init__(self) -> None:
        super().__init__(topics.POSE)
        clock, vehicle = declare(self, ClockSettings), declare(self, VehicleSettings)
        self._vehicle = Vehicle(
            vehicle, self.task.start, np.random.default_rng([self.sensor_settings.seed, 1])
        )
        self._pacing = Pacing(clock.speedup, clock.patience)
        self._time = SECOND if clock.publish_clock else now(self)  # a zero stamp means none
        self._obeys_from = 0
        self._announced = -math.inf

        if self.announcement or self.count_publishers(self.resolve_topic_name(topics.IMAGE.name)) > 1:
            refuse_real_graph(self)
        self._clock_publisher = topics.CLOCK.publisher(self) if clock.publish_clock else None
        topics.SETPOINT.subscribe(self, self._on_setpoint)
        topics.HEARTBEAT.subscribe(self, self._on_heartbeat)
        if clock.publish_clock:
            wall_timer(self, self._pacing.idle_period, self._advance)
            wall_timer(self, 0.2, self._publish_time)  # /clock is best effort, and a peer may have missed it
        else:
            self.create_timer(TICK / SECOND, lambda: self._step(now(self)))

    def place(self, pose: np.ndarray) -> None:
        self._obeys_from = self._time + SETTLING
        self._vehicle.place(pose)

    def _advance(self) -> None:
        if self._clock_publisher and self._pacing.take_tick(self._time):
            self._step(self._time + TICK)

    def _step(self, time: int) -> None:
        before = self._vehicle.pose
        self._vehicle.step(min(max(time - self._time, 1), 5 * TICK) / SECOND)
        self._time = time
        if self.hits(before, self._vehicle.pose):
            self._vehicle.stop_at(before)
        state = self._vehicle.pose, self._vehicle.pitch, self._vehicle.roll
        self.sensors.publish_pose(*state, time)  # first, so that it is there when the follower ticks
        self._publish_time()
        self.sensors.publish_camera(self.scene, *state, time)

    def _publish_time(self) -> None:
        if self._clock_publisher:
            self._clock_publisher.publish(Clock(clock=header(self._time).stamp))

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
        if self.announcement and self.status.reason:  # the driver awaits one
            self._announce()
        self._advance()

    def _announce(self) -> None:
        if monotonic() > self._announced + ANNOUNCEMENT_PERIOD:
            refuse_real_graph(self)
            self._announced = monotonic()
            self.announce(age=(time_ns() - launch_time()) / SECOND)


def main() -> int:
    return run(BridgeNode)


if __name__ == "__main__":
    raise SystemExit(main())
