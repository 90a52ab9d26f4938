"""The stages as nodes, alone and from the launch file."""

import shutil
import signal
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from training.engine.runs import SCENE, TINY
from xfly_core.errors import InputError
from xfly_core.processes import NodeProcess
from xfly_core.ros import topics
from xfly_policy.checkpoint import read_config
from xfly_training.ros.training_settings import TrainingLaunch, TrainingParameters

LAUNCH_FILE = Path(__file__).parents[3] / "launch" / "train.launch.py"
PARAMETERS = {"preset": "smoke", "scene": SCENE, "set": " ".join(TINY)}


def start(probe, stage, **parameters):
    def read(message):
        (status,) = message.status
        return {"name": status.name, "level": status.level[0], "message": status.message} | {
            pair.key: pair.value for pair in status.values
        }

    reports = probe.record(topics.DIAGNOSTICS, read)
    node = NodeProcess(f"xfly_training.ros.{stage}_node", PARAMETERS | parameters, namespace="lab")
    return probe.start(node), reports


def test_a_node_reports_its_progress_and_an_interruption_is_no_success(runs, probe, tmp_path):
    endless = f"{PARAMETERS['set']} grpo.fit.steps=100000"
    process, reports = start(probe, "grpo", out=str(tmp_path), init=str(runs.plain / "ours"), set=endless)
    latest = probe.until(lambda: reports and reports[-1]["state"] == "training" and reports[-1])
    assert (latest["name"], latest["level"], latest["steps"]) == ("/lab/grpo", 0, "100000")
    assert int(latest["step"]) >= 1 and -20 < float(latest["reward"]) < 25
    process.send_signal(signal.SIGINT)
    probe.until(lambda: reports[-1]["state"] == "interrupted" and process.poll() is not None)
    assert process.returncode == 130 and "Traceback" not in probe.log(process)


def test_a_node_says_why_it_failed(probe, tmp_path):
    process, reports = start(probe, "dagger", out=str(tmp_path))
    probe.until(lambda: reports and reports[-1]["state"] == "failed" and process.poll() is not None)
    assert reports[-1]["level"] == 2 and "starts from trained weights" in reports[-1]["message"]
    assert process.returncode == 2 and probe.log(process).splitlines() == [reports[-1]["message"]]


def test_only_the_first_node_of_a_launch_starts_from_init():
    nodes = TrainingLaunch(out="run", init="shipped", data="'my bags' ue", endpoints=("a:1", "b:2")).nodes()
    first, *later = (TrainingParameters(**node.parameters).job() for node in nodes)
    assert [node.name for node in nodes] == ["bc", "dagger", "grpo"]
    assert (first.init, first.data, first.endpoints) == (
        Path("shipped"),
        (Path("my bags"), Path("ue")),
        ("a:1", "b:2"),
    )
    assert [job.init for job in later] == [None, None]
    with pytest.raises(InputError, match="`out` must name"):
        TrainingLaunch().nodes()


@pytest.mark.skipif(not find_spec("ros2launch"), reason="`ros2 launch` is not installed")
def test_the_launch_file_finishes_a_run_that_the_command_began(runs, tmp_path, ros_domain):
    out = shutil.copytree(runs.plain / "ours", tmp_path / "123E5", ignore=shutil.ignore_patterns("grpo"))
    arguments = [f"{name}:={value}" for name, value in (PARAMETERS | {"out": out.name}).items()]
    subprocess.run(["ros2", "launch", LAUNCH_FILE, *arguments], cwd=tmp_path, check=True)
    assert [record["stage"] for record in read_config(out).training] == ["bc", "dagger", "grpo"]
    assert (out / "grpo").is_dir()
