"""Where the bridge's vehicle starts, and what a newcomer is told about the place."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from xfly_core.briefing import Briefing
from xfly_core.errors import require
from xfly_core.files import atomic, require_apart
from xfly_core.task_files import read_tasks
from xfly_core.tasks import Task
from xfly_sim_bridge.bridge.settings import WorldSettings
from xfly_sim_bridge.worlds import open_world

SUGGESTIONS = 3
MAP_SIZE = 512  # pixels
ROUTE_MARGIN, FREE_MARGIN = 50.0, 160.0  # metres of map around a route, and around a start alone


def choose_task(settings: WorldSettings) -> Task:
    world = settings.world
    if world.tasks:
        tasks = read_tasks(world.tasks)
        require(
            settings.index < len(tasks),
            f"index {settings.index} is beyond {world.tasks}, whose tasks are 0 to {len(tasks) - 1}",
        )
        return tasks[settings.index]
    task = open_world(world).first_task(settings.instruction)
    if settings.announce_task or settings.instruction:
        return task
    return replace(task, poses=task.poses[:1])  # someone's own instruction, to come, has no known goal


def brief(settings: WorldSettings, task: Task, view: np.ndarray) -> Briefing:
    """Save the view from the start, and gather the rest."""
    world = open_world(settings.world)
    place = settings.scene if settings.world.kind == "site" else task.scene
    lines = [f"The drone hovers in {place}."]
    if settings.view_file:
        path = Path(settings.view_file).expanduser()
        require_apart(path, scene=world.files, tasks=settings.tasks)
        lines[0] += _save_view(view, path)
    lines += world.cautions
    if ideas := world.suggestions(task, SUGGESTIONS):
        lines += ["Instructions that make sense from here:", *(f"  {idea}" for idea in ideas)]

    margin = ROUTE_MARGIN if len(task.poses) > 1 and not task.absent else FREE_MARGIN
    shown = task.poses[:, :2] if task.outline is None else np.vstack([task.poses[:, :2], task.outline])
    drawn = world.top_view(task.scene, shown, MAP_SIZE, margin) if settings.briefing_map else None
    return Briefing("\n".join(lines), task, drawn, tuple(world.files))


def _save_view(view: np.ndarray, path: Path) -> str:
    try:
        with atomic(path) as scratch:
            Image.fromarray(view).save(scratch, "PNG", compress_level=1)
    except OSError as error:  # a read-only home is no reason not to fly
        return f" Its view could not be saved: {error}"
    return f" Its view is saved as {path}"
