"""Keeps a simulation off a real vehicle's topics. Its nodes refuse to start there, and end if one appears."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rclpy.node import Node

from xfly_core.errors import InputError
from xfly_core.processes import VEHICLE_VARIABLE
from xfly_core.ros import topics

DISCOVERY = 1.0  # seconds of looking. What is found later ends the node, and nothing flows before it is found
PERIOD = 0.1  # seconds between looks
REMEDY = "give the simulation a --namespace or a ROS_DOMAIN_ID of its own"


@contextmanager
def scouted() -> Iterator[None]:
    """Look before any topic or service of a simulation's node exists. Make that node within the block.

    A process leaves DDS with its last node, and Fast DDS can crash if it leaves in the midst of discovery.
    """
    with ExitStack() as stack:
        if os.environ.get(VEHICLE_VARIABLE) == "simulated":
            scout = Node(f"scout_{os.getpid()}", start_parameter_services=False, enable_rosout=False)
            stack.callback(scout.destroy_node)
            time.sleep(DISCOVERY)
            check(scout)
        yield


def mark(node: Node) -> None:
    if os.environ.get(VEHICLE_VARIABLE) == "real":
        topics.REAL_VEHICLE.publisher(node)


def check(node: Node) -> None:
    if os.environ.get(VEHICLE_VARIABLE) == "simulated":
        refuse_real_graph(node)


def refuse_real_graph(node: Node) -> None:
    name = node.resolve_topic_name(topics.REAL_VEHICLE.name)
    if node.count_publishers(name) and os.environ.get(VEHICLE_VARIABLE) != "real":
        raise InputError(f"a real vehicle's graph runs on these topics, so no simulation may; {REMEDY}")
