"""The follower's record of one mission, and the checks that its chunks must pass."""

from dataclasses import dataclass, field, replace

import numpy as np

from xfly_core.geometry import CHUNK, step_lengths
from xfly_core.missions import Chunk, Progress
from xfly_core.reasons import NO_REASON, Fault
from xfly_policy.follower.chunk_path import ChunkPath, coast_end
from xfly_policy.follower.fence import DIP, Fence
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.follower.track import Track

BLOCKS = 3  # chunks stopped at one place before the mission is given up
SAME_PLACE = 5.0  # metres
PATIENCE = 30.0  # seconds with a policy that sends no chunk
FENCE_MARGIN = 2.0  # metres by which the vehicle may swing out past a fence that its setpoint keeps


@dataclass
class MissionRecord:
    progress: Progress
    instruction: str = ""
    open: bool = False
    paused: bool = False  # by its driver
    beating: bool = False  # its driver sends heartbeats
    silence: float = 0.0  # seconds since its driver's last sign of life
    undecided: float = 0.0  # seconds for which a chunk has been due
    fence: Fence | None = None  # set by the first chunk
    hold: np.ndarray | None = None  # the (4,) pose of the last chunk, if that stays in one place
    blocks: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def before_any(cls, settings: FollowerSettings, started: int) -> "MissionRecord":
        progress = Progress(
            started=started,
            fence_radius=settings.fence_radius,
            max_climb=settings.max_climb,
            max_descent=settings.max_descent,
            min_altitude=settings.min_altitude,
        )
        return cls(progress)

    def next(self, mission: str, instruction: str) -> "MissionRecord":
        progress = replace(
            self.progress,
            mission=mission,
            chunk=0,
            completed=0,
            dropped=False,
            aborted=False,
            reason=NO_REASON,
        )
        return MissionRecord(progress, instruction, open=True)

    def report(self, **changes: object) -> None:
        self.progress = replace(self.progress, **changes)  # type: ignore[arg-type]

    def watch(self, pose: np.ndarray, flying: bool, held: bool, dt: float) -> None:
        """Count the time for which the driver owes a word. Raises a `Fault` if the mission cannot go on."""
        if not self.open:
            return
        chunk_due = not (flying or self.paused)
        self.silence = self.silence + dt if self.beating or chunk_due else 0.0
        self.undecided = self.undecided + dt if chunk_due and not held else 0.0
        if self.silence > PATIENCE or (self.fence and self.undecided > PATIENCE):
            raise Fault("policy_lost", f"the policy has sent no chunk for {PATIENCE:g} s")
        if self.fence and (fault := self.fence.breach(pose, "the vehicle", FENCE_MARGIN)):
            raise fault

    def plan(self, chunk: Chunk, vehicle: Track, setpoint_z: float, settings: FollowerSettings) -> ChunkPath:
        """Raises a `Fault` for a chunk that must not be flown."""
        if len(chunk.poses) != CHUNK:
            raise Fault("bad_chunk", f"it has {len(chunk.poses)} points, not {CHUNK}")
        if not np.isfinite(chunk.poses).all():
            raise Fault("bad_chunk", "a point is NaN or infinite")
        if chunk.frame != vehicle.frame:
            raise Fault("bad_chunk", f"it is in frame {chunk.frame!r}, and the pose in {vehicle.frame!r}")
        anchor = vehicle.history.at(chunk.stamp)
        if anchor is None:
            raise Fault("bad_chunk", "no recent pose is known at its stamp")
        poses = np.vstack([anchor[:4], chunk.poses])
        if (longest := step_lengths(poses).max()) > settings.max_step:
            raise Fault("bad_chunk", f"a control is {longest:.3g} m long; max_step is {settings.max_step:g}")
        if not self.fence:
            start = poses[0].copy()
            if start[2] < settings.min_altitude:  # a vehicle that sags must not take the floor down with it
                start[2] = np.clip(setpoint_z, start[2], start[2] + DIP / 2)
            self.fence = Fence(start, self.progress)
        poses = np.vstack([self.fence.lifted(poses[:1]), self.fence.admit(chunk.poses, "the next chunk")])
        self.hold = poses[-1] if (poses[1:] == poses[-1]).all() else None
        coast = coast_end(poses, settings)
        if self.fence.breach(coast, "the coast"):
            coast = poses[-1]
        return ChunkPath(np.vstack([poses, coast]), chunk.times, settings)

    def note_block(self, position: np.ndarray) -> None:
        """Count a chunk that the depth brake has ended; raises a `Fault` if the policy keeps trying there."""
        self.blocks = [place for place in self.blocks if np.linalg.norm(place - position) < SAME_PLACE]
        self.blocks.append(position)
        if len(self.blocks) >= BLOCKS:
            raise Fault("blocked", f"an obstacle has stopped {BLOCKS} chunks at one place")
