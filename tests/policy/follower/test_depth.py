"""The depth brake, on images with known answers."""

import math

import numpy as np
import pytest

from policy.follower.rig import FORWARD, HOVER, LEFT, PX4, START, STRAIGHT, Rig, Vehicle
from xfly_core.camera import Camera
from xfly_policy.sensing.depth import obstacles_in

SIDE = 32


def wall(axis, position):
    """What a level camera of 90 degrees sees of an endless wall across a horizontal axis."""

    def render(pose):
        left = 1 - (2 * np.arange(SIDE) + 1) / SIDE
        cos, sin = math.cos(pose[3]), math.sin(pose[3])
        rays = (cos - sin * left, sin + cos * left)[axis]
        depth = (position - pose[axis]) / rays
        return np.tile(np.where(depth > 0, depth, np.inf), (SIDE, 1)).astype(np.float32)

    return render


def test_a_thin_pole_in_a_large_image_is_placed_where_it_stands():
    depth = np.full((1080, 1920), np.nan, np.float32)
    depth[:, 1439], depth[:, :100], depth[:, 100:200] = 10, 0, np.inf  # halfway to the right edge
    points = obstacles_in(depth, Camera(16 / 9, 90), np.array([1, 2, 3, math.pi / 2, 0, 0]), reach=20)
    np.testing.assert_allclose(points[:, :2], [[6, 12]] * len(points), atol=0.01)
    assert points[:, 2].max() == pytest.approx(3 + 10 * 9 / 16, abs=0.01)


@pytest.mark.parametrize(("camera_pitch", "nose_down", "height"), [(-30, 0, -5), (0, 30, -5), (30, 30, 0)])
def test_the_mount_and_the_vehicles_tilt_place_a_point(camera_pitch, nose_down, height):
    state = np.array([0, 0, 0, 0, math.radians(nose_down), 0])
    points = obstacles_in(np.full((3, 3), 10, np.float32), Camera(pitch=camera_pitch), state, reach=20)
    np.testing.assert_allclose(points[4], [math.sqrt(100 - height**2), 0, height], atol=1e-6)


@pytest.mark.parametrize("vehicle", [{}, PX4])
def test_a_mission_that_keeps_flying_at_a_wall_stops_short_and_ends_by_name(vehicle):
    rig = Rig(Vehicle(**vehicle), noise=0.05).begin()
    rig.depth = wall(0, START[0] + 20)
    for _ in range(3):
        rig.until(lambda: not rig.progress.reason)
        rig.send(STRAIGHT)
        rig.until(lambda: rig.progress.dropped)
        assert rig.progress.reason.startswith(("obstacle", "blocked"))
    assert rig.progress.aborted
    assert rig.progress.reason.startswith("blocked")
    rig.run(3)
    assert 2 < START[0] + 20 - rig.poses[:, 0].max() < 4


def test_a_wind_toward_a_wall_that_is_met_at_a_slant_does_not_push_the_vehicle_in():
    rig = Rig(Vehicle(wind=(0.8, 1.5, 0), pose=np.array([0, 0, 30, math.radians(12)])), noise=0.05).begin()
    rig.depth = wall(1, 5.0)
    while not rig.progress.aborted:
        rig.send(STRAIGHT)
        rig.until(lambda: rig.progress.dropped)
        rig.run(1.1)
    assert rig.progress.reason.startswith("blocked")
    assert rig.poses[:, 1].max() < 5 - 1


def test_the_brake_works_when_poses_trail_the_depth_images():
    rig = Rig()
    rig.send_pose = lambda: rig.true_pose(delay=0.2)
    rig.run(1)
    rig.depth = wall(0, START[0] + 20)
    rig.begin().send(STRAIGHT)
    rig.until(lambda: rig.progress.reason.startswith("obstacle"))
    assert rig.poses[:, 0].max() < START[0] + 20 - 2


def test_a_blocked_mission_goes_on_if_the_policy_turns_away():
    rig = Rig().begin()
    rig.depth = wall(0, START[0] + 20)
    rig.send(STRAIGHT)
    rig.until(lambda: rig.progress.dropped)
    rig.until(lambda: not rig.progress.reason)
    assert rig.fly([LEFT] * 3 + [FORWARD] * 5)[1][-1, 1] == pytest.approx(START[1] + 15, abs=0.3)


def test_a_wall_that_appears_close_ahead_pulls_the_setpoint_back():
    rig = Rig(Vehicle(**PX4)).cruise()
    rig.run(1)
    rig.depth = wall(0, place := rig.vehicle.pose[0] + 7)
    assert rig.until(lambda: rig.progress.dropped) < 0.3
    rig.run(5)
    assert rig.poses[:, 0].max() < place - 1.2


def test_passing_close_by_a_wall_costs_no_speed():
    rig = Rig().begin()
    rig.depth = wall(1, START[1] + 1.5)
    rig.fly(STRAIGHT)
    rig.log.clear()
    rig.fly(STRAIGHT)
    assert min(speed for *_, speed in rig.log) > 4.5


