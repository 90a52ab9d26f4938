"""Between real processes: what is asked for, what cancels it, and who may ask."""

import subprocess
import sys
import time

import numpy as np
import pytest

from policy.safety.spoilers import in_ned
from xfly_core.geometry import distance
from xfly_core.processes import started
from xfly_policy.graph import Graph


def test_an_abort_while_the_policy_loads_cancels_the_instruction_that_it_was_started_with(hovering):
    start, loading = hovering.vehicle.pose, hovering.folder / "loading"
    loading.touch()
    hovering.start("policy", loading=loading, instruction="cruise")
    try:
        hovering.until(lambda: hovering.status.reason.name == "loading", real_pace=True)
        hovering.abort()
        hovering.until(lambda: hovering.status.reason.name == "abort", real_pace=True)
    finally:
        loading.unlink()
    hovering.expect("policy")
    hovering.run(1.5)
    assert distance(hovering.vehicle.pose, start) < 0.1
    hovering.cruise()


def test_a_repeated_instruction_is_one_mission_and_its_abort_sticks(hovering):
    def repeat(condition):
        while not condition():
            hovering.publish("cruise")
            hovering.run(0.1)
            missions.add(hovering.status.mission)

    missions, earlier = set(), hovering.status.mission
    repeat(lambda: np.linalg.norm(hovering.vehicle.velocity) > 2)
    hovering.abort()
    repeat(lambda: np.linalg.norm(hovering.vehicle.velocity) < 0.1)
    assert len(missions - {earlier}) == 1 and hovering.status.reason.name == "abort"


def test_words_to_stop_are_heard_during_a_decision(hovering):
    hovering.instruct("think for long")
    hovering.until(lambda: hovering.progress.completed == 7)
    del hovering.heard["policy"]  # time goes on while it decides, as on a real vehicle
    hovering.until(lambda: hovering.progress.completed == 8)
    hovering.run(0.2)
    hovering.publish("hold position")
    hovering.until(lambda: hovering.status.reason.name == "cancelled" and hovering.progress.aborted)
    hovering.expect("policy")
    assert not hovering.stopped
    hovering.cruise()


def test_with_poses_in_ned_a_climb_goes_up(hovering):
    hovering.autopilot.spoil_pose = in_ned
    hovering.run(0.3)
    hovering.instruct("climb")
    hovering.until(lambda: hovering.stopped)
    setpoint = hovering.autopilot.last_message
    assert setpoint.header.frame_id == "map_ned"
    assert setpoint.pose.position.z == pytest.approx(-28, abs=0.5)
    assert setpoint.pose.position.x == pytest.approx(hovering.vehicle.pose[1], abs=0.1)


def test_a_simulation_keeps_off_a_real_graph_and_says_so(hovering):
    before, words = (
        (hovering.status, hovering.vehicle.pose.tolist()),
        "a real vehicle's graph runs on these topics",
    )
    command = subprocess.run([sys.executable, "-m", "xfly_core", "fly"], capture_output=True, text=True)
    assert command.returncode == 2 and words in command.stderr

    for node in Graph(camera_height=16).vehicle_nodes():  # as `ros2 launch` starts them
        with (hovering.folder / "simulation").open("w+") as log, started(node, log) as process:
            while process.poll() is None:
                hovering.tick()
                time.sleep(0.05)
            log.seek(0)
            assert process.returncode == 2 and words in log.read()
    assert hovering.status == before[0]
    assert hovering.vehicle.pose.tolist() == pytest.approx(before[1], abs=0.05)
