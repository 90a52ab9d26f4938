"""Times the training of a VLM preset, and scales that to the paper's schedule."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from xfly_core.geometry import CHUNK
from xfly_policy.policy import Policy
from xfly_training.bench.flight import median_seconds, random_frames
from xfly_training.bench.stock import Stock
from xfly_training.data.batches import Batch
from xfly_training.data.sources import DataSources
from xfly_training.engine.optimiser import Optimiser
from xfly_training.grpo.loop import Trainer
from xfly_training.grpo.settings import Grpo
from xfly_training.imitation.bc import Bc
from xfly_training.imitation.trainer import Fit, Learner
from xfly_training.job import Job

STOP_CHANCE = 1 / 4  # at a decision: attempts then average 32 controls, as OpenFly's median route has 28


class _FullWindows:
    """The same windows each time, with every keyframe and an instruction of about this many tokens."""

    def __init__(self, policy: Policy, fit: Fit, tokens: int) -> None:
        config, contexts = policy.config.backbone, fit.batch // fit.run
        frames = random_frames(fit.batch + contexts * config.keyframes, config.image_size, config.image_size)
        images, keyframes = frames[: fit.batch], frames[fit.batch :].reshape(contexts, -1, *frames.shape[1:])
        if isinstance(policy.backbone, Stock):
            policy.backbone.show(images, keyframes)
        words = " ".join(["ahead"] * tokens)
        instruction = policy.backbone.tokenizer.decode(policy.backbone.tokenizer(words).input_ids[:tokens])
        step = config.keyframes * config.keyframe_period
        self.windows = Batch(
            [instruction] * contexts,
            policy.prepare(frames[fit.batch :]).unflatten(0, (contexts, -1)),
            policy.prepare(images),
            np.zeros((fit.batch, step + 1, 4)),
            np.full(fit.batch, step),
            np.ones((fit.batch, CHUNK, 4)),
            np.zeros(fit.batch, bool),
        )

    def draw(self, seed: Sequence[int], contexts: int, windows: int) -> Batch:
        return self.windows


def time_bc(policy: Policy, fit: Fit, tokens: int = 128, seconds: float = 2.0) -> dict[str, float]:
    """Steps of one shard, on a new network over the policy's backbone."""
    policy, fit = Policy(policy.config, str(policy.device), policy.backbone), replace(fit, shard=fit.batch)
    source = _FullWindows(policy, fit, tokens)
    optimiser = Optimiser(policy.network.train(), {"": fit.rate}, fit.weight_decay)

    def step() -> float:
        Learner(policy, fit).add_gradient([(source, 1.0)], [0])
        return float(optimiser.step(1.0, fit.clip))

    pace = fit.batch / median_seconds(step, seconds)
    return {"windows_per_second": pace, "hours": Bc.epochs * Bc.windows / pace / 3600}


def time_grpo(policy: Policy, tasks: int = 8, seconds: float = 2.0) -> dict[str, float]:
    """The paper's Flow-GRPO in the embedded city: updates on a few tasks, scaled to all of an update's."""
    paper = Grpo()
    # The controls are tiny, so that no collision ends an untrained attempt before its STOP.
    policy = Policy(replace(policy.config, control_scale=(0.01,) * 4), str(policy.device), policy.backbone)
    last = policy.network.stop_head[-1]
    torch.nn.init.zeros_(last.weight)  # type: ignore[arg-type]
    torch.nn.init.constant_(last.bias, paper.temperature * math.log(STOP_CHANCE / (1 - STOP_CHANCE)))  # type: ignore[arg-type]
    settings = replace(paper, tasks=tasks, mix=replace(paper.mix, pool=8 * tasks))
    with closing(DataSources(Job(out=Path(), scene="city_grid_1"), str(policy.device))) as data:
        trainer = Trainer(policy, settings, data, seed=0)
        update = median_seconds(lambda: trainer.update(0, 1.0), seconds) * paper.tasks / tasks
    return {"update_seconds": update, "hours": update * (paper.fit.steps or 0) / 3600}
