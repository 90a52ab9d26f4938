"""Checkpoints of format 1 must keep opening, and keep deciding as they did.

format_1.json holds two configs, the shapes of their weights, and the chunk and STOP logit that they gave.
`PYTHONPATH=tests python tests/policy/test_format.py` writes the same for the current format.
"""

import json
import tempfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from training.evaluation.steady import AHEAD, HOVER, LEFT, UP, route
from training.grpo.toys import Pixels, toy_policy
from xfly_policy import checkpoint
from xfly_policy.pilot import Pilot
from xfly_policy.policy import Policy

TRACK = route(([AHEAD] * 9 + [LEFT, LEFT, UP, HOVER]) * 2, start=(40, -70, 30, 2.5))


def write(folder, config, shapes):
    """Each weight is a wave that its name picks, so that none need be stored."""
    weights = {
        name: 0.4 * np.sin(zlib.crc32(name.encode()) + np.arange(np.prod(shape)) ** 2).reshape(shape)
        for name, shape in shapes.items()
    }
    (folder / "config.json").write_text(json.dumps(config))
    save_file(weights, folder / "weights.safetensors")


def last_decision(policy):
    pilot = Pilot(policy, ["Left, then up."], TRACK[:1], [0])
    pilot.noise[:] = np.sin(np.arange(32).reshape(8, 4))  # NumPy may change its own stream
    for step in 0, 8, 16, 24:
        decision = pilot.decide(
            policy.prepare(np.arange(12, dtype=np.uint8).reshape(1, 2, 2, 3) * (step // 2))
        )
        pilot.advance(TRACK[None, step + 1 : step + 9])
    return [*decision.controls[0, [0, -1]].ravel(), decision.stop_logit[0]]


@pytest.mark.parametrize("kind", ["encoders", "vlm"])
def test_format_1_opens_and_decides_as_it_did(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("xfly_policy.policy.load_backbone", Pixels)
    pinned = json.loads(Path(__file__).with_name("format_1.json").read_text())[kind]
    write(tmp_path, pinned["config"], pinned["shapes"])
    assert last_decision(Policy.load(tmp_path)) == pytest.approx(pinned["decision"], abs=1e-4)


def pin(keyframes):
    toy = toy_policy(keyframes)
    network = (
        toy.config.network if keyframes else replace(toy.config.network, queries=0, text_blocks=1, trail=True)
    )
    policy = Policy(replace(toy.config, network=network, control_scale=(3, 1, 1, 0.2)), backbone=toy.backbone)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "saved")
        policy.save(folder)
        config = json.loads((folder / checkpoint.CONFIG).read_text())
        shapes = {name: list(weight.shape) for name, weight in checkpoint.read_weights(folder).items()}
        write(folder, config, shapes)
        policy.network.load_state_dict(checkpoint.read_weights(folder))
    return {"config": config, "shapes": shapes, "decision": np.round(last_decision(policy), 6).tolist()}


if __name__ == "__main__":
    pins = json.dumps({"encoders": pin(keyframes=False), "vlm": pin(keyframes=True)})
    Path(__file__).with_name(f"format_{checkpoint.FORMAT}.json").write_text(pins + "\n")
