"""Fly an instruction: `ros2 launch xfly_policy fly.launch.py instruction:="Fly to the red tower."`"""

from importlib.util import find_spec
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription
from xfly_policy.graph import Graph
from xfly_policy.ros.launching import declare_arguments, node_actions, read_graph

HERE = Path(__file__).parent
ACTION_SERVER = "xfly_policy.ros.action_node"


def start(context: LaunchContext) -> list[Node]:
    graph = read_graph(context, Graph, others=["rviz"])
    nodes = graph.nodes()
    if find_spec("xfly_interfaces"):  # `colcon build` makes it
        nodes.append(graph.node(ACTION_SERVER, {}))
    # A real vehicle's follower must outlive a policy that dies.
    actions = node_actions(nodes, end_together=graph.simulated)
    if context.launch_configurations["rviz"].lower() == "true":
        frame = "earth" if graph.autopilot == "aerostack2" else "map"
        view = Node(
            package="rviz2",
            executable="rviz2",
            namespace=graph.namespace or None,
            arguments=["--display-config", str(HERE / "fly.rviz"), "--fixed-frame", frame],
            remappings=list(graph.remappings().items()),
        )
        actions.append(view)
    return actions


def generate_launch_description() -> LaunchDescription:
    rviz = DeclareLaunchArgument("rviz", default_value="false", description="Open RViz in the pose's frame")
    return LaunchDescription([*declare_arguments(Graph), rviz, OpaqueFunction(function=start)])
