"""Which tasks an update flies: some evenly, some easy ones, and some that the policy can learn most from."""

from collections.abc import Sequence

import numpy as np

from xfly_core.errors import require
from xfly_core.geometry import SUCCESS_RADIUS, step_lengths, wrap_angle
from xfly_core.goals import Goals
from xfly_core.tasks import Task
from xfly_training.grpo.credit import Results
from xfly_training.grpo.settings import Mix

FEWEST_STEPS = 10
DIFFICULTY = np.array([0.50, 0.35, 0.15])  # of length, turning and vertical travel
WIDE_SPREAD = 10.0  # a standard deviation of rewards that is as telling as any
LEAST_INTEREST = 0.02  # also that of a task which was never flown


class TaskMix:
    def __init__(self, tasks: Sequence[Task], settings: Mix) -> None:
        self.settings = settings
        to_goal = Goals.of(tasks).distance(np.array([task.start for task in tasks]))
        self.tasks = [
            task
            for task, metres in zip(tasks, to_goal, strict=True)
            if task.absent or (len(task.poses) > FEWEST_STEPS and metres >= SUCCESS_RADIUS)
        ]
        require(
            self.tasks,
            f"no route has {FEWEST_STEPS} steps and a goal {SUCCESS_RADIUS:g} m away, as Flow-GRPO needs",
        )
        self.easiest_first = np.argsort(difficulty(self.tasks), kind="stable")
        self.experience = np.zeros((2, len(self.tasks)))  # each task's last interest, and its visits

    def draw(self, count: int, updates_done: int, rng: np.random.Generator) -> np.ndarray:
        """Indices into `tasks`."""
        mix = self.settings
        if updates_done >= mix.open_after:
            reach, curriculum, prioritised = 1.0, 0.0, mix.open_prioritised
        else:
            reach = mix.widened if updates_done >= mix.widen_after else mix.easiest
            curriculum, prioritised = mix.curriculum, mix.prioritised
        allowed = self.easiest_first[: max(round(reach * len(self.tasks)), 1)]
        interest, visits = self.experience[:, allowed]
        priority = (LEAST_INTEREST + interest) / (1 + visits)
        easy, special = round(curriculum * count), round((curriculum + prioritised) * count)
        drawn = [
            rng.choice(allowed, easy),
            rng.choice(allowed, special - easy, p=priority / priority.sum()),
            rng.choice(len(self.tasks), count - special),
        ]
        return rng.permutation(np.concatenate(drawn))

    def note(self, drawn: np.ndarray, results: Results) -> None:
        success = results.success.mean(axis=1)
        interest = np.minimum(results.reward.std(axis=1) / WIDE_SPREAD, 1) + 4 * success * (1 - success)
        self.experience[0, drawn[results.kept]] = interest[results.kept]
        np.add.at(self.experience[1], drawn, 1)


def difficulty(tasks: Sequence[Task]) -> np.ndarray:
    """From 0 to 1: weighted percentile ranks."""
    poses = np.concatenate([task.poses for task in tasks])
    firsts = np.cumsum([0, *(len(task.poses) for task in tasks[:-1])])
    steps = np.diff(poses, axis=0)
    sizes = np.abs([step_lengths(poses), wrap_angle(steps[:, 3]), steps[:, 2]])
    sizes[:, firsts[1:] - 1] = 0  # from one route to the next
    totals = np.add.reduceat(sizes, firsts, axis=1).round(6)
    return DIFFICULTY @ np.array([np.searchsorted(np.sort(total), total) for total in totals]) / len(tasks)
