"""Training windows and scores from training sets."""

import copy
import json
import queue
from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from training.data import bags
from training.data.bags import FORWARD, Imported
from training.data.routes import route, write_annotations, write_parquet, write_pngs
from xfly_core.cli import main
from xfly_core.errors import InputError
from xfly_core.geometry import controls_between
from xfly_policy.config import BackboneConfig, PolicyConfig
from xfly_policy.pilot import Pilot
from xfly_policy.policy import Policy
from xfly_training.data.augmentation import Augmentation
from xfly_training.data.recorded import RecordedSource, Recordings, Run, read_shares
from xfly_training.data.scoring import control_errors, score_recordings
from xfly_training.data.sources import DataSources
from xfly_training.imitation.trainer import Fit, Learner
from xfly_training.job import Job

LONG = [1, 9, 9, 9, 9, 2, 9, 9, 9, 9, 0]  # its listed frames are 0, 3, 6, 9, 12, 13, 16, 19, 22, 25, 26
LISTED = [0, 3, 6, 9, 12, 13, 16, 19, 22, 25, 26]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """One route with its listed frames, one with all 27, and a bag whose 13 controls never reach STOP."""
    root = tmp_path_factory.mktemp("recorded")
    sparse, (dense, poses) = route(LONG, "env_gs_a/b")[0], route(LONG, "env_ue_a/b")
    write_pngs(root, sparse)
    write_parquet(root, dense, poses)
    records = [sparse | {"gpt_instruction": "gs"}, dense | {"gpt_instruction": "ue"}]
    bag = bags.write_bag(root / "bag", [*bags.flight(), bags.status(bags.EPOCH + 1, "bags", "flying")])
    return [Imported(root, source).out for source in (write_annotations(root, records), bag)]


@pytest.fixture(scope="module")
def recordings(folders):
    return Recordings(folders)


def train(*arguments):
    assert main(["train", "bc", "--preset", "smoke", "--device", "cpu", *map(str, arguments)]) == 0


def evaluate(checkpoint, folder):
    scores = checkpoint / "scores.json"
    arguments = ["--checkpoint", checkpoint, "--data", folder, "--json", scores, "--k", 2]
    assert main(["eval", *map(str, arguments)]) == 0
    return json.loads(scores.read_text())


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory, folders):
    """A small policy, barely trained on the OpenFly routes with no simulator."""
    out = tmp_path_factory.mktemp("run")
    train("--sim", "none", "--data", folders[0], "--out", out, "--set", "bc.fit.steps=2")
    return out


@pytest.fixture(scope="module")
def policy(checkpoint):
    policy = Policy.load(checkpoint)
    policy.config = replace(policy.config, noise_scale=0.0)
    return policy


@pytest.fixture(scope="module")
def keyframed(policy):
    """It asks for windows as a VLM does, with three keyframes eight controls apart."""
    keyframed = copy.copy(policy)
    keyframed.config = PolicyConfig(BackboneConfig(image_size=8, keyframes=3, keyframe_period=8))
    return keyframed


def frame_numbers(images):
    return (images[..., 0, 0, 0] / 10).round().int().tolist()


