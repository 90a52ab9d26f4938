"""The settings of Flow-GRPO. Every default is the paper's."""

import math
from dataclasses import dataclass, fields
from typing import Any

from xfly_core.errors import require
from xfly_core.geometry import CHUNK
from xfly_training.imitation.trainer import Fit


def _check(settings: Any, path: str, above_zero: tuple[str, ...] = (), **most: float) -> None:
    """No number here may be negative."""
    for name in (field.name for field in fields(settings)):
        value = getattr(settings, name)
        if isinstance(value, int | float):
            require(0 <= value < math.inf, f"{path}.{name} must be finite and not negative, not {value}")
            require(value or name not in above_zero, f"{path}.{name} must be above 0")
            require(
                value <= most.get(name, value), f"{path}.{name} must be {most.get(name)} at most, not {value}"
            )


@dataclass(frozen=True)
class Exploration:
    steps: int = 3  # the last flow steps, which are stochastic
    sigma_max: float = 0.20  # at flow time 0
    sigma_min: float = 0.05  # at flow time 1
    modes: int = 4  # the slowest cosines over a chunk, which get the full noise
    rho: float = 0.1  # the share of it that the others get

    def __post_init__(self) -> None:
        _check(self, "grpo.exploration", ("steps", "sigma_max", "modes", "rho"), modes=CHUNK)


@dataclass(frozen=True)
class Reward:
    """Bonuses and penalties alike are given as sizes."""

    success: float = 20.0  # for STOP inside the region, or for giving up on a thing that is absent
    unstopped: float = 10.0  # for a failure that ends without STOP
    failure: float = 4.51  # for any failure: more than `entry` and all `progress` together
    false_stop: float = 0.0  # ours: more for a STOP outside the region
    collision: float = 0.0  # ours
    entry: float = 2.0
    leaving: float = 1.5
    margin: float = 2.0  # metres beyond the region from where a flight has left it
    progress: float = 0.03  # per metre
    progress_per_decision: float = 0.4
    progress_per_episode: float = 2.5
    direction: float = 0.08  # per metre flown at right angles to the heading
    direction_per_episode: float = 2.0
    velocity_change: float = 0.06
    yaw_rate_change: float = 0.02
    smoothness_per_decision: float = 0.35
    smoothness_per_episode: float = 4.0
    invalid: float = 0.8  # for a chunk that is not finite
    invalid_per_episode: float = 2.0
    discount: float = 0.99  # of shaping, per waypoint

    def __post_init__(self) -> None:
        _check(self, "grpo.reward", discount=1)


@dataclass(frozen=True)
class Mix:
    """What is neither curriculum nor prioritised is drawn evenly."""

    pool: int = 32_768  # tasks generated, or taken from a task file
    curriculum: float = 0.2
    prioritised: float = 0.3
    easiest: float = 0.45  # the share of the pool that those two draw from at first
    widen_after: int = 108  # updates
    widened: float = 0.70
    open_after: int = 324  # from then on there is no curriculum, and any task may be prioritised
    open_prioritised: float = 0.5

    def __post_init__(self) -> None:
        most = {"easiest": 1, "widened": 1, "open_prioritised": 1, "curriculum": 1 - self.prioritised}
        _check(self, "grpo.mix", ("pool", "easiest", "widened"), **most)


@dataclass(frozen=True)
class Selection:
    routes: int = 384  # held out, and flown after each round; 0 keeps the last weights
    window: int = 3  # evaluations that are averaged
    osr_loss: float = 2.0  # points below the initial policy that a candidate may fall

    def __post_init__(self) -> None:
        _check(self, "grpo.selection", ("window",))


@dataclass(frozen=True)
class Grpo:
    tasks: int = 48  # in an update
    attempts: int = 8  # of each task
    k: int = CHUNK
    spread_floor: float = 0.5  # under an advantage's standard deviation
    fewest_compared: int = 4
    kl: float = 0.01
    temperature: float = 1.5  # of sampled STOP
    overriding: int = 2  # of the attempts
    most_overrides: int = 3
    rank_weight: float = 0.5
    pairing_tasks: int = 6  # whose attempts may be paired
    pairs: int = 2  # among them, at one depth
    # Ours.
    calibration_routes: int = 0  # held out, and flown at the end; 0 is off
    undo_if_worse: bool = False  # keep the initial weights if, calibrated too, they do better on those routes

    controller_rate_factor: float = 3.0  # on `fit.rate`
    fit: Fit = Fit(steps=3000, round_steps=20, rate=5e-7, warm_up=0, decay=0, weight_decay=0)  # noqa: RUF009
    exploration: Exploration = Exploration()
    reward: Reward = Reward()
    mix: Mix = Mix()
    selection: Selection = Selection()

    def __post_init__(self) -> None:
        above_zero = (
            "tasks",
            "attempts",
            "k",
            "spread_floor",
            "temperature",
            "most_overrides",
            "pairing_tasks",
        )
        _check(self, "grpo", above_zero, k=CHUNK)
        require(self.fit.steps or self.fit.minutes, "give grpo.fit.steps or grpo.fit.minutes")
        require(
            self.overriding < self.attempts,
            f"grpo.overriding {self.overriding} leaves none of grpo.attempts {self.attempts} free",
        )
        require(
            self.fewest_compared <= self.attempts,
            f"grpo.fewest_compared {self.fewest_compared} is more than grpo.attempts {self.attempts}",
        )
