"""Fly the expert task after task: `ros2 launch xfly_training collect.launch.py count:=20 out:=bags/city`"""

from launch.actions import OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription
from xfly_policy.ros.launching import declare_arguments, node_actions, read_graph
from xfly_training.collection import Collection


def start(context: LaunchContext) -> list[Node]:
    return node_actions(read_graph(context, Collection).nodes(), end_together=True)


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declare_arguments(Collection), OpaqueFunction(function=start)])
