"""`xfly eval`, `train` and `fly` on each simulator."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from sim_bridge.remote.stand_ins import CITY, LIGHT, AirSim, UnrealCv
from xfly_core.camera import Camera
from xfly_core.cli import main
from xfly_core.task_files import read_tasks, write_tasks
from xfly_policy.checkpoint import BUNDLED, fingerprint
from xfly_policy.policy import Policy
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.embedded.splits import default_task, make_tasks
from xfly_sim_bridge.remote.pool import TRIAL_VIEWS
from xfly_training.evaluation import evaluate
from xfly_training.job import STAGES
from xfly_training.metrics import summarise

ROUTES = 2


class AsAServerDrawsIt(EmbeddedSimulator):
    """In one light, and with no collision checks."""

    def render(self, views):
        return super().render(replace(views, light=np.full(len(views.poses), LIGHT)))

    def collides(self, scenes, paths):
        return np.zeros_like(super().collides(scenes, paths))


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    file = tmp_path_factory.mktemp("tasks") / "tasks.json"
    write_tasks(file, make_tasks("train", ROUTES, 0, CITY))
    return file


@pytest.fixture(scope="module")
def policy():
    return Policy.load(None)


@pytest.fixture(scope="module")
def direct(tasks, policy):
    routes = read_tasks(tasks)
    return summarise(routes, evaluate(policy, AsAServerDrawsIt(), routes))


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # for the journal; the models were found at import


def world(tasks, *servers):
    return [
        "--sim",
        servers[0].sim,
        "--endpoints",
        *(each.endpoint for each in servers),
        "--tasks",
        str(tasks),
    ]


def scored(server, tasks, folder):
    result = folder / "scores.json"
    options = ["--checkpoint", str(BUNDLED["shipped"]), "--device", "cpu", "--json", str(result)]
    assert main(["eval", *world(tasks, server), *options]) == 0
    return json.loads(result.read_text())


@pytest.mark.usefixtures("own_cache")
def test_routes_score_as_they_do_directly_through_stale_and_empty_frames(
    kind, opened, tasks, policy, direct, tmp_path
):
    server = opened(kind())
    server.size = policy.frame_size(Camera())  # AirSim's sensor, so that no resizing changes a pixel
    server.faults.extend([None, None, None, "stale", None, "empty", None, "stale"])
    remote = scored(server, tasks, tmp_path)
    for name in ("episodes", "failed", "sr", "osr", "spl", "ne", "sr_deployed"):
        assert remote[name] == pytest.approx(direct[name], abs=0.01)


@pytest.mark.usefixtures("own_cache")
def test_a_failed_episode_is_counted_and_flown_by_the_next_run(opened, tasks, tmp_path):
    server = opened(UnrealCv())
    server.faults.extend([None, None, "drop"] * 3)  # the first route's first view, after the trial views
    first = scored(server, tasks, tmp_path)
    assert (first["episodes"], first["failed"]) == (ROUTES, 1)
    assert first["sr"] <= 100 * (ROUTES - 1) / ROUTES

    server.calls.clear()
    second = scored(server, tasks, tmp_path)
    assert (second["episodes"], second["failed"]) == (ROUTES, 0)
    assert second["ne"] < first["ne"]
    asked = "\n".join(server.calls)
    assert [f"location {int(100 * task.start[0])}." in asked for task in read_tasks(tasks)] == [True, False]


@pytest.mark.parametrize(("protocol", "recipe"), [(AirSim, "paper"), (UnrealCv, "ours")])
def test_every_training_stage_runs_while_a_server_dies(protocol, recipe, opened, tasks, tmp_path):
    dying, lasting = opened(protocol()), opened(protocol())
    dying.size = lasting.size = 64, 64
    dying.faults.extend([*[None] * 8, "stale", "empty", None, "die"])
    brief = [f"{stage}.fit.{name}=1" for stage in STAGES for name in ("steps", "round_steps")]
    brief += ["dagger.rounds=1"] if recipe == "paper" else []
    options = ["--preset", "smoke", "--recipe", recipe, "--device", "cpu", "--out", str(tmp_path / "run")]
    arguments = [*world(tasks, dying, lasting), *options, "--set", *brief, "grpo.tasks=1"]
    weights = []
    for stage in STAGES:
        pictures = lasting.pictures
        assert main(["train", stage, *arguments]) == 0
        assert lasting.pictures > pictures + len(TRIAL_VIEWS)
        weights.append(fingerprint(tmp_path / "run" / stage))
    assert len(set(weights)) == len(STAGES)
    assert not dying.faults


def test_a_mission_flies_live_on_airsim(opened, ros_domain, tmp_path):
    task, file, result = default_task(), tmp_path / "tasks.json", tmp_path / "flight.json"
    write_tasks(file, [task])
    server = opened(AirSim(scene=task.scene))
    server.faults.extend([None, None, None, "stale", "empty"] * 4)
    options = [
        "--checkpoint",
        BUNDLED["shipped"],
        "--speedup",
        "20",
        "--camera-height",
        "224",
        "--json",
        result,
    ]
    command = [sys.executable, "-m", "xfly_core", "fly", *world(file, server), *options]
    flight = subprocess.run(command, capture_output=True, text=True)
    assert flight.returncode == 0, flight.stdout + flight.stderr
    outcome = json.loads(result.read_text())
    assert outcome["distance_to_goal"] < 20
    assert server.shown[0] * (1, -1, -1) == pytest.approx(outcome["final_position"], abs=3)
