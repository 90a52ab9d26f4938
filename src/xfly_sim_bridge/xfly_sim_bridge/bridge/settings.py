"""The bridge's parameters."""

import os
from dataclasses import dataclass
from pathlib import Path

from xfly_core.options import WorldParameters
from xfly_core.settings import Settings, setting

VIEW_FILE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "xfly", "view.png")


@dataclass(frozen=True)
class WorldSettings(WorldParameters):
    index: int = setting(0, "Which task of the task file; the vehicle starts where it does", 0, 10**7)
    instruction: str = setting("", "In a site, start near the landmark that this names. It is not sent")
    announce_task: bool = setting(True, "Send the task's instruction once, when a mission driver is ready")
    view_file: str = setting(str(VIEW_FILE), "Where to save the view from the start; empty: nowhere")
    briefing_file: str = setting("", "Where `xfly fly` expects the task's route and its welcome")
    briefing_map: bool = setting(False, "Draw a map into that file")


@dataclass(frozen=True)
class ClockSettings(Settings):
    publish_clock: bool = setting(True, "Keep simulated time on /clock; false follows the node's own clock")
    speedup: float = setting(1.0, "Simulated seconds in a real one, at most", 0.01, 1000)
    patience: float = setting(5.0, "Real seconds that time waits for the follower or the policy", 0, 3600)


@dataclass(frozen=True)
class SensorSettings(Settings):
    camera_width: int = setting(0, "Pixels; 0 follows the height and the task's camera", 0, 4096)
    camera_height: int = setting(448, "Pixels", 16, 4096)
    camera_pitch: float = setting(0.0, "Degrees above the horizon, added to the task's own", -90, 90)
    camera_rate: float = setting(10.0, "Frames a second", 1, 50)
    camera_delay: float = setting(0.0, "Time from a frame's stamp until it is published, s", 0, 5)
    publish_depth: bool = setting(True, "Publish camera/depth, where the simulator has it")
    pose_noise: float = setting(
        0.0, "Standard deviation of each position axis in m; of yaw in 10 degrees", 0, 5
    )
    seed: int = setting(0, "Of pose noise and gusts", 0, 2**31 - 1)
    light: int = setting(0, "Seed of the embedded simulator's sun, haze and clouds", 0, 2**31 - 1)


@dataclass(frozen=True)
class VehicleSettings(Settings):
    max_speed: float = setting(12.0, "Through the air, m/s", 0.1, 50)
    max_acceleration: float = setting(6.0, "m/s^2", 0.1, 50)
    max_yaw_rate: float = setting(150.0, "Degrees a second", 1, 720)
    lag: float = setting(0.05, "Time by which the vehicle trails a moving setpoint, s", 0.02, 2)
    tilt: bool = setting(False, "Lean into acceleration and airspeed, and the camera with it")
    wind: float = setting(0.0, "Mean speed of a gusty level wind, m/s", 0, 20)
    px4: bool = setting(False, "Respond as PX4 does to position setpoints, in place of limits and lag")
