import numpy as np
import pytest
import shapely

from xfly_core.goals import NOWHERE, Goals, outline_distance
from xfly_core.task_files import read_tasks, write_tasks
from xfly_core.tasks import Task

ROUTE = np.array([[0.0, 0, 30, 0], [3, 0, 30, 0]])
SQUARE = np.array([[10.0, -5], [20, -5], [20, 5], [10, 5]])
TASKS = [
    Task("site/route", "Fly on.", ROUTE),
    Task("site/square", "Fly to the shed.", ROUTE, outline=SQUARE),
    Task("site/triangle", "Fly to the pond.", ROUTE, outline=SQUARE[:3]),
    Task("site/nothing", "Fly to the lighthouse.", ROUTE, absent=True),
]


def test_an_outline_is_measured_from_above_and_a_routes_end_in_3d():
    positions = np.tile([[3.0, 0, 34], [12, 4, 30]], (4, 1, 1))
    expected = [[4, 97**0.5], [7, 0], [74**0.5, 7 / 2**0.5], [NOWHERE, NOWHERE]]
    assert Goals.of(TASKS).distance(positions) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("seed", range(10))
def test_distances_from_concave_outlines_are_shapelys(seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 9, endpoint=False) * rng.choice([-1, 1])
    outline = rng.uniform(3, 30, (9, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    points = rng.uniform(-40, 40, (200, 2))
    expected = shapely.distance(shapely.Polygon(outline), shapely.points(points))
    assert outline_distance(outline, points) == pytest.approx(expected)


def test_outlines_and_absence_survive_a_task_file(tmp_path):
    write_tasks(tmp_path / "tasks.json", TASKS)
    plain, square, _, nothing = read_tasks(tmp_path / "tasks.json")
    assert plain.outline is None and not plain.absent
    assert square.outline.tolist() == SQUARE.tolist()
    assert nothing.absent
