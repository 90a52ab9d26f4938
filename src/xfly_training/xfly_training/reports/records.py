"""One JSON line a flight: what `xfly eval --flights` writes, and `--trajectories` and `xfly compare` read."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from xfly_core.errors import InputError, require
from xfly_core.files import atomic
from xfly_core.stopping import deployed_stop
from xfly_core.tasks import Task
from xfly_core.text_files import json_records, read_text
from xfly_training.metrics import score
from xfly_training.rollout.flight import Flight

Record = dict[str, Any]
ENDINGS = ("stop", "gave_up", "collision", "failed", "budget")
START_WITHIN = 10.0  # metres: a path that begins further from its task's start is in another frame


def write_records(path: Path, tasks: Sequence[Task], flights: Sequence[Flight], radius: float) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for task, flight in zip(tasks, flights, strict=True):
            file.write(json.dumps(_record(task, flight, radius), ensure_ascii=False) + "\n")


def _record(task: Task, flight: Flight, radius: float) -> Record:
    """The path and the ending are those of the deployed rule."""
    stop = deployed_stop(flight.stop_probability)
    scores = score(flight, task, radius)
    if stop < len(flight.anchors):
        ending, path = "stop", flight.track[: flight.anchors[stop] + 1]
    else:
        others = {"gave_up": flight.gave_up, "collision": flight.collided, "failed": flight.failed}
        ending = next((name for name, so in others.items() if so), "budget")
        path = flight.track
    return {
        "task": task.name,
        "instruction": task.instruction,
        "ending": ending,
        "success": bool(scores["gave_up" if task.absent else "sr_deployed"]),
        "scores": scores,
        "path": path.round(3).tolist(),
    }


def read_records(path: Path) -> dict[str, Record]:
    """By the name of the task."""
    records: dict[str, Record] = {}
    for number, record in enumerate(json_records(read_text(path)), start=1):
        if not (isinstance(record, dict) and isinstance(record.get("task"), str)):
            cause = record if isinstance(record, InputError) else "it is not an object that names its `task`"
            raise InputError(f"{path}, record {number}: {cause}")
        require(record["task"] not in records, f"{path} holds {record['task']} twice")
        records[record["task"]] = record
    return records


def read_trajectories(path: Path, tasks: Sequence[Task]) -> list[Flight]:
    """Each task's flight. A task with none is an error, since a score without it would be another score."""
    records = read_records(path)
    missing = [task.name for task in tasks if task.name not in records]
    require(not missing, f"{path} has no flight of {len(missing)} tasks, such as {''.join(missing[:1])}")
    return [_flight(records[task.name], task, f"{path}, {task.name}") for task in tasks]


def _flight(record: Record, task: Task, where: str) -> Flight:
    try:
        track = np.array(record.get("path"), float)
    except (TypeError, ValueError):
        track = np.empty(0)
    usable = track.ndim == 2 and track.shape[1] in (3, 4) and np.isfinite(track).all()
    require(usable, f"{where}: `path` must be rows of x, y, z and, if known, yaw")
    off = np.linalg.norm(track[0, :3] - task.start[:3])
    require(
        off < START_WITHIN,
        f"{where}: `path` begins {off:.0f} m from the task's start; is its frame the same?",
    )
    ending = record.get("ending", "stop")
    require(ending in ENDINGS, f"{where}: `ending` must be {', '.join(ENDINGS)}, not {ending!r}")
    return Flight(
        np.pad(track, [(0, 0), (0, 4 - track.shape[1])]),
        np.array([len(track) - 1]),
        np.array([float(ending == "stop")]),
        collided=ending == "collision",
        failed=ending == "failed",
        gave_up=ending == "gave_up",
    )
