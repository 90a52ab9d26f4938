"""The options of `xfly import`, apart from the code that acts on them so that `--help` is quick."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tyro.conf import Positional

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_core.geometry import MAX_STEP, SUCCESS_RADIUS


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """Turn ROS bags, videos with their flight logs, or OpenFly data into a training set."""

    paths: Positional[tuple[Path, ...]]
    """Bags, videos, folders of those, OpenFly annotation files, or OpenFly's folder for its train.json."""
    out: Path
    """The training set to make. An interrupted import resumes when it is run again."""
    json: Path | None = None
    """Write `episodes`, `frames` and `skipped` here."""
    frames: Path | None = None
    """OpenFly: the folder that holds traj/ or Image/, if it is not at or above the annotation file."""
    instruction: str | None = None
    """Piloted flights: each is one episode with this instruction, and its end means STOP."""
    table: Path | None = None
    """Piloted flights: a CSV of episodes, with the columns start, end, instruction and, for several, bag."""
    step: float | None = None
    """Metres in a control. By default, the controls that the follower reported, or else 3."""
    radius: float | None = None
    """The success radius in metres. By default 20, scaled with --step."""
    camera_topic: str | None = None
    """Bags: the image topic, where there are several."""
    pose_topic: str | None = None
    """Bags: the pose or odometry topic, where there are several."""
    tf_frames: tuple[str, str] | None = None
    """Bags: take the pose from /tf, as that of this second frame in this first: `odom base_link`."""
    world_axes: Literal["enu", "ned"] | None = None
    """The axes of the pose's world, where its name does not tell. `enu` stands for any with z up."""
    body_axes: Literal["flu", "frd", "optical"] | None = None
    """The axes of the pose's body, where its name does not tell."""
    clock: Literal["header", "log"] | None = None
    """Bags: match frames and poses by these times only. By default by header stamps, if they are usable."""
    log: Path | None = None
    """A video's flight log: .ulg, .bin, .log, .tlog or .csv. By default, the one of the same name."""
    video_start: float | None = None
    """Seconds from the log's first pose to the video's first frame; negative if the video began first."""
    status_topic: str | None = None
    """Bags: the xfly/status topic, where several drones flew."""
    camera_fov: float | None = None
    """The horizontal field of view in degrees. By default from camera_info, or else 90."""
    camera_pitch: float = 0.0
    """Degrees by which the camera looks above the horizon; negative looks down."""
    policy_flights: bool = False
    """Bags: also import the missions that the policy flew."""

    def __post_init__(self) -> None:
        require(self.paths, "name at least one bag, video or OpenFly annotation file")
        require(self.instruction is None or self.instruction.strip(), "--instruction is empty")
        require(
            (self.instruction or "").encode(errors="ignore").decode() == (self.instruction or ""),
            "--instruction is not Unicode; set the terminal to UTF-8",
        )
        require(
            math.isfinite(self.video_start or 0), f"--video-start must be seconds, not {self.video_start}"
        )
        require(not (self.json and self.json.is_dir()), f"--json {self.json} is a folder")
        require(not (self.instruction and self.table), "give --instruction or --table, not both")
        for flag, metres, most in (("--step", self.step, 100), ("--radius", self.radius, 1000)):
            require(
                metres is None or 0.01 <= metres <= most, f"{flag} must be from 0.01 to {most}, not {metres}"
            )
        Camera(fov=Camera().fov if self.camera_fov is None else self.camera_fov, pitch=self.camera_pitch)

    @property
    def success_radius(self) -> float:
        """Of the episodes from bags and videos."""
        return self.radius or SUCCESS_RADIUS * (self.step or MAX_STEP) / MAX_STEP
