"""A chunk as a path with speeds: which waypoints are flown through, and which are stops."""

import math

import numpy as np

from xfly_core.geometry import CHUNK, step_lengths, wrap_angle
from xfly_policy.follower.setpoint import BRAKING, norm
from xfly_policy.follower.settings import FollowerSettings

SHARP_CORNER = math.radians(45)  # a lagging vehicle would cut it, so it is a stop
CORNER_OVERSHOOT = 0.3  # metres allowed at a gentler corner
TURN = math.radians(10)  # a smaller yaw step is noise or a correction
SLOWEST = 0.2  # m/s, whatever a chunk's times say
COAST_CONE = math.radians(20)  # coast only where the camera looks
COAST_STEPS = 2.5  # so a policy that takes short steps also coasts a short way
SLOWING = 0.7  # a last step under this share of the one before it ends the motion


def coast_end(poses: np.ndarray, settings: FollowerSettings) -> np.ndarray:
    """Where to fly on to after the (9, 4) anchor and waypoints: nowhere, unless they end in a cruise."""
    before, last = step_lengths(poses[-3:])
    step = poses[-1] - poses[-2]
    ahead = step[0] * math.cos(poses[-1, 3]) + step[1] * math.sin(poses[-1, 3])
    cruising = last >= max(settings.min_step, SLOWING * before) and ahead >= last * math.cos(COAST_CONE)
    if not cruising or abs(wrap_angle(step[3])) > TURN:
        return poses[-1]
    return poses[-1] + np.append(step[:3], 0) * min(settings.coast_distance / last, COAST_STEPS)


class ChunkPath:
    """Waypoint 0 is the anchor, 1 to 8 end the controls and 9 the coast. Segment j leads to waypoint j."""

    def __init__(self, poses: np.ndarray, times: np.ndarray, settings: FollowerSettings) -> None:
        """From (10, 4) poses, and the chunk's (8,) times."""
        self.poses, self.points = poses, poses[:, :3]
        steps = np.diff(poses, axis=0, prepend=poses[:1])
        lengths = np.linalg.norm(steps[:, :3], axis=1)
        lengths[lengths < settings.min_step] = 0
        self.directions = steps[:, :3] / np.where(lengths > 0, lengths, np.inf)[:, None]  # zero for a hover
        self.lengths: list[float] = lengths.tolist()
        self.arcs: list[float] = np.cumsum(lengths).tolist()  # metres along the path
        self.turns: list[float] = wrap_angle(steps[:, 3]).tolist()

        durations = np.diff(times, prepend=0.0)
        durations = np.maximum(
            np.concatenate([[0], durations, durations[-1:] * lengths[-1] / max(lengths[-2], 1e-9)]),
            np.maximum(
                np.abs(self.turns) / math.radians(settings.yaw_rate),
                np.abs(steps[:, 2]) / settings.climb_speed,
            ),
        )
        speeds = np.clip(lengths / np.maximum(durations, 1e-9), SLOWEST, settings.cruise_speed)
        self.speeds: list[float] = speeds.tolist()  # the highest on each segment

        self.passing = [0.0] * len(poses)  # the highest speed at each waypoint; zero at a stop
        braking = BRAKING * settings.acceleration
        for j in range(CHUNK, 0, -1):
            incoming, outgoing = self.directions[j], self.directions[j + 1]
            if (cosine := float(incoming @ outgoing)) > math.cos(SHARP_CORNER):
                sine = norm(outgoing - cosine * incoming)
                self.passing[j] = min(
                    self.speeds[j],
                    self.speeds[j + 1],
                    math.sqrt(2 * settings.acceleration * CORNER_OVERSHOOT) / max(sine, 1e-9),
                    math.sqrt(self.passing[j + 1] ** 2 + 2 * braking * self.lengths[j + 1]),
                )

    def beyond(self, j: int, position: np.ndarray) -> float:
        """Metres by which a position is past waypoint j, along the segment that leads to it."""
        return float((position - self.points[j]) @ self.directions[j])

    def turns_on(self, j: int) -> bool:
        """Whether the next control continues the turn in place that control j makes."""
        return (
            j < CHUNK
            and not (self.lengths[j] or self.lengths[j + 1])
            and min(abs(self.turns[j]), abs(self.turns[j + 1])) > TURN
            and self.turns[j] * self.turns[j + 1] > 0
        )
