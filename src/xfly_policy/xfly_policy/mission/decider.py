"""What a mission asks of whoever decides its motion: the policy, a plan's steps, or the expert."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.reasons import Fault


@dataclass(frozen=True, eq=False)
class Proposal:
    poses: np.ndarray  # (8, 4) in the world, after each control
    stop_probability: float
    stop: bool  # every step is done
    gave_up: bool = False  # the landmark was not found
    step: str = ""  # the step being flown, for people. A new text begins a new budget of controls
    # (N, 4) poses that geometry fixes from here on, or None if the camera leads. All must be inside the
    # fence. Such a chunk is flown whole and outside the budget, and its STOP holds at its last pose.
    course: np.ndarray | None = None
    landmark: tuple[float, float, float] | None = None  # x, y and radius in the world, if the policy can tell
    match: np.ndarray | None = None  # (H, W) over the frame: the chance that each cell shows the landmark


class Decider(Protocol):
    """Called from one thread at a time. An exception aborts the mission; a `Fault` gives the reason."""

    def begin(self, instruction: str, pose: np.ndarray) -> None: ...

    def decide(self, rgb: np.ndarray, camera: Camera | None) -> Proposal:
        """At the last pose given. `camera` is None where the lens is unknown."""
        ...

    def advance(self, executed: np.ndarray) -> None:
        """The (1 to 8, 4) poses really reached; the last is the pose at the next image."""
        ...


class MissionDecider(Decider, Protocol):
    """A decider of whole missions, which can refuse one before anything has been seen."""

    def accept(self, instruction: str, last_flight: np.ndarray) -> None:
        """Called before `begin`, with the (N, 4) path of the last mission that moved, from its start."""
        ...


def outcome_of(job: Future) -> Any:
    """What a decider's finished work gave. Whatever it raised becomes a `Fault`, and the vehicle holds."""
    try:
        return job.result()
    except Fault:
        raise
    except InputError as error:
        raise Fault("bad_instruction", str(error)) from None
    except Exception as error:  # out of memory, or a device error
        raise Fault("decision_failed", " ".join(f"{type(error).__name__}: {error}".split())) from None
