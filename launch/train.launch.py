"""Train stage after stage: `ros2 launch xfly_training train.launch.py out:=runs/smoke preset:=smoke`"""

from launch.actions import OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessExit
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription
from xfly_policy.ros.launching import declare_arguments, node_actions, read_graph
from xfly_training.ros.training_settings import TrainingLaunch


def in_turn(nodes: list[Node]) -> list[Action]:
    def go_on(event: ProcessExited, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        if event.returncode:
            raise RuntimeError(f"{event.process_name} did not finish")  # so that `ros2 launch` fails too
        return in_turn(nodes[1:])

    return (
        [RegisterEventHandler(OnProcessExit(target_action=nodes[0], on_exit=go_on)), nodes[0]]
        if nodes
        else []
    )


def start(context: LaunchContext) -> list[Action]:
    return in_turn(node_actions(read_graph(context, TrainingLaunch).nodes(), end_together=False))


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declare_arguments(TrainingLaunch), OpaqueFunction(function=start)])
