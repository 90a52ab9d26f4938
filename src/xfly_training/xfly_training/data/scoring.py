"""`xfly eval --data`: a policy's controls and STOP along recorded flights. No simulator is needed.

The policy is shown the recorded frames and motion, so its errors do not add up as they would in flight.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, groupby, islice
from typing import Any

import numpy as np

from xfly_core.geometry import CHUNK, distance, poses_after, wrap_angle
from xfly_core.stopping import first_stop, sigmoid
from xfly_policy.base_policy import BasePolicy
from xfly_policy.model.motion import keyframe_steps, pack_motion
from xfly_policy.policy import Policy
from xfly_training.data.batches import predict
from xfly_training.data.recorded import DecodedRun, Recordings, Run
from xfly_training.data.samples import Routes, expert_chunks
from xfly_training.data.training_set import Episode

CONTROL_ERRORS = ("control_error", "yaw_error", "endpoint_error")  # metres, degrees, metres
STOP_RATES = ("stop_inside", "stop_outside", "stop_never")  # percent; they sum to 100
_Decision = tuple[int, int, float, np.ndarray]  # episode, step, chance of STOP, and the three errors


def score_recordings(
    policy: BasePolicy,
    recordings: Recordings,
    k: int = CHUNK,
    seed: int = 0,
    radius: float | None = None,
    report: Callable[[int], None] = lambda done: None,
) -> dict[str, Any]:
    """What `xfly eval --data --json` writes. `radius` replaces the episodes' own."""
    errors: dict[str, list[np.ndarray]] = defaultdict(list)
    stops: dict[str, list[np.ndarray]] = defaultdict(list)
    for index, decisions in groupby(
        _decisions(policy, recordings, k, seed), key=lambda decision: decision[0]
    ):
        episode = recordings.episode(index)
        _, steps, chances, mistakes = map(np.array, zip(*decisions, strict=True))
        errors[episode.domain].append(mistakes)
        if episode.stopped:
            inside = distance(episode.task.poses[steps], episode.task.goal) < (radius or episode.radius)
            first = first_stop(chances)
            stops[episode.domain].append(np.array([first[:-1] @ inside, first[:-1] @ ~inside, first[-1]]))
        report(index + 1)
    overall = _summary(list(chain(*errors.values())), list(chain(*stops.values())))
    return overall | {"per_domain": {name: _summary(errors[name], stops[name]) for name in sorted(errors)}}


def table(summary: dict[str, Any]) -> str:
    rows = {**summary["per_domain"], "all": summary} if len(summary["per_domain"]) > 1 else {"all": summary}
    titles = ("control m", "yaw deg", "endpoint m", "STOP in %", "outside %", "never %")
    width = max(map(len, rows))
    lines = [f"{'':{width}} episodes" + "".join(f"{title:>11}" for title in titles)]
    for name, row in rows.items():
        cells = ("-" if row[key] is None else f"{row[key]:.2f}" for key in (*CONTROL_ERRORS, *STOP_RATES))
        lines.append(f"{name:{width}} {row['episodes']:8}" + "".join(f"{cell:>11}" for cell in cells))
    return "\n".join(lines)


def _anchors(episode: Episode, k: int) -> list[int]:
    """The first real frame at least k controls after the last anchor; and the last frame before a STOP."""
    steps: list[int] = []
    for step in episode.labelled_steps.tolist():
        if not steps or step >= steps[-1] + k or (episode.stopped and step == episode.frame_steps[-1]):
            steps.append(step)
    return steps


def _decisions(policy: BasePolicy, recordings: Recordings, k: int, seed: int) -> Iterator[_Decision]:
    points = ((i, step) for i in range(len(recordings)) for step in _anchors(recordings.episode(i), k))
    while batch := list(islice(points, min(policy.flights_at_once, 256))):
        runs = [Run(index, np.array([step])) for index, step in batch]
        noise = np.array(
            [np.random.default_rng([seed, *point]).standard_normal((CHUNK, 4)) for point in batch]
        )
        if isinstance(policy, Policy):
            windows = recordings.windows(runs, policy)
            controls, chances = predict(policy, windows, noise)
            recorded = windows.controls
        else:
            decided = map(partial(_decide_alone, policy), recordings.decode(runs, policy.config), noise)
            controls, chances, recorded = map(np.concatenate, zip(*decided, strict=True))
        errors = control_errors(controls, recorded)
        for (index, step), chance, error in zip(batch, chances, errors, strict=True):
            yield index, step, chance, error


def _decide_alone(policy: BasePolicy, window: DecodedRun, noise: np.ndarray) -> tuple[np.ndarray, ...]:
    """`predict` for an export, which takes no training batch: controls, chance of STOP, recorded controls."""
    steps, task, config = window.run.steps, window.episode.task, policy.config
    tokens, tracks = policy.tokenize([task.instruction]), Routes([task]).poses
    frames = policy.look(policy.prepare(window.rgb, task.camera), tokens * len(window.rgb))[:, None]
    taken, counts = keyframe_steps(steps, config)
    _, cache = policy.refresh(tokens, list(frames[1 : 1 + counts[0]]))
    predicted = policy.infer(frames[0], cache, pack_motion(tracks, steps, taken, config), noise[None], None)
    chance = sigmoid(predicted.stop_logit.astype(float)) * (steps > 0)
    return (
        predicted.chunk * np.array(config.control_scale),
        chance,
        expert_chunks(tracks, np.zeros(1, int), steps),
    )


def control_errors(controls: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    """(B, 8, 4) chunks to their (B, 3) `CONTROL_ERRORS`: per control, and at the end of the chunk."""
    ends = [poses_after(np.zeros(4), chunks)[:, -1] for chunks in (controls, recorded)]
    turns = np.degrees(np.abs(wrap_angle(controls[..., 3] - recorded[..., 3])))
    return np.column_stack([distance(controls, recorded).mean(axis=1), turns.mean(axis=1), distance(*ends)])


def _summary(errors: list[np.ndarray], stops: list[np.ndarray]) -> dict[str, Any]:
    rates = (100 * np.mean(stops, axis=0)).tolist() if stops else [None] * len(STOP_RATES)
    return {
        "episodes": len(errors),
        "decisions": sum(map(len, errors)),
        **dict(zip(CONTROL_ERRORS, np.concatenate(errors).mean(axis=0).tolist(), strict=True)),
        **dict(zip(STOP_RATES, rates, strict=True)),
    }
