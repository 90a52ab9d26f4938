"""The options of `xfly import`, apart from the code that acts on them so that `--help` is quick."""

from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_core.geometry import MAX_STEP, SUCCESS_RADIUS


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """Turn ROS 2 bags or OpenFly data into a training set."""

    paths: Positional[tuple[Path, ...]]
    """Bags, folders of bags, OpenFly annotation files, or OpenFly's own folder for its train.json."""
    out: Path
    """The training set to make. An interrupted import resumes when it is run again."""
    json: Path | None = None
    """Write `episodes`, `frames` and `skipped` here."""
    frames: Path | None = None
    """OpenFly: the folder that holds traj/ or Image/, if it is not at or above the annotation file."""
    instruction: str | None = None
    """Piloted bags: each is one episode with this instruction, and its end means STOP."""
    table: Path | None = None
    """Piloted bags: a CSV of episodes, with the columns start, end, instruction and, for several, bag."""
    step: float | None = None
    """Bags: metres in a control. By default, the controls that the follower reported, or else 3."""
    radius: float | None = None
    """The success radius in metres. By default 20, scaled with --step for bags."""
    camera_topic: str | None = None
    """Bags: the image topic, where there are several."""
    pose_topic: str | None = None
    """Bags: the pose or odometry topic, where there are several."""
    status_topic: str | None = None
    """Bags: the xfly/status topic, where several drones flew."""
    camera_fov: float | None = None
    """Bags: the horizontal field of view in degrees. By default from camera_info, or else 90."""
    camera_pitch: float = 0.0
    """Bags: degrees by which the camera looks above the horizon; negative looks down."""
    policy_flights: bool = False
    """Bags: also import the missions that the policy flew."""

    def __post_init__(self) -> None:
        require(self.paths, "name at least one bag or OpenFly annotation file")
        require(self.instruction is None or self.instruction.strip(), "--instruction is empty")
        require(not (self.instruction and self.table), "give --instruction or --table, not both")
        for flag, metres, most in (("--step", self.step, 100), ("--radius", self.radius, 1000)):
            require(
                metres is None or 0.01 <= metres <= most, f"{flag} must be from 0.01 to {most}, not {metres}"
            )
        Camera(fov=Camera().fov if self.camera_fov is None else self.camera_fov, pitch=self.camera_pitch)

    @property
    def success_radius(self) -> float:
        """Of the episodes from bags."""
        return self.radius or SUCCESS_RADIUS * (self.step or MAX_STEP) / MAX_STEP
