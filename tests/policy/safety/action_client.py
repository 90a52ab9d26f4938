"""Sends three goals to `xfly/fly`, cancels the second once it flies, and prints how each ended."""

import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from xfly_interfaces.action import Fly

STATES = {
    GoalStatus.STATUS_SUCCEEDED: "succeeded",
    GoalStatus.STATUS_CANCELED: "canceled",
    GoalStatus.STATUS_ABORTED: "aborted",
}
OUTCOMES = {getattr(Fly.Result, name): name for name in ("COMPLETED", "CANCELLED", "FAILED")}


def finish(future):
    rclpy.spin_until_future_complete(node, future, timeout_sec=60)
    return future.result()


def fly(instruction):
    heard = []
    handle = finish(client.send_goal_async(Fly.Goal(instruction=instruction), heard.append))
    if instruction == "cruise":
        while not any(message.feedback.state == "flying" for message in heard):
            rclpy.spin_once(node)
        finish(handle.cancel_goal_async())
    answer = finish(handle.get_result_async())
    pose = "a pose" if answer.result.pose.pose.position.z > 1 else "no pose"
    print(f"{instruction}: {STATES[answer.status]}, {OUTCOMES[answer.result.outcome]}, with {pose}")


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("action_client")
    client = ActionClient(node, Fly, "xfly/fly")
    assert client.wait_for_server(60)
    for text in "arrive", "cruise", "fail at once":
        fly(text)
