"""`xfly record`: an MCAP bag of what `xfly import` reads, for machines without `ros2 bag`."""

import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from xfly_core.options import parse
from xfly_core.processes import require_ros, started
from xfly_policy.graph import Graph
from xfly_training.collection import recorder


@dataclass(frozen=True, kw_only=True)
class Record:
    """Record the camera, the pose and X-Fly's missions until Ctrl-C."""

    out: Path
    """A new folder for the bag."""
    autopilot: Literal["none", "mavros", "aerostack2"] = "none"
    """Record this stack's pose topic."""
    remap: str = ""
    """Topic remappings with spaces between, as in camera/image_raw:=/front/image."""
    use_compressed: bool = False
    """Record camera/image_raw/compressed in place of camera/image_raw."""
    namespace: str = ""
    """Of the topics."""


def main(arguments: list[str]) -> int:
    options = vars(parse(Record, "record", arguments)).copy()
    bag = options.pop("out")
    node = recorder(Graph(sim="none", **options), bag)
    require_ros()
    for number in (signal.SIGINT, signal.SIGTERM):  # a shell starts background jobs deaf to the first
        signal.signal(number, signal.default_int_handler)
    with started(node) as process, suppress(KeyboardInterrupt):
        process.wait()
    return process.returncode if process.returncode >= 0 else 1
