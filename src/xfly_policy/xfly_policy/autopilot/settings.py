"""The MAVLink link's parameters."""

from dataclasses import dataclass

from xfly_core.settings import Settings, setting
from xfly_policy.autopilot.ports import FORMS

DEFAULT_LINK = "udpin:127.0.0.1:14540"  # where PX4 in software-in-the-loop looks for a companion


@dataclass(frozen=True)
class LinkSettings(Settings):
    link: str = setting(DEFAULT_LINK, f"The autopilot's address: {FORMS}.")
    system_id: int = setting(0, "The vehicle's MAVLink system; 0 takes the only one on the link.", 0, 255)
    pose_rate: float = setting(50.0, "Poses a second to ask the autopilot for.", 10, 100)
    sitl: bool = setting(False, "Serve only an autopilot that shows itself to be simulated.")
    publish_clock: bool = setting(False, "Publish the autopilot's time on /clock.")
