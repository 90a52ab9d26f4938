"""`xfly bench` measures the right work. How long that takes is not tested."""

import json

import pytest
import torch

from xfly_core import cli
from xfly_policy.backbones.loading import load_parts
from xfly_policy.config import NetworkConfig, PolicyConfig
from xfly_policy.policy import Policy
from xfly_training.bench import flight, learning
from xfly_training.bench.flight import Size, time_flight
from xfly_training.bench.stock import Stock
from xfly_training.commands.bench import describe
from xfly_training.imitation.trainer import Fit

NETWORK = NetworkConfig(width=32, heads=2, blocks=1, queries=4, controller_width=32, controller_heads=2)


@pytest.fixture
def policy(qwen):
    return Policy(PolicyConfig(qwen.config, NETWORK), "cpu", qwen)


@pytest.fixture
def clock(monkeypatch):
    """Each piece of work is done once, and takes what was added to this list meanwhile, in seconds."""
    spent = []

    def once(work, seconds):
        spent.clear()
        work()
        return sum(spent) or 1.0

    for module in flight, learning:
        monkeypatch.setattr(module, "median_seconds", once)
    return spent


def test_a_waypoint_costs_an_eighth_of_a_decision_and_a_sixteenth_of_a_refresh(policy, clock, monkeypatch):
    backbone, shapes = policy.backbone, []
    fast, decode = backbone.fast, backbone.decode

    def noted(words, keyframes):
        shapes.append((*words.shape[:2], keyframes.shape[1]))
        clock.append(0.016)
        return decode(words, keyframes)

    monkeypatch.setattr(backbone, "_fast", lambda images: clock.append(0.004) or fast(images))
    monkeypatch.setattr(backbone, "_decode", noted)
    figures = time_flight(policy, Size(batch=2, keyframes=4, tokens=128))
    assert figures == pytest.approx({"decision_ms": 4, "refresh_ms": 16, "waypoint_ms": 1.5})
    assert shapes == [(2, 128, 4)]


def test_training_is_scaled_to_the_papers_schedule(policy, clock):
    stock = Policy(
        policy.config, "cpu", Stock(policy.backbone, load_parts(policy.config.backbone.model, torch.float32))
    )
    expected = {"windows_per_second": 4, "hours": 8_491_060 / 4 / 3600}
    assert learning.time_bc(policy, Fit(batch=4)) == pytest.approx(expected)
    assert learning.time_bc(stock, Fit(batch=4, run=1)) == pytest.approx(expected)
    assert learning.time_grpo(policy, tasks=1) == pytest.approx({"update_seconds": 48, "hours": 40})


def test_a_checkpoint_is_timed_beside_the_stock_model(policy, clock, tmp_path, capsys):
    policy.save(tmp_path / "policy")
    arguments = ["--checkpoint", tmp_path / "policy", "--device", "cpu", "--json", tmp_path / "bench.json"]
    assert cli.main(["bench", *map(str, arguments)]) == 0
    rows = json.loads((tmp_path / "bench.json").read_text())["figures"]
    sizes = [(row["keyframes"], row["tokens"]) for row in rows if row["kind"] == "flight" and row["stock"]]
    assert sizes == [(4, 128), (1, 20), (1, 300), (4, 20), (4, 300)]
    (difference,) = (row for row in rows if row.pop("kind") == "difference")
    assert max(difference.values()) < 1e-4
    assert "Batch 1, 4 keyframes, 128 tokens" in capsys.readouterr().out


def test_a_gain_is_above_one_for_times_and_for_paces():
    ours, stock = {"windows_per_second": 100, "hours": 5}, {"windows_per_second": 25, "hours": 20}
    assert describe({"kind": "bc", "ours": ours, "stock": stock}).count(" 4.0x") == 2
    assert describe({"kind": "bc", "ours": ours, "stock": None}).endswith("stock: out of memory")


def test_the_paper_preset_is_not_built_on_a_cpu(capsys):
    assert cli.main(["bench", "--preset", "paper", "--device", "cpu"]) == 2
    assert "needs a GPU" in capsys.readouterr().err
