"""The parameters of the nodes that drive missions."""

from dataclasses import dataclass

from xfly_core.geometry import CHUNK
from xfly_core.settings import Settings, setting

SHIPPED = "shipped"
NAME_A_CHECKPOINT = (
    f"name a checkpoint: the one called `{SHIPPED}` has seen only the embedded simulator's synthetic cities"
)


@dataclass(frozen=True)
class DriverSettings(Settings):
    """Shared by the policy and the expert."""

    instruction: str = setting("", "A first mission, flown as if it had come on xfly/instruction")
    k: int = setting(CHUNK, "Controls flown between decisions", 1, CHUNK)
    cruise_speed: float = setting(5.0, "Speed that a chunk's times follow, m/s", 0.2, 20)
    use_compressed: bool = setting(False, "Read camera/image_raw/compressed in place of camera/image_raw")
    use_odometry: bool = setting(False, "Read odom (nav_msgs/Odometry) in place of pose")
    camera_pitch: float = setting(0.0, "Degrees that the camera looks above the horizon", -90, 90)
    camera_fov: float = setting(0.0, "Degrees across the picture; 0 reads the CameraInfo", 0, 179)
    body_frame: str = setting("", "The vehicle's frame in TF, to read the camera's attitude from there")
    input_timeout: float = setting(
        1.0, "Age at which an image, a pose or progress holds a mission, s", 0.2, 10
    )
    hold_timeout: float = setting(30.0, "Longest that a mission waits to start or to go on, s", 1, 3600)
    simulated: bool = setting(False, "Missions wait without limit for the policy and a simulator to start")


@dataclass(frozen=True)
class PolicySettings(Settings):
    checkpoint: str = setting("", "A checkpoint's or an export's folder, `open`, or `shipped` for cities")
    device: str = setting("auto", "cpu, cuda, or auto for a GPU where there is one")
    threads: int = setting(2, "CPU threads for a decision", 1, 256)
    seed: int = setting(0, "Seed of the flow's noise in every mission", 0, 2**31 - 1)
    autostart: bool = setting(True, "Configure and activate without a lifecycle manager")
