"""First-stop evaluation: each metric is an expectation over where a flight would first have stopped."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from xfly_core.geometry import SUCCESS_RADIUS, step_lengths
from xfly_core.goals import goal_distance
from xfly_core.stopping import deployed_stop, first_stop
from xfly_core.tasks import Task
from xfly_training.rollout.flight import Flight

OUTCOMES = ("success_stop", "success_no_stop", "navigation", "no_stop", "early", "late")
RATES = ("sr", "osr", "spl", "sr_deployed", "collision_rate", "anchor_reach", "dense_reach")
ENDINGS = ("false_arrival", "gave_up")  # by the deployed rule
SOON = 100.0  # metres of flight
Z_95 = 1.96  # standard errors in a 95% interval


def score(flight: Flight, task: Task, radius: float = SUCCESS_RADIUS) -> dict[str, float]:
    """One flight's metrics and outcomes. Rates are from 0 to 1."""
    chance = first_stop(flight.stop_probability)
    ends = np.append(flight.anchors, len(flight.track) - 1)  # of each prefix
    to_goal = goal_distance(task, flight.track)
    inside = (to_goal < radius) & (len(flight.anchors) > 0)
    success = inside[ends]
    # Over a landmark, only a STOP is an arrival.
    success[-1] &= not (flight.collided or flight.failed or flight.gave_up) and task.outline is None
    deployed = deployed_stop(flight.stop_probability)
    stopped = deployed < len(flight.anchors)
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
        "sr_deployed": success[deployed],
        "false_arrival": stopped and not success[deployed],
        "gave_up": flight.gave_up and not stopped,
        "gave_up_soon": flight.gave_up and not stopped and flown[-1] <= SOON,
        "absent": task.absent,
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
    scores = [score(flight, task, radius) for task, flight in zip(tasks, flights, strict=True)]
    by_scene = defaultdict(list)
    for task, scored in zip(tasks, scores, strict=True):
        by_scene[task.scene].append(scored)
    return _mean(scores) | {"per_scene": {scene: _mean(by_scene[scene]) for scene in sorted(by_scene)}}


def _mean(scores: list[dict[str, float]]) -> dict[str, Any]:
    """Tasks that name an absent thing have no goal, so they are counted apart."""
    present = [scored for scored in scores if not scored["absent"]]
    absent = [scored for scored in scores if scored["absent"]]
    summary = {
        "episodes": len(present),
        "failed": round(sum(scored["failed"] for scored in scores)),
        **_means(present, (*RATES, *ENDINGS)),
        **_means(present, ["ne"], unit=1),
        "outcomes": _means(present, OUTCOMES),
    }
    if absent:
        summary["absent"] = {
            "episodes": len(absent),
            **_means(absent, (*ENDINGS, "gave_up_soon", "collision_rate")),
        }
    return summary


def _means(scores: list[dict[str, float]], names: Sequence[str], unit: float = 100) -> dict[str, float]:
    return {name: unit * sum(scored[name] for scored in scores) / max(len(scores), 1) for name in names}
