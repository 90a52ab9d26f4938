"""The expert for a named thing in any world: look all round, fly there past what is in the way, and stop.

It knows where the thing is, but acts on that only after a look round, so that a camera can imitate it.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from xfly_core.errors import require
from xfly_core.geometry import CHUNK, MAX_STEP, MAX_TURN, controls_between, distance, wrap_angle
from xfly_core.goals import Goals
from xfly_core.tasks import Task

LOOK_STEP = 0.82  # of the field of view: the turn between two frames of the look round
LOOK_COVER = 0.9  # of the field of view: what one frame counts as having seen
LEFT_START = 12.0  # metres from the start, where a flight is taken to have ended its look round
STOP_WITHIN = 15.0  # metres of the outline: less than success needs, so that a STOP a little off succeeds
INSIDE = 6.0  # metres flown on over a low landmark's outline
STANDOFF = 11.0  # metres kept from a tall one's
LOOKAHEAD = 14  # steps of the way ahead that must be clear
MARGIN = 7.0  # metres to each side of that way, and below it
DETOURS = np.radians([20, -20, 40, -40, 60, -60, 85, -85])
CLIMB = 12.0  # metres, where no detour is clear

# For some rows and their (R, M + 1, 3) paths, the (R, M) segments that hit something.
Collides = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Searches(NamedTuple):
    """What the expert knows of N tasks."""

    goals: Goals
    circles: np.ndarray  # (N, 3): the centre and radius of a circle as large as the landmark
    fov: np.ndarray  # (N,) radians

    @classmethod
    def of(cls, tasks: Sequence[Task]) -> "Searches":
        goals = Goals.of(tasks)
        require(
            (goals.outlined | goals.absent).all(),
            "this policy flies to named things, so its tasks need outlines: make them with --landmarks",
        )
        return cls(goals, _circles(goals.outlines), np.radians([task.camera.fov for task in tasks]))

    def rows(self, rows: np.ndarray) -> "Searches":
        return Searches(self.goals[rows], self.circles[rows], self.fov[rows])


def looked_round(searches: Searches, tracks: np.ndarray) -> np.ndarray:
    """(N, T): whether the look round is over, at each of the poses of (N, T, 4) tracks."""
    turned = wrap_angle(np.diff(tracks[..., 3], prepend=tracks[:, :1, 3])).cumsum(axis=1)
    seen_all = turned + LOOK_COVER * searches.fov[:, None] >= 2 * math.pi
    left_start = distance(tracks, tracks[:, :1]) > LEFT_START
    return np.logical_or.accumulate(seen_all | left_start, axis=1)


def search_label(
    searches: Searches, poses: np.ndarray, looked: np.ndarray, collides: Collides
) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 8, 4) controls from (N, 4) poses, and the (N,) STOPs. Where the thing is absent, it hovers."""
    to_outline = searches.goals.distance(poses)
    controls = np.zeros((len(poses), CHUNK, 4))
    controls[~looked, :, 3] = LOOK_STEP * searches.fov[~looked, None] / CHUNK
    rows = np.flatnonzero(looked & ~searches.goals.absent & (to_outline > 0))
    if len(rows):
        centres = searches.circles[rows, :2]
        way = _way(poses[rows], centres, to_outline[rows], lambda some, paths: collides(rows[some], paths))
        controls[rows] = _turn_and_fly(poses[rows], *way)
    return controls, looked & (to_outline < STOP_WITHIN)


def _way(
    poses: np.ndarray, centres: np.ndarray, to_outline: np.ndarray, collides: Collides
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The heading to take, and the metres to fly along it and to climb."""
    east, north = (centres - poses[:, :2]).T
    heading = np.arctan2(north, east)
    travel = np.minimum(np.hypot(east, north), to_outline + INSIDE)
    needed = np.minimum(travel + MARGIN, LOOKAHEAD * MAX_STEP)
    clear = _clear_run(np.arange(len(poses)), poses, heading, collides)

    blocked = clear < needed
    by_landmark = blocked & (to_outline - clear < STANDOFF - MAX_STEP)
    travel[by_landmark] = np.maximum(to_outline[by_landmark] - STANDOFF, 0)
    stuck = np.flatnonzero(blocked & ~by_landmark)
    for detour in DETOURS:
        if len(stuck):
            free = _clear_run(stuck, poses[stuck], heading[stuck] + detour, collides) >= needed[stuck]
            heading[stuck[free]] += detour
            stuck = stuck[~free]
    climb = np.zeros(len(poses))
    climb[stuck], travel[stuck] = CLIMB, 0
    return heading, travel, climb


def _clear_run(rows: np.ndarray, poses: np.ndarray, heading: np.ndarray, collides: Collides) -> np.ndarray:
    """Metres that can be flown level along each heading, with room to both sides and below."""
    along = MAX_STEP * np.arange(LOOKAHEAD + 1)[:, None]
    room = np.minimum(along / 2, MARGIN)  # it widens, so that there is a way out from beside a wall
    cos, sin, zero = np.cos(heading), np.sin(heading), np.zeros(len(poses))
    ahead, left = np.column_stack([cos, sin, zero])[:, None], np.column_stack([-sin, cos, zero])[:, None]
    middle = poses[:, None, :3] + along * ahead
    lines = [middle - room * (0, 0, 1), *(middle + share * room * left for share in (-1, -0.5, 0, 0.5, 1))]
    hits = collides(np.tile(rows, len(lines)), np.concatenate(lines))
    blocked = hits.reshape(len(lines), len(poses), LOOKAHEAD).any(axis=0)
    return MAX_STEP * (blocked.cumsum(axis=1) == 0).sum(axis=1)


def _turn_and_fly(
    poses: np.ndarray, heading: np.ndarray, travel: np.ndarray, climb: np.ndarray
) -> np.ndarray:
    steps = np.arange(CHUNK + 1)
    turn = wrap_angle(heading - poses[:, 3])[:, None]
    flown = (MAX_STEP * (steps - np.abs(turn) / MAX_TURN)).clip(0, travel[:, None])
    changes = [
        flown * np.cos(heading)[:, None],
        flown * np.sin(heading)[:, None],
        climb[:, None] * steps / CHUNK,
        turn.clip(-MAX_TURN * steps, MAX_TURN * steps),
    ]
    return controls_between(poses[:, None] + np.stack(changes, axis=-1))


def _circles(outlines: np.ndarray) -> np.ndarray:
    """(N, M, 2) polygons to their (N, 3) centroids and radii. One with no area gives zeros."""
    following = np.roll(outlines, -1, axis=1)
    cross = outlines[..., 0] * following[..., 1] - outlines[..., 1] * following[..., 0]
    area = cross.sum(axis=1) / 2
    moments = ((outlines + following) * cross[..., None]).sum(axis=1)
    centres = moments / np.where(area == 0, np.inf, 6 * area)[:, None]
    return np.column_stack([centres, np.sqrt(np.abs(area) / math.pi)])
