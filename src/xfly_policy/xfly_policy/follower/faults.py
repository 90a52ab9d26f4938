"""Every cause for which the follower holds or aborts. A reason reads `name: detail`."""

from typing import Literal

# The chunk is dropped, and the mission goes on with a new one once the cause has gone.
Hold = Literal[
    "disabled",
    "pose_silent",
    "pose_late",
    "pose_frozen",
    "pose_invalid",
    "pose_stamp",
    "depth_silent",
    "depth_invalid",
    "policy_silent",
    "foreign_chunk",
    "obstacle",
]
Abort = Literal[
    "abort",
    "pose_lost",
    "pose_jump",
    "pose_frame",
    "pose_frozen",
    "clock_jump",
    "bad_chunk",
    "policy_lost",
    "fence",
    "altitude",
    "not_following",
    "blocked",
]


def hold_reason(name: Hold, detail: str) -> str:
    return f"{name}: {detail}"


class Fault(Exception):
    """Ends the mission."""

    def __init__(self, name: Abort, detail: str) -> None:
        super().__init__(f"{name}: {detail}")
