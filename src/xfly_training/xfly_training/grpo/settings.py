"""The settings of Flow-GRPO. Every default is the paper's."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Le

from xfly_core.errors import require
from xfly_core.geometry import CHUNK
from xfly_core.validation import Count, Positive, PositiveShare, Share, Size, Whole
from xfly_training.imitation.trainer import Fit


@dataclass(frozen=True)
class Exploration:
    steps: Count = 3  # the last flow steps, which are stochastic
    sigma_max: Positive = 0.20  # at flow time 0
    sigma_min: Size = 0.05  # at flow time 1
    modes: Annotated[Count, Le(CHUNK)] = 4  # the slowest cosines over a chunk, which get the full noise
    rho: Positive = 0.1  # the share of it that the others get


@dataclass(frozen=True)
class Reward:
    """Bonuses and penalties alike are given as sizes."""

    success: Size = 20.0  # for STOP inside the region, or for giving up on a thing that is absent
    unstopped: Size = 10.0  # for a failure that ends without STOP
    failure: Size = 4.51  # for any failure: more than `entry` and all `progress` together
    false_stop: Size = 0.0  # ours: more for a STOP outside the region
    collision: Size = 0.0  # ours
    entry: Size = 2.0
    leaving: Size = 1.5
    margin: Size = 2.0  # metres beyond the region from where a flight has left it
    progress: Size = 0.03  # per metre
    progress_per_decision: Size = 0.4
    progress_per_episode: Size = 2.5
    direction: Size = 0.08  # per metre flown at right angles to the heading
    direction_per_episode: Size = 2.0
    velocity_change: Size = 0.06
    yaw_rate_change: Size = 0.02
    smoothness_per_decision: Size = 0.35
    smoothness_per_episode: Size = 4.0
    invalid: Size = 0.8  # for a chunk that is not finite
    invalid_per_episode: Size = 2.0
    discount: Share = 0.99  # of shaping, per waypoint


@dataclass(frozen=True)
class Mix:
    """What is neither curriculum nor prioritised is drawn evenly."""

    pool: Count = 32_768  # tasks generated, or taken from a task file
    curriculum: Share = 0.2
    prioritised: Share = 0.3
    easiest: PositiveShare = 0.45  # the share of the pool that those two draw from at first
    widen_after: Whole = 108  # updates
    widened: PositiveShare = 0.70
    open_after: Whole = 324  # from then on there is no curriculum, and any task may be prioritised
    open_prioritised: Share = 0.5

    def __post_init__(self) -> None:
        require(
            self.curriculum + self.prioritised <= 1,
            "grpo.mix.curriculum and prioritised add up to more than 1",
        )


@dataclass(frozen=True)
class Selection:
    routes: Whole = 384  # held out, and flown after each round; 0 keeps the last weights
    window: Count = 3  # evaluations that are averaged
    osr_loss: Size = 2.0  # points below the initial policy that a candidate may fall


@dataclass(frozen=True)
class Grpo:
    tasks: Count = 48  # in an update
    attempts: Count = 8  # of each task
    k: Annotated[Count, Le(CHUNK)] = CHUNK
    spread_floor: Positive = 0.5  # under an advantage's standard deviation
    fewest_compared: Whole = 4
    kl: Size = 0.01
    temperature: Positive = 1.5  # of sampled STOP
    overriding: Whole = 2  # of the attempts
    most_overrides: Count = 3
    rank_weight: Size = 0.5
    pairing_tasks: Count = 6  # whose attempts may be paired
    pairs: Whole = 2  # among them, at one depth
    # Ours.
    calibration_routes: Whole = 0  # held out, and flown at the end; 0 is off
    undo_if_worse: bool = False  # keep the initial weights if, calibrated too, they do better on those routes

    controller_rate_factor: Size = 3.0  # on `fit.rate`
    fit: Fit = Fit(steps=3000, round_steps=20, rate=5e-7, warm_up=0, decay=0, weight_decay=0)  # noqa: RUF009
    exploration: Exploration = Exploration()
    reward: Reward = Reward()
    mix: Mix = Mix()
    selection: Selection = Selection()

    def __post_init__(self) -> None:
        require(self.fit.steps or self.fit.minutes, "give grpo.fit.steps or grpo.fit.minutes")
        require(
            self.overriding < self.attempts,
            f"grpo.overriding {self.overriding} leaves none of grpo.attempts {self.attempts} free",
        )
        require(
            self.fewest_compared <= self.attempts,
            f"grpo.fewest_compared {self.fewest_compared} is more than grpo.attempts {self.attempts}",
        )
