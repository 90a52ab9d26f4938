"""Task files, in OpenFly's annotation format. One reader serves OpenFly's routes and embedded tasks.

OpenFly lists merged actions, which are expanded into dense poses. Embedded tasks list the dense poses
themselves, and add `legs`, `landmark_buildings` and, where it is not the default, `camera`.
Those of a site add the landmark's `outline`, or `absent` where the thing named is not there.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from xfly_core import openfly
from xfly_core.camera import Camera
from xfly_core.errors import InputError, require
from xfly_core.files import atomic
from xfly_core.geometry import MAX_STEP, MAX_TURN, controls_between, step_lengths
from xfly_core.tasks import Climb, Leg, Task, Turn
from xfly_core.text_files import json_records, read_text

Record = dict[str, Any]
_ROUNDING = 1.01  # how far a dense step may exceed its limit


@dataclass(frozen=True, slots=True)
class Annotation:
    """A task, and where its recorded frames belong."""

    task: Task
    stems: list[str]  # `index_list`: an image's name for each listed row; empty if the record has none
    steps: np.ndarray  # each listed row's index in `task.poses`
    earlier_frames: int  # recorded frames that precede the task's start


def read_tasks(path: Path | str) -> list[Task]:
    """Every task of a file. A bad record is an error, since a score without it would be another score."""
    tasks, problems = [], []
    for item in read_annotations(Path(path)):
        if isinstance(item, InputError):
            problems.append(item)
        else:
            tasks.append(item.task)
    if problems:
        others = f" (and {len(problems) - 1} more bad records)" if problems[1:] else ""
        raise InputError(f"{path}: {problems[0]}{others}")
    require(tasks, f"{path} holds no tasks")
    return tasks


def read_annotations(path: Path) -> Iterator[Annotation | InputError]:
    """Each record of a file in turn, or the error that names it."""
    for index, record in enumerate(json_records(read_text(path))):
        try:
            yield _annotation(record)
        except InputError as error:
            name = record.get("image_path") if isinstance(record, dict) else None
            yield InputError(f"record {index}{f' ({name})' if name else ''}: {error}")


def write_tasks(path: Path | str, tasks: Iterable[Task]) -> None:
    """Write a JSON array, one task to a line."""
    with atomic(Path(path)) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write("[")
        for index, task in enumerate(tasks):
            file.write(("," if index else "") + "\n" + json.dumps(_record(task), ensure_ascii=False))
        file.write("\n]\n")


def _record(task: Task) -> Record:
    record = {
        "image_path": task.name,
        "gpt_instruction": task.instruction,
        "action": [*openfly.nearest_actions(controls_between(task.poses)).tolist(), openfly.STOP],
        "index_list": [str(step) for step in range(len(task.poses))],
        "pos": task.poses[:, :3].tolist(),
        "yaw": task.poses[:, 3].tolist(),
        "legs": [{"turn": leg.turn, "climb": leg.climb, "landmark": leg.landmark} for leg in task.legs],
        "landmark_buildings": [int(leg.building) for leg in task.legs],
    }
    if task.camera != openfly.camera_of(task.name):
        record["camera"] = asdict(task.camera)
    if task.outline is not None:
        record["outline"] = task.outline.tolist()
    if task.absent:
        record["absent"] = True
    return record


def _annotation(record: object) -> Annotation:
    if isinstance(record, InputError):
        raise record
    if not isinstance(record, dict):
        raise InputError("it is not a JSON object")
    name = _text(record, "image_path").strip().replace("\\", "/").rstrip("/")
    instruction = _text(record, "gpt_instruction")
    positions, yaw = _positions(record), _numbers(record, "yaw")
    stems = record.get("index_list") or []
    require(isinstance(stems, list), "`index_list` is not a list")
    for key in ("yaw", "action", "index_list"):
        if isinstance(rows := record.get(key), list) and rows and len(rows) != len(positions):
            raise InputError(f"`{key}` has {len(rows)} rows but `pos` has {len(positions)}")
    poses, steps, earlier_frames = _route(record, np.column_stack([positions, yaw]))
    task = Task(
        name, instruction, poses, _legs(record), _camera(record, name), _outline(record), _absent(record)
    )
    return Annotation(task, [str(stem) for stem in stems], steps, earlier_frames)


def _route(record: Record, listed: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Dense poses, the listed rows' indices among them, and the number of frames before the first."""
    if "legs" not in record:
        try:
            actions = _numbers(record, "action")
            require((actions == actions.round()).all(), "`action` must hold whole numbers")
            actions = actions.clip(-1e9, 1e9).astype(int)
            poses, steps = openfly.densify(actions, listed[:, :3], listed[0, 3])
            return poses, steps, openfly.frames_before_start(actions[0])
        except InputError:
            if record["image_path"].startswith("env_") or not _is_dense(listed):
                raise
    return listed, np.arange(len(listed)), 0


