import numpy as np
import pytest

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.goals import goal_distance
from xfly_sim_bridge.simulator import Views
from xfly_sim_bridge.sketch import simulator as sketch
from xfly_sim_bridge.sketch.scenes import SCENE
from xfly_sim_bridge.sketch.simulator import SketchSimulator
from xfly_sim_bridge.sketch.tasks import sketch_tasks

MATCH, SKY = 3, 4


@pytest.fixture
def tower(monkeypatch):
    """A noiseless scene: one thing, the landmark, 40 m high, on x 90..110 and y -10..10."""
    scene = np.zeros(1, SCENE)
    scene["style"]["background"], scene["style"]["spread"] = -20, 1
    scene["style"]["haze"] = 900
    scene["things"]["cos"], scene["things"]["x"] = 1, -1e4
    landmark = scene["things"][0, 0]
    landmark["x"], landmark["half_length"], landmark["half_width"], landmark["top"] = 100, 10, 10, 40
    landmark["likeness"] = landmark["likeness_when_near"] = 20
    monkeypatch.setattr(sketch, "load_scene", lambda name: scene)
    return scene


def draw(pose, camera):
    views = Views.through([camera], ["tower"], np.array([pose], float), np.zeros(1, int), (448, 448))
    return SketchSimulator().render(views).rgb[0]


def test_a_thing_shows_in_the_cells_that_it_projects_to(tower):
    maps = draw([20, 0, 30, 0], Camera())  # its face is 70 m off, and a cell there is 5 m wide
    rows, columns = np.nonzero(maps[..., MATCH] > 0.9)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (12, 19, 12, 15)
    assert (maps[:12, :, SKY] > 0.9).all() and (maps[15:, :, SKY] < 0.1).all()


def test_a_thing_on_the_left_is_left_and_a_lowered_camera_raises_it(tower):
    rows, columns = np.nonzero(draw([20, 0, 30, -0.5], Camera(pitch=-30))[..., MATCH] > 0.9)
    assert columns.max() < 10 and rows.max() < 14


def test_paths_hit_things_and_the_sloping_ground(tower):
    tower["slope_y"] = 0.5
    paths = np.array(
        [[[80, 0, 30], [88, 0, 30], [89.5, 0, 30]], [[0, 0, 30], [0, 50, 30], [0, 59, 30]]], float
    )
    assert SketchSimulator().collides(["tower"] * 2, paths).tolist() == [[False, True], [False, True]]


def test_tasks_start_in_clear_air_outside_their_goal_and_a_fifth_name_nothing():
    tasks = sketch_tasks("train", 300, 0)
    starts = np.array([[task.start] * 2 for task in tasks])
    assert not SketchSimulator().collides([task.scene for task in tasks], starts).any()
    assert min(goal_distance(task, task.start) for task in tasks) > 10
    assert np.mean([task.absent for task in tasks]) == pytest.approx(0.2, abs=0.07)


def test_a_seed_fixes_the_tasks_and_splits_share_no_scene():
    train, again, val = (
        [task.name for task in sketch_tasks(split, 20, 3)] for split in ("train", "train", "val")
    )
    assert train == again and not set(train) & set(val)


def test_another_worlds_scene_is_refused():
    with pytest.raises(InputError, match="sketch_<number>"):
        SketchSimulator().collides(["city_grid_1"], np.zeros((1, 2, 3)))
