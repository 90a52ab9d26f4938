"""What a mission's driver (the policy or the expert) and the follower tell each other.

Stamps are integer nanoseconds on the graph's clock. `xfly_core.ros.messages` puts these on the wire.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from xfly_core.reasons import NO_REASON, Reason

SECOND = 1_000_000_000  # nanoseconds

State = Literal["waiting", "flying", "holding", "stopped", "aborted"]


@dataclass(frozen=True)
class Request:
    """An instruction from a program, which may send it again and again until a status shows its id."""

    mission: str = ""  # a unique id
    instruction: str = ""
    age: float = 0.0  # real seconds since it was first asked for; an abort since then cancels it


@dataclass(frozen=True)
class Status:
    """From the driver, on each change."""

    mission: str = ""  # a unique id; empty until a mission is opened
    instruction: str = ""
    source: str = "policy"  # or "expert"
    state: State = "waiting"
    reason: Reason = NO_REASON
    step: str = ""  # the step of the plan that is being flown

    @property
    def ended(self) -> bool:
        return self.state in ("stopped", "aborted")


@dataclass(frozen=True)
class Progress:
    """From the follower, on each change and at 10 Hz, also between missions."""

    mission: str = ""  # the last mission that it took up
    chunk: int = 0  # stamp of the last chunk that it received for that mission
    completed: int = 0  # controls of that chunk that the vehicle has flown
    dropped: bool = False  # a hold ended that chunk, and no more of it will be flown
    aborted: bool = False  # the follower has ended the mission for good
    reason: Reason = NO_REASON  # the follower's own cause for a hold or an abort

    # These outlast a mission. Times are on the wall clock, which also runs while simulated time does not.
    started: int = 0  # when this follower did
    cancelled: int = 0  # all that was asked for until then is void, after an abort or a takeover
    canceller: Reason = NO_REASON
    fence_radius: float = math.inf  # the fence's limits, by which a driver can refuse a move beforehand
    max_climb: float = math.inf
    max_descent: float = math.inf
    min_altitude: float = -math.inf


@dataclass(frozen=True, eq=False)
class Chunk:
    mission: str
    stamp: int  # of the image that it was decided on; the pose at that time is its anchor
    frame: str  # the pose's frame
    poses: np.ndarray  # (8, 4) after each control; the anchor is not among them
    times: np.ndarray  # (8,) seconds after the stamp, at cruise speed


@dataclass(frozen=True, eq=False)
class Reference:
    """From the follower: its setpoint, and how that moves."""

    mission: str  # empty for the hold between missions
    pose: np.ndarray  # (4,)
    velocity: np.ndarray  # (4,) along the world's axes, then the yaw rate
    acceleration: np.ndarray  # (3,)


@dataclass(frozen=True)
class AutopilotState:
    """From a link to an autopilot, on each change and at 10 Hz."""

    mode: str = ""  # in the autopilot's own words
    reason: Reason = NO_REASON  # why it does not obey setpoints now; empty while it does
    resets: int = 0  # changes whenever its estimator moves the pose
