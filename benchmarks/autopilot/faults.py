"""Each way to end a mission at cruise, against what docs/autopilots.md says of it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from airfield import Airfield

from xfly_core.geometry import distance
from xfly_core.missions import SECOND
from xfly_core.tasks import Task
from xfly_policy.autopilot.mavlink import PX4

SETTLING, WATCHING = 8.0, 5.0  # seconds
STILL = 1.0  # metres that a vehicle at rest may wander


@dataclass(frozen=True)
class Ending:
    name: str
    as_documented: bool
    reason: str  # on xfly/status
    seconds: float  # until it was
    metres: float  # the farthest that the vehicle then went
    wander: float  # metres, once it should be at rest
    mode: str  # the autopilot's, in the end


def takeover(field: Airfield, task: Task, speed: float) -> Ending:
    """The pilot hands back too, and nothing may move then."""
    station = field.station
    measured = _provoke(field, task, speed, station.take_over, then=station.hand_over)
    return _judge("takeover", measured, "takeover", obeying=True, field=field)


def abort(field: Airfield, task: Task, speed: float) -> Ending:
    return _judge("abort", _provoke(field, task, speed, field.abort), "abort", obeying=True, field=field)


def killed_follower(field: Airfield, task: Task, speed: float) -> Ending:
    """The link sends a stop. PX4's failsafe then acts, and ArduPilot holds in GUIDED."""
    measured = _provoke(field, task, speed, lambda: field.processes.pop("follower").kill())
    obeying = field.station.firmware != PX4
    return _judge("killed follower", measured, "follower_silent", obeying, field)


def _provoke(
    field: Airfield,
    task: Task,
    speed: float,
    cause: Callable[[], None],
    then: Callable[[], None] = lambda: None,
) -> tuple[str, float, float, float]:
    monitor = field.monitor
    field.begin(task)
    field.until(lambda: field.station.speed > 0.9 * speed or monitor.status.ended)
    began, place = monitor.time, monitor.pose
    field.track = {}
    cause()
    field.until(lambda: monitor.status.state != "flying")
    reason, seconds = monitor.status.reason.name, (monitor.time - began) / SECOND
    field.wait(SETTLING)
    farthest = distance(np.array(list(field.track.values())), place).max()
    field.track, rest = {}, monitor.pose
    then()
    field.wait(WATCHING)
    return reason, seconds, float(farthest), float(distance(np.array(list(field.track.values())), rest).max())


def _judge(
    name: str, measured: tuple[str, float, float, float], reason: str, obeying: bool, field: Airfield
) -> Ending:
    state = field.station.state
    given, *_, wander = measured
    right = given == reason and wander < STILL and (not state.reason) == obeying
    return Ending(name, right and field.monitor.status.state in ("aborted", "holding"), *measured, state.mode)
