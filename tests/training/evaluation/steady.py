"""A real policy whose every decision is known, and routes written down control by control."""

from dataclasses import replace

import numpy as np
import torch

from training.grpo.toys import toy_policy
from xfly_core.geometry import poses_after

AHEAD, UP, DOWN, HOVER = [3.0, 0, 0, 0], [0, 0, 3.0, 0], [0, 0, -3.0, 0], [0.0, 0, 0, 0]
LEFT, RIGHT = [0, 0, 0, np.pi / 6], [0, 0, 0, -np.pi / 6]


def route(controls, start=(0, 0, 0, 0)):
    start = np.array(start, float)
    return np.vstack([start, poses_after(start, np.array(controls, float))])


def steady_policy(control=AHEAD, stop_logit=-30.0):
    policy = toy_policy()
    policy.config = replace(policy.config, control_scale=(1.0,) * 4, noise_scale=0.0)
    network = policy.network.requires_grad_(False)
    for layer, value in (network.controller.out, control), (network.stop_head[-1], [stop_logit]):
        layer.weight.zero_()
        layer.bias.copy_(torch.tensor(value))
    return policy
