"""Flies a course, closed-loop on the pose."""

import math

import numpy as np

from xfly_core.geometry import CHUNK, distance, wrap_angle
from xfly_core.reasons import Fault
from xfly_policy.mission.decider import Proposal
from xfly_policy.steps.cockpit import Cockpit, Flying
from xfly_policy.steps.courses import straight

POSITION_TOLERANCE = 0.4  # metres
YAW_TOLERANCE = math.radians(2.5)
TRIES = 20  # chunks that may pass without a control flown, or without settling at the end
COAST_CONTROLS = 3  # the follower may fly on this far after a chunk that ends in a cruise
OFF_COURSE = 6.0  # metres from the next pose, beyond which the way to it is cut into controls


def fly_course(cockpit: Cockpit, course: np.ndarray, later: np.ndarray | None = None) -> Flying:
    """`later` are the poses of the exact steps that follow, for the fence to check in advance."""
    later = np.empty((0, 4)) if later is None else later
    if not len(course):
        return
    cockpit.aim, stalls = course[-1], 0
    while len(course):
        if distance(cockpit.pose, course[0]) > OFF_COURSE:  # a hold has carried it away
            course = np.vstack([straight(cockpit.pose, course[0])[:-1], course])
        count = _controls_to_send(cockpit.pose, course)
        yield _chunk(course[:count], np.vstack([course, later]))
        course = course[min(len(cockpit.executed), count) :]
        stalls = 0 if len(cockpit.executed) else stalls + 1
        if stalls == TRIES:
            raise Fault("blocked", "the step makes no headway")


def settle(cockpit: Cockpit, later: np.ndarray) -> Flying:
    """End a measured step exactly. Other courses need not, where wind keeps a vehicle off its setpoint."""
    for _ in range(TRIES):
        if _is_at(cockpit.pose, cockpit.aim):
            return
        yield _chunk(cockpit.aim[None], np.vstack([cockpit.aim, later]))
    raise Fault(
        "not_following", f"the vehicle does not settle within {POSITION_TOLERANCE} m of the step's end"
    )


def hold(cockpit: Cockpit, seconds: float) -> Flying:
    end = cockpit.clock() + seconds
    while cockpit.clock() < end:
        yield hover(cockpit.aim)


def hover(pose: np.ndarray) -> Proposal:
    return _chunk(pose[None], pose[None])


def _chunk(poses: np.ndarray, course: np.ndarray) -> Proposal:
    padded = poses[np.minimum(np.arange(CHUNK), len(poses) - 1)]
    return Proposal(padded, 0.0, False, course=course)


def _controls_to_send(pose: np.ndarray, course: np.ndarray) -> int:
    """A whole chunk where the course runs straight on after it. Else one less, so that it ends at rest."""
    steps = np.diff(np.vstack([pose, course])[CHUNK - 1 : CHUNK + COAST_CONTROLS + 1], axis=0)
    straight_on = len(steps) > COAST_CONTROLS and np.allclose(steps, steps[0], atol=0.5)
    return CHUNK if straight_on else CHUNK - 1


def _is_at(pose: np.ndarray, aim: np.ndarray) -> bool:
    return bool(
        distance(pose, aim) < POSITION_TOLERANCE and abs(wrap_angle(pose[3] - aim[3])) < YAW_TOLERANCE
    )
