"""`xfly tasks`: writes embedded-city tasks in OpenFly's annotation format."""

from dataclasses import dataclass
from pathlib import Path

from xfly_core.errors import require
from xfly_core.options import parse
from xfly_core.tasks import Split


@dataclass(frozen=True, kw_only=True)
class Options:
    """Write embedded-city tasks. The defaults, with --split seen or unseen, give the benchmark."""

    split: Split
    """train; val (other cities); seen (new routes in training cities); unseen (another street plan)."""
    count: int = 1000
    """How many tasks. A larger count begins with the same ones."""
    seed: int = 0
    """Another seed gives other routes in the same cities."""
    out: Path
    """The JSON file to write."""
    scene: str | None = None
    """An OpenStreetMap file (.osm.pbf or .osm) or a city's name, in place of the split's cities."""
    held_out_phrasing: bool = False
    """Word the same routes in ways that training never sees."""


def main(arguments: list[str]) -> int:
    options = parse(Options, "tasks", arguments)
    require(not options.out.is_dir(), f"--out {options.out} is a folder; name a file")
    onto_map = options.scene and Path(options.scene).expanduser().resolve() == options.out.resolve()
    require(not onto_map, f"--out {options.out} is the map itself; name another file")

    from xfly_core.task_files import write_tasks
    from xfly_sim_bridge.embedded.splits import make_tasks
    from xfly_sim_bridge.tasks.language.instructions import Phrasing

    phrasing: Phrasing = "held_out" if options.held_out_phrasing else "train"
    tasks = make_tasks(options.split, options.count, options.seed, options.scene, phrasing)
    write_tasks(options.out, tasks)
    print(f"Wrote {len(tasks):,} {options.split} tasks to {options.out}")
    return 0
