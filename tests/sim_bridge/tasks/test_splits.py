import hashlib
import json
import os
import re

import numpy as np
import pytest

from xfly_core.cli import main
from xfly_core.errors import InputError
from xfly_core.geometry import distance, step_lengths
from xfly_core.task_files import read_tasks
from xfly_sim_bridge.embedded.splits import (
    CITIES,
    benchmark,
    default_task,
    landmark_pairs,
    make_tasks,
    suggestions,
)
from xfly_sim_bridge.tasks.language.phrases import BUILDINGS
from xfly_sim_bridge.tasks.planning.routes import is_kept_square

PINNED = {"seen": "287889fc7803e650", "unseen": "3c139514f9d49b1f"}


def digest(tasks):
    rows = [
        (
            task.name,
            task.instruction,
            [(leg.turn, leg.climb, leg.landmark, leg.building) for leg in task.legs],
            np.round(task.poses * 100).astype(int).tolist(),
        )
        for task in tasks
    ]
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]


@pytest.mark.parametrize("split", PINNED)
def test_the_benchmark_is_pinned(split):
    """Published scores are comparable only while this holds."""
    tasks = benchmark(split)
    assert (len(tasks), digest(tasks)) == (1000, PINNED[split])


def test_splits_keep_their_cities_and_street_plans_apart():
    train, val, seen, unseen = ({task.scene for task in make_tasks(split, 48, 7)} for split in CITIES)
    assert seen == train and len(train) == 48
    assert not val & train
    assert not {name.split("_")[1] for name in unseen} & {name.split("_")[1] for name in train | val}


@pytest.mark.parametrize("scene", [None, "city_radial_5"])
def test_seen_routes_start_where_no_training_route_can(scene):
    assert all(is_kept_square(*task.start[:2]) for task in make_tasks("seen", 200, 3, scene))
    assert not any(is_kept_square(*task.start[:2]) for task in make_tasks("train", 200, 3, scene))


def test_a_task_depends_only_on_its_seed_and_number(monkeypatch):
    many = make_tasks("val", 100, 5)
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    assert digest(make_tasks("val", 31, 5)) == digest(many[:31])
    assert not {task.start[0] for task in many} & {task.start[0] for task in make_tasks("val", 100, 6)}


def test_pairs_differ_in_the_landmark_alone():
    pairs = landmark_pairs("unseen", 60, 0)
    assert len({first.start[0] for first, _ in pairs}) == 60
    describing = re.findall("[a-z]+", " ".join(BUILDINGS.values()) + " an colored coloured")
    for first, second in pairs:
        (one,), (other,) = first.legs, second.legs
        assert first.scene == second.scene and (first.start == second.start).all()
        assert (one.turn, one.climb) == (other.turn, other.climb)
        assert one.building != other.building and one.landmark != other.landmark
        said, other_said = (re.findall("[a-z]+", task.instruction.lower()) for task in (first, second))
        assert said != other_said
        assert [word for word in said if word not in describing] == [
            word for word in other_said if word not in describing
        ]
        assert distance(first.goal, second.goal) > 40


def test_the_default_task_says_what_its_route_does():
    task = default_task()
    assert task.scene in CITIES["val"] and 100 <= step_lengths(task.poses).sum() <= 130
    assert [(leg.turn, leg.climb, leg.landmark) for leg in task.legs] == [
        ("straight", "level", "medium-sized pink building with a glass facade and a dome"),
        ("left", "level", "tall green building with a glass facade and a water tank"),
    ]


def test_suggestions_begin_with_what_is_in_view():
    task = default_task()
    ideas = suggestions(task.scene, task.start, 4)
    assert len(set(ideas)) == 4
    assert any("pink" in idea for idea in ideas)
    assert suggestions(task.scene, task.start, 2) == ideas[:2]
    assert suggestions(task.scene, np.array([-5000.0, 0, 30, 0]), 4) == []
    with pytest.raises(InputError, match="a pose is"):
        suggestions(task.scene, np.full(4, np.nan), 4)


def test_the_command_writes_the_benchmark(tmp_path):
    out = tmp_path / "new folder" / "unseen.json"
    assert main(["tasks", "--split", "unseen", "--count", "1000", "--seed", "0", "--out", str(out)]) == 0
    assert digest(read_tasks(out)) == PINNED["unseen"]


def test_the_command_takes_a_scene_and_held_out_phrasing(tmp_path):
    out = tmp_path / "tasks.json"
    words = ["--split", "val", "--count", "5", "--scene", "city_radial_5", "--held-out-phrasing"]
    assert main(["tasks", *words, "--out", str(out)]) == 0
    assert digest(read_tasks(out)) == digest(make_tasks("val", 5, 0, "city_radial_5", "held_out"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--split", "test"], "test"),
        (["--split", "val", "--count", "0"], "count must be from 1"),
        (["--split", "val", "--count", "1000000000"], "count must be from 1"),
        (["--split", "val", "--seed", "-1"], "seed must be"),
        (["--split", "val", "--scene", "paris"], "unknown scene 'paris'"),
        (["--split", "val", "--scene", "tasks.json"], "would replace the scene"),
    ],
)
def test_bad_options_get_one_line_and_leave_the_file_alone(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    out = tmp_path / "tasks.json"
    out.write_text("kept")
    assert main(["tasks", *words, "--out", str(out)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert out.read_text() == "kept"


def test_a_map_with_nowhere_to_fly_is_refused(tmp_path):
    corners = [(60, 24), (60, 24.00004), (60.00002, 24.00004), (60.00002, 24)]
    nodes = "".join(f'<node id="{i}" lat="{lat}" lon="{lon}"/>' for i, (lat, lon) in enumerate(corners, 1))
    ring = "".join(f'<nd ref="{i}"/>' for i in (1, 2, 3, 4, 1))
    path = tmp_path / "shed.osm"
    path.write_text(f'<osm version="0.6">{nodes}<way id="1">{ring}<tag k="building" v="shed"/></way></osm>')
    with pytest.raises(InputError, match="building"):
        make_tasks("val", 1000, 0, str(path))
