"""What every training loop keeps track of: how far it has come, its metrics, and weights to go back to."""

import math
from dataclasses import dataclass

from torch import Tensor, nn

from xfly_training.engine import ranks

UNKNOWN = 10**9  # steps, until the pace is known

Weights = dict[str, Tensor]


@dataclass
class TrainState:
    steps: int  # in all; an estimate where the length is given in minutes
    minutes: float | None = None
    done: int = 0
    timed_steps: int = 0
    timed_seconds: float = 0.0

    @classmethod
    def of(cls, steps: int | None, minutes: float | None) -> "TrainState":
        return cls(UNKNOWN if minutes else steps or 0, minutes)

    @property
    def ended(self) -> bool:
        return self.done >= self.steps

    def clock(self, steps: int, seconds: float) -> None:
        """Note how long the latest steps took. The first ones, which compile, are not on the clock."""
        if self.minutes and steps < self.done < self.steps:
            self.timed_steps += steps
            self.timed_seconds += ranks.gather(seconds)[0]
            left = (60 * self.minutes / self.timed_seconds - 1) * self.timed_steps
            self.steps = self.done + max(round(left), 0)


def finite_metrics(terms: dict[str, Tensor], part: str, step: int) -> dict[str, float]:
    """This waits for the GPU."""
    metrics = {name: float(term) for name, term in terms.items()}
    if not all(map(math.isfinite, metrics.values())):
        raise FloatingPointError(f"{part}: the loss is not finite at step {step}; try a lower rate")
    return metrics


def copied_weights(network: nn.Module) -> Weights:
    return {name: value.clone() for name, value in network.state_dict().items()}
