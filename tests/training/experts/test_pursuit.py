"""A route's legs, a track's progress along them, and our own recovery label."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from training.evaluation.steady import AHEAD, DOWN, HOVER, LEFT, RIGHT, UP, route, steady_policy
from training.grpo.toys import Corridor, task_ahead
from xfly_core.geometry import CONTROL_BUDGET, MAX_STEP, MAX_TURN, distance, poses_after
from xfly_core.tasks import Task
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_training.data.samples import Routes
from xfly_training.experts.pursuit import pursuit_label
from xfly_training.imitation.labelling import STOP_RADIUS, pursuit_samples

CORNER = [AHEAD] * 20 + [LEFT] * 3 + [UP] * 3 + [AHEAD] * 15  # 60 m east, then 9 m up and 45 m north


def routes_of(*controls):
    return Routes([Task("open/air", "Fly", route(each)) for each in controls])


def progress_at_end(routes, tracks):
    return routes.progress(tracks, np.arange(len(tracks)), np.full(len(tracks), tracks.shape[1] - 1))


def labels(routes, tracks, world=None):
    def collides(paths):
        return (world or Corridor()).collides(routes.scenes.tolist(), paths)

    return pursuit_label(*routes.legs, progress_at_end(routes, tracks), tracks[:, -1], collides)


def label_after(flown, expert=CORNER, start=(0, 0, 0, 0)):
    return labels(routes_of(expert), route(flown, start)[None])[0]


@pytest.fixture(scope="module")
def city_routes():
    return Routes(make_tasks("val", 200, 1, scene="city_grid_100"))


def test_a_leg_is_its_end_direction_and_length():
    legs, counts = routes_of(CORNER, [RIGHT] * 3 + [AHEAD] * 2).legs
    assert counts.tolist() == [2, 1]
    assert_allclose(legs[0], [[60, 0, 0, 1, 0, 60], [60, 45, 9, 0, 1, 45]], atol=1e-9)
    assert_allclose(legs[1, 0], [0, -6, 0, 0, -1, 6], atol=1e-9)


def test_a_climb_parts_two_legs_and_a_landing_is_one_of_no_length():
    legs, _ = routes_of([AHEAD] * 2 + [UP] + [AHEAD] + [DOWN] * 4).legs
    assert_allclose(legs[0], [[6, 0, 0, 1, 0, 6], [9, 0, 3, 1, 0, 3], [9, 0, -9, 1, 0, 0]])


def test_the_legs_found_in_poses_are_those_that_the_instruction_tells(city_routes):
    legs, counts = city_routes.legs
    assert counts.tolist() == [len(task.legs) for task in city_routes.tasks]
    assert_allclose(legs[np.arange(len(legs)), counts - 1, :3], [task.goal for task in city_routes.tasks])


@pytest.mark.parametrize(
    ("flown", "leg", "under_way"),
    [
        ([HOVER], 0, False),
        (CORNER[:19], 0, True),
        (CORNER[:20], 1, False),
        (CORNER[:27], 1, True),
        (CORNER + [AHEAD] * 30, 1, True),  # there is no leg after the last
        ([AHEAD] * 16 + [LEFT], 1, False),  # a turn 12 m short of the corner takes it
        ([AHEAD] * 10 + [LEFT], 0, True),  # one 30 m short does not
        (CORNER[:20] + [[-3, 0, 0, 0]] * 10, 1, False),  # a leg once flown stays flown
    ],
)
def test_progress_along_the_legs(flown, leg, under_way):
    progress = progress_at_end(routes_of(CORNER), route(flown)[None])
    assert (progress.leg[0], progress.under_way[0]) == (leg, under_way)


def test_progress_never_reads_the_future(city_routes):
    rows, steps = np.arange(200), np.full(200, 21)
    whole = city_routes.progress(city_routes.poses, rows, steps)
    assert np.array_equal(whole, city_routes.progress(city_routes.poses[:, :22].copy(), rows, steps))


def test_a_learner_that_lags_is_given_ordinary_steps():
    assert_allclose(label_after([HOVER] * 40), [AHEAD] * 8, atol=1e-6)


def test_after_a_turn_toward_the_unseen_it_waits_for_a_frame_and_then_flies_on():
    chunk = [AHEAD] + [LEFT] * 3 + [UP] * 3 + [HOVER]
    assert_allclose(label_after(CORNER[:19]), chunk, atol=1e-6)
    assert_allclose(label_after(CORNER[:19] + chunk), [AHEAD] * 8, atol=1e-6)


def test_it_halts_at_the_goal_and_backs_up_from_beyond_it():
    assert_allclose(label_after(CORNER[:-2]), [AHEAD] * 2 + [HOVER] * 6, atol=1e-6)
    assert_allclose(label_after([*CORNER, AHEAD]), [[-3, 0, 0, 0]] + [HOVER] * 7, atol=1e-6)


def test_it_aims_at_the_landmark_unless_something_stands_in_that_line():
    class Obstacle:
        def collides(self, scenes, paths):
            return np.maximum(paths[:, 1:, 0], paths[:, :-1, 0]) > 20

    routes, track = routes_of([AHEAD] * 40), route([AHEAD], start=(0, 8, 0, 0))[None]
    free, blocked = (
        poses_after(track[0, -1], labels(routes, track, world)[0]) for world in (None, Obstacle())
    )
    assert_allclose(free[:, 1], 8 * (134 - free[:, 0]) / 131)  # the landmark is 14 m beyond the leg's end
    assert 0 < blocked[-1, 1] < 2  # back on the expert's line, which is known to be clear


@pytest.mark.parametrize(("k", "gust"), [(8, 0), (3, 0), (8, 1)])
def test_following_it_is_flyable_and_reaches_the_goal(city_routes, k, gust):
    city, rng = EmbeddedSimulator(), np.random.default_rng(0)
    tracks = city_routes.poses[:, :1]
    while tracks.shape[1] <= CONTROL_BUDGET:
        controls = labels(city_routes, tracks, city)
        assert np.hypot(controls[..., 0], controls[..., 1]).max() <= MAX_STEP + 1e-9
        assert (np.abs(controls[..., 2:]) <= np.array([MAX_STEP, MAX_TURN]) + 1e-9).all()
        drift = gust * rng.normal(size=(200, 1, 4)) * [1.5, 1.5, 0.5, 0.1] * np.linspace(0, 1, k)[:, None]
        tracks = np.concatenate([tracks, poses_after(tracks[:, -1], controls[:, :k]) + drift], axis=1)
    nearest = distance(tracks[:, ::k], city_routes.poses[:, -1:]).min(axis=1)
    assert nearest.max() < (STOP_RADIUS if gust else MAX_STEP)
    assert city.collides(city_routes.scenes.tolist(), tracks).any(axis=1).mean() <= (0.02 if gust else 0)


def test_collection_says_stop_only_well_inside_the_region_and_ends_once_lost():
    tasks = [task_ahead(metres) for metres in range(60, 96, 3)]
    samples = pursuit_samples(steady_policy(), Corridor(), tasks, np.random.default_rng(0), 8)
    poses, goals = samples.tracks[samples.flights, samples.steps], samples.routes.poses[samples.flights, -1]
    assert samples.stop.any()
    assert samples.stop.tolist() == (distance(poses, goals) < 12).tolist()
    assert (poses - goals)[:, 0].max() < 30 + 24 + 10  # past the end, by one more chunk and a gust
