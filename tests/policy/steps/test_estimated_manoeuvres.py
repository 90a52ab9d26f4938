"""Over, past and around with a policy like `open`: it gives a circle and match maps, and stops overhead."""

import math
from dataclasses import replace

import numpy as np
import pytest
import shapely

from xfly_core.camera import Camera
from xfly_core.geometry import CHUNK, MAX_STEP
from xfly_core.reasons import Fault
from xfly_policy.language.plans import Visit
from xfly_policy.mission.decider import Proposal
from xfly_policy.sensing.depth import DepthView, obstacles_in
from xfly_policy.steps.cockpit import Cockpit
from xfly_policy.steps.ground import Ground
from xfly_policy.steps.roofs import roof_under
from xfly_policy.steps.sightings import Estimate, Sightings
from xfly_policy.steps.visual import fly_visit
from xfly_training.verbs import achieved

CAMERA = Camera(pitch=-30)
START = np.array([0.0, 0.0, 40.0, 0.0])
ACROSS = shapely.box(90, -45, 110, 45)  # its ends stand 21 m out of a circle of its area
ALONG = shapely.box(80, -10, 170, 10)
SIDE = 64  # pixels


def circle_of(outline):
    return (*outline.centroid.coords[0], math.sqrt(outline.area / math.pi))


class Scene:
    """A box on flat ground, and a policy that flies east until it is 6 m inside its outline."""

    def __init__(self, outline, height=0.0, matching=None, match=0.9, reach=150.0):
        self.outline, self.height, self.match, self.reach = outline, height, match, reach
        self.matching = matching or outline
        self.circle = circle_of(self.matching)
        self.gives_up = False
        self.cockpit = Cockpit([START], START, self.look, lambda: 0.0, camera=CAMERA)

    def view(self):
        """The depth image, and the (SIDE, SIDE, 3) points that it shows."""
        pose = self.cockpit.pose
        blank = DepthView(np.zeros((SIDE, SIDE)), CAMERA, np.append(pose, [0, 0]))
        rays = blank.points(*np.indices((SIDE, SIDE)).reshape(2, -1), np.ones(SIDE**2)) - pose[:3]
        west, south, east, north = self.outline.bounds
        faces = (np.array([[west, south, 0], [east, north, self.height]]) - pose[:3])[:, None] / rays
        enters, leaves = faces.min(axis=0).max(axis=1), faces.max(axis=0).min(axis=1)
        to_ground = np.where(rays[:, 2] < 0, -pose[2] / rays[:, 2], 1e4)
        depth = np.where((enters > 0) & (enters < leaves), enters, to_ground)
        return depth.reshape(SIDE, SIDE), (pose[:3] + depth[:, None] * rays).reshape(SIDE, SIDE, 3)

    def look(self):
        return obstacles_in(self.view()[0], CAMERA, np.append(self.cockpit.pose, [0, 0]), self.reach)

    def match_map(self):
        x, y, _ = np.moveaxis(self.view()[1], -1, 0)
        return np.where(shapely.contains_xy(self.matching.buffer(0.1), x, y), self.match, 0.02)

    def begin(self, instruction, pose):
        pass

    def advance(self, executed):
        pass

    def decide(self, rgb, camera):
        pose, end = self.cockpit.pose, self.outline.bounds[0] + 6
        poses = np.tile(pose, (CHUNK, 1))
        poses[:, 0] = np.minimum(pose[0] + MAX_STEP * np.arange(1, CHUNK + 1), end)
        ended = bool(pose[0] >= end)
        proposal = Proposal(poses, 0.0, False, landmark=self.circle, match=self.match_map())
        return replace(proposal, stop=ended and not self.gives_up, gave_up=ended and self.gives_up)

    def fly(self, action, **fields):
        for proposal in fly_visit(self.cockpit, self, None, Visit(action, "thing", **fields), turned=False):
            self.cockpit.executed = proposal.poses
            self.cockpit.path.extend(proposal.poses)
        return np.array(self.cockpit.path)


@pytest.mark.parametrize("action", ["fly_over", "fly_past", "circle"])
@pytest.mark.parametrize("outline", [ACROSS, ALONG], ids=["across", "along"])
@pytest.mark.parametrize("height", [0.0, 12.0])
def test_a_long_low_landmark_is_flown_whole_and_not_widely(action, outline, height):
    path = Scene(outline, height).fly(action)
    assert achieved(action, path, outline)
    manoeuvre = path[path[:, 0] > outline.bounds[0]]
    assert shapely.distance(outline, shapely.points(manoeuvre[:, :2])).max() < 35


def test_a_building_of_which_one_end_matches_is_circled_whole():
    hall = shapely.box(80, -15, 135, 15)
    assert achieved("circle", Scene(hall, 12.0, matching=shapely.box(80, -15, 105, 15)).fly("circle"), hall)


def test_the_outline_is_where_the_matches_fall_though_the_circle_is_off():
    scene, sightings = Scene(ACROSS), Sightings()
    sightings.add(scene.look(), scene.match_map(), START, CAMERA)
    estimate = sightings.estimate((120.0, 10.0, 12.0))
    assert estimate.outline.bounds[::2] == pytest.approx((90, 110), abs=5)
    assert ACROSS.contains(shapely.Point(estimate.centre)) and estimate.best_match == 0.9


@pytest.mark.parametrize("unhelpful", [{"reach": 20.0}, {"match": 0.02}])
def test_with_no_match_on_the_ground_it_flies_round_the_policys_circle(unhelpful):
    scene = Scene(ACROSS, **unhelpful)
    x, y, radius = scene.circle
    assert math.dist(scene.fly("circle")[-1, :2], (x, y)) == pytest.approx(radius + 5 + 18, abs=1)


def test_depth_that_does_not_reach_the_ground_still_keeps_a_pass_outside():
    square = shapely.box(90, -10, 110, 10)
    assert achieved("fly_past", Scene(square, reach=20.0).fly("fly_past"), square)


def test_a_faint_match_leaves_the_policy_to_give_up():
    scene = Scene(ACROSS, match=0.3)
    scene.gives_up = True
    with pytest.raises(Fault, match="not_found"):
        scene.fly("circle")


def test_go_to_is_left_to_the_policy():
    assert Scene(ACROSS).fly("go_to")[-1, 0] == 96


def test_a_stated_radius_is_flown():
    path = Scene(shapely.box(96, -4, 104, 4)).fly("circle", radius=10.0)
    assert math.dist(path[-1, :2], (100, 0)) == pytest.approx(10, abs=0.5)


def test_it_does_not_fly_beyond_its_map():
    scene = Scene(ACROSS)
    with pytest.raises(Fault, match="too far"):
        scene.fly("circle", radius=250.0)


@pytest.mark.parametrize(("length", "squares"), [(20, 200), (100, 0)])
def test_a_roof_counts_only_if_it_stands_free(length, squares):
    ground, tops = Ground(np.zeros(2)), np.zeros((200, 200))
    tops[95 : 95 + length, 95:105] = 10.0
    estimate = replace(Estimate.of_circle((0.0, 0.0, 10.0)), matched=np.zeros((1, 2)))
    assert roof_under(estimate, ground, tops).sum() == squares
