"""An export beside the checkpoint that it came from: speed, success, start-up and size."""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from importlib.metadata import PackageNotFoundError, distribution
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from packaging.requirements import Requirement

from xfly_core.options import World
from xfly_policy.base_policy import BasePolicy, load_exported
from xfly_policy.pilot import Pilot
from xfly_sim_bridge.worlds import open_world
from xfly_training.bench.flight import CAMERA_FRAME, median_seconds, random_frames
from xfly_training.evaluation import evaluate
from xfly_training.export.writing import load_in_floats
from xfly_training.metrics import summarise

ROUTES = 100
TURNS = 3  # that each side takes at being timed, so that both meet the same load
# What onboard/pyproject.toml asks for.
FLIGHT_ONLY = (
    *("annotated-types", "numpy", "onnxruntime", "opencv-python-headless", "pillow", "pydantic", "pymavlink"),
    *("pyserial", "pyspellchecker", "pyyaml", "rich", "rosbags-image", "sentencepiece", "shapely"),
    *("tokenizers", "transforms3d", "tyro"),
)


def measure_export(folder: Path, source: Path, device: str) -> Iterator[dict[str, Any]]:
    """`ours` is the export, and `stock` its checkpoint. For speed and success that is in eager float32."""
    policies = {
        "ours": load_exported(folder, device, torch.get_num_threads()),
        "stock": load_in_floats(source),
    }
    turns = [{side: _time_decision(policy) for side, policy in policies.items()} for _ in range(TURNS)]
    medians = {side: float(np.median([turn[side] for turn in turns])) for side in policies}
    yield {"kind": "export", **{side: {"decision_ms": medians[side]} for side in policies}}

    rates = {side: _success(policy) for side, policy in policies.items()}
    world = "sketch world, which has no pixels" if policies["ours"].searches else "embedded city"
    yield {
        "kind": "export_success",
        "routes": ROUTES,
        "world": world,
        "sr": rates["ours"],
        "stock_sr": rates["stock"],
    }
    del policies

    folders = {"ours": folder, "stock": source}
    if find_spec("rclpy"):
        from xfly_training.ros.latency import time_node

        yield {"kind": "export_node", **{side: time_node(each, device) for side, each in folders.items()}}
    yield {"kind": "export_start", **{side: _time_command(each, device) for side, each in folders.items()}}
    yield {
        "kind": "export_size",
        "folder_mb": _megabytes(folder.iterdir()),
        "flight_only_mb": _installed_megabytes(FLIGHT_ONLY),
        "whole_mb": _installed_megabytes(["xfly"]),
    }


def _time_decision(policy: BasePolicy) -> float:
    """Milliseconds from a 640 x 480 frame to a chunk, four chunks into a flight."""
    frames = cycle(random_frames(2, 1, *CAMERA_FRAME))  # no frame comes twice in a row
    pilot = Pilot(policy, ["Fly to the tall red building with vertical stripes."], np.zeros((1, 4)), [0])
    frame = policy.look(policy.prepare(next(frames)), pilot.tokens)
    if policy.config.backbone.keyframes:
        pilot.keyframes, pilot.keyframe_steps = [frame] * 4, [0, 8, 16, 24]
    pilot.advance(np.zeros((1, 32, 4)))
    return 1e3 * median_seconds(lambda: pilot.decide(policy.prepare(next(frames))), 0.5)


def _success(policy: BasePolicy) -> float:
    world = open_world(World(scene="sketch" if policy.searches else None))
    tasks = world.tasks("val", ROUTES, 0)
    with closing(world.simulator()) as simulator:
        return summarise(tasks, evaluate(policy, simulator, tasks))["sr"]


def _time_command(checkpoint: Path, device: str) -> dict[str, float]:
    """A new process that loads the policy and makes one decision, as every command that flies one does."""
    code = "import sys; from xfly_policy.base_policy import load_policy; load_policy(*sys.argv[1:]).warm_up()"
    command = [sys.executable, "-c", code, str(checkpoint), device]
    return {"seconds": median_seconds(lambda: subprocess.run(command, check=True), 0)}


def _installed_megabytes(names: Iterable[str]) -> float:
    """Of these distributions and all that they need, as installed here, without bytecode."""
    files: set[Path] = set()
    seen, waiting = set(), list(names)
    while waiting:
        try:
            installed = distribution(waiting.pop())
        except PackageNotFoundError:  # under another name, as onnxruntime-gpu is, or built by colcon
            continue
        if installed.name not in seen:
            seen.add(installed.name)
            files.update(Path(file.locate()) for file in installed.files or () if file.suffix != ".pyc")
            needs = map(Requirement, installed.requires or ())
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return _megabytes(file for file in files if file.is_file())


def _megabytes(files: Iterable[Path]) -> float:
    return sum(file.stat().st_size for file in files) / 1e6
