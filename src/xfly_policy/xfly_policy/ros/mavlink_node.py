"""The link to PX4 or ArduPilot over MAVLink. This is I/O only; `xfly_policy.autopilot.mavlink` converses."""

import sys
from time import monotonic

from rosgraph_msgs.msg import Clock

from xfly_core.missions import AutopilotState
from xfly_core.ros import messages, topics
from xfly_core.ros.nodes import now, run, wall_timer
from xfly_core.ros.parameters import declare
from xfly_policy.autopilot.frames import Target
from xfly_policy.autopilot.mavlink import MavlinkLink
from xfly_policy.autopilot.ports import Connection
from xfly_policy.autopilot.settings import LinkSettings
from xfly_policy.ros.link import LinkNode


class MavlinkNode(LinkNode):
    def __init__(self) -> None:
        super().__init__()
        settings = declare(self, LinkSettings)
        self._connection = Connection(settings.link)
        self._link = MavlinkLink(settings, self._connection)
        self._clock_publisher = topics.CLOCK.publisher(self) if settings.publish_clock else None
        self._autopilot_time = 0
        wall_timer(self, 0.5 / settings.pose_rate, self._exchange)

    def state(self) -> AutopilotState:
        return self._link.state

    def send(self, target: Target) -> None:
        self._link.send(target)

    def is_px4(self) -> bool:
        return self._link.is_px4

    def time(self) -> int:
        return self._autopilot_time if self._clock_publisher else now(self)

    def destroy_node(self) -> None:
        super().destroy_node()
        self._connection.close()

    def _exchange(self) -> None:
        estimate = self._link.exchange(self.time(), monotonic())
        self.report(estimate)
        if estimate and self._clock_publisher:  # after the pose, so that it is there when the follower ticks
            self._autopilot_time = estimate.stamp
            self._clock_publisher.publish(Clock(clock=messages.header(estimate.stamp).stamp))


def main() -> int:
    return run(MavlinkNode, MavlinkNode.recover)


if __name__ == "__main__":
    sys.exit(main())
