"""The Python client, typed instructions and the action, against the real nodes."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from xfly_core.processes import NodeProcess
from xfly_policy.graph import Graph
from xfly_policy.ros.client import MissionClient, connect
from xfly_policy.ros.interactive import Conversation

INTERFACES = Path(__file__).parents[3] / "src/xfly_interfaces"


def under_way(airfield):
    return np.linalg.norm(airfield.vehicle.velocity) > 2


def test_a_client_tells_its_missions_apart_and_may_ask_twice(hovering):
    client, heard = MissionClient(hovering.node), []
    first = client.send("arrive")
    hovering.until(lambda: first.status.ended)
    second = client.send("arrive", heard.append)
    assert first.completed and not second.status.ended
    hovering.until(lambda: second.status.ended)
    assert second.completed and {status.mission for status in heard} == {second.status.mission}
    assert "flying" in [status.state for status in heard]


def test_a_mission_is_replaced_or_cancelled_and_a_late_cancel_harms_no_other(hovering):
    client = MissionClient(hovering.node)
    first = client.send("cruise")
    hovering.until(lambda: first.status.state == "flying")
    second = client.send("cruise")
    hovering.until(lambda: second.status.state == "flying")
    client.cancel(first)
    hovering.until(lambda: under_way(hovering))
    assert (first.status.reason.name, second.status.ended) == ("replaced", False)
    client.cancel(second)
    hovering.until(lambda: second.status.ended)
    assert second.status.reason.name == "cancelled" and not second.completed


def test_with_no_policy_a_mission_ends(airfield):
    with connect("nobody", patience=0.3) as drone:
        assert drone.fly("climb 1 m").status.reason.name == "policy_silent"


def test_typed_lines_wait_their_turn_and_a_failure_drops_the_rest(hovering):
    said = []
    conversation = Conversation(
        hovering.node, said.append, lines=["arrive\n", "\n", "fail at once\n", "cruise\n"]
    )
    hovering.until(lambda: conversation.over)
    assert hovering.stopped and hovering.status.instruction == "fail at once"
    assert said[1:] == ["Not flown: cruise"]


@pytest.fixture
def action_server(hovering, tmp_path):
    """Builds the interfaces, starts the server, and gives a way to run a program beside them."""
    command = [sys.executable, "-m", "colcon", "build", "--paths", INTERFACES]
    activated = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    build = subprocess.run(command, cwd=tmp_path, env=activated, capture_output=True, text=True)
    assert build.returncode == 0, build.stdout + build.stderr
    processes = []

    def start(*arguments):
        script = f'source "{tmp_path}/install/setup.bash" && exec "$@"'
        command = ["bash", "-c", script, "-", sys.executable, *arguments]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return processes[-1]

    remappings = NodeProcess("", remappings=Graph(autopilot="mavros").remappings()).arguments()
    start("-m", "xfly_policy.ros.action_node", *remappings)
    yield start
    for process in processes:
        process.terminate()
        process.communicate()


@pytest.mark.timeout(900)  # it compiles C
def test_the_action_gives_feedback_a_typed_result_and_takes_a_cancel(hovering, action_server):
    client = action_server(Path(__file__).with_name("action_client.py"))
    while client.poll() is None:
        hovering.tick()
    assert client.stdout.read().splitlines() == [
        "arrive: succeeded, COMPLETED, with a pose",
        "cruise: canceled, CANCELLED, with a pose",
        "fail at once: aborted, FAILED, with a pose",
    ]
