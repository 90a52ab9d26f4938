"""Stage 1: behaviour cloning of the expert's chunks."""

from dataclasses import dataclass, replace

from xfly_core.validation import Count, Positive
from xfly_policy.policy import Policy
from xfly_training.data.augmentation import Augmentation
from xfly_training.data.recorded import PLAIN
from xfly_training.data.sources import DataSources
from xfly_training.engine.run_dir import RunDir
from xfly_training.imitation.trainer import Fit, fit


@dataclass(frozen=True)
class Bc:
    """The defaults are the paper's."""

    epochs: Positive = 10
    windows: Count = 849_106  # in an epoch, where tasks are generated
    routes: Count = 1024  # drawn anew for each round
    tuning_rate: Positive = 1e-4  # in place of `fit.rate`, when starting from trained weights
    fewest_steps: Count = 16  # in an epoch: a small training set gets a small batch
    augmentation: Augmentation = PLAIN  # of recorded flights
    fit: Fit = Fit()  # noqa: RUF009 (frozen)


def train_bc(policy: Policy, settings: Bc, data: DataSources, stage: RunDir, seed: int) -> None:
    windows = data.window_count() or settings.windows
    run = settings.fit.run
    batch = min(settings.fit.batch, run * max(windows // (settings.fewest_steps * run), 1))
    steps = settings.fit.steps or max(round(settings.epochs * windows / batch), 1)
    rate = settings.tuning_rate if policy.config.training else settings.fit.rate
    fit(
        policy,
        replace(settings.fit, steps=steps, batch=batch, rate=rate),
        stage,
        "bc",
        seed,
        lambda number: data.demonstrations(policy, settings.routes, [seed, number], settings.augmentation),
    )
