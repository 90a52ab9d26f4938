"""`xfly eval`, in the embedded city."""

import json
import os
import threading
from pathlib import Path

import pytest

from training.evaluation.steady import steady_policy
from training.grpo.toys import Pixels, task_ahead
from xfly_core.cli import main
from xfly_core.task_files import read_tasks, write_tasks
from xfly_policy.checkpoint import BUNDLED
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_training.commands import evaluate
from xfly_training.commands.compare import paired_interval

CONTRACT = {"episodes", "sr", "osr", "spl", "ne", "sr_deployed", "collision_rate", "anchor_reach"}
CONTRACT |= {"dense_reach", "outcomes"}
TOY = "--checkpoint toy --device cpu"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder holds 20 tasks in two cities, and a checkpoint that flies straight ahead."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("xfly_policy.policy.load_backbone", Pixels)
    write_tasks(
        "tasks.json", [task for n in (100, 101) for task in make_tasks("val", 10, n, f"city_grid_{n}")]
    )
    steady_policy(stop_logit=0.0).save(Path("toy"))


@pytest.fixture
def renders(monkeypatch):
    """The size of each batch rendered. Ctrl-C comes once, as the last 4 tasks begin after the first 16."""
    sizes, render, interruptions = [], EmbeddedSimulator.render, [KeyboardInterrupt]
    last_start = read_tasks("tasks.json")[-1].start

    def counted(self, views):
        sizes.append(len(views.poses))
        if interruptions and (views.poses == last_start).all(axis=1).any():
            raise interruptions.pop()
        return render(self, views)

    monkeypatch.setattr(EmbeddedSimulator, "render", counted)
    return sizes


def run(options):
    return main(["eval", "--tasks", "tasks.json", *options.split()])


def scores(options):
    assert run(f"{options} --json out/scores.json") == 0
    return json.loads(Path("out/scores.json").read_text())


def test_the_json_has_the_contracts_keys_overall_and_for_each_scene(capsys):
    summary = scores(TOY)
    assert list(summary["per_scene"]) == ["city_grid_100", "city_grid_101"]
    for row, episodes in zip([summary, *summary["per_scene"].values()], [20, 10, 10], strict=True):
        assert row.keys() >= CONTRACT
        assert (row["episodes"], len(row["outcomes"])) == (episodes, 6)
        assert sum(row["outcomes"].values()) == pytest.approx(100)
    (printed,) = [line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("all")]
    assert printed[1:6] == ["20", *(f"{summary[name]:.2f}" for name in ("sr", "osr", "spl", "ne"))]


def test_the_expert_scores_all_and_still_nothing():
    expert, still = scores("--policy expert"), scores("--policy still")
    assert [expert[name] for name in ("sr", "sr_deployed", "ne", "collision_rate")] == [100, 100, 0, 0]
    assert (still["sr"], still["outcomes"]["navigation"]) == (0, 100)
    assert scores("--policy still --radius 300")["sr"] == 100


def test_still_needs_no_simulator():
    write_tasks("tasks.json", [task_ahead(18, "env_ue_bigcity"), task_ahead(60, "env_ue_bigcity")])
    assert scores("--policy still")["sr"] == 50


def test_run_again_it_flies_only_what_is_left_and_then_drops_its_journal(renders):
    assert run(f"{TOY} --json out/scores.json") == 130
    assert not Path("out").exists()
    already = len(renders)
    resumed = scores(TOY)
    assert max(renders[already:]) == 4
    assert not list(Path("cache").rglob("*.jsonl"))
    assert resumed == scores(TOY)


@pytest.mark.parametrize(
    "change", ["--seed 1", "--k 7", "--radius 25", "--checkpoint other", "--tasks more.json"]
)
def test_another_evaluation_never_takes_up_the_journal(renders, change):
    steady_policy(stop_logit=1.0).save(Path("other"))
    Path("more.json").write_text(Path("tasks.json").read_text().replace(" the ", " that "))
    assert run(TOY) == 130
    already = len(renders)
    assert run(f"{TOY} {change}") == 0
    assert renders[already] == 16


def test_piped_lists_of_tasks_have_a_journal_each(renders):
    def piped(text):
        writer = threading.Thread(target=Path("pipe").write_text, args=[text])
        writer.start()
        status = run(f"{TOY} --tasks pipe")
        writer.join()
        return status

    os.mkfifo("pipe")
    assert piped(Path("tasks.json").read_text()) == 130
    already = len(renders)
    assert piped(Path("tasks.json").read_text().replace(" the ", " that ")) == 0
    assert renders[already] == 16


