"""`xfly export` of the shipped checkpoint, flown where only the flight-only install's packages are."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from training.data.bags import Imported
from training.data.routes import route, write_annotations, write_pngs
from xfly_core import cli
from xfly_core.errors import InputError
from xfly_policy import checkpoint
from xfly_policy.base_policy import load_policy
from xfly_policy.config import POLICIES
from xfly_policy.exported.sessions import CPU, CUDA, TENSORRT, providers_for
from xfly_policy.policy import Policy
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_training.bench.onboard import FLIGHT_ONLY
from xfly_training.data.recorded import Recordings
from xfly_training.data.scoring import score_recordings
from xfly_training.evaluation import evaluate
from xfly_training.export.checking import check, fly_examples

ROOT = Path(__file__).parents[3]
LEFT_OUT = (
    "torch",
    "transformers",
    "safetensors",
    "onnx",
    "numba",
    "av",
    "pyarrow",
    "loky",
    "mcap",
    "osmium",
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("shipped")
    assert cli.main(["export", "--checkpoint", "shipped", "--out", str(out)]) == 0
    return out


@pytest.fixture(scope="module")
def shipped():
    return Policy.load()


def test_it_flies_a_batch_of_routes_as_torch_does(folder, shipped):
    tasks, city = make_tasks("val", 3, 0, scene="city_grid_100"), EmbeddedSimulator()
    flights = [evaluate(policy, city, tasks) for policy in (load_policy(folder), shipped)]
    for ours, theirs in zip(*flights, strict=True):
        np.testing.assert_allclose(ours.track[:17], theirs.track[:17], atol=0.3)
        assert ours.stop_probability.argmax() == theirs.stop_probability.argmax()


def test_it_scores_recorded_flights_as_torch_does(folder, shipped, tmp_path):
    record, _ = route()
    write_pngs(tmp_path, record)
    recordings = Recordings([Imported(tmp_path, write_annotations(tmp_path, [record])).out])
    ours, theirs = (score_recordings(policy, recordings, k=4) for policy in (load_policy(folder), shipped))
    for name in "decisions", "control_error", "endpoint_error", "stop_never":
        assert ours[name] == pytest.approx(theirs[name], rel=0.02, abs=0.01)


def test_an_export_that_decides_otherwise_fails_its_check(folder, shipped, monkeypatch):
    head = shipped.network.stop_head[-1]
    monkeypatch.setattr(head.bias, "data", head.bias.data + 1)
    with pytest.raises(InputError, match="`stop_logit` differs from torch's"):
        check(load_policy(folder), fly_examples(shipped, spots=False), quantised=True)


def test_the_flight_only_wheel_looks_round_and_flies_without_the_other_libraries(folder, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT / "onboard",
        check=True,
    )
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        wheel.extractall(tmp_path)
    code = f"""
import sys, tyro
tyro.cli(lambda: None, args=[])  # it would import a torch that is listed as None
sys.modules.update(dict.fromkeys({(*LEFT_OUT, "xfly_sim_bridge", "xfly_training")}))
import numpy as np
import xfly_policy.ros.follower_node, xfly_policy.ros.graph_run, xfly_policy.ros.mavlink_node
import xfly_policy.ros.policy_node
from xfly_core import cli
from xfly_policy.mission.learned_decider import LearnedDecider
from xfly_policy.mission.settings import PolicySettings
from xfly_policy.mission.spotter import Spotter

learned, rgb = LearnedDecider(PolicySettings({str(folder)!r}), 8), np.zeros((48, 64, 3), np.uint8)
learned.begin("Fly to the red building.", np.zeros(4))
print(xfly_policy.__path__[0], learned.decide(rgb, None).poses.shape)
print(Spotter(learned.policy).spot("red building", rgb, None)[1] < 0, cli.main(["train"]), cli.main(["fly"]))
LearnedDecider(PolicySettings("shipped"), 8)
"""
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout.splitlines() == [f"{tmp_path / 'xfly_policy'} (8, 4)", "True 2 2"], ran.stderr
    for cause in "has only `fly` and `plan`", "has no simulator", "write one with `xfly export`":
        assert cause in ran.stderr


def test_the_flight_only_install_asks_for_nothing_that_the_whole_one_does_not():
    whole, onboard = (
        set(re.findall(r'"([\w\[\]-]+[>=]=[^"]+)"', (ROOT / place / "pyproject.toml").read_text()))
        for place in ("", "onboard")
    )
    assert "numpy>=1.26,<2.5" in onboard <= whole
    names = {re.split("[>=]=", requirement)[0] for requirement in onboard}
    assert {name for name in names if not name.startswith("ros-")} - {"av", "hatchling"} == set(FLIGHT_ONLY)


def spoil_weights(folder):
    with (folder / "act.weights").open("r+b") as file:
        file.seek(1 << 20)
        file.write(b"\0" * 16)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (spoil_weights, "act.weights has changed since it was exported"),
        (lambda folder: (folder / "vocabulary.json").unlink(), "lacks vocabulary.json"),
        (lambda folder: (folder / "export.json").write_text('{"format": 99}'), "has export format 99"),
        (lambda folder: (folder / "export.json").write_text("{"), "export.json cannot be read"),
    ],
)
def test_a_damaged_folder_is_refused(folder, tmp_path, spoil, cause):
    copy = shutil.copytree(folder, tmp_path / "copy")
    spoil(copy)
    with pytest.raises(InputError, match=cause):
        load_policy(copy)


def test_what_cannot_be_exported_or_trained_is_refused(folder, tmp_path, capsys):
    checkpoint.write_config(tmp_path / "vlm", POLICIES["small"])
    new = tmp_path / "new"
    for source, out, cause in [
        ("shipped", folder, "overwrites nothing"),
        (folder, new, "is an export already"),
        (tmp_path / "vlm", new, "has a vlm backbone"),
        (tmp_path / "none", new, "is not a checkpoint"),
    ]:
        assert cli.main(["export", "--checkpoint", str(source), "--out", str(out)]) == 2
        assert cause in capsys.readouterr().err
    assert not new.exists()
    with pytest.raises(InputError, match="is an export, which only flies"):
        Policy.load(folder)


def test_the_best_provider_that_the_device_allows_comes_first():
    def names(device, available):
        return [name for name, _ in providers_for(device, available)]

    jetson = [TENSORRT, CUDA, CPU]
    assert (names("auto", jetson), names("cpu", jetson), names("auto", [CPU])) == (jetson, [CPU], [CPU])
    assert providers_for("cuda:1", [CUDA, CPU])[0] == (CUDA, {"device_id": 1})
    with pytest.raises(InputError, match="built without CUDA"):
        providers_for("cuda", [CPU])