def test_a_turn_just_before_a_wall_is_flown():
    rig = Rig().begin()
    rig.depth = wall(0, START[0] + 9 + 1.6)
    rig.fly([FORWARD] * 3 + [LEFT] * 3 + [FORWARD] * 2)


@pytest.mark.parametrize("gap", [1.6, 6.0])
def test_a_wall_beyond_the_chunk_only_shortens_the_coast(gap):
    rig = Rig().begin()
    rig.depth = wall(0, START[0] + 24 + gap)
    rig.fly(STRAIGHT)
    rig.run(3)
    assert rig.poses[:, 0].max() < START[0] + 24 + max(gap - 3.2, 0) + 0.25
    rig.fly([LEFT] * 3 + [HOVER] * 5)


def test_depth_that_was_there_and_stops_holds_until_it_returns():
    rig = Rig()
    rig.depth = sky = wall(0, -1000)
    rig.cruise().depth = None
    assert rig.until(lambda: rig.progress.dropped) == pytest.approx(2, abs=0.15)
    assert rig.progress.reason == "depth_silent: /camera/depth is silent"
    rig.depth = sky
    rig.run(0.2)
    rig.fly(STRAIGHT)


def fly_at(rig, x):
    """Chunk after chunk, until the mission ends or holds for its depth. Returns the least gap to `x`."""
    while not rig.progress.aborted and not rig.progress.reason.startswith("depth"):
        rig.send(STRAIGHT)
        rig.until(lambda: rig.progress.dropped or rig.progress.completed == 8)
        assert rig.vehicle.pose[0] < x
        rig.run(1.1 * rig.progress.dropped)
    rig.run(3)
    return x - rig.poses[:, 0].max()


def glass(depth):
    """Only the edges of the picture still give readings."""
    depth[2:-2, 2:-2] = np.nan
    return depth


@pytest.mark.parametrize(
    ("spoil", "gap", "names"),
    [
        pytest.param(lambda depth, last: depth * np.nan, 12, {"depth_invalid", "blocked"}, id="NaN"),
        pytest.param(lambda depth, last: depth * 0, 35, {"depth_invalid"}, id="zeros"),
        pytest.param(lambda depth, last: depth * np.inf, 12, {"depth_invalid", "blocked"}, id="infinity"),
        pytest.param(lambda depth, last: depth * 0 + 65.535, 35, {"depth_invalid"}, id="saturated"),
        pytest.param(lambda depth, last: glass(depth), 20, {"blocked"}, id="glass"),
        pytest.param(lambda depth, last: last, 12, {"depth_invalid", "blocked"}, id="frozen near"),
        pytest.param(lambda depth, last: last, 55, {"depth_invalid"}, id="frozen far"),
    ],
)
def test_depth_that_tells_nothing_or_is_no_longer_true_is_not_free_space(spoil, gap, names):
    rig, place, good = Rig().begin(), START[0] + 65, []

    def render(pose):
        depth = wall(0, place)(pose)
        if place - pose[0] < gap:
            return spoil(depth, good[-1])
        good.append(depth)
        return depth

    rig.depth = render
    assert fly_at(rig, place) > 2
    assert rig.progress.reason.name in names


@pytest.mark.parametrize(
    "view", [wall(1, START[1] + 3), lambda pose: np.full((SIDE, SIDE), 65.535, np.float32)]
)
def test_a_view_that_rightly_stays_the_same_is_not_frozen(view):
    rig = Rig().begin()
    rig.depth = view
    rig.fly(STRAIGHT)
    rig.fly(STRAIGHT)


@pytest.mark.parametrize("free", [np.inf, 10, 65.535])
def test_a_wall_may_leave_the_sensors_range_all_at_once(free):
    def render(pose):
        depth = wall(0, START[0] + 12)(pose)
        return np.where(depth < 10, depth, free).astype(np.float32)

    rig = Rig().begin()
    rig.depth = render
    rig.fly([FORWARD] * 2 + [(-3.0, 0, 0, 0)] * 6)


@pytest.mark.parametrize("stuck", [False, True])
@pytest.mark.parametrize(("side", "blob", "behind"), [(SIDE, 1, np.inf), (SIDE, 1, 45), (240, 2, np.inf)])
def test_a_false_near_speck_in_each_image_stops_nothing(side, blob, behind, stuck):
    def render(pose):
        depth = np.full((side, side), behind, np.float32)
        row, column = side // 2 + (0 if stuck else rig.random.integers(-3, 3, 2)) * np.ones(2, int)
        depth[row : row + blob, column : column + blob] = rig.random.choice([0.5, 2, -np.inf])
        return depth

    rig = Rig().begin()
    rig.depth = render
    rig.fly(STRAIGHT)


def test_a_wire_one_pixel_thick_is_no_speck():
    depth = np.full((480, 640), np.inf, np.float32)
    depth[np.arange(200, 280), np.arange(280, 360)] = 8
    assert len(obstacles_in(depth, Camera(4 / 3), np.zeros(6), reach=20)) >= 8
