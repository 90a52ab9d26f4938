"""Tasks in a site, the commands that use them, and the bridge's start."""

import hashlib
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sim_bridge.mesh import yard
from sim_bridge.mesh.yard import GROUND
from xfly_core.briefing import Briefing
from xfly_core.cli import main
from xfly_core.geometry import MAX_STEP, MAX_TURN, controls_between, relative, step_lengths
from xfly_core.goals import goal_distance
from xfly_core.options import World, WorldParameters
from xfly_core.task_files import read_tasks
from xfly_sim_bridge.bridge.settings import WorldSettings
from xfly_sim_bridge.bridge.start import brief, choose_task
from xfly_sim_bridge.mesh.cache import open_site
from xfly_sim_bridge.mesh.chart import BORDER
from xfly_sim_bridge.mesh.landmarks import Landmark, read_landmarks
from xfly_sim_bridge.mesh.routes import route_to
from xfly_sim_bridge.mesh.starts import target_of
from xfly_sim_bridge.mesh.tasks import DISTANCES, site_tasks
from xfly_sim_bridge.mesh.terrain import terrain_of
from xfly_sim_bridge.worlds import open_world

SITE = ["--scene", "yard.obj", "--landmarks", "landmarks.json"]
BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "sites" / "tasks"


@pytest.fixture
def landmarks(site):
    return read_landmarks("landmarks.json", site)


def test_starts_and_routes_keep_the_benchmarks_rules(site, landmarks):
    tasks, in_view = site_tasks(site, landmarks, 60, 0, "val"), 0
    for task in tasks:
        assert 60 <= goal_distance(task, task.start) <= 150 and 25 <= task.start[2] - GROUND <= 60
        assert np.abs(task.start[:2]).max() <= 200
        assert goal_distance(task, task.goal) == pytest.approx(10, abs=0.01)
        assert not site.blocked(task.poses[None], 1).any()
        assert step_lengths(task.poses).max() <= MAX_STEP
        assert np.abs(controls_between(task.poses)[:, 3]).max() <= MAX_TURN
        forward, left, _, _ = relative(task.start, np.array([*task.outline.mean(axis=0), 0, 0]))
        in_view += abs(left) < forward
    assert in_view == 40
    assert Counter(task.camera.pitch for task in tasks) == {0: 30, -30: 30}
    assert Counter(task.instruction for task in tasks) == {"Fly to the red barn.": 30, "Fly to the mast.": 30}


def test_a_longer_list_begins_the_same_and_splits_share_no_start(site, landmarks):
    def starts(count, seed, split):
        return [tuple(task.start) for task in site_tasks(site, landmarks, count, seed, split)]

    assert starts(9, 1, "train")[:5] == starts(5, 1, "train")
    assert len({*starts(9, 1, "train"), *starts(9, 1, "val"), *starts(9, 2**40, "train")}) == 27


def test_the_expert_climbs_over_a_mast_in_its_way(site, landmarks):
    route = route_to(site, target_of(site, landmarks[0], DISTANCES), np.array([-110, 10, GROUND + 30, 0]))
    assert route[-1, 2] == pytest.approx(GROUND + 45 + 6)
    assert not site.blocked(route[None], 2).any()


def test_the_ground_follows_a_slope_under_what_stands_on_it(folder):
    terrain = terrain_of(
        open_site(yard.write_obj(folder, lambda points: points + points[:, :1] * (0, 0, 0.2)))
    )
    places = np.array([(-100.0, -100), (55, 50), (100, -100)])
    assert terrain.at(terrain.ground, places) == pytest.approx(GROUND + 0.2 * places[:, 0], abs=1)


def test_a_small_site_has_nearer_starts(folder):
    site = open_site(yard.write_obj(folder, lambda points: points / 5))
    (task,) = site_tasks(
        site, [Landmark("barn", np.array([(-9, -9), (9, -9), (9, 9), (-9, 9)]))], 1, 0, "val"
    )
    assert 25 <= goal_distance(task, task.start) <= 60


def test_training_names_an_absent_thing_one_time_in_five(site):
    tasks = open_world(World(scene="yard.obj", landmarks=Path("landmarks.json"))).training_tasks(
        "train", 11, 0
    )
    assert [number for number, task in enumerate(tasks) if task.absent] == [4, 9]
    assert tasks[4].instruction == "Fly to the windmill." and len({task.name for task in tasks}) == 11


