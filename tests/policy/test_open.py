"""The bundled `open` checkpoint."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from xfly_core.task_files import read_tasks
from xfly_policy.base_policy import Prediction
from xfly_policy.checkpoint import BUNDLED, read_config
from xfly_policy.config import POLICIES
from xfly_policy.language.planner import landmark_of
from xfly_policy.pilot import Pilot
from xfly_policy.policy import Policy
from xfly_sim_bridge.sketch.scenes import load_scene
from xfly_sim_bridge.sketch.simulator import SketchSimulator
from xfly_sim_bridge.sketch.tasks import sketch_tasks
from xfly_training.evaluation import evaluate
from xfly_training.metrics import summarise

BENCHMARK = Path(__file__).parents[2] / "benchmarks/sites/tasks"


def test_it_is_small_and_is_what_its_preset_trains():
    config = read_config(BUNDLED["open"])
    assert sum(file.stat().st_size for file in BUNDLED["open"].iterdir()) < 15 * 2**20
    assert [(record["stage"], record["scene"]) for record in config.training] == [
        (stage, "sketch") for stage in ("bc", "dagger", "grpo")
    ]
    assert config == replace(
        POLICIES["open"], fov_range=(55, 120), pitch_range=(-45, 0), training=config.training
    )


def test_it_reaches_plain_landmarks_and_gives_up_on_a_blank_view():
    policy, tasks = Policy.load("open"), sketch_tasks("val", 60, 0)
    plain = [task for task in tasks if not task.absent and stands_out(task)][:6]
    assert summarise(plain, evaluate(policy, SketchSimulator(), plain))["sr_deployed"] > 80

    blank = np.zeros((1, 28, 28, 5), np.float32)
    blank[..., :3], blank[:, 14:, :, 3], blank[:, :14, :, 4] = 0.5, 0.003, 1
    pilot, decisions = Pilot(policy, ["Fly to the lighthouse."], np.zeros((1, 4)), [0]), []
    for _ in range(5):
        decisions.append(pilot.decide(policy.prepare(blank)))
        pilot.advance(decisions[-1].poses)
    assert [decision.gave_up[0] for decision in decisions] == [False] * 4 + [True]  # after looking all round
    assert not any(decision.stop[0] for decision in decisions)
    assert np.abs(pilot.tracks[0, :33, :3]).max() < 2


@pytest.mark.parametrize(
    ("forward", "logit", "best_match", "stop", "gave_up"),
    [
        (0, -2.0, 0.9, True, False),
        (0, -4.0, 0.9, False, False),
        (1, 9.0, 0.9, False, False),
        (0, 0.0, 0.1, False, True),
        (1, 0.0, 0.1, False, False),
    ],
)
def test_stop_counts_only_at_rest_and_on_something_like_the_thing(
    monkeypatch, forward, logit, best_match, stop, gave_up
):
    policy, chunk = Policy.load("open"), np.tile([forward, 0.0, 0.0, 0.0], (1, 8, 1))
    predicted = Prediction(
        chunk, np.full(1, logit), np.full(1, -5.0), np.ones((1, 3)), np.full(1, best_match)
    )
    monkeypatch.setattr(policy, "infer", lambda *inputs: predicted)
    pilot = Pilot(policy, ["Fly to the barn."], np.zeros((1, 4)), [0])
    pilot.advance(np.zeros((1, 8, 4)))
    decision = pilot.decide(policy.prepare(np.zeros((1, 28, 28, 5), np.float32)))
    assert (decision.stop[0], decision.gave_up[0]) == (stop, gave_up)


def stands_out(task):
    likeness = load_scene(task.scene)["things"]["likeness"][0]
    return likeness[0] > max(likeness[1:].max() + 3, 2)


@pytest.mark.parametrize("file", sorted(BENCHMARK.glob("*.json")), ids=lambda file: file.stem)
def test_the_site_benchmarks_phrases_reach_it_whole(file):
    for instruction in {task.instruction for task in read_tasks(file)}:
        assert f"fly to the {landmark_of(instruction)}." == instruction.lower()
