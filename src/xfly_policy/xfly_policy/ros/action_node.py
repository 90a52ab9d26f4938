"""The action `xfly/fly`, served over the standard topics. It needs `xfly_interfaces`, from `colcon build`."""

from dataclasses import dataclass
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from xfly_interfaces.action import Fly

from xfly_core.missions import Status
from xfly_core.ros import topics
from xfly_core.ros.nodes import run, wall_timer
from xfly_policy.ros.client import MissionClient, RequestedMission

ACTION = "xfly/fly"
FEEDBACK_PERIOD = 0.1  # seconds
OUTCOMES = {
    "not_understood": Fly.Result.NOT_UNDERSTOOD,
    "bad_instruction": Fly.Result.NOT_UNDERSTOOD,
    "unsupported": Fly.Result.UNSUPPORTED,
    "not_found": Fly.Result.NOT_FOUND,
    "cancelled": Fly.Result.CANCELLED,
    "abort": Fly.Result.CANCELLED,
    "replaced": Fly.Result.REPLACED,
}


@dataclass(eq=False)
class Goal:
    handle: ServerGoalHandle
    mission: RequestedMission
    ended: Future
    cancelled: bool = False


class ActionNode(Node):
    def __init__(self) -> None:
        super().__init__("action_server")
        self._client = MissionClient(self)
        self._goals: list[Goal] = []
        self._pose = PoseStamped()
        topics.POSE.subscribe(self, self._on_pose)
        topics.ODOMETRY.subscribe(self, self._on_odometry)
        wall_timer(self, FEEDBACK_PERIOD, self._serve)
        self._server = ActionServer(
            self,
            Fly,
            ACTION,
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def destroy_node(self) -> None:
        for goal in self._goals:  # no one would be left to cancel it
            self._client.cancel(goal.mission)
        self._server.destroy()
        super().destroy_node()

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        goal = Goal(handle, self._client.send(handle.request.instruction), Future(executor=self.executor))
        self._goals.append(goal)
        await goal.ended
        status = goal.mission.status
        if goal.mission.completed:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return Fly.Result(outcome=_outcome(status), reason=str(status.reason), pose=self._pose)

    def _serve(self) -> None:
        for goal in list(self._goals):
            status = goal.mission.status
            if status.ended:
                self._goals.remove(goal)
                goal.ended.set_result(None)
                continue
            if goal.handle.is_cancel_requested and not goal.cancelled:
                goal.cancelled = True
                self._client.cancel(goal.mission)
            feedback = Fly.Feedback(
                state=status.state, reason=str(status.reason), step=status.step, pose=self._pose
            )
            goal.handle.publish_feedback(feedback)

    def _on_pose(self, message: PoseStamped) -> None:
        self._pose = message

    def _on_odometry(self, message: Any) -> None:
        self._pose = PoseStamped(header=message.header, pose=message.pose.pose)


def _outcome(status: Status) -> int:
    if status.state == "stopped":
        return Fly.Result.COMPLETED
    return OUTCOMES.get(status.reason.name, Fly.Result.FAILED)


def main() -> int:
    return run(ActionNode)


if __name__ == "__main__":
    raise SystemExit(main())
