"""What a CUDA graph needs of the code, checked without a GPU; and the graphs themselves, given one."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from xfly_policy.backbones.base import SlowTokens
from xfly_policy.backbones.compiling import depthwise_convolution
from xfly_policy.backbones.vlm import Vlm
from xfly_policy.config import NetworkConfig, PolicyConfig
from xfly_policy.model.network import observe_motion
from xfly_policy.pilot import Pilot
from xfly_policy.policy import Policy
from xfly_training.bench.flight import random_frames

NETWORK = NetworkConfig(width=32, heads=2, blocks=1, controller_width=32, controller_heads=2)


class NoHostTensors(TorchDispatchMode):
    """On the meta device, reading a value fails by itself. This also refuses copies from the host."""

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        tensors = [leaf for leaf in tree_leaves((arguments, options, result)) if torch.is_tensor(leaf)]
        assert all(tensor.is_meta for tensor in tensors), function
        return result


def test_recorded_functions_neither_wait_for_the_device_nor_copy_from_the_host(vlm, monkeypatch):
    config, meta = PolicyConfig(vlm.config, NETWORK), torch.device("meta")
    policy = Policy(config, "cpu", Vlm(replace(vlm.config, layer=3), vlm.device))
    backbone, family = policy.backbone, policy.backbone.family
    for owner in backbone, family:
        for name, value in vars(owner).items():
            if isinstance(value, torch.nn.Module):
                value.to(meta)
            else:
                moved = tree_map_only(torch.Tensor, lambda tensor: tensor.to(meta), value)
                setattr(owner, name, moved)
    policy.network.to(meta)
    motion = observe_motion(np.zeros((1, 1, 4)), np.array([0]), np.array([[0]]), config, meta)
    image = torch.zeros(1, vlm.config.image_size, vlm.config.image_size, 3, dtype=torch.uint8, device=meta)

    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # the meta device has none
    with NoHostTensors():
        fast = backbone.fast(image)
        said, seen = backbone.decode(fast.new_zeros(1, 32, backbone.slow_width), fast[None])
        cache = policy.network.read(SlowTokens(said, said[..., 0].bool(), seen))
        chunk, heads = policy.sample_actions(fast, cache, motion, fast.new_zeros(1, 8, 4))
    assert (chunk.shape, heads.stop_logit.shape) == ((1, 8, 4), (1,))


def test_the_fused_convolution_is_the_librarys():
    signal, weight = torch.randn(2, 6, 11), torch.randn(6, 1, 4)
    found = depthwise_convolution(signal, weight, None, padding=3, groups=6)
    torch.testing.assert_close(found, F.conv1d(signal, weight, padding=3, groups=6))


def lively(config, device, backbone=None):
    """An untrained controller gives back its noise, whatever it sees."""
    policy = Policy(config, device, backbone)
    torch.nn.init.normal_(policy.network.controller.out.weight, std=0.1)
    return policy


def flown(policy):
    """Chunks and STOP logits through one to four keyframes, and one that replaces the oldest."""
    pilot, results = Pilot(policy, ["Fly to the red tower."], np.zeros((1, 4)), [0]), []
    for frame in random_frames(9, 1, 120, 160):
        decision = pilot.decide(policy.prepare(frame))
        results.append(np.append(decision.controls, decision.stop_logit))
        pilot.advance(pilot.tracks[:, -1:] + np.arange(1, 9)[:, None] * [3, 0, 0, 0.02])
    return np.array(results)


def test_settling_the_precision_changes_no_decision(qwen):
    policy = lively(PolicyConfig(qwen.config, NETWORK), "cpu", qwen)
    policy.autocast = lambda: torch.autocast("cpu", torch.bfloat16)
    before = flown(policy)
    policy._settle_precision()
    assert policy.network.frame_input.weight.dtype == torch.bfloat16
    assert policy.network.controller.out.weight.dtype == torch.float32
    np.testing.assert_array_equal(flown(policy), before)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_graphs_decide_as_the_code_that_they_recorded(vlm):
    policy = lively(PolicyConfig(vlm.config, NETWORK), "cuda")
    before = flown(policy)
    policy.warm_up()
    recorded = len(policy.backbone._decode.recordings)
    np.testing.assert_allclose(flown(policy), before, atol=0.1)
    assert len(policy.backbone._decode.recordings) == recorded == 4 * 13
