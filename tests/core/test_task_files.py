import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from training.data.routes import LANDING, route
from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.geometry import controls_between, distance, poses_after, relative
from xfly_core.openfly import densify
from xfly_core.task_files import read_annotations, read_tasks, write_tasks
from xfly_core.tasks import Leg, Task

REAL = Path(__file__).parents[3] / "shared/data/openfly/eval_test.json"
RECORDS = [route()[0], route(LANDING, "env_ue_bigcity/astar_data/high_long/run")[0]]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
TASK = Task(
    "city_grid_1/7",
    "Turn left.\nStop at the café.",
    poses_after(np.zeros(4), np.array([[0, 0, 0, 0], [3, 0, 0, 0.1], [0, 0, 0, 0.5], [0.2, 0, 2, 0]])),
    (Leg("left", "up", "tall red building", 12),),
    Camera(1.5, 80, -10),
)


def read(tmp_path, data):
    (tmp_path / "tasks.json").write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    return read_tasks(tmp_path / "tasks.json")


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 3), st.lists(st.integers(1, 9), max_size=30), st.integers(0, 3))
def test_actions_expand_to_the_dense_frames_from_the_first_row(take_off, actions, landing):
    record, dense = route([-1] * take_off + actions + [0] + [-2] * landing)
    poses, rows = densify(np.array(record["action"]), np.array(record["pos"]), record["yaw"][0])
    np.testing.assert_allclose(relative(poses, dense[-len(poses) :]), 0, atol=1e-9)
    np.testing.assert_allclose(poses[rows, :3], record["pos"])
    assert (rows[0], rows[-1]) == (0, len(poses) - 1)


def test_heading_comes_from_the_actions_where_rows_have_four_numbers(tmp_path):
    record, dense = route(LANDING)
    record["pos"][:2] = [[*row, 7.0] for row in record["pos"][:2]]
    record["yaw"][1:] = [0.0] * (len(LANDING) - 1)
    np.testing.assert_allclose(relative(read(tmp_path, [record])[0].poses, dense), 0, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "pitch"), [("env_ue_a/low", 0), ("env_airsim_16/high_a", -45), ("env_gs_a/b", -40)]
)
def test_the_camera_follows_openflys_rule(tmp_path, name, pitch):
    assert read(tmp_path, [route(name=name)[0]])[0].camera == Camera(16 / 9, 90, pitch)


@pytest.mark.skipif(not REAL.exists(), reason="OpenFly's routes are not in ../shared")
def test_all_real_routes_densify_to_single_steps_that_meet_their_positions():
    annotations = list(read_annotations(REAL))
    assert len(annotations) == 240
    for annotation, record in zip(annotations, json.loads(REAL.read_text()), strict=True):
        controls = controls_between(annotation.task.poses)
        sizes = np.sort(np.abs(controls) / [3, 3, 3, np.radians(30)])
        np.testing.assert_allclose(sizes, np.tile([0, 0, 0, 1], (len(sizes), 1)), atol=0.003)
        replayed = np.vstack([annotation.task.start, poses_after(annotation.task.start, controls)])
        listed = np.array([row[:3] for row in record["pos"]])
        assert distance(replayed[annotation.steps], listed).max() < 0.01
        assert annotation.task.poses[[0, -1], :3].tolist() == listed[[0, -1]].tolist()
        if "airsim" in annotation.task.scene:  # there, an image's name ends in its dense frame number
            numbers = [int(stem.rpartition("_")[2]) for stem in annotation.stems]
            assert numbers == (annotation.steps + annotation.earlier_frames).tolist()


def test_embedded_tasks_survive_a_round_trip_in_openflys_format(tmp_path):
    write_tasks(tmp_path / "written.json", [TASK])
    (task,) = read_tasks(tmp_path / "written.json")
    assert (task.name, task.instruction, task.legs) == (TASK.name, TASK.instruction, TASK.legs)
    assert (task.camera, task.poses.tolist()) == (TASK.camera, TASK.poses.tolist())
    (record,) = json.loads((tmp_path / "written.json").read_text())
    assert record.pop("legs") == [{"turn": "left", "climb": "up", "landmark": "tall red building"}]
    assert record["action"] == [1, 2, 4, 0]
    assert len(record["index_list"]) == 4
    assert read(tmp_path, [record])[0].poses.tolist() == TASK.poses.tolist()


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(RECORDS, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(RECORDS).encode("utf-16"),
        "\r\n\r\n".join(LINES).encode(),
        "".join(json.dumps(record, indent=1) for record in RECORDS).encode(),
        f"[{LINES[0]},{LINES[1]},]".encode(),
        json.dumps(RECORDS).replace("/", "\\\\").encode(),
    ],
    ids=["BOM and CRLF", "UTF-16", "JSON Lines", "concatenated", "trailing comma", "backslashes"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, data):
    for task, record in zip(read(tmp_path, data), RECORDS, strict=True):
        assert (task.name, task.instruction) == (record["image_path"], record["gpt_instruction"])
        assert task.goal.tolist() == record["pos"][-1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"gpt_instruction": None}, "`gpt_instruction` is missing"),
        ({"gpt_instruction": " "}, "`gpt_instruction` must be text"),
        ({"action": None}, "`action` is missing"),
        ({"action": [10] * 8}, "`action` holds 10"),
        ({"action": [1] * 8}, r"`action` leads 4.24 m away from `pos\[1\]`"),
        ({"yaw": [0.0]}, "`yaw` has 1 rows but `pos` has 8"),
        ({"pos": [[0, 0, float("nan")]] * 8}, "`pos` must be a list of rows of finite numbers"),
        ({"pos": [[0, 0]] * 8}, "`pos` must be"),
        ({"legs": [{"turn": "back", "climb": "up", "landmark": "a"}]}, "unknown turn 'back'"),
        ({"camera": {"fov": "wide"}}, "`camera` must be"),
    ],
)
def test_a_bad_record_is_named_and_never_dropped(tmp_path, change, cause):
    with pytest.raises(InputError, match=rf"record 1 \(env_ue_bigcity/astar_data/high_long/run\): .*{cause}"):
        read(tmp_path, [RECORDS[0], RECORDS[1] | change])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no tasks"), ("[]", "no tasks"), (f"[{LINES[0]},", "cut short"), (LINES[0][:50], "broken JSON")],
)
def test_an_empty_or_cut_file_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text.encode())
