"""Flights that are done, kept in a file so that an interrupted evaluation goes on where it stopped."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path

import numpy as np

from xfly_core.files import cache_folder
from xfly_core.tasks import Task
from xfly_training.rollout.flight import Flight

PACKAGES = ("xfly_core", "xfly_policy", "xfly_sim_bridge", "xfly_training")


def journal_path(settings: object, tasks: Sequence[Task], scene_files: Sequence[str]) -> Path:
    """Named after all that a flight depends on: the settings, the tasks, the map and the code."""
    digest = hashlib.sha256(repr(settings).encode())
    for task in tasks:  # as they were read, since a pipe cannot be read again
        outline = None if task.outline is None else task.outline.tolist()
        digest.update(repr([task.name, task.instruction, task.camera, task.absent, outline]).encode())
        digest.update(task.poses.tobytes())
    code = sorted(file for package in PACKAGES for file in Path(str(files(package))).rglob("*.py"))
    for file in filter(Path.is_file, [*(Path(name).expanduser() for name in scene_files), *code]):
        digest.update(file.read_bytes())
    return cache_folder() / f"eval-{digest.hexdigest()[:24]}.jsonl"


def append_flights(journal: Path, flights: dict[int, Flight]) -> None:
    journal.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        json.dumps([index, asdict(flight)], default=np.ndarray.tolist) for index, flight in flights.items()
    ]
    with journal.open("a") as file:
        file.write("".join(f"\n{line}" for line in lines))  # a line cut short by a kill never joins the next


def read_flights(journal: Path) -> dict[int, Flight]:
    records = [json.loads(line) for line in journal.read_text().splitlines() if line.endswith("}]")]
    return {
        index: Flight(
            **fields | {name: np.array(fields[name]) for name in ("track", "anchors", "stop_probability")}
        )
        for index, fields in records
    }