def _is_dense(poses: np.ndarray) -> bool:
    turns = np.abs(controls_between(poses)[:, 3])
    return bool(np.all(np.maximum(step_lengths(poses) / MAX_STEP, turns / MAX_TURN) <= _ROUNDING))


def _field(record: Record, key: str) -> Any:
    if record.get(key) is None:
        raise InputError(f"`{key}` is missing")
    return record[key]


def _text(record: Record, key: str) -> str:
    value = _field(record, key)
    if not (isinstance(value, str) and value.strip()):
        raise InputError(f"`{key}` must be text that is not empty")
    return value


def _finite(values: object, key: str, axes: int) -> np.ndarray:
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        array = np.empty(0)
    if array.ndim != axes or not array.size or not np.isfinite(array).all():
        raise InputError(f"`{key}` must be a list of {'rows of ' * (axes - 1)}finite numbers")
    return array


def _numbers(record: Record, key: str) -> np.ndarray:
    return _finite(_field(record, key), key, axes=1)


def _positions(record: Record) -> np.ndarray:
    rows = _field(record, "pos")
    if not (isinstance(rows, list) and all(isinstance(row, list) and 3 <= len(row) <= 4 for row in rows)):
        raise InputError("`pos` must be a list of [x, y, z] rows")
    return _finite([row[:3] for row in rows], "pos", axes=2)  # some rows have yaw as a fourth number


def _legs(record: Record) -> tuple[Leg, ...]:
    try:
        entries = record.get("legs") or []
        buildings = record.get("landmark_buildings") or []
        if len(buildings) != len(entries):
            buildings = [-1] * len(entries)
        legs = tuple(
            Leg(entry["turn"], entry["climb"], entry["landmark"], int(building))
            for entry, building in zip(entries, buildings, strict=True)
        )
    except (KeyError, TypeError, ValueError):
        raise InputError("`legs` must be a list of objects with `turn`, `climb` and `landmark`") from None
    for leg in legs:
        require(leg.turn in get_args(Turn), f"`legs` has the unknown turn {leg.turn!r}")
        require(leg.climb in get_args(Climb), f"`legs` has the unknown climb {leg.climb!r}")
    return legs


def _outline(record: Record) -> np.ndarray | None:
    if record.get("outline") is None:
        return None
    outline = _finite(record["outline"], "outline", axes=2)
    require(len(outline) >= 3 and outline.shape[1] == 2, "`outline` must be three or more [x, y] corners")
    return outline


def _absent(record: Record) -> bool:
    absent = record.get("absent", False)
    require(isinstance(absent, bool), "`absent` must be true or false")
    return absent


def _camera(record: Record, name: str) -> Camera:
    try:
        return Camera(**record["camera"]) if "camera" in record else openfly.camera_of(name)
    except TypeError:
        raise InputError("`camera` must be an object with the numbers `aspect`, `fov` and `pitch`") from None
