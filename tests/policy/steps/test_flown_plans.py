"""Plans flown offline, in the embedded city."""

import math
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import shapely

from xfly_core.camera import Camera
from xfly_core.geometry import CHUNK, MAX_STEP, MAX_TURN, controls_between, distance, wrap_angle
from xfly_core.reasons import Fault
from xfly_policy.checkpoint import folder_of
from xfly_policy.language.plans import Visit
from xfly_policy.mission.learned_decider import LearnedDecider
from xfly_policy.mission.settings import PolicySettings
from xfly_policy.steps.cockpit import Cockpit
from xfly_policy.steps.guided import CityGuide
from xfly_policy.steps.visual import fly_visit
from xfly_policy.steps.vocabulary import Vocabulary
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.embedded.splits import default_task
from xfly_training.experts.arrival import ArrivalExpert
from xfly_training.rollout.missions import OfflineMissions
from xfly_training.verbs import achieved

HIGH = np.array([500.0, 500.0, 200.0, 1.0])  # above every roof


class Listener(ArrivalExpert):
    """Notes what it is told, and stops or gives up at once."""

    def __init__(self, reads, gives_up=False):
        self.reads, self.gives_up, self.told = reads, gives_up, []

    def begin(self, instruction, pose):
        self.told.append((instruction, pose))
        self.route, self._flown = pose[None], 0

    def decide(self, rgb, camera):
        return replace(super().decide(rgb, camera), stop=not self.gives_up, gave_up=self.gives_up)


@pytest.fixture(scope="module")
def city():
    return EmbeddedSimulator()


@pytest.fixture(scope="module")
def task():
    return default_task()


@pytest.fixture
def aloft(city, task, tmp_path):
    """Flies texts in a row, each from where the last ended."""

    def fly(*texts, decider=None):
        missions = OfflineMissions(decider or Listener("steps"), tmp_path, city, (8, 8))
        pose, last = HIGH, None
        for text in texts:
            flown = missions.fly(replace(task, instruction=text, poses=pose[None]), last_flight=last)
            pose, last = flown.path[-1], flown.path if len(flown.path) > 1 else last
        return flown

    return fly


@pytest.mark.parametrize("seed", range(10))
def test_a_move_ends_where_it_should_in_small_controls_and_faces_its_way(aloft, seed):
    forward, left, up = np.random.default_rng(seed).uniform(1, 40, 3).round(1)
    flown = aloft(f"go back {forward} m, left {left} m and up {up} m")
    assert not flown.reason
    assert controls_between(flown.path[[0, -1]])[0] == pytest.approx([-forward, left, up, 0], abs=1e-6)
    controls = controls_between(flown.path)
    assert np.linalg.norm(controls[:, :3], axis=1).max() <= MAX_STEP + 1e-6
    assert np.abs(controls[:, 3]).max() <= MAX_TURN + 1e-6
    assert controls[:, 0].min() > -1e-6 and np.abs(controls[:, 1]).max() < 1e-6


def test_a_turn_goes_the_way_that_was_asked_however_far(aloft):
    assert controls_between(aloft("turn right 270 degrees").path)[:, 3].sum() == pytest.approx(-1.5 * math.pi)


def test_return_goes_round_the_corner_and_home_goes_further(aloft):
    first, second = "forward 30 m", "left 30 m, then forward 30 m"
    corner = aloft(first, "left 30 m").path[-1]
    back = aloft(first, second, "come back").path
    assert back[-1] == pytest.approx(aloft(first).path[-1])
    assert distance(back, corner).min() < 0.1
    assert aloft(first, second, "go home").path[-1] == pytest.approx(HIGH)
    assert aloft(first, f"{second}, and return").path[-1] == pytest.approx(back[-1])


def test_return_is_refused_with_nothing_to_return_along(aloft):
    flown = aloft("turn around and come back")
    assert (flown.reason.name, len(flown.path)) == ("unsupported", 1)


def test_a_checkpoint_that_reads_steps_gets_one_at_a_time_after_the_turn(aloft):
    listener = Listener("steps")
    assert not aloft("head for the barn on your right, then the silo", decider=listener).reason
    assert [text for text, _ in listener.told] == ["Fly to the barn.", "Fly to the silo."]
    assert wrap_angle(listener.told[0][1][3] - HIGH[3]) == pytest.approx(-math.pi / 2)


def test_giving_up_ends_the_mission(aloft):
    flown = aloft("go to the barn, then climb 5 m", decider=Listener("steps", gives_up=True))
    assert (flown.reason.name, len(flown.path)) == ("not_found", 1)


