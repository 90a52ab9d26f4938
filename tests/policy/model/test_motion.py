from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from training.evaluation.steady import AHEAD, HOVER, LEFT, UP, route
from xfly_core.geometry import poses_after
from xfly_policy.config import ENCODERS, PolicyConfig
from xfly_policy.model.motion import keyframe_steps
from xfly_policy.model.network import observe_motion

CONFIG = PolicyConfig(control_scale=(3.0, 1.0, 1.5, 0.25))
RNG = np.random.default_rng(0)
CONTROLS = np.array([AHEAD, AHEAD, AHEAD, LEFT, UP, HOVER])[RNG.integers(6, size=(24, 16)).repeat(8, axis=1)]
CONTROLS += 0.02 * RNG.normal(size=CONTROLS.shape)
STEPS = np.array([0, 1, 7, 8, 9, 127, 128, *RNG.integers(128, size=17)])


def tracks_from(starts):
    return np.concatenate([starts[:, None], poses_after(starts, CONTROLS)], axis=1)


def motion(tracks, steps):
    steps = np.array(steps)
    return observe_motion(tracks, steps, steps[:, None] // 16 * 16, CONFIG, torch.device("cpu"))


def assert_same(one, other, atol=1e-4):
    for name, part in one._asdict().items():
        assert part.isfinite().all()
        assert_allclose(part, getattr(other, name), atol=atol, err_msg=name)


def test_motion_tells_nothing_of_where_in_the_world_the_flight_is():
    rng = np.random.default_rng(1)
    far_away = rng.uniform(-1, 1, (24, 4)) * [5e6, 5e6, 3e3, 10]  # as in UTM coordinates
    assert_same(motion(tracks_from(np.zeros((24, 4))), STEPS), motion(tracks_from(far_away), STEPS))


def test_motion_never_reads_the_future():
    tracks = tracks_from(np.ones((24, 4)))
    future = (np.arange(129) > STEPS[:, None])[..., None]
    for other in np.nan, np.random.default_rng(2).uniform(-50, 50, tracks.shape):
        assert_same(motion(tracks, STEPS), motion(np.where(future, other, tracks), STEPS), atol=0)


def test_a_flights_motion_is_the_same_alone_as_in_a_batch():
    tracks = tracks_from(np.ones((24, 4)))
    batch = motion(tracks, STEPS)
    for row, step in enumerate(STEPS):
        own = type(batch)(*(part[row, None] for part in batch))
        assert_same(motion(tracks[row, None, : step + 1], [step]), own, atol=1e-6)


def test_history_holds_the_executed_controls_scaled_with_empty_slots_masked():
    track = route([AHEAD, LEFT, UP], start=(100, 200, 30, 3.0))  # the turn crosses 180 degrees
    known = [[0] * 5] * 5 + [[1, 0, 0, 0, 1], [0, 0, 0, np.pi / 6 / 0.25, 1], [0, 0, 2, 0, 1]]
    assert_allclose(motion(track[None], [3]).history[0], known, atol=1e-5)


def test_the_ego_state():
    track = route([AHEAD] * 7 + [[0, 1.5, 0, np.pi / 6]], start=(100, 200, 30, -2.0))
    ego = motion(track[None], [8]).ego[0].numpy()
    assert_allclose(ego[:7], [0, 1.5, 0, 0.5, 0.75**0.5, 0.5, np.pi / 6 / 0.25], atol=1e-5)
    assert_allclose(ego[7:] / ego[7], [1, 1.5 / 21, 0], atol=1e-5)  # from the start, in the start's frame


def test_the_anchor_token_holds_only_what_came_after_the_slow_cache():
    tracks = np.array([route(before * 16 + [AHEAD, LEFT, UP, AHEAD]) for before in ([AHEAD], [LEFT])])
    anchor = motion(tracks, [20, 20]).anchor
    assert_allclose(anchor[0], anchor[1], atol=1e-5)
    assert_allclose(anchor[0, -3:], [0.5, 0.75**0.5, 4 / 16], atol=1e-5)


@pytest.mark.parametrize(
    ("step", "k", "taken", "real"),
    [
        (0, 8, [0, 0, 0, 0], 1),
        (15, 1, [0, 0, 0, 0], 1),
        (16, 8, [0, 16, 16, 16], 2),
        (56, 8, [0, 16, 32, 48], 4),
        (64, 8, [16, 32, 48, 64], 4),
        (36, 3, [0, 18, 36, 36], 3),  # only an anchor has a frame
    ],
)
def test_the_latest_four_keyframes(step, k, taken, real):
    steps, counts = keyframe_steps(np.array([step]), CONFIG, k)
    assert (steps.tolist(), counts.tolist()) == ([taken], [real])


def test_encoders_read_the_instruction_once():
    assert not keyframe_steps(np.arange(129), replace(CONFIG, backbone=ENCODERS))[0].any()
