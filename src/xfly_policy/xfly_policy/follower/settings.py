"""The follower's limits and timeouts. Each is a ROS parameter of the same name."""

from dataclasses import dataclass
from typing import Literal

from xfly_core.settings import Settings, setting

Idle = Literal["hold", "airborne", "silent"]


@dataclass(frozen=True)
class FollowerSettings(Settings):
    enabled: bool = setting(False, "Fly missions from the start, without a call to xfly/enable.")
    idle: Idle = setting("hold", "Between missions: hold; hold after take-off; or nothing.")  # noqa: RUF009
    use_odometry: bool = setting(False, "Read nav_msgs/Odometry on `odom` in place of `pose`.")

    cruise_speed: float = setting(5.0, "Highest speed, m/s.", 0.2, 20)
    climb_speed: float = setting(3.0, "Highest vertical speed, m/s.", 0.2, 10)
    descent_speed: float = setting(1.5, "Highest speed downward, m/s; autopilots allow no more.", 0.2, 10)
    acceleration: float = setting(3.0, "Highest acceleration, m/s^2.", 0.2, 15)
    yaw_rate: float = setting(60.0, "Highest yaw rate, degrees/s.", 5, 180)
    coast_distance: float = setting(7.5, "How far to fly on while the policy decides, m.", 0, 30)
    min_step: float = setting(0.4, "A shorter control is a hover or a turn in place, m.", 0.01, 3)
    max_step: float = setting(10.0, "A longer control aborts the mission, m.", 0.1, 50)

    leash: float = setting(2.0, "How far the setpoint may be from a vehicle at rest, m.", 0.5, 20)
    vehicle_lag: float = setting(1.2, "The leash grows by this time at the vehicle's speed, s.", 0, 5)

    fence_radius: float = setting(300.0, "Horizontal reach from the mission's start, m.", 1, 10_000)
    max_climb: float = setting(60.0, "Reach above the mission's start, m.", 0.5, 1000)
    max_descent: float = setting(60.0, "Reach below the mission's start, m.", 0.5, 1000)
    min_altitude: float = setting(2.0, "Never descend below this z of the pose's frame, m.", -10_000, 10_000)

    depth_brake: bool = setting(True, "Stop short of what `camera/depth` shows on the path.")
    vehicle_radius: float = setting(1.2, "Clearance that the path needs on every side, m.", 0.1, 10)
    standoff: float = setting(2.0, "Further distance kept to an obstacle on the path, m.", 0, 20)
    camera_pitch: float = setting(0.0, "Degrees above the body's horizon; negative looks down.", -90, 90)
    camera_fov: float = setting(0.0, "Degrees across the picture; 0 reads the CameraInfo.", 0, 179)
    body_frame: str = setting("", "The vehicle's frame in TF, to read the camera's attitude from there.")

    pose_timeout: float = setting(0.5, "Hold after this long without a good pose, s.", 0.1, 5)
    pose_jump: float = setting(2.0, "An unexplained move between two poses that aborts, m.", 0.1, 100)
    depth_timeout: float = setting(2.0, "Hold when depth, once heard, is missing this long, s.", 0.1, 30)
    policy_timeout: float = setting(2.0, "Hold when the policy is silent this long, s.", 0.2, 30)
    follow_timeout: float = setting(4.0, "Abort after waiting this long for the vehicle, s.", 1, 60)
