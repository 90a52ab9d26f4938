"""A world and a backbone small enough to differentiate by hand, and flights written down pose by pose."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import torch

from xfly_core.geometry import CHUNK, poses_after
from xfly_core.goals import Goals
from xfly_core.tasks import Task
from xfly_policy.backbones.base import Backbone, SlowTokens
from xfly_policy.config import ENCODERS, BackboneConfig, NetworkConfig, PolicyConfig
from xfly_policy.policy import Policy
from xfly_sim_bridge.simulator import Frames
from xfly_training.rollout.flight_batch import FlightBatch

FORWARD = (3.0, 0, 0, 0)
NETWORK = NetworkConfig(
    width=16,
    heads=2,
    blocks=1,
    queries=2,
    controller_time_ratio=1,
    controller_width=8,
    controller_heads=2,
    controller_blocks=1,
)


class Corridor:
    """Frames are waves of the position. There is a wall at y = `wall`, and no frame where `blind` says."""

    def __init__(self, wall=-np.inf, blind=lambda views: np.zeros(len(views.poses), bool)):
        self.wall, self.blind, self.frames = wall, blind, 0

    def render(self, views):
        self.frames += len(views.poses)
        waves = np.sin(views.poses[:, :1] / np.geomspace(8, 120, 12) + views.poses[:, 1:2] / 9)
        return Frames((128 + 120 * waves).astype(np.uint8).reshape(-1, 2, 2, 3), self.blind(views))

    def collides(self, scenes, paths):
        return paths[:, 1:, 1] < self.wall


class Pixels(Backbone):
    """Pixels are tokens. Like a VLM's, its reading of the words depends on the keyframes."""

    fast_tokens, fast_width, slow_width = 4, 3, 3
    frames = prompts = 0

    def tokenize(self, instructions):
        return [list(text.encode()) for text in instructions]

    def fast(self, images):
        self.frames += len(images)
        return images.flatten(1, 2) / 64 - 2

    def slow(self, tokens, keyframes, counts):
        self.prompts += len(tokens)
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in tokens], batch_first=True)
        text = torch.sin(ids[..., None] * torch.tensor([1.0, 2.0, 3.0]))
        if keyframes is None:
            return SlowTokens(text, ids > 0)
        real = torch.arange(4 * keyframes.shape[1]) < 4 * torch.tensor(counts)[:, None]
        return SlowTokens(text + keyframes[:, 0, :1], ids > 0, keyframes.flatten(1, 2), real)


def toy_policy(keyframes=False, stop_bias=-1.0):
    """It flies ahead at about 3 m a control, and every weight has a gradient."""
    torch.manual_seed(0)
    backbone = replace(BackboneConfig() if keyframes else ENCODERS, image_size=2)
    config = PolicyConfig(backbone, NETWORK, control_scale=(3.0, 1.0, 0.1, 0.002), noise_scale=0.05)
    policy = Policy(config, backbone=Pixels(backbone, torch.device("cpu")))
    with torch.no_grad():
        for weight in policy.network.controller.parameters():
            weight += 0.003 * torch.randn_like(weight)
        policy.network.controller.out.bias[0] = 1
        policy.network.stop_head[-1].bias[0] = stop_bias
    return policy


def task_ahead(metres, scene="corridor", y=0.0):
    poses = np.linspace([0, y, 0, 0], [metres, y, 0, 0], round(metres / 3) + 1)
    return Task(f"{scene}/{metres}-{y}", f"Fly {metres} m" + "!" * (metres % 5), poses)


def goals_ahead(*metres):
    return Goals.of([Task("corridor/0", "Fly.", np.array([[0.0, 0, 0, 0], [x, 0, 0, 0]])) for x in metres])


def toy_material(simulator, tasks):
    return SimpleNamespace(simulator=simulator, tasks=lambda *_, **__: tasks, held_out=lambda _: tasks)


def flown(controls, logits=None, collided=False):
    """One flight from the origin. It decides at each anchor, also at a last one that ends a whole chunk."""
    controls = np.array(controls, float)
    flights = FlightBatch.at(np.zeros((1, 4)), CHUNK)
    poses = poses_after(np.zeros(4), controls)
    flights.move(np.array([0]), poses[None], np.zeros((1, len(poses)), bool))
    flights.collided[0] = collided
    for depth, logit in enumerate(np.zeros(min(len(poses) // CHUNK + 1, 16)) if logits is None else logits):
        flights.decide(np.array([0]), logit, (depth > 0) / (1 + np.exp(-logit)))
    return flights
