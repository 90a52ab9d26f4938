"""What `xfly train` refuses, and what a run that goes wrong leaves behind."""

import shutil
from pathlib import Path

import pytest
import torch

from training.engine.runs import SCENE, TINY, job
from xfly_core.cli import main
from xfly_core.errors import InputError
from xfly_core.task_files import write_tasks
from xfly_policy.checkpoint import all_finite, read_config
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_training.engine import run_dir as stage
from xfly_training.engine.optimiser import Optimiser
from xfly_training.engine.run_dir import RunDir
from xfly_training.presets import plan_for, with_settings
from xfly_training.training import train


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def refusal(capsys):
    def refused(name, out, *options, changes=()):
        tiny = "--preset", "smoke", "--scene", SCENE, "--set", *TINY, *changes
        assert main(["train", name, "--out", str(out), *map(str, options), *tiny]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return refused


@pytest.fixture
def finished(runs, tmp_path):
    return shutil.copytree(runs.plain / "ours", tmp_path / "run")


@pytest.mark.parametrize("name", ["config.json", "work/notes.txt"])
def test_a_folder_of_other_files_is_left_alone(tmp_path, refusal, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert "not a training run" in refusal("bc", tmp_path)
    assert "is a file" in refusal("bc", tmp_path / name)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_a_run_goes_on_only_with_its_own_settings(finished, refusal):
    before = contents(finished)
    assert "grpo.fit.rate was 0.001, and is now 0.5" in refusal(
        "all", finished, changes=["grpo.fit.rate=0.5"]
    )
    assert "seed was 0, and is now 1" in refusal("bc", finished, "--seed", 1)
    assert "dagger.labels was pursuit" in refusal("all", finished, "--recipe", "paper")
    assert train("all", job(finished)) == finished / "grpo"
    assert train("bc", job(finished)) == finished / "bc"
    assert contents(finished) == before


def test_a_task_file_that_has_changed_is_noticed(tmp_path, refusal):
    write_tasks(tasks := tmp_path / "tasks.json", make_tasks("train", 2, 0, SCENE))
    train("bc", job(tmp_path / "run", tasks=tasks))
    write_tasks(tasks, make_tasks("train", 2, 1, SCENE))
    assert "tasks_checksum was" in refusal("bc", tmp_path / "run", "--tasks", tasks)


def test_a_second_process_is_turned_away(tmp_path, refusal):
    with RunDir(tmp_path, "dagger", {}):
        assert "another process is training" in refusal("bc", tmp_path)


def test_what_a_kill_left_half_written_is_cleared(finished):
    (finished / ".grpo.77.partial").mkdir()
    (finished / "work/grpo/.grpo.77.partial.safetensors").write_bytes(b"cut short")
    train("grpo", job(finished))
    assert not list(finished.rglob(".*"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("grpo.fit.rate", "expected NAME=VALUE"),
        ("grpo.rate=1", "no such setting"),
        ("grpo.fit.rate=fast", "should be a valid number, not 'fast'"),
        ("grpo.kl=NaN", "`grpo.kl` should be a finite number"),
        ("policy.noise_scale=1e999", "should be a finite number"),
        ("grpo.tasks=1.5", "should be a valid integer, not 1.5"),
        ("grpo.tasks=0", "`grpo.tasks` should be greater than 0"),
        ("grpo.k=9", "`grpo.k` should be less than or equal to 8"),
        ("dagger.labels=none", "should be 'recovery', 'pursuit' or 'search'"),
        ("grpo.exploration.rho=0", "rho` should be greater than 0"),
        ("grpo.reward.failure=-4.51", "greater than or equal to 0"),
        ("grpo.fit.steps=null", "grpo.fit.steps or grpo.fit.minutes"),
        ("bc.fit.weight_decay=-1", "greater than or equal to 0"),
        ("grpo.fit.weights.stop=1", "would have no effect"),
        ("dagger.rounds=5", "would have no effect"),
        ("grpo.fit=1", "is a group of settings"),
    ],
)
def test_a_bad_setting_is_named_before_any_work(tmp_path, refusal, change, cause):
    assert cause in refusal("all", tmp_path / "run", changes=[change])
    assert not contents(tmp_path)


def test_a_rate_that_is_given_also_serves_when_starting_from_trained_weights():
    plan = plan_for("lite", "ours")
    assert with_settings(plan, ["bc.fit.rate=3e-3"]).bc.tuning_rate == 3e-3
    assert with_settings(plan, ["bc.fit.rate=3e-3", "bc.tuning_rate=1e-5"]).bc.tuning_rate == 1e-5


def test_a_later_stage_needs_weights(tmp_path, refusal):
    assert "give --init" in refusal("grpo", tmp_path)
    assert "is not a checkpoint" in refusal("grpo", tmp_path, "--init", tmp_path / "nothing")


def test_one_presets_settings_never_train_anothers_network(tmp_path):
    with pytest.raises(InputError, match="give --preset lite"):
        train("dagger", job(tmp_path, preset="paper", init=Path("shipped")))
    assert not contents(tmp_path)


def test_a_gpu_preset_on_a_cpu_says_so_and_a_given_scale_is_kept(tmp_path, caplog):
    changes = *TINY, "bc.routes=4", "bc.fit.batch=8", "policy.control_scale=[1,2,3,4]"
    trained = train("bc", job(tmp_path, preset="lite", set=changes))
    assert "sized for a GPU" in caplog.text
    assert read_config(trained).control_scale == (1, 2, 3, 4)


@pytest.mark.parametrize(("name", "recipe"), [("bc", "ours"), ("dagger", "paper"), ("grpo", "ours")])
def test_a_loss_that_is_not_finite_reaches_no_file(runs, tmp_path, monkeypatch, name, recipe):
    step, calls = Optimiser.step, []

    def spoiled(optimiser, *arguments):
        calls.append(arguments)
        if len(calls) == 3:
            (torch.nan * optimiser.parameters[0].sum()).backward()
        return step(optimiser, *arguments)

    monkeypatch.setattr(Optimiser, "step", spoiled)
    monkeypatch.setattr(stage, "SAVE_PERIOD", 0)
    with pytest.raises(FloatingPointError, match="not finite"):
        train(name, job(tmp_path, recipe=recipe, init=runs.plain / "ours/bc"))
    assert [path.name for path in tmp_path.iterdir()] == ["work"]
    saved = [RunDir(tmp_path, name, {}).load(path.stem)[0] for path in tmp_path.rglob("*.safetensors")]
    assert any("network" in groups for groups in saved)
    assert all(all_finite(group) for groups in saved for group in groups.values())


def test_minutes_take_the_place_of_a_number_of_updates(runs, tmp_path):
    changes = *TINY, "grpo.fit.steps=1000", "grpo.fit.minutes=1e-6", "grpo.fit.round_steps=5"
    train("grpo", job(tmp_path, recipe="paper", init=runs.plain / "ours/bc", set=changes))
    record = read_config(tmp_path).training[-1]
    assert record["updates"] == record["selected"]["update"] == 2  # the first is not on the clock
