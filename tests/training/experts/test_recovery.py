"""The paper's recovery label, and the rules by which it is collected."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from training.evaluation.steady import AHEAD, HOVER, LEFT, RIGHT, UP, route, steady_policy
from training.grpo.toys import Corridor, task_ahead, toy_material
from xfly_core.errors import InputError
from xfly_core.geometry import controls_between, poses_after, relative
from xfly_core.tasks import Task
from xfly_training.data.samples import expert_samples
from xfly_training.experts.recovery import recovery_label
from xfly_training.imitation.dagger import Dagger, draw_routes
from xfly_training.imitation.labelling import recovery_samples

STRAIGHT = route([AHEAD] * 20)
# The share of the offset that each control removes: differences of 3 q^2 - 2 q^3 at q = 0, 1/8, ..., 1.
EASING = np.array([11, 29, 41, 47, 47, 41, 29, 11]) / 256


def label(expert, cursor, pose):
    return recovery_label(expert[None], np.array([cursor]), np.array([pose], float))[0]


def collect(policy, task, simulator=None, k=8):
    return recovery_samples(policy, simulator or Corridor(), [task], np.random.default_rng(0), k)


def test_on_the_route_it_is_the_experts_own_chunk():
    controls = [AHEAD, AHEAD, LEFT, LEFT, UP, AHEAD, RIGHT, AHEAD, AHEAD, AHEAD, UP]
    expert = route(controls, start=(5, -7, 30, 3.0))
    assert_allclose(label(expert, 2, expert[2]), controls[2:10], atol=1e-12)


def test_an_offset_is_eased_away():
    controls = label(STRAIGHT, 4, [12 - 5, 8, -2, 0])  # 5 m behind, 8 m to the left, 2 m low
    assert_allclose(controls, AHEAD + EASING[:, None] * [5, -8, 2, 0], atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_it_ends_on_the_route_and_leaves_and_joins_at_nearly_the_routes_own_slope(seed):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(-100, 100, (50, 4))
    experts = poses_after(starts, rng.uniform(-1, 1, (50, 30, 4)) * [3, 3, 3, 0.5])
    rows, cursors = np.arange(50), rng.integers(22, size=50)
    offsets = rng.uniform(-1, 1, (50, 4)) * [30, 30, 10, 3]
    poses = experts[rows, cursors] + offsets
    flown = poses_after(poses, recovery_label(experts, cursors, poses))
    assert_allclose(relative(flown[:, -1], experts[rows, cursors + 8]), 0, atol=1e-9)

    path = np.concatenate([poses[:, None], flown], axis=1)[..., :3]
    beside = experts[rows[:, None], cursors[:, None] + np.arange(9), :3]
    extra = np.diff(path, axis=1) - np.diff(beside, axis=1)
    for end in 0, -1:  # a straight blend would take 32 / 256
        assert_allclose(extra[:, end], -11 / 256 * offsets[:, :3], atol=1e-9)


@pytest.mark.parametrize(("expert", "learner", "turn"), [(170, -170, -20), (-170, 170, 20), (0, 730, -10)])
def test_yaw_is_recovered_the_short_way_round(expert, learner, turn):
    hovering = route([HOVER] * 8, start=(0, 0, 0, np.radians(expert)))
    assert_allclose(np.degrees(label(hovering, 0, [0, 0, 0, np.radians(learner)])[:, 3]), turn * EASING)


def test_the_routes_own_turn_through_180_degrees_is_not_undone():
    expert = route([LEFT] * 8, start=(0, 0, 0, np.radians(100)))
    assert_allclose(label(expert, 0, expert[0]), [LEFT] * 8, atol=1e-12)


def test_where_the_route_crosses_itself_the_cursor_tells_which_way():
    corner = [LEFT] * 3
    expert = route([AHEAD] * 10 + (corner + [AHEAD] * 4) * 2 + corner + [AHEAD] * 14)
    east, south = 6, 31
    assert_allclose(expert[[east, south], :2], [[18, 0], [18, 0]], atol=1e-9)
    pose = expert[south]  # exactly on the later pass, heading and all
    assert_allclose(poses_after(pose, label(expert, south, pose))[-1], [18, -24, 0, -np.pi / 2], atol=1e-9)
    assert_allclose(poses_after(pose, label(expert, east, pose))[-1], [30, 3, 0, np.pi / 2], atol=1e-9)


def test_a_chunk_that_runs_past_the_end_holds_the_last_pose():
    assert_allclose(label(STRAIGHT, 17, STRAIGHT[17]), [AHEAD] * 3 + [HOVER] * 5, atol=1e-12)


@pytest.mark.parametrize("cursor", [20, 21, 128])
def test_once_the_cursor_has_run_out_it_aims_at_the_goal(cursor):
    assert_allclose(label(STRAIGHT, cursor, [100, 30, 0, 0]), EASING[:, None] * [-40, -30, 0, 0], atol=1e-12)


def test_collection_ends_with_stop_and_no_motion_at_the_first_anchor_inside():
    samples = collect(steady_policy(stop_logit=30), task_ahead(90))  # its own wish to stop is ignored
    assert samples.steps.tolist() == [0, 8, 16, 24]  # at 72 m
    assert samples.stop.tolist() == [False, False, False, True]
    assert_allclose(samples.controls, [[AHEAD] * 8] * 3 + [[HOVER] * 8], atol=1e-4)


@pytest.mark.parametrize("k", [3, 8])
def test_the_cursor_counts_controls_however_little_they_moved(k):
    samples = collect(steady_policy(HOVER), task_ahead(90), k=k)
    assert samples.steps.tolist() == list(range(0, 128, k))
    assert not samples.stop.any()
    assert_allclose(samples.controls[..., 0].sum(axis=1), np.minimum(3 * (samples.steps + 8), 90))


def test_flying_through_the_region_between_anchors_is_no_arrival():
    task = Task("corridor/beside", "Fly", route([AHEAD] * 12, start=(0, 0, 0, np.radians(30))))
    policy = steady_policy([6 * np.cos(np.pi / 6), -3, 0, 0])  # 48 m a chunk, to pass 18 m beside the goal
    samples = collect(policy, task)
    assert np.linalg.norm(samples.tracks[0, 5, :3] - task.goal) < 20
    assert (len(samples.steps), samples.stop.any()) == (16, False)
    last = poses_after(samples.tracks[0, 120], samples.controls[-1])[-1]
    assert_allclose(last[:3], task.goal, atol=1e-6)


def test_only_anchors_that_were_reached_and_rendered_are_kept():
    blind = Corridor(blind=lambda views: views.poses[:, 0] > 40)
    assert collect(steady_policy(), task_ahead(150), blind).steps.tolist() == [0, 8]
    assert collect(steady_policy([3, -1, 0, 0]), task_ahead(150), Corridor(wall=-20)).steps.tolist() == [
        0,
        8,
        16,
    ]
    assert collect(steady_policy([np.nan, 0, 0, 0]), task_ahead(150)).steps.tolist() == []


def test_routes_that_start_inside_the_region_are_not_collected():
    near, far = task_ahead(18), task_ahead(21)
    assert draw_routes(toy_material(None, [near, far]), Dagger(), [0]).tasks == [far]
    with pytest.raises(InputError, match="every route starts within 20 m"):
        draw_routes(toy_material(None, [near]), Dagger(), [0])


def test_cloning_says_stop_only_at_the_experts_last_step():
    short, long = route([AHEAD, LEFT, UP]), route([AHEAD] * 10)
    samples = expert_samples([Task("a/short", "Fly", short), Task("a/long", "Fly", long)])
    assert samples.steps.tolist() == [*range(4), *range(11)]
    assert np.flatnonzero(samples.stop).tolist() == [3, 14]
    assert_allclose(samples.controls[1], [LEFT, UP] + [HOVER] * 6, atol=1e-12)
    assert_allclose(samples.controls[5], controls_between(long)[1:9])
