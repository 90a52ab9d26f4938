"""`xfly fly`: the nodes of `fly.launch.py`, for machines without `ros2 launch`."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path

import tyro

from xfly_core.errors import InputError, require
from xfly_core.files import require_apart
from xfly_core.options import parse
from xfly_policy.graph import Graph

VIDEO_SUFFIXES = (".mp4", ".gif", ".webp")


@dataclass(frozen=True, kw_only=True)
class Fly(Graph):
    """Fly an instruction on a ROS 2 graph. Exits 0 after STOP, and 1 if the flight ends without it."""

    instruction: tyro.conf.Positional[str | None] = None  # type: ignore[assignment]
    """What to do. On a simulator, the task's own instruction by default."""
    json: Path | None = None
    """Write the result to this file."""
    video: Path | None = None
    """Write the drone's view beside a map to this .mp4, .gif or .webp file."""


def main(arguments: list[str]) -> int:
    options = parse(Fly, "fly", arguments)
    require(options.instruction is None or options.instruction.strip(), "the instruction is empty")
    require(
        options.video is None or options.video.suffix.lower() in VIDEO_SUFFIXES,
        f"--video must end in {', '.join(VIDEO_SUFFIXES)}, but is {options.video}",
    )
    require_apart(options.json, tasks=options.tasks)
    for path in filter(None, [options.json, options.video]):  # now, rather than after the flight
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        require(not path.is_dir() and folder.is_dir() and os.access(folder, os.W_OK), f"cannot write {path}")
    graph = Graph(
        **{
            name: value
            for name, value in vars(options).items()
            if name not in ("json", "video") and value is not None
        }
    )
    graph.nodes()  # refuses what cannot be flown before ROS is loaded
    try:
        from xfly_policy.ros.graph_run import fly
    except ModuleNotFoundError as error:
        raise InputError(f"{error}: source a ROS 2 distribution, or install `xfly[ros]`") from None
    for number in (signal.SIGINT, signal.SIGTERM):  # either one ends the nodes in order
        signal.signal(number, signal.default_int_handler)
    return fly(graph, options.json, options.video)
