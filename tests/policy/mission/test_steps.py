"""What the machine makes of a decider's steps: exact moves, budgets, refusals and giving up."""

import math
from dataclasses import replace

import numpy as np
import pytest

from policy.follower.rig import PX4, START, Vehicle
from policy.mission.crew import Crew, image
from policy.ros.scripted import Straight
from xfly_core.errors import InputError
from xfly_core.geometry import distance, poses_after, wrap_angle
from xfly_core.missions import SECOND
from xfly_policy.mission.decider import Proposal
from xfly_policy.mission.senses import MissionSenses
from xfly_policy.mission.settings import DriverSettings
from xfly_policy.steps.plan_decider import PlanDecider


def planning(tmp_path, **options):
    crew = Crew(**options)
    crew.decider = PlanDecider(crew.decider, tmp_path, lambda: None, lambda: crew.now / SECOND)
    crew.load()
    return crew


def fly(crew, text):
    crew.request(text)
    crew.until(lambda: crew.status.ended, limit=200)
    crew.run(4)
    return crew.outcome


@pytest.mark.parametrize("vehicle", [{}, PX4, {**PX4, "linked": True}])
def test_exact_steps_end_within_half_a_metre_and_three_degrees(tmp_path, vehicle):
    crew = planning(tmp_path, vehicle=Vehicle(**vehicle), driver={"k": 2})
    assert fly(crew, "Fly forward 24 m, turn left 100 degrees, then climb 1 m") == ("stopped", "")
    assert distance(crew.vehicle.pose, np.add(START, (24, 0, 1, 0))) < 0.5
    assert abs(wrap_angle(crew.vehicle.pose[3] - math.radians(100))) < math.radians(3)
    assert [step[:3] for step in dict.fromkeys(status.step for status, _ in crew.statuses)] == [
        *("", "1/3", "2/3", "3/3")
    ]


def test_wind_that_keeps_the_vehicle_off_its_setpoint_fails_only_a_measured_step(tmp_path):
    decider = Straight(stop_at=2)
    decider.reads = "steps"
    crew = planning(tmp_path, decider=decider, vehicle=Vehicle(wind=(2, 1, 0)))
    assert fly(crew, "Turn left, then fly to the barn on your right") == ("stopped", "")
    assert fly(crew, "Fly forward 3 m") == ("aborted", "not_following")


def test_return_retraces_what_was_flown_before_an_abort(tmp_path):
    crew = planning(tmp_path).under_way("Fly forward 100 m")
    crew.run(3)
    crew.abort()
    crew.run(3)
    assert fly(crew, "return") == ("stopped", "")
    assert distance(crew.vehicle.pose, np.array(START)) < 0.5


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Climb 5 m, then fly forward 90 m", "fence"),
        ("Fly forward 10 m, then descend 29 m", "altitude"),
        ("Climb 61 m", "altitude"),
    ],
)
def test_a_move_that_would_leave_the_fence_is_refused_before_it_starts(tmp_path, text, name):
    crew = planning(tmp_path, fence_radius=80.0)
    assert fly(crew, text) == ("aborted", name)
    assert not crew.chunks


def test_a_refusal_comes_at_once_even_with_no_camera_and_a_disabled_follower(tmp_path):
    decider = Straight()
    decider.reads = "steps"
    crew = planning(tmp_path, decider=decider, enabled=False)
    crew.camera_period = None
    assert fly(crew, "land") == ("aborted", "unsupported")
    assert fly(crew, "asdf qwer") == ("aborted", "not_understood")


class Hovering(Straight):
    """Each entry of its script is what the next proposal changes."""

    def __init__(self, script):
        super().__init__()
        self.script = iter(script)

    def decide(self, rgb, camera):
        if isinstance(changes := next(self.script), Exception):
            raise changes
        return replace(Proposal(poses_after(self.pose, np.zeros((8, 4))), 0.0, False), **changes)


@pytest.mark.parametrize(
    ("script", "outcome", "chunks"),
    [
        ([{"step": "1"}] * 17, ("aborted", "budget"), 16),
        ([{"step": "1"}] * 15 + [{"step": "2"}] * 15 + [{"step": "2", "stop": True}], ("stopped", ""), 31),
        ([{"course": np.array([START])}] * 20 + [{"stop": True}], ("stopped", ""), 21),
        ([{}, {"gave_up": True}], ("aborted", "not_found"), 1),
        ([InputError("the lens is too wide")], ("aborted", "camera_unsuited"), 0),
    ],
)
def test_how_a_mission_ends(script, outcome, chunks):
    crew = Crew(Hovering(script))
    assert (fly(crew, "Go"), len(crew.chunks)) == (outcome, chunks)


def test_the_decider_is_told_the_cameras_pitch_above_the_horizon():
    senses = MissionSenses(DriverSettings(camera_pitch=-20.0, camera_fov=80.0), "pose", "image", "depth")
    senses.add_pose(SECOND, "map", np.array([*START, math.radians(12), 0]), SECOND)  # the nose is down
    senses.add_image(image(SECOND), SECOND)
    camera = senses.view_since(0, SECOND).camera
    assert (camera.fov, camera.pitch) == pytest.approx((80, -32))
