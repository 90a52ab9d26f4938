"""The follower's record of one mission, and the checks that its chunks must pass."""

from dataclasses import dataclass, field, replace

import numpy as np

from xfly_core.geometry import CHUNK, step_lengths
from xfly_core.missions import Chunk, Progress
from xfly_policy.follower.chunk_path import ChunkPath, coast_end
from xfly_policy.follower.faults import Fault
from xfly_policy.follower.fence import Fence
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.follower.track import Track

BLOCKS = 3  # chunks stopped at one place before the mission is given up
SAME_PLACE = 5.0  # metres


@dataclass
class MissionRecord:
    progress: Progress = field(default_factory=Progress)
    open: bool = False
    paused: bool = False  # by its driver
    beating: bool = False  # its driver sends heartbeats
    silence: float = 0.0  # seconds since its driver's last sign of life
    undecided: float = 0.0  # seconds for which a chunk has been due
    fence: Fence | None = None  # set by the first chunk
    blocks: list[np.ndarray] = field(default_factory=list)

    def report(self, **changes: object) -> None:
        self.progress = replace(self.progress, **changes)  # type: ignore[arg-type]

    def plan(self, chunk: Chunk, vehicle: Track, settings: FollowerSettings) -> ChunkPath:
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
        self.fence = self.fence or Fence(anchor, settings)
        for pose in chunk.poses:
            if fault := self.fence.breach(pose, "the next chunk"):
                raise fault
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
