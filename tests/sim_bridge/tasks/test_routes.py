"""The shape of the routes in every split, checked from their poses and from rendered frames."""

from functools import cache

import numpy as np
import pytest

from xfly_core.camera import Camera
from xfly_core.geometry import MAX_STEP, MAX_TURN, SUCCESS_RADIUS, controls_between, distance, step_lengths
from xfly_sim_bridge.embedded.city import appearance
from xfly_sim_bridge.embedded.city.cities import load_scene
from xfly_sim_bridge.embedded.city.clearance import blocked
from xfly_sim_bridge.embedded.city.outlines import signed_distance
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.embedded.splits import CITIES, make_tasks
from xfly_sim_bridge.simulator import Views

each_split = pytest.mark.parametrize("split", CITIES)
TURN_DEGREES = {
    "straight": (-15, 15),
    "slight_left": (15, 55),
    "left": (55, 120),
    "slight_right": (-55, -15),
    "right": (-120, -55),
}
CLIMB_METRES = {"level": (0, 0), "up": (9, 18), "down": (-18, -9)}


@cache
def tasks_of(split):
    return make_tasks(split, 1000, 0)


def legs_of(task):
    """Each leg, with the poses at which it starts, begins to fly forward and ends, and its controls."""
    controls = controls_between(task.poses)
    forward = np.concatenate([[0], controls[:, 0] > 1, [0]])
    begins, ends = np.flatnonzero(np.diff(forward) > 0), np.flatnonzero(np.diff(forward) < 0)
    for leg, start, begin, end in zip(task.legs, [0, *ends[:-1]], begins, ends, strict=True):
        yield leg, task.poses[[start, begin, end]], controls[start:end]


def buildings_shown(task_poses, size):
    """The (views, size, size) building indices seen from (task, pose) pairs."""
    scenes, poses = [task.scene for task, _ in task_poses], np.array([pose for _, pose in task_poses])
    views = Views.through([Camera()] * len(poses), scenes, poses, np.zeros(len(poses), int), (size, size))
    return EmbeddedSimulator().render(views).building


@each_split
def test_routes_are_shaped_like_openflys(split):
    tasks = tasks_of(split)
    legs = np.array([len(task.legs) for task in tasks])
    lengths = np.array([step_lengths(task.poses).sum() for task in tasks])
    assert set(legs) == {1, 2, 3, 4}
    assert (legs >= 2).mean() >= 0.68
    assert 30 <= lengths.min() <= lengths.max() <= 250
    assert np.median(lengths) >= 120
    assert min(distance(task.start, task.goal) for task in tasks) >= 30
    assert np.mean([np.ptp(task.poses[:, 2]) > 0 for task in tasks]) >= 0.4
    assert max(len(task.poses) - 1 for task in tasks) <= 100
    assert len({task.name for task in tasks}) == len({task.instruction for task in tasks}) == len(tasks)


@each_split
def test_flying_blind_rarely_succeeds(split):
    starts = np.array([task.start for task in tasks_of(split)])
    goals = np.array([task.goal for task in tasks_of(split)])
    ahead = np.stack([np.cos(starts[:, 3]), np.sin(starts[:, 3]), np.zeros(len(starts))], axis=1)
    rates = [(distance(starts[:, :3] + far * ahead, goals) < SUCCESS_RADIUS).mean() for far in range(250)]
    assert rates[0] == 0
    assert max(rates) <= 0.1


@each_split
def test_legs_say_what_the_poses_do(split):
    for task in tasks_of(split)[:400]:
        scene = load_scene(task.scene)
        walls, first = scene.footprints
        assert len({leg.building for leg in task.legs}) == len(task.legs)
        for leg, (_, begin, end), controls in legs_of(task):
            moved = np.abs(controls) > 1e-9
            assert (moved.sum(axis=1) == 1).all() and not moved[:, 1].any()
            assert (np.abs(controls) <= np.array([MAX_STEP] * 3 + [MAX_TURN]) + 1e-9).all()
            (right, left), (low, high) = TURN_DEGREES[leg.turn], CLIMB_METRES[leg.climb]
            assert right + 2 < np.degrees(controls[:, 3].sum()) < left - 2
            assert low <= round(controls[:, 2].sum(), 6) <= high
            assert not blocked(scene.geometry, *begin[:3], *end[:3], 5.0)
            assert (
                9 <= signed_distance(walls[first[leg.building] : first[leg.building + 1]], *end[:2]) <= 15.6
            )
            assert appearance.COLOURS[scene.colour[leg.building]] in leg.landmark


@each_split
def test_the_expert_never_collides(split):
    tasks = tasks_of(split)
    paths = np.array([task.poses[np.minimum(np.arange(101), len(task.poses) - 1)] for task in tasks])
    assert not EmbeddedSimulator().collides([task.scene for task in tasks], paths).any()


@each_split
def test_landmarks_show_in_the_frame_and_stand_out_from_similar_buildings(split):
    tasks = tasks_of(split)[:: len(CITIES[split])][:20] + tasks_of(split)[1 :: len(CITIES[split])][:20]
    legs = [(task, leg, poses[1]) for task in tasks for leg, poses, _ in legs_of(task)]
    frames = buildings_shown([(task, pose) for task, _, pose in legs], 112)
    similar = []
    for (task, leg, _), frame in zip(legs, frames, strict=True):
        scene, own = load_scene(task.scene), leg.building
        columns = np.flatnonzero((frame == own).any(axis=0))
        assert len(columns) >= 7 and (frame == own).sum() >= 50
        assert columns[0] < 56 <= columns[-1]

        shown, pixels = np.unique(frame[(frame >= 0) & (frame != own)], return_counts=True)
        others = shown[pixels >= 16]
        colour, facade, size, roof = (
            look[others] == look[own] for look in (scene.colour, scene.facade, scene.size, scene.roof)
        )
        assert not (colour & facade & size & (roof | (" and " not in leg.landmark))).any()
        similar.append((colour | facade).any())
    assert np.mean(similar) >= 0.7
