"""`xfly tasks`: writes tasks in the embedded city or in a site, in OpenFly's annotation format."""

from dataclasses import dataclass
from pathlib import Path

from xfly_core.errors import InputError, require
from xfly_core.files import require_apart
from xfly_core.options import UpAxis, World, parse
from xfly_core.task_files import write_tasks
from xfly_core.tasks import Split, Task
from xfly_sim_bridge.world import WorldSource
from xfly_sim_bridge.worlds import open_world


@dataclass(frozen=True, kw_only=True)
class TasksOptions:
    """Write tasks. In the embedded city, the defaults with --split seen or unseen give the benchmark."""

    split: Split | None = None
    """train; val (other cities); seen (new routes in training cities); unseen (another street plan).
    In a site each has other starts, and the default is val, which training never flies to learn."""
    count: int = 1000
    """How many tasks. A larger count begins with the same ones."""
    seed: int = 0
    """Another seed gives other routes in the same cities."""
    out: Path
    """The JSON file to write."""
    scene: str | None = None
    """Your own site (a 3D Tiles .json, .obj, .gltf or .glb), an OpenStreetMap file, or a city's name."""
    landmarks: Path | None = None
    """A file that names things in the site and gives their outlines."""
    up: UpAxis = "auto"
    """The site's up axis, where its shape does not show it."""
    absent: bool = False
    """Name the things that the landmarks file lists as absent. The right answer is to give up."""
    held_out_phrasing: bool = False
    """Word the same city routes in ways that training never sees."""


def main(arguments: list[str]) -> int:
    options = parse(TasksOptions, "tasks", arguments)
    require(not options.out.is_dir(), f"--out {options.out} is a folder; name a file")
    where = World(scene=options.scene, landmarks=options.landmarks, up=options.up)
    require(options.split or where.kind == "site", "--split is required: train, val, seen or unseen")
    require_apart(options.out, scene=options.scene, landmarks=options.landmarks)
    world, split = open_world(where), options.split or "val"
    require_apart(options.out, scene=world.files)  # its tiles and textures too
    tasks = _tasks(world, split, options)
    write_tasks(options.out, tasks)
    print(f"Wrote {len(tasks):,} {split} tasks to {options.out}")
    return 0


def _tasks(world: WorldSource, split: Split, options: TasksOptions) -> list[Task]:
    if options.held_out_phrasing:
        from xfly_sim_bridge.embedded.splits import make_tasks

        require(world.options.kind == "city" and not options.absent, "--held-out-phrasing is for cities")
        return make_tasks(split, options.count, options.seed, options.scene, "held_out")
    if options.absent:
        from xfly_sim_bridge.mesh.world import OwnSite

        if not isinstance(world, OwnSite):
            raise InputError("--absent needs a site as --scene, and its --landmarks")
        return world.tasks(split, options.count, options.seed, absent=True)
    return world.tasks(split, options.count, options.seed)
