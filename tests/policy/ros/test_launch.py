"""The graph's description, and the launch file under `ros2 launch`."""

import os
import shutil
import signal
import subprocess
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from rcl_interfaces.srv import GetParameters

from policy.ros.instructions import AWKWARD
from ros_helpers import TIMEOUT, children_of, running
from xfly_core.message_values import read_status
from xfly_core.ros import topics
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.graph import Graph
from xfly_policy.mission.settings import DriverSettings, PolicySettings
from xfly_policy.parameter_file import ParameterFile
from xfly_sim_bridge.bridge import settings as bridge_settings

LAUNCH = Path(__file__).parents[3] / "launch"
NODES = {
    "policy": [DriverSettings, PolicySettings],
    "follower": [FollowerSettings],
    "bridge": [
        getattr(bridge_settings, f"{part}Settings") for part in ("World", "Clock", "Sensor", "Vehicle")
    ],
}
DEFAULTS = {
    node: {entry.name: entry.default for kind in kinds for entry in fields(kind)}
    for node, kinds in NODES.items()
}
needs_launch = pytest.mark.skipif(
    not (find_spec("launch_ros") and shutil.which("ros2")),
    reason="launch_ros and `ros2` come with a ROS 2 distribution, and have no wheels",
)


@pytest.mark.parametrize(
    ("autopilot", "pose", "setpoint"),
    [
        ("mavros", "mavros/local_position/pose", "mavros/setpoint_position/local"),
        ("aerostack2", "self_localization/pose", "motion_reference/pose"),
    ],
)
def test_an_autopilot_gets_its_topics_no_simulator_and_a_disabled_follower(autopilot, pose, setpoint):
    policy, follower = Graph(autopilot=autopilot, checkpoint="mine").nodes()
    assert follower.remappings == policy.remappings
    assert (follower.remappings["pose"], follower.remappings["xfly/setpoint"]) == (pose, setpoint)
    assert policy.parameters == {"checkpoint": "mine"}
    assert follower.parameters == {} and not FollowerSettings().enabled


def test_the_example_parameters_are_real_and_at_their_defaults():
    for pattern, section in ParameterFile(LAUNCH / "fly.yaml").sections.items():
        assert section.items() <= DEFAULTS[pattern.removeprefix("/**/")].items()


def test_the_rviz_view_shows_topics_that_exist():
    displays = yaml.safe_load((LAUNCH / "fly.rviz").read_text())["Visualization Manager"]["Displays"]
    kinds = {
        topic.name: topic.type.__name__ for topic in vars(topics).values() if isinstance(topic, topics.Topic)
    }
    for display in displays:
        assert kinds[display["Topic"]["Value"]].startswith(display["Class"].partition("/")[2])


def launch(probe, **arguments):
    command = [
        "ros2",
        "launch",
        LAUNCH / "fly.launch.py",
        *(f"{name}:={text}" for name, text in arguments.items()),
    ]
    process = probe.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True))
    probe.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGINT))
    return process


@needs_launch
@pytest.mark.parametrize("instruction", AWKWARD)
def test_the_instruction_reaches_the_policy_letter_for_letter(probe, instruction):
    launch(probe, instruction=instruction, sim="none", checkpoint="shipped", autostart="false")
    (value,) = probe.call(GetParameters, "policy/get_parameters", names=["instruction"]).values
    assert value.string_value == instruction


@needs_launch
@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("fence_radius:=30", "set it under `/**/follower` in a params_file"),
        ("cruise_sped:=2", "did you mean cruise_speed?"),
        ("cruise_speed:=fast", "must be of type float"),
        ("checkpoint:=/no/such/folder", "/no/such/folder"),
    ],
)
def test_a_bad_launch_argument_is_refused_by_name(argument, words):
    command = ["ros2", "launch", LAUNCH / "fly.launch.py", argument]
    answer = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert answer.returncode == 1 and words in answer.stdout + answer.stderr


@needs_launch
def test_a_launched_graph_flies_in_its_namespace_and_ends_on_ctrl_c(probe):
    near = probe.add_node("probe", "drone")
    statuses, chunks = probe.record(topics.STATUS, read_status, near), probe.record(topics.CHUNK, node=near)
    arguments = {
        "namespace": "drone",
        "speedup": 10,
        "camera_height": 224,
        "params_file": LAUNCH / "fly.yaml",
    }
    instruction = "Head to the pink glass building."
    process = launch(probe, instruction=instruction, **arguments)
    probe.until(lambda: len(chunks) >= 2)
    assert {status.instruction for status in statuses} == {instruction}
    nodes = children_of(process)
    os.killpg(process.pid, signal.SIGINT)
    assert (
        process.wait(TIMEOUT) == 0
        and len(nodes) == 3 + bool(find_spec("xfly_interfaces"))
        and not any(map(running, nodes))
    )
