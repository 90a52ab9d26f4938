"""One flight, as metrics and reports read it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xfly_core.tasks import Task


@dataclass(frozen=True)
class Flight:
    """A flight with STOP disabled."""

    track: np.ndarray  # (controls + 1, 4); a collision's own control is left out
    anchors: np.ndarray  # (D,) indices into the track at which a decision was made
    stop_probability: np.ndarray  # (D,)
    collided: bool = False
    failed: bool = False  # a render failed, or the policy's output was not finite
    gave_up: bool = False  # its last decision was that the thing named is not there


def route_seeds(tasks: Sequence[Task], seed: int) -> np.ndarray:
    """Each route's own seed for light and flow noise, whatever batch it is flown in."""
    return np.array([zlib.crc32(f"{seed}/{task.name}".encode()) >> 1 for task in tasks])
