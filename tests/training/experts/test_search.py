import numpy as np
import pytest
import torch

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.geometry import MAX_STEP, MAX_TURN, poses_after
from xfly_core.tasks import Task
from xfly_policy.config import POLICIES
from xfly_policy.policy import Policy
from xfly_sim_bridge.sketch.simulator import SketchSimulator
from xfly_sim_bridge.sketch.tasks import sketch_tasks
from xfly_training.data.batches import observe
from xfly_training.data.mapped import MappedSource
from xfly_training.data.samples import Routes, Samples
from xfly_training.experts.search import Searches, looked_round, search_label
from xfly_training.imitation.searching import search_demonstrations
from xfly_training.rollout.flying import fly

START = np.array([[0.0, 0, 30, 0]])
SQUARE = np.array([[90.0, -10], [110, -10], [110, 10], [90, 10]])


def label(pose, looked=True, wall=lambda points: np.zeros(points.shape[:-1], bool), fov=90):
    """The pose that the chunk ends at, and STOP."""
    searches = Searches.of(
        [Task("site/0", "Fly to the shed.", START, camera=Camera(fov=fov), outline=SQUARE)]
    )
    poses = np.array([pose], float)
    controls, stop = search_label(searches, poses, np.array([looked]), lambda _, paths: wall(paths[:, 1:]))
    return poses_after(poses, controls)[0, -1].tolist(), stop[0]


def test_it_turns_by_most_of_a_frame_until_it_has_seen_all_round():
    assert label(START[0], looked=False, fov=100) == (pytest.approx([0, 0, 30, np.radians(82)]), False)
    track = np.array([[[0, 0, 30, np.radians(74 * turns)] for turns in range(6)]])
    searches = Searches.of([Task("site/0", "Fly to the shed.", START, absent=True)])
    assert looked_round(searches, track)[0].tolist() == [False] * 4 + [True] * 2


def test_it_turns_to_the_landmark_and_flies_in_the_same_chunk():
    assert label([0, 0, 30, np.pi / 2]) == (pytest.approx([15, 0, 30, 0], abs=1e-9), False)


def test_it_flies_on_over_a_low_landmark_and_stands_off_from_a_tall_one():
    assert label([76, 0, 30, 0]) == (pytest.approx([96, 0, 30, 0]), True)
    assert label([70, 0, 30, 0], wall=lambda points: points[..., 0] > 89) == (
        pytest.approx([79, 0, 30, 0]),
        False,
    )


def test_it_goes_round_what_is_in_the_way_or_else_climbs():
    def mast(points):
        return np.hypot(points[..., 0] - 30, points[..., 1] - 2) < 3

    assert label(START[0], wall=mast)[0][3] == pytest.approx(np.radians(-20))
    enclosed = label(START[0], wall=lambda points: np.hypot(points[..., 0], points[..., 1]) > 20)
    assert enclosed == (pytest.approx([0, 0, 42, 0]), False)


def test_routes_without_outlines_are_refused():
    with pytest.raises(InputError, match="--landmarks"):
        Searches.of([Task("city/0", "Fly.", START)])


def test_the_expert_reaches_every_landmark_within_its_limits_and_never_stops_for_an_absent_one():
    tasks = sketch_tasks("val", 100, 0)
    samples = search_demonstrations(SketchSimulator(), tasks, np.random.default_rng(0))
    assert set(samples.flights[samples.stop]) == {row for row, task in enumerate(tasks) if not task.absent}
    assert np.linalg.norm(samples.controls[..., :3], axis=-1).max() <= MAX_STEP + 1e-6
    assert np.abs(samples.controls[..., 3]).max() <= MAX_TURN + 1e-6


def test_training_shows_the_network_what_the_pilot_saw():
    torch.manual_seed(0)
    policy, simulator, tasks = Policy(POLICIES["open"]), SketchSimulator(), sketch_tasks("val", 2, 0)
    flights = fly(
        policy,
        simulator,
        tasks,
        np.arange(2),
        finished=lambda _, rows, depth: depth >= rows + 1,
        may_give_up=False,
    )
    rows, depths = np.nonzero(flights.made)
    labels = np.zeros((len(rows), 8, 4)), np.zeros(len(rows), bool)
    batch = MappedSource(
        Samples(Routes(tasks), flights.tracks, rows, 8 * depths, *labels), simulator, policy, [0]
    ).draw([0], 6, 1)
    with torch.no_grad():
        logits = policy.network.stop_logit(policy.network(observe(policy, batch)))
    drawn = (batch.tracks[:, 0] == tasks[1].start).all(axis=1).astype(int)
    assert batch.steps.max() == 16
    assert logits.numpy() == pytest.approx(flights.stop_logit[drawn, batch.steps // 8], abs=1e-4)
