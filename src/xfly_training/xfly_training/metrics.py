"""First-stop evaluation: each metric is an expectation over where a flight would first have stopped."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from xfly_core.geometry import SUCCESS_RADIUS, distance, step_lengths
from xfly_core.tasks import Task
from xfly_training.rollout.flight import Flight

OUTCOMES = ("success_stop", "success_no_stop", "navigation", "no_stop", "early", "late")
RATES = ("sr", "osr", "spl", "sr_deployed", "collision_rate", "anchor_reach", "dense_reach")


def first_stop(stop_probability: np.ndarray) -> np.ndarray:
    """(..., D) chances of STOP to (..., D + 1) chances of first stopping there, or last, of never."""
    ones = np.ones((*stop_probability.shape[:-1], 1))
    still_flying = np.concatenate([ones, np.cumprod(1 - stop_probability, axis=-1)], axis=-1)
    return still_flying * np.concatenate([stop_probability, ones], axis=-1)


def score(flight: Flight, goal: np.ndarray, radius: float = SUCCESS_RADIUS) -> dict[str, float]:
    """One flight's metrics and outcomes. Rates are from 0 to 1."""
    chance = first_stop(flight.stop_probability)
    ends = np.append(flight.anchors, len(flight.track) - 1)  # of each prefix
    to_goal = distance(flight.track, goal)
    inside = (to_goal < radius) & (len(flight.anchors) > 0)
    success = inside[ends]
    success[-1] &= not (flight.collided or flight.failed)
    flown = np.append(0, np.cumsum(step_lengths(flight.track)))[ends]
    efficiency = np.divide(to_goal[0], flown, out=np.ones_like(flown), where=flown > to_goal[0])

    arrivals = np.flatnonzero(success[:-1])
    failure = chance * ~success
    outcomes = dict.fromkeys(OUTCOMES, 0.0)
    outcomes.update(success_stop=chance[:-1] @ success[:-1], success_no_stop=chance[-1] * success[-1])
    if len(arrivals):
        outcomes.update(
            no_stop=failure[-1], early=failure[: arrivals[0]].sum(), late=failure[arrivals[0] : -1].sum()
        )
    else:
        outcomes.update(navigation=failure.sum())
    metrics = {
        "sr": chance @ success,
        "osr": chance @ np.maximum.accumulate(inside)[ends],
        "spl": chance @ (success * efficiency),
        "ne": chance @ to_goal[ends],
        "sr_deployed": success[np.argmax(np.cumsum(chance) >= 0.5)],
        "collision_rate": chance[-1] * flight.collided,
        "anchor_reach": len(arrivals) > 0,
        "dense_reach": inside.any(),
        "failed": flight.failed,
    }
    return {name: float(value) for name, value in (metrics | outcomes).items()}


def summarise(
    tasks: Sequence[Task], flights: Sequence[Flight], radius: float = SUCCESS_RADIUS
) -> dict[str, Any]:
    """What `xfly eval --json` writes: rates in percent, over all tasks and for each scene."""
    scores = [score(flight, task.goal, radius) for task, flight in zip(tasks, flights, strict=True)]
    by_scene = defaultdict(list)
    for task, scored in zip(tasks, scores, strict=True):
        by_scene[task.scene].append(scored)
    return _mean(scores) | {"per_scene": {scene: _mean(by_scene[scene]) for scene in sorted(by_scene)}}


def _mean(scores: list[dict[str, float]]) -> dict[str, Any]:
    def total(name: str) -> float:
        return sum(scored[name] for scored in scores)

    return {
        "episodes": len(scores),
        "failed": round(total("failed")),
        **{name: 100 * total(name) / len(scores) for name in RATES},
        "ne": total("ne") / len(scores),
        "outcomes": {name: 100 * total(name) / len(scores) for name in OUTCOMES},
    }
