"""Every cause for which a mission waits, holds or is aborted. docs/integration.md explains each."""

from typing import Literal, cast

ReasonName = Literal[
    "",
    # The operator, and the instruction.
    "idle",
    "loading",
    "opening",
    "disabled",
    "abort",
    "cancelled",
    "replaced",
    "expired",
    "deactivated",
    "shutdown",
    "bad_instruction",
    "not_understood",
    "unsupported",
    # The decider.
    "not_found",
    "budget",
    "decision_failed",
    "bad_chunk",
    "foreign_chunk",
    # The other node, and the clock.
    "policy_silent",
    "policy_lost",
    "follower_silent",
    "follower_lost",
    "follower_failed",
    "clock_silent",
    "clock_jump",
    # The sensors.
    "pose_silent",
    "pose_slow",
    "pose_late",
    "pose_frozen",
    "pose_invalid",
    "pose_stamp",
    "pose_lost",
    "pose_jump",
    "pose_frame",
    "camera_silent",
    "camera_slow",
    "camera_late",
    "camera_frozen",
    "camera_invalid",
    "camera_stamp",
    "camera_frame",
    "camera_unsuited",
    "depth_silent",
    "depth_slow",
    "depth_late",
    "depth_frozen",
    "depth_invalid",
    "depth_stamp",
    # The vehicle, and where it is.
    "takeover",
    "disarmed",
    "landed",
    "link_silent",
    "link_refused",
    "not_following",
    "fence",
    "altitude",
    "obstacle",
    "blocked",
    "collision",
]


class Reason(str):
    """A name and a detail. It is also their text on the wire, `name: detail`, which is empty for none."""

    name: ReasonName
    detail: str

    def __new__(cls, name: ReasonName = "", detail: str = "") -> "Reason":
        reason = super().__new__(cls, f"{name}: {detail}" if detail else name)
        reason.name, reason.detail = name, detail
        return reason

    @classmethod
    def read(cls, text: str) -> "Reason":
        name, _, detail = text.partition(": ")
        return cls(cast(ReasonName, name), detail)

    @classmethod
    def combine(cls, *reasons: "Reason") -> "Reason":
        """Several causes under the name of the first."""
        return cls.read("; ".join(dict.fromkeys(filter(None, reasons))))


NO_REASON = Reason()
TOLD_TO_STOP = Reason("cancelled", "told to stop")


class Fault(Exception):
    """Ends the mission."""

    def __init__(self, name: ReasonName, detail: str) -> None:
        self.reason = Reason(name, detail)
        super().__init__(self.reason)
