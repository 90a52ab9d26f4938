"""The tasks that are flown, and the weights that are kept."""

import numpy as np
import pytest

from training.grpo.toys import FORWARD, Corridor, task_ahead, toy_policy
from xfly_core.errors import InputError
from xfly_core.geometry import poses_after
from xfly_core.tasks import Task
from xfly_training.grpo.credit import Results
from xfly_training.grpo.selection import best_evaluation, panel_score
from xfly_training.grpo.settings import Mix, Selection
from xfly_training.grpo.task_mix import TaskMix, difficulty

BY_LENGTH = [task_ahead(30 + 3 * number) for number in range(100)]


def route(*controls):
    return Task(
        "corridor/route", "Fly.", poses_after(np.zeros(4), np.array([(0, 0, 0, 0), *controls], float))
    )


def test_difficulty_weighs_the_ranks_of_length_turning_and_climbing():
    plain, longer = route(*[FORWARD] * 10), route(*[FORWARD] * 20)
    turning, climbing = route(*[FORWARD] * 10, *[(0, 0, 0, 0.5)] * 8), route(*[FORWARD] * 9, (0, 0, -3, 0))
    np.testing.assert_allclose(
        difficulty([plain, longer, turning, climbing]), np.array([0, 0.5, 0.35, 0.15]) * 0.75
    )


def test_short_routes_and_near_goals_are_left_out():
    unfit = [route(*[FORWARD] * 9), route(*[(1.9, 0, 0, 0)] * 10)]
    assert TaskMix([*unfit, BY_LENGTH[0]], Mix()).tasks == BY_LENGTH[:1]
    with pytest.raises(InputError, match="no route has 10 steps"):
        TaskMix(unfit, Mix())


@pytest.mark.parametrize(
    ("updates", "easy", "middling"),
    [
        (107, 0.5 + 0.5 * 0.45, 0.5 * 0.25),
        (108, 0.5 * (45 / 70 + 0.45), 0.5 * (25 / 70 + 0.25)),
        (324, 0.45, 0.25),
    ],
)
def test_the_curriculum_widens(updates, easy, middling):
    drawn = TaskMix(BY_LENGTH, Mix()).draw(20_000, updates, np.random.default_rng(0))
    assert np.histogram(drawn, [0, 45, 70])[0] / 20_000 == pytest.approx([easy, middling], abs=0.015)


def test_priority_goes_to_mixed_success_and_falls_with_exposure():
    mix = TaskMix(BY_LENGTH, Mix())
    success = np.array([[1, 1, 1, 1], *[[0, 1, 0, 1]] * 7], float)
    kept = np.arange(8) != 1
    mix.note(np.array([0, 1, 2, 3, 3, 3, 3, 3]), Results(25 * success, success, 0 * success, kept))
    solved, dropped, mixed, worn, fresh = np.bincount(mix.draw(50_000, 400, np.random.default_rng(0)))[:5]
    assert mixed > 2.5 * worn > 10 * fresh > 10 * max(solved, dropped)


def scores(*rows):
    return [dict(zip(("sr", "osr", "ne"), row, strict=True)) for row in rows]


def test_selection_ranks_by_success_then_by_the_gap_then_by_distance():
    single, start = Selection(window=1), (50, 70, 30)
    assert best_evaluation(scores(start, (60, 67.9, 20), (55, 68, 30), (54, 90, 10)), single) == 2
    assert best_evaluation(scores(start, (60, 80, 10), (60, 75, 30), (60, 78, 10)), single) == 2
    assert best_evaluation(scores(start, (60, 75, 30), (60, 75, 20), (60, 75, 25)), single) == 2
    assert best_evaluation(scores(start, (60, 60, 20)), single) == 0


def test_selection_averages_three_evaluations():
    history = scores(*((sr, 80, 20) for sr in (50, 50, 70, 50, 50, 60, 60, 60, 50)))
    assert best_evaluation(history, Selection()) == 7


def test_the_panel_samples_one_stop_a_route_and_repeats_itself():
    policy, tasks = toy_policy(), [task_ahead(24, y=y) for y in range(20)]
    first = panel_score(policy, Corridor(), tasks, 8)
    assert first == panel_score(policy, Corridor(), tasks, 8)
    assert 0 < first["sr"] < 60 and first["sr"] % 5 == 0 and first["osr"] == 100
