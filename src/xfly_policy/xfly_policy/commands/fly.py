"""`xfly fly`: the nodes of `fly.launch.py`, for machines without `ros2 launch`."""

import os
import signal
import sys
from dataclasses import dataclass, fields, replace
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import tyro

import xfly_policy
from xfly_core.errors import InputError, require
from xfly_core.files import require_apart
from xfly_core.options import parse
from xfly_policy.graph import Graph

VIDEO_SUFFIXES = (".mp4", ".gif", ".webp")
FLAGS = ("use_compressed", "use_odometry", "autostart")


@dataclass(frozen=True, kw_only=True)
class Fly(Graph):
    """Fly an instruction on a ROS 2 graph. Exits 0 after STOP, and 1 if the flight ends without it."""

    instruction: tyro.conf.Positional[str | None] = None  # type: ignore[assignment]
    """What to do. On a simulator, the task's own instruction by default."""
    use_compressed: bool = False
    """Read camera/image_raw/compressed in place of camera/image_raw."""
    use_odometry: bool = False
    """Read odom (nav_msgs/Odometry) in place of pose."""
    autostart: bool = True
    """Configure and activate the policy without a lifecycle manager."""
    interactive: bool = False
    """Keep the graph up, and fly one typed instruction after another."""
    json: Path | None = None
    """Write the result to this file."""
    video: Path | None = None
    """Write the drone's view beside a map to this .mp4, .gif or .webp file."""

    def graph(self) -> Graph:
        """With the options that were given. A flag cannot be given at its default."""
        values = {entry.name: getattr(self, entry.name) for entry in fields(Graph)}
        unset = {name for name in FLAGS if values[name] == getattr(Fly, name)}
        return Graph(
            **{name: value for name, value in values.items() if value is not None and name not in unset}
        )

    def check_outputs(self) -> None:
        """Now, rather than after the flight."""
        require(
            self.video is None or self.video.suffix.lower() in VIDEO_SUFFIXES,
            f"--video must end in {', '.join(VIDEO_SUFFIXES)}, but is {self.video}",
        )
        needs_av = self.video and self.video.suffix.lower() == ".mp4"
        require(not needs_av or find_spec("av"), "an .mp4 needs `pip install av`; a .gif or .webp does not")
        for path in filter(None, [self.json, self.video]):
            folder = next(parent for parent in path.absolute().parents if parent.exists())
            writable = folder.is_dir() and os.access(folder, os.W_OK)
            require(writable and not path.is_dir(), f"cannot write {path}")
        require_apart(
            self.json,
            self.video,
            tasks=self.tasks,
            scene=self.scene,
            landmarks=self.landmarks,
            parameter_file=self.params_file,
            checkpoint=self.checkpoint,
            installed_package=Path(xfly_policy.__file__).parent,  # it holds the bundled checkpoints
            input_of_the_parameter_file=self.graph().parameter_file().inputs(),
        )


def main(arguments: list[str]) -> int:
    options = parse(Fly, "fly", arguments)
    require(options.instruction is None or options.instruction.strip(), "the instruction is empty")
    options.check_outputs()
    graph, typed = options.graph(), None
    if options.interactive:
        # Python cannot close its own `sys.stdin` on exit while a thread waits there.
        lines = os.fdopen(sys.stdin.fileno(), errors="replace", closefd=False)
        graph, typed = replace(graph, instruction=""), chain([graph.instruction], lines)
    graph.nodes()  # refuses what cannot be flown before ROS is loaded
    require(
        not graph.rendered or find_spec("xfly_sim_bridge"),
        "this flight-only install has no simulator; name the vehicle's --autopilot, or give --sim none",
    )
    try:
        from xfly_policy.ros.graph_run import Outputs, fly
    except ModuleNotFoundError as error:
        raise InputError(f"{error}: source a ROS 2 distribution, or install `xfly[ros]`") from None
    for number in (signal.SIGINT, signal.SIGTERM):  # either one ends the nodes in order
        signal.signal(number, signal.default_int_handler)
    return fly(graph, Outputs(options.json, options.video), typed)
