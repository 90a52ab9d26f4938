import json
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

from training.grpo.toys import Pixels, toy_policy
from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_policy.checkpoint import CONFIG, WEIGHTS, fingerprint
from xfly_policy.policy import Policy

GONE = object()


@pytest.fixture(autouse=True)
def toy_backbone(monkeypatch):
    monkeypatch.setattr("xfly_policy.policy.load_backbone", Pixels)


@pytest.fixture
def folder(tmp_path):
    toy_policy().save(tmp_path / "saved")
    return tmp_path / "saved"


def edit(folder, path, value):
    level = config = json.loads((folder / CONFIG).read_text())
    *parents, name = path.split(".")
    for parent in parents:
        level = level[parent]
    level[name] = value
    if value is GONE:
        del level[name]
    (folder / CONFIG).write_text(json.dumps(config))


def assert_refused(folder, cause):
    with pytest.raises(InputError) as refusal:
        Policy.load(folder)
    (line,) = str(refusal.value).splitlines()
    assert cause in line
    assert str(folder) in line


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("keyframes", [False, True])
def test_a_policy_survives_a_round_trip(tmp_path, keyframes, dtype):
    policy = toy_policy(keyframes)
    record = {"stage": "bc", "tasks": "café.json", "settings": {"steps": None}}
    policy.config = replace(policy.config, camera=Camera(16 / 9, 80, -45), training=[record])
    policy.save(tmp_path / "saved", dtype)
    assert sorted(path.name for path in (tmp_path / "saved").iterdir()) == [
        "config.json",
        "weights.safetensors",
    ]
    loaded = Policy.load(str(tmp_path / "saved"))
    assert loaded.config == policy.config
    assert not loaded.network.training
    rounded = {name: weight.to(dtype).float() for name, weight in policy.network.state_dict().items()}
    torch.testing.assert_close(dict(loaded.network.state_dict()), rounded, rtol=0, atol=0)


def test_a_checkpoint_is_never_overwritten(folder):
    before = fingerprint(folder)
    with pytest.raises(InputError, match="never overwritten"):
        toy_policy(stop_bias=5).save(folder)
    assert fingerprint(folder) == before


@pytest.mark.parametrize(("bias", "dtype"), [(float("nan"), torch.float32), (1e5, torch.float16)])
def test_weights_that_are_not_finite_are_never_written(tmp_path, bias, dtype):
    with pytest.raises(InputError, match="not finite"):
        toy_policy(stop_bias=bias).save(tmp_path / "saved", dtype)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_that_was_saved_on_windows_reads_the_same(folder, encoding):
    (folder / CONFIG).write_text((folder / CONFIG).read_text(), encoding, newline="\r\n")
    assert Policy.load(folder).config == toy_policy().config


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        (CONFIG, None, "is not a checkpoint: it has no config.json"),
        (CONFIG, lambda data: data[: len(data) // 2], "config.json cannot be read"),
        (CONFIG, lambda data: b"\x80\x04\x95 a pickle", "config.json cannot be read"),
        (CONFIG, lambda data: b"[]", "X-Fly did not write it"),
        (CONFIG, lambda data: b'{"model_type": "bert"}', "X-Fly did not write it"),
        (WEIGHTS, None, "weights.safetensors cannot be read"),
        (WEIGHTS, lambda data: b"", "weights.safetensors cannot be read"),
        (WEIGHTS, lambda data: data[:-1], "weights.safetensors cannot be read"),
        (WEIGHTS, lambda data: b"version https://git-lfs.github.com/spec/v1\n", "safetensors cannot be read"),
    ],
)
def test_a_broken_file_is_named(folder, name, damage, cause):
    if damage:
        (folder / name).write_bytes(damage((folder / name).read_bytes()))
    else:
        (folder / name).unlink()
    assert_refused(folder, cause)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("format", 3, "it has format 3, and this X-Fly reads 1 to 2; upgrade X-Fly"),
        ("format", "1", "it has format '1'"),
        ("network.experts", 4, "unknown field `network.experts`"),
        ("camera", GONE, "lacks the field `camera`"),
        ("network.flow_steps", GONE, "lacks the field `network.flow_steps`"),
        ("network", [], "`network` should be an object"),
        ("network.width", "16", "`network.width` should be a valid integer"),
        ("network.flow_steps", 6.5, "`network.flow_steps` should be a valid integer"),
        ("network.blocks", True, "`network.blocks` should be a valid integer"),
        ("network.trail", "false", "`network.trail` should be a valid boolean"),
        ("backbone.model", None, "`backbone.model` should be a valid string"),
        ("backbone.text_model", 3, "`backbone.text_model` should be a valid string"),
        ("backbone.kind", "clip", "`backbone.kind` must be vlm or encoders"),
        ("noise_scale", "0.5", "`noise_scale` should be a valid number"),
        ("control_scale", 3, "`control_scale` should be a valid array"),
        ("control_scale", [3, 1, 1, float("inf")], "`control_scale.3` should be a finite number"),
        ("training", ["bc"], "`training.0` should be an object"),
        ("control_scale", [3, 1, 1], "it lacks `control_scale.3`"),
        ("fov_range", [90], "it lacks `fov_range.1`"),
        ("camera.fov", 0, "field of view must be from 1 to 179"),
        ("network.flow_steps", 0, "`network.flow_steps` should be greater than 0, not 0"),
        ("network.width", -16, "`network.width` should be greater than 0, not -16"),
        ("network.heads", 3, "width 16 is no multiple of 3 heads"),
        ("backbone.keyframe_period", 0, "keyframe_period` should be greater than 0"),
        ("backbone.text_model", None, "encoders need a `backbone.text_model`"),
        ("network.width", 32, "do not fit its config: size mismatch"),
        ("network.blocks", 2, "do not fit its config: Missing key"),
        ("network.queries", 0, "do not fit its config: Unexpected key"),
    ],
)
def test_a_config_that_is_newer_wrong_or_for_other_weights_is_refused(folder, path, value, cause):
    edit(folder, path, value)
    assert_refused(folder, cause)


def test_weights_that_are_not_finite_are_refused(folder):
    weights = {name: weight.clone() for name, weight in load_file(folder / WEIGHTS).items()}
    weights[min(weights)].view(-1)[0] = torch.inf
    save_file(weights, folder / WEIGHTS)
    assert_refused(folder, "not finite")


def test_the_fingerprint_follows_the_weights_and_the_config(folder, tmp_path):
    toy_policy().save(tmp_path / "same")
    toy_policy(stop_bias=5).save(tmp_path / "other")
    assert fingerprint(folder) == fingerprint(tmp_path / "same") != fingerprint(tmp_path / "other")
    edit(folder, "noise_scale", 1)
    assert fingerprint(folder) != fingerprint(tmp_path / "same")
