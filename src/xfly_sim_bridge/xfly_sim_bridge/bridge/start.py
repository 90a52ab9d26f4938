"""Where the bridge's vehicle starts, and what a newcomer is told about the place."""

from pathlib import Path

import numpy as np
from PIL import Image

from xfly_core.briefing import Briefing
from xfly_core.errors import require
from xfly_core.files import atomic
from xfly_core.task_files import read_tasks
from xfly_core.tasks import Task
from xfly_sim_bridge.bridge.settings import WorldSettings
from xfly_sim_bridge.embedded import maps, splits
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.simulator import Simulator

SUGGESTIONS = 3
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
    require(world.sim == "embedded", f"{world.sim} needs a task file, which says where the vehicle starts")
    return splits.make_tasks("val", 1, 0, world.scene)[0] if world.scene else splits.default_task()


def brief(settings: WorldSettings, task: Task, simulator: Simulator, view: np.ndarray) -> Briefing:
    """Save the view from the start, and gather the rest."""
    lines = [f"The drone hovers in {task.scene}."]
    if settings.view_file:
        path = Path(settings.view_file).expanduser()
        try:
            with atomic(path) as scratch:
                Image.fromarray(view).save(scratch, "PNG", compress_level=1)
            lines[0] += f" Its view is saved as {path}"
        except OSError as error:  # a read-only home is no reason not to fly
            lines[0] += f" Its view could not be saved: {error}"

    # Someone's own instruction from the default start has no known goal.
    route = task.poses if settings.announce_task or settings.tasks else task.poses[:1]
    map_rgb, bounds = np.zeros((0, 0, 3), np.uint8), np.zeros(3)
    if isinstance(simulator, EmbeddedSimulator):
        if ideas := splits.suggestions(settings.scene or task.scene, task.start, SUGGESTIONS):
            lines += ["Instructions that make sense from here:", *(f"  {idea}" for idea in ideas)]
        if settings.briefing_map:
            drawn = maps.top_down(
                simulator, task.scene, route, margin=ROUTE_MARGIN if len(route) > 1 else FREE_MARGIN
            )
            map_rgb = drawn.rgb
            bounds = np.array([drawn.west, drawn.north, drawn.metres_per_pixel * len(map_rgb)])
    return Briefing("\n".join(lines), route, map_rgb, bounds)
