"""Teleports the simulated vehicle to each task's start, flies the expert's route, and ends after the last."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, time_ns

import numpy as np
from rclpy.logging import LoggingSeverity
from rclpy.node import Node
from std_msgs.msg import Bool

from xfly_core.errors import InputError, require
from xfly_core.message_values import read_pose
from xfly_core.missions import SECOND
from xfly_core.options import WorldParameters
from xfly_core.reasons import Reason
from xfly_core.ros import topics
from xfly_core.ros.messages import pose_message
from xfly_core.ros.nodes import now, run
from xfly_core.ros.parameters import declare
from xfly_core.settings import setting
from xfly_core.task_files import read_tasks
from xfly_core.tasks import Task
from xfly_policy.ros.driver import MissionDriver
from xfly_sim_bridge.worlds import open_world
from xfly_training.collection import NEW_TASKS, ExpertSettings
from xfly_training.experts.route_decider import Expert, has_reached

PERIOD = 0.1  # seconds
REST = 1.0  # seconds at rest around a teleport, so that no episode's poses come near one
DISCOVERY = 1.0  # real seconds in which a recorder that is running already finds the topics
TELEPORTS = 5  # attempts


@dataclass(frozen=True, kw_only=True)
class ExpertNodeSettings(WorldParameters, ExpertSettings):
    await_recorder: bool = setting(False, "Fly only once the node `recorder` listens")

    def choose_tasks(self) -> list[Task]:
        if self.tasks:
            tasks = read_tasks(Path(self.tasks).expanduser())
        else:
            tasks = open_world(self.world).tasks("train", self.index + (self.count or NEW_TASKS), self.seed)
        require(self.index < len(tasks), f"index {self.index} is beyond the last task, {len(tasks) - 1}")
        return tasks[self.index :][: self.count or None]


class ExpertNode(Node):
    def __init__(self) -> None:
        super().__init__("expert")
        self.get_logger().set_level(LoggingSeverity.WARN)  # one line a task says the rest
        settings = declare(self, ExpertNodeSettings)
        script = self._collect(settings.choose_tasks(), settings.await_recorder)
        self._driver = MissionDriver(self, "expert")
        self._pose = np.full(4, np.nan)
        self._reset = topics.RESET.publisher(self)
        topics.POSE.subscribe(self, lambda message: setattr(self, "_pose", read_pose(message)))
        topics.COLLISION.subscribe(self, self._on_collision)
        self.create_timer(PERIOD, lambda: next(script))

    def destroy_node(self) -> None:
        self._driver.deactivate(Reason("shutdown", "the expert is ending"))
        super().destroy_node()

    def _on_collision(self, message: Bool) -> None:
        if message.data:
            self._driver.control.abort(Reason("collision", "the vehicle has hit something"))

    def _collect(self, tasks: list[Task], await_recorder: bool) -> Iterator[None]:
        """The node's whole life. Each `yield` waits for the next tick."""
        yield from _until(
            lambda: self._reset.get_subscription_count() and (not await_recorder or self._recorded())
        )
        ready = monotonic() + DISCOVERY
        yield from _until(lambda: monotonic() > ready)
        for topic in (topics.STATUS, topics.PROGRESS):
            require(
                self.count_publishers(self.resolve_topic_name(topic.name)) <= 1,
                "another X-Fly graph uses these topics; give this one a namespace or its own ROS_DOMAIN_ID",
            )
        stops = 0
        for number, task in enumerate(tasks, start=1):
            yield from self._teleport(task)
            self._driver.activate(Expert(task))
            self._driver.control.start(task.instruction, time_ns())
            yield from _until(lambda: self._driver.control.status.ended)
            stopped = self._driver.control.status.state == "stopped"
            stops += stopped
            outcome = "STOP" if stopped else f"no STOP ({self._driver.control.status.reason})"
            print(f"{number}/{len(tasks)} {task.name}: {outcome}", flush=True)
            yield from self._rest()
        raise SystemExit(0 if stops else 1)

    def _teleport(self, task: Task) -> Iterator[None]:
        for _ in range(TELEPORTS):
            self._reset.publish(pose_message(task.start, now(self), task.scene))
            yield from self._rest()
            if has_reached(self._pose, task.start):
                return
        raise InputError(f"the simulator does not go to the start of {task.name}; is its scene there?")

    def _rest(self) -> Iterator[None]:
        end = now(self) + REST * SECOND
        yield from _until(lambda: now(self) >= end)

    def _recorded(self) -> bool:
        names = (self.resolve_topic_name(topic.name) for topic in (topics.IMAGE, topics.POSE, topics.STATUS))
        listeners = map(self.get_subscriptions_info_by_topic, names)
        return all(any(info.node_name == "recorder" for info in infos) for infos in listeners)


def _until(condition: Callable[[], object]) -> Iterator[None]:
    while not condition():
        yield


def main() -> int:
    return run(ExpertNode)


if __name__ == "__main__":
    raise SystemExit(main())