def test_tasks_are_written_scored_and_reported(site):
    def score(policy, *more):
        assert main(["eval", *SITE, "--tasks", "t.json", "--policy", policy, "--json", "s.json", *more]) == 0
        return json.loads(Path("s.json").read_text())

    assert main(["tasks", *SITE, "--count", "24", "--out", "t.json"]) == 0
    assert score("expert")["sr"] == 100 and score("straight")["sr"] <= 20
    assert main(["tasks", *SITE, "--count", "2", "--absent", "--out", "absent.json"]) == 0
    Path("t.json").write_text(Path("t.json").read_text() + Path("absent.json").read_text())
    assert score("straight", "--report", "r.html")["absent"]["false_arrival"] == 100
    page = Path("r.html").read_text()
    assert "what is not there" in page and "<polygon" in page and "data:image/jpeg" in page


def test_the_top_view_has_north_up_and_draws_outlines(site, capsys):
    assert main(["site", *SITE, "--size", "400"]) == 0
    assert "x from -200 to 200" in capsys.readouterr().out
    rgb = np.array(Image.open("top-view.png"))[BORDER:, BORDER:]
    assert tuple(rgb[30, 30]) == yard.QUARTERS[-1, 1] and tuple(rgb[155, 270]) == (255, 235, 60)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("site --scene yard.obj --out field.png", "would replace the scene"),
        ("site --scene nowhere.glb", "nowhere.glb is not a file"),
        ("site --scene field.png", "a site is a"),
        ("tasks --scene yard.obj --out t.json", "need --landmarks"),
        ("tasks --scene yard.obj --landmarks landmarks.json --out landmarks.json", "would replace"),
        ("tasks --split val --absent --out t.json", "--absent needs a site"),
        (f"eval --policy expert --tasks {BENCHMARK}/dayanta.json", "needs --scene"),
        (f"eval --policy expert --tasks {BENCHMARK}/dayanta.json --scene yard.obj", "site it was made from"),
    ],
)
def test_bad_input_is_named(site, capsys, command, cause):
    assert main(command.split()) == 2
    assert cause in capsys.readouterr().err


def briefed(**settings):
    settings = WorldSettings(scene="yard.obj", view_file="view.png", briefing_map=True, **settings)
    brief(settings, choose_task(settings), np.zeros((4, 4, 3), np.uint8)).save(Path("briefing"))
    return Briefing.load(Path("briefing"))


def test_with_no_landmarks_the_bridge_starts_in_clear_air_and_knows_no_goal(site):
    briefing = briefed(instruction="Fly to the red barn.")
    (start,) = briefing.route
    assert 25 <= start[2] - GROUND <= 60 and not site.blocked(np.array([[start, start]]), 4).any()
    assert briefing.distance_to_goal(start) is None and Path("view.png").exists()


def test_with_landmarks_it_knows_the_outline_that_an_instruction_names(site):
    briefing = briefed(landmarks="landmarks.json", instruction="Please fly to the mast")
    assert briefing.distance_to_goal(np.array([-60, 10, 500, 0])) == pytest.approx(9.5)
    assert "Fly to the red barn." in briefing.welcome and "windmill" not in briefing.welcome
    assert briefed(landmarks="landmarks.json", instruction="Fly to the windmill.").goal is None


def test_a_world_survives_as_ros_parameters():
    world = World(
        sim="airsim", endpoints=("a:1", "b:2"), scene="s.obj", landmarks=Path("l"), up="-y", tasks=Path("t")
    )
    assert WorldParameters(**world.world_parameters()).world == world
    assert World().world_parameters() == {}


def test_the_benchmark_is_pinned():
    tasks = [task for file in sorted(BENCHMARK.glob("*.json")) for task in read_tasks(file)]
    assert Counter(task.absent for task in tasks) == {False: 120, True: 36}
    listed = [(task.name, task.instruction, task.start.tolist(), task.camera.pitch) for task in tasks]
    outlines = [task.outline.tolist() for task in tasks if not task.absent]
    assert hashlib.sha256(repr([listed, outlines]).encode()).hexdigest()[:16] == "5f5c1ddf002d4da4"