def test_windows_start_on_real_frames_and_keyframes_are_the_nearest_earlier(recordings, keyframed):
    windows = RecordedSource(recordings, keyframed, {"gs": 1}).draw([0], 30, 2)
    assert set(windows.steps) == set(LISTED)
    assert frame_numbers(windows.images) == (10 * windows.steps % 256 / 10).round().tolist()
    for keyframes, run in zip(frame_numbers(windows.keyframes), windows.steps.reshape(30, 2), strict=True):
        (period,) = set(run // 8)
        assert keyframes == [[0, 0, 0], [0, 6, 6], [0, 6, 16], [6, 16, 22]][period]
    poses = recordings.episode(0).task.poses
    chunks = np.vstack([controls_between(poses), np.zeros((8, 4))])
    np.testing.assert_allclose(
        windows.controls, [chunks[step : step + 8] for step in windows.steps], atol=1e-9
    )
    np.testing.assert_array_equal(windows.tracks[0], poses)
    assert windows.stop.tolist() == (windows.steps == 26).tolist()


def test_a_flight_that_was_cut_teaches_neither_stop_nor_standing_still(recordings, keyframed):
    windows = RecordedSource(recordings, keyframed, {"bags": 1}).draw([0], 20, 2)
    assert set(windows.steps) == set(range(6))
    assert not windows.stop.any()
    assert windows.controls.any(axis=-1).all()


def test_augmentation_widens_stop_favours_the_start_and_steers_back(recordings, policy):
    augmentation = Augmentation(turn=20, stop_within=0.5, starts=0.5)
    windows = RecordedSource(recordings, policy, {"ue": 1}, augmentation).draw([0], 40, 4)
    assert windows.stop.tolist() == (windows.steps >= 23).tolist()  # 9 m or less before the end
    first = windows.controls[windows.steps == 0, 0]
    assert len(first) == pytest.approx(80, abs=20)
    np.testing.assert_allclose(np.arctan2(first[:, 1], first[:, 0]), first[:, 3], atol=1e-6)
    assert 10 < np.degrees(np.abs(first[:, 3]).max()) < 20


def test_the_next_frames_are_decoded_during_a_step(recordings, policy, monkeypatch):
    source, loads = RecordedSource(recordings, policy), queue.Queue()
    monkeypatch.setattr(
        source, "load", lambda *request: loads.put(request) or RecordedSource.load(source, *request)
    )
    learner = Learner(policy, Fit(batch=2, run=1))
    monkeypatch.setattr(learner, "backward", lambda *_: {"loaded": [loads.get(timeout=30) for _ in range(2)]})
    with closing(learner.gradients([(source, 1.0)], [[0, 0], [0, 1]])) as steps:
        assert [seed[:2] for seed, *_ in next(steps)["loaded"]] == [[0, 0], [0, 1]]


def test_the_seed_alone_fixes_a_draw(folders, keyframed):
    first, again, other = (
        RecordedSource(Recordings(folders), keyframed).draw([1, n], 6, 2) for n in (5, 5, 6)
    )
    assert torch.equal(first.images, again.images)
    assert first.steps.tolist() == again.steps.tolist() != other.steps.tolist()


@pytest.mark.parametrize(
    ("mix", "shares", "expected"),
    [
        ((), [27, 44], [11 / 44, 27 / 44, 6 / 44]),
        (("gs=3,ue=0", "bags=1", "embedded=2"), [2, 4], [0.75, 0, 0.25]),
    ],
)
def test_domains_mix_in_natural_or_given_proportions(tmp_path, folders, mix, shares, expected, keyframed):
    tasks = write_annotations(tmp_path, [route(LONG, "city_grid_1/a")[0]])
    data = DataSources(Job(out=tmp_path, data=tuple(folders), mix=mix, tasks=tasks), "cpu")
    sources = data.demonstrations(keyframed, 1, [0])
    assert [share for _, share in sources] == shares
    assert data.window_count() == 44 * sum(shares) / shares[1]
    drawn = Counter(sources[1][0].draw([0], 400, 1).instructions)
    assert [drawn[name] / 400 for name in ("gs", "ue", "Fly bags")] == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize(
    ("mix", "cause"),
    [
        ("ue", "DOMAIN=NUMBER"),
        ("ue=nan", "0 or more"),
        ("gta=1", "no domain 'gta'"),
        ("ue=1", "no share to bags, gs"),
    ],
)
def test_a_bad_mix_is_named(recordings, mix, cause):
    with pytest.raises(InputError, match=cause):
        read_shares([mix], recordings)


def test_control_errors_have_known_values():
    recorded = np.array([[FORWARD] * 8], float)
    np.testing.assert_allclose(control_errors(recorded - (1, 0, 0, 0), recorded), [(1, 0, 8)])
    turned = recorded.copy()
    turned[0, 3, 3] = np.pi
    np.testing.assert_allclose(control_errors(turned, recorded), [(0, 22.5, 24)])


def test_a_new_policy_takes_its_camera_from_the_data(policy):
    config = policy.config
    assert (config.camera.aspect, config.pitch_range) == (4 / 3, (-40, 0))  # of a tie, the first: 3DGS
    assert config.fov_range == pytest.approx((73.74, 89.93), abs=0.01)  # 16:9 frames are cropped to 4:3


def test_fine_tuning_on_bags_lowers_the_error_on_a_held_out_flight(tmp_path, checkpoint):
    sets = []
    for name, climbs in (("train", 14), ("held-out", 12)):
        bag = bags.write_bag(tmp_path / name, bags.flight(controls=[bags.UP] * climbs))
        sets.append(Imported(tmp_path, bag, "--instruction", "Climb.").out)
    settings = ["bc.fit.steps=30", "bc.tuning_rate=0.01"]
    train("--init", checkpoint, "--data", sets[0], "--out", tmp_path / "tuned", "--set", *settings)
    before, after = (evaluate(folder, sets[1]) for folder in (checkpoint, tmp_path / "tuned"))
    assert after["control_error"] < 0.7 * before["control_error"]
    assert (
        Policy.load(tmp_path / "tuned").config.control_scale == Policy.load(checkpoint).config.control_scale
    )


def test_stop_is_scored_where_it_would_first_come(recordings, policy, monkeypatch):
    monkeypatch.setattr(policy.network, "stop_logit", lambda fused: torch.zeros(len(fused.tokens)))
    scores = score_recordings(policy, recordings)
    # Legal decisions at 8, 16, 24 and 26, or at 9, 19 and 26; the last two of the first are within 20 m.
    rates = {
        name: [domain[rate] for rate in ("stop_inside", "stop_outside", "stop_never")]
        for name, domain in scores["per_domain"].items()
    }
    assert rates == {"ue": [18.75, 75, 6.25], "gs": [12.5, 75, 12.5], "bags": [None] * 3}
    assert (scores["episodes"], scores["decisions"], scores["stop_inside"]) == (3, 10, 15.625)


def test_scores_are_those_of_the_pilot_that_flies(folders, policy):
    recordings = Recordings(folders[1:])
    task = recordings.episode(0).task
    pilot, errors = Pilot(policy, [task.instruction], task.poses[:1], [0], k=4), []
    for step in (0, 4):
        windows = recordings.windows([Run(0, np.array([step]))], policy)
        errors.append(control_errors(pilot.decide(windows.images).controls, windows.controls)[0])
        pilot.advance(task.poses[None, step + 1 : step + 5])
    scores = score_recordings(policy, recordings, k=4)
    measured = [scores[name] for name in ("control_error", "yaw_error", "endpoint_error")]
    assert measured == pytest.approx(np.mean(errors, axis=0), abs=1e-3)