@pytest.mark.parametrize(
    ("text", "whole", "reason"),
    [
        ("Follow the river, and land at the barn.", True, ""),
        ("Turn left", True, ""),
        ("Climb 5 m and go to the barn", True, ""),
        ("Climb 5 m", False, ""),
        ("Don't go to the barn.", False, "unsupported"),
        ("hover here", False, "cancelled"),
    ],
)
def test_what_a_checkpoint_that_reads_instructions_is_given(aloft, text, whole, reason):
    listener = Listener("instructions")
    assert aloft(text, decider=listener).reason.name == reason
    assert [told for told, _ in listener.told] == [text] * whole


def test_a_manoeuvre_around_nothing_is_no_success(aloft):
    assert aloft("circle the barn").reason.name == "not_found"


@pytest.mark.parametrize("action", ["fly_over", "fly_past", "circle"])
def test_the_expert_flies_each_verb_and_passes_only_its_test(city, task, tmp_path, action):
    expert, outline = ArrivalExpert(), city.scene(task.scene).footprint(task.legs[-1].building)
    expert.route = task.poses[-10:]
    told = replace(task, instruction=f"{action.replace('_', ' ')} the building", poses=expert.route)
    flown = OfflineMissions(expert, tmp_path, city, (8, 8)).fly(told)
    assert not flown.reason
    assert [each for each in ("fly_over", "fly_past", "circle") if achieved(each, flown.path, outline)] == [
        action
    ]


def test_a_level_pass_is_not_over_and_half_a_lap_is_no_circle():
    box, angles = shapely.box(-5, -5, 5, 5), np.linspace(0, math.pi, 20)
    beside = np.linspace([-40, 12, 0, 0], [40, 12, 0, 0], 30)
    assert achieved("fly_past", beside, box) and not achieved("fly_over", beside, box)
    assert not achieved("circle", 15 * np.column_stack([np.cos(angles), np.sin(angles)]), box)


@pytest.fixture(scope="module")
def shipped(city):
    learned = LearnedDecider(PolicySettings("shipped", "cpu"), CHUNK)
    return OfflineMissions(learned, learned.folder, city, (176, 176))


def test_shipped_looks_round_for_a_landmark_behind_it(shipped, task):
    start = task.poses[-20] + [0, 0, 0, math.pi]
    flown = shipped.fly(replace(task, instruction=f"Fly to the {task.legs[-1].landmark}.", poses=start[None]))
    assert not flown.reason and distance(flown.path[-1], task.goal) < 20


@pytest.mark.parametrize("camera", [Camera(fov=40), Camera(pitch=60)])
def test_a_camera_far_from_its_training_refuses_a_visual_mission_before_any_motion(shipped, task, camera):
    flown = shipped.fly(replace(task, instruction="Climb 5 m, then fly to the red building.", camera=camera))
    assert (flown.reason.name, len(flown.path)) == ("camera_unsuited", 1)
    assert not shipped.fly(replace(task, instruction="Climb 5 m", camera=camera)).reason


@pytest.mark.parametrize("bearing", [None, 30.0])
@pytest.mark.parametrize(("closer", "reason"), [(3.0, ""), (-5.0, "not_found")])
def test_a_doubtful_sighting_is_an_arrival_only_if_a_closer_look_bears_it_out(bearing, closer, reason):
    expert, start = ArrivalExpert(), np.zeros(4)
    expert.route = np.linspace(start, [72, 0, 0, 0], 25)
    cockpit = Cockpit([start], start, lambda: None, lambda: 0.0)
    vocabulary = Vocabulary.beside(folder_of("shipped"))
    guide = CityGuide(vocabulary, lambda *_: (0.0, closer if cockpit.pose[0] else vocabulary.faint + 0.1))
    with pytest.raises(Fault, match=reason) if reason else nullcontext():
        for proposal in fly_visit(
            cockpit, expert, guide, Visit("go_to", "red building", bearing), turned=True
        ):
            cockpit.executed = proposal.poses
            cockpit.path.extend(proposal.poses)
    assert cockpit.pose[0] == 72


def test_shipped_gives_up_where_it_is_and_refuses_what_it_cannot_know(shipped, task):
    absent = shipped.fly(
        replace(task, instruction="Fly to the purple skyscraper with arched windows and a dome.")
    )
    assert absent.reason.name == "not_found" and distance(absent.path, task.start).max() < 0.1
    unknown = shipped.fly(replace(task, instruction="Climb 5 m, then fly to the lighthouse."))
    assert "--checkpoint open" in unknown.reason and len(unknown.path) == 1
