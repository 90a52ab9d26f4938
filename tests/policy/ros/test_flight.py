"""Whole flights between separate processes, with the shipped checkpoint."""

import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from PIL import Image
from std_msgs.msg import String
from std_srvs.srv import SetBool

from ros_helpers import TIMEOUT, children_of, running
from xfly_core import cli
from xfly_core.geometry import SUCCESS_RADIUS, distance
from xfly_core.message_values import read_chunk, read_pose, read_status, stamp_of
from xfly_core.missions import Chunk
from xfly_core.ros import messages, topics
from xfly_policy.graph import AUTOPILOTS, Graph
from xfly_sim_bridge.embedded.splits import default_task

REFUSALS = ("bad_instruction", "not_understood", "unsupported")


@pytest.fixture
def xfly_fly(probe):
    def start(*arguments):
        command = [sys.executable, "-m", "xfly_core", "fly", *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen(command, text=True, **pipes)
        probe.enter_context(process)
        probe.callback(process.terminate)
        return process

    return start


def test_two_drones_fly_the_default_mission_at_once_one_of_them_at_1080p(probe, xfly_fly, tmp_path):
    task, near = default_task(), probe.add_node("probe", "small")
    chunks, statuses = (
        probe.record(topics.CHUNK, read_chunk, near),
        probe.record(topics.STATUS, read_status, near),
    )
    stops, paths = probe.record(topics.STOP, node=near), probe.record(topics.PATH, node=near)
    chances = probe.record(topics.STOP_PROBABILITY, node=near)
    poses = probe.record(topics.POSE, lambda pose: (stamp_of(pose), read_pose(pose)), near)
    slow = {"camera_rate": 2, "patience": 60, "view_file": str(tmp_path / "view.png")}
    (tmp_path / "slow.yaml").write_text(json.dumps({"/**": {"ros__parameters": slow}}))
    options = {
        "small": ["--camera-height", 224, "--video", tmp_path / "flight.webp"],
        "large": ["--camera-width", 1920, "--camera-height", 1080, "--params-file", tmp_path / "slow.yaml"],
    }
    flights = {
        name: xfly_fly("--namespace", name, "--speedup", 100, "--json", tmp_path / f"{name}.json", *more)
        for name, more in options.items()
    }
    nodes = probe.until(lambda: len(found := children_of(flights["small"])) == 3 and found)
    probe.until(lambda: all(flight.poll() is not None for flight in flights.values()), 2 * TIMEOUT)

    results = {name: json.loads((tmp_path / f"{name}.json").read_text()) for name in flights}
    for name, result in results.items():
        output = flights[name].stdout.read()
        assert flights[name].returncode == 0, output
        assert "Instructions that make sense from here" in output and output.splitlines()[-1].startswith(
            "STOP"
        )
        assert "Step 1/3" in output and "starting" not in output
        assert (result["instruction"], result["stopped"], result["collided"]) == (
            task.instruction,
            True,
            False,
        )
        gap = distance(np.array(result["final_position"]), task.goal)
        assert result["distance_to_goal"] == pytest.approx(gap) and gap < SUCCESS_RADIUS
    assert not any(map(running, nodes))

    assert len(chunks) == len(chances) == results["small"]["decisions"] > 2
    assert {(chunk.poses.shape, chunk.mission) for chunk in chunks} == {((8, 4), statuses[-1].mission)}
    assert statuses[-1].state == "stopped" and [stop.data for stop in stops] == [False, True]
    anchor = min(poses, key=lambda pose: abs(pose[0] - chunks[-1].stamp))[1]
    assert distance(np.array(results["small"]["final_position"]), anchor) < 1
    assert distance(read_pose(paths[-1].poses[0]), task.start) < 0.1
    with Image.open(tmp_path / "flight.webp") as video:
        assert video.n_frames > 30 and video.width == 768
    assert cv2.imread(str(tmp_path / "view.png")).shape == (1080, 1920, 3)


def test_typed_instructions_are_flown_in_turn_also_by_a_users_own_class(
    probe, xfly_fly, monkeypatch, tmp_path
):
    monkeypatch.chdir(Path(__file__).parents[2])
    options = ["--checkpoint", "policy.ros.scripted:StopsAtOnce", "--camera-height", 16, "--speedup", 100]
    flight = xfly_fly("Find the lighthouse", "--interactive", "--json", tmp_path / "last.json", *options)
    output = flight.communicate("climb 2 m\nclimb 2 m\n", timeout=TIMEOUT)[0]
    assert flight.returncode == 0 and output.count("STOP after") == 3, output
    position = json.loads((tmp_path / "last.json").read_text())["final_position"]
    np.testing.assert_allclose(position, default_task().start[:3] + np.array([0, 0, 4]), atol=0.5)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_behind(probe, xfly_fly, ending):
    setpoints = probe.record(topics.SETPOINT)
    flight = xfly_fly("--camera-height", 32)
    probe.until(lambda: setpoints)
    nodes = children_of(flight)
    if ending == signal.SIGINT:
        assert "another X-Fly graph runs" in xfly_fly().communicate(timeout=TIMEOUT)[0]
    flight.send_signal(ending)
    probe.until(lambda: flight.poll() is not None and not any(map(running, nodes)))
    assert len(nodes) == 3 and "Traceback" not in flight.stdout.read()


def test_a_graph_that_is_found_late_is_named(probe, xfly_fly):
    setpoints = probe.record(topics.SETPOINT)
    flight = xfly_fly("--camera-height", 32, "Fly forward 100 m")
    probe.until(lambda: setpoints)
    topics.PROGRESS.publisher(probe.add_node("other_follower", ""))
    output = flight.communicate(timeout=TIMEOUT)[0]
    assert flight.returncode == 2 and "another X-Fly graph runs" in output, output


def test_beside_an_autopilot_with_a_lifecycle_manager(probe, xfly_fly, tmp_path):
    def transition(number):
        assert probe.call(ChangeState, "policy/change_state", transition=Transition(id=number)).success

    statuses, reports = probe.record(topics.STATUS, read_status), probe.record(topics.DIAGNOSTICS)
    vehicle = Graph(instruction="-", camera_height=64, camera_pitch=25).vehicle_nodes()[-1]  # the bridge
    probe.start(replace(vehicle, remappings=AUTOPILOTS["mavros"]))
    options = "--autopilot mavros --checkpoint shipped --use-sim-time true --no-autostart"
    flight = xfly_fly(*options.split(), "--json", tmp_path / "result.json")
    transition(Transition.TRANSITION_CONFIGURE)
    transition(Transition.TRANSITION_ACTIVATE)
    instruction = probe.publisher(topics.INSTRUCTION)
    instruction.publish(String(data="Fly to the pink building"))
    probe.until(lambda: statuses and statuses[-1].reason.startswith("disabled"))
    probe.until(lambda: "camera_pitch is 25 degrees" in reports[-1].status[0].message)
    probe.call(SetBool, topics.ENABLE_SERVICE, data=True)
    probe.until(lambda: statuses[-1].state == "flying")

    instruction.publish(String(data="word " * 1000))
    probe.until(lambda: statuses[-1].reason.name in REFUSALS)
    instruction.publish(String(data="Fly to the blue building"))
    probe.until(lambda: statuses[-1].state == "flying")
    transition(Transition.TRANSITION_DEACTIVATE)
    instruction.publish(String(data="Too late"))
    result = tmp_path / "result.json"
    probe.until(lambda: result.exists() and "blue" in result.read_text())
    assert json.loads(result.read_text())["distance_to_goal"] is None

    setpoints = probe.record(replace(topics.SETPOINT, name=AUTOPILOTS["mavros"][topics.SETPOINT.name]))
    probe.until(lambda: len(setpoints) > 25)
    endings = [status.reason.name for status in statuses if status.ended]
    assert endings[::2] == ["replaced", "deactivated"] and statuses[-1].ended
    assert flight.poll() is None, "the vehicle still needs its setpoints"

    # Nor does an error end them: a chunk that cannot be read, or a result that cannot be written.
    result.unlink()
    result.mkdir()
    transition(Transition.TRANSITION_ACTIVATE)
    instruction.publish(String(data="Fly to the green tower"))
    probe.until(lambda: statuses[-1].state == "flying")
    chunk = Chunk(statuses[-1].mission, 1, "map", np.full((8, 4), np.nan), np.ones(8))
    probe.publisher(topics.CHUNK, subscribers=2).publish(messages.chunk_message(chunk))
    while "Is a directory" not in (line := flight.stdout.readline()):
        assert line, "xfly fly has ended"
    probe.drain()
    setpoints.clear()
    probe.until(lambda: len(setpoints) > 25)
    assert flight.poll() is None and statuses[-1].reason.name == "bad_chunk"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "the instruction is empty"),
        (["caf\udce9"], "not valid UTF-8"),
        (["--sim", "none"], "name a checkpoint"),
        (["--autopilot", "mavros"], "name a checkpoint"),
        (["--autopilot", "mavros", "--checkpoint", "shipped", "--speedup", "2"], "speedup needs a simulator"),
        (["--speedup", "0"], "speedup must be from"),
        (["--index", "3"], "index needs a task file"),
        (["--namespace", "2 drones"], "the namespace '2 drones'"),
        (["--remap", "pose=/uav/pose"], "FROM:=TO"),
        (["--video", "flight.avi"], "--video must end in"),
        (["--json", "."], "cannot write"),
        (["--params-file", "missing.yaml"], "missing.yaml"),
        (["--params-file", "flat.yaml"], "ros__parameters"),
        (["--params-file", "k.yaml", "--json", "k.yaml"], "would replace the parameter file"),
        (["--params-file", "k.yaml", "--json", "mine.json"], "would replace the input"),
        (["--checkpoint", ".", "--json", "mine.json"], "would replace the checkpoint"),
        (["--scene", "mine.json", "--json", "mine.json"], "would replace the scene"),
        (["--remap", "xfly/setpoint:=/mavros/setpoint_position/local"], "a simulation must not send"),
        (["--params-file", "typo.yaml"], "sets fence_raduis, which the follower does not have"),
        (["--params-file", "typo.yaml", "--namespace", "uav"], "must be named `/**/follower`"),
        (["--tasks", "missing.json"], "missing.json"),
    ],
)
def test_bad_input_gets_one_line(ros_domain, tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flat.yaml").write_text("k: 4")
    (tmp_path / "k.yaml").write_text("/**/bridge: {ros__parameters: {tasks: mine.json}}")
    (tmp_path / "mine.json").write_text("[]")
    (tmp_path / "typo.yaml").write_text("follower: {ros__parameters: {fence_raduis: 20}}")
    assert cli.main(["fly", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