def test_another_server_map_or_code_has_another_journal(monkeypatch):
    def journal(**world):
        options = evaluate.EvalOptions(tasks=Path("tasks.json"), checkpoint=Path("toy"), **world)
        return evaluate._journal(options, [], "cpu")

    first, second = "127.0.0.1:1", "127.0.0.1:2"
    assert journal(endpoints=(first,)) != journal(endpoints=(second,))
    assert journal(endpoints=(first, second)) == journal(endpoints=(second, first))
    Path("code").mkdir()
    monkeypatch.setattr("xfly_training.rollout.journal.files", lambda package: Path("code"))
    for edited in Path("town.osm"), Path("code/module.py"):
        edited.write_text("before")
        before = journal(scene="town.osm")
        edited.write_text("after")
        assert journal(scene="town.osm") != before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--tasks missing.json", "No such file or directory: 'missing.json'"),
        ("--tasks toy", "Is a directory: 'toy'"),
        ("--tasks toy/config.json", "`image_path` is missing"),
        ("--tasks toy/weights.safetensors", "toy/weights.safetensors"),
        ("--checkpoint nowhere", "nowhere is not a checkpoint"),
        ("--policy best", "best"),
        ("--k 9", "eval: --k must be from 1 to 8, not 9"),
        ("--k many", "many"),
        ("--radius nan", "--radius must be above 0"),
        ("--json toy", "--json toy is a folder"),
        ("--json toy/../tasks.json", "would replace the tasks"),
        ("--checkpoint toy --json toy/config.json", "would replace the checkpoint"),
        ("--scene toy/weights.safetensors --json toy/weights.safetensors", "would replace the scene"),
        ("--landmarks tasks.json", "need a mesh"),
        ("--checkpoint toy --scene sketch", "no pixels"),
        ("--device gpu", "unknown device 'gpu'"),
        ("--sim none", "--sim none has no frames"),
        ("--sim airsim --endpoints unparsed", "name a checkpoint"),
        ("--data toy", "not both"),
    ],
)
def test_bad_input_exits_2_with_one_line(options, cause, capsys):
    assert run(options) == 2
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert line.startswith("xfly eval: ")
    assert cause in line
    assert not printed.out


def test_the_scores_are_printed_even_if_their_file_cannot_be_written(capsys):
    assert run("--policy still --json toy/config.json/scores.json") == 2
    assert "navigation 100.0%" in capsys.readouterr().out


def test_the_shipped_checkpoint_has_the_name_that_other_verbs_know(monkeypatch):
    monkeypatch.setitem(BUNDLED, "shipped", Path("toy"))
    assert scores("--checkpoint shipped --device cpu") == scores(TOY)


def test_a_scene_that_the_city_lacks_is_named(capsys):
    write_tasks("tasks.json", [task_ahead(60, "env_ue_bigcity")])
    assert run(TOY) == 2
    assert "unknown scene 'env_ue_bigcity'" in capsys.readouterr().err.splitlines()[-1]


OWN_POLICY = """
import numpy as np
from xfly_core.geometry import poses_after
from xfly_policy.mission.decider import Proposal

class Climber:
    def begin(self, instruction, pose):
        self.start = self.pose = pose

    def decide(self, rgb, camera):
        assert rgb.shape == (448, 448, 3) and camera.fov == 90
        poses = poses_after(self.pose, np.tile([0, 0, 1.0, 0], (8, 1)))
        return Proposal(poses, stop_probability=0.0, stop=self.pose[2] > self.start[2] + 5)

    def advance(self, executed):
        self.pose = executed[-1]
"""


def records(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def test_a_users_own_class_is_flown_to_its_own_stop(capsys):
    Path("climbing.py").write_text(OWN_POLICY)
    write_tasks("tasks.json", read_tasks("tasks.json")[:2])
    assert run("--policy climbing:Climber --k 3 --flights flights.jsonl") == 0
    for record, task in zip(records("flights.jsonl"), read_tasks("tasks.json"), strict=True):
        assert (record["task"], record["ending"], record["success"]) == (task.name, "stop", False)
        assert record["path"][-1][2] == pytest.approx(task.start[2] + 6, abs=1e-3)
    for name, cause in ("climbing:Diver", "cannot be imported"), ("json:JSONDecoder", "no method begin"):
        assert run(f"--policy {name}") == 2
        assert cause in capsys.readouterr().err


def test_written_flights_score_the_same_when_read_back_and_are_compared_in_pairs(capsys):
    flown = scores("--policy straight --flights straight.jsonl")
    read = scores("--trajectories straight.jsonl")
    assert read["collision_rate"] == flown["collision_rate"] > 0
    assert (read["sr"], read["ne"]) == pytest.approx((flown["sr"], flown["ne"]), abs=0.01)
    assert run("--policy expert --flights expert.jsonl") == 0
    assert main(["compare", "straight.jsonl", "expert.jsonl"]) == 0
    assert f"loses 0: {100 - flown['sr']:+.1f} points" in capsys.readouterr().out


def test_a_trajectory_through_the_ground_fails_and_one_in_another_frame_or_missing_is_refused(capsys):
    tasks = read_tasks("tasks.json")

    def write(paths):
        lines = [
            json.dumps({"task": task.name, "path": path}) for task, path in zip(tasks, paths, strict=False)
        ]
        Path("paths.jsonl").write_text("\n".join(lines))

    write([[list(task.start[:3]), [0, 0, -5], list(task.goal)] for task in tasks])
    assert scores("--trajectories paths.jsonl")["collision_rate"] == 100
    for paths, cause in (
        ([[[0, 0, 0]]] * 20, "is its frame the same?"),
        ([[[0, 0, 0]]], "no flight of 19 tasks"),
    ):
        write(paths)
        assert run("--trajectories paths.jsonl") == 2
        assert cause in capsys.readouterr().err


def test_baselines_need_no_simulator_on_openflys_scenes():
    write_tasks("tasks.json", [task_ahead(60, "env_airsim_16"), task_ahead(69, "env_ue_bigcity")])
    assert scores("--policy straight --report report.html")["sr"] == scores("--policy expert")["sr"] == 100


def test_the_paired_interval_of_two_runs_that_never_differ_is_not_empty():
    assert paired_interval(0, 0, 98) == pytest.approx((-0.0277, 0.0277), abs=1e-4)
    assert paired_interval(19, 9, 98) == pytest.approx((0.1 - 0.1055, 0.1 + 0.1055), abs=1e-4)
