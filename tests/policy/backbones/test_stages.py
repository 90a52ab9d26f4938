"""Both VLM presets through every stage, evaluation and the policy node."""

import json
import os
from unittest.mock import patch

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from xfly_core import cli
from xfly_core.task_files import write_tasks
from xfly_policy.checkpoint import WEIGHTS, read_config
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_training.job import STAGES, Job
from xfly_training.training import train

CITY = "city_grid_1"
BRIEFLY = (
    *("policy.backbone.image_size=64", "policy.backbone.layer=3", "policy.network.blocks=1"),
    *("policy.network.width=48", "policy.network.queries=4", "policy.network.controller_width=32"),
    *("bc.routes=4", "bc.fit.batch=8", "bc.fit.steps=3", "bc.fit.rate=1e-2"),
    *("dagger.routes=2", "dagger.fit.batch=4", "dagger.fit.steps=1"),
    *("grpo.tasks=1", "grpo.attempts=4", "grpo.mix.pool=8", "grpo.fit.steps=1"),
    *("grpo.selection.routes=0", "grpo.calibration_routes=0"),
)
ONE_ROUND = "dagger.rounds=1", "dagger.epochs=1", "dagger.validation_windows=2"


@pytest.fixture(scope="module", params=["paper", "small"])
def run(request, qwen_folder, tmp_path_factory):
    """The paper's recipe on the random Qwen3.5, and ours on SmolVLM's real weights."""
    if request.param == "paper":
        recipe, changes = "paper", (f"policy.backbone.model={qwen_folder}", *ONE_ROUND)
    else:
        recipe, changes = "ours", ("grpo.reward.progress=0.03", "grpo.spread_floor=0.01")  # it never arrives
    out = tmp_path_factory.mktemp("runs") / request.param
    train("all", Job(out=out, preset=request.param, recipe=recipe, scene=CITY, set=BRIEFLY + changes))
    return out


def test_each_stage_trains_what_reads_the_vlm(run):
    assert len(read_config(run).training) == len(STAGES)
    weights = [load_file(run / stage / WEIGHTS) for stage in STAGES]
    for name in "text_input.1.weight", "keyframe_input.1.weight", "frame_input.weight":
        assert not torch.equal(weights[0][name], weights[1][name]), name
        assert not torch.equal(weights[1][name], weights[2][name]), name


def test_it_is_evaluated(run, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    tasks, scores = tmp_path / "tasks.json", tmp_path / "scores.json"
    write_tasks(tasks, flown := make_tasks("val", 2, 0, CITY))
    assert cli.main(["eval", "--tasks", str(tasks), "--checkpoint", str(run), "--json", str(scores)]) == 0
    found = json.loads(scores.read_text())
    assert found["episodes"] == 2 and sum(found["outcomes"].values()) == pytest.approx(100)
    at_the_start = np.mean([np.linalg.norm(task.goal[:3] - task.start[:3]) for task in flown])
    assert abs(found["ne"] - at_the_start) > 0.01


def test_the_policy_node_answers_images_with_chunks(run, ros_domain):
    from xfly_training.ros.latency import time_node

    with patch.dict(os.environ):
        figures = time_node(run, "cpu", missions=1)  # returns only once it has had chunks
    assert 0 < figures["median_ms"] <= figures["p95_ms"] and figures["peak_mb"] > 100
