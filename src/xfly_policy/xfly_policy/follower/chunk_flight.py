"""Flying one chunk: the setpoint leads the way, and the vehicle's own pose completes each control."""

import math

import numpy as np

from xfly_core.geometry import CHUNK
from xfly_core.reasons import Fault
from xfly_policy.follower.chunk_path import SHARP_CORNER, ChunkPath
from xfly_policy.follower.setpoint import BRAKING, RESTING, Setpoint, approach_speed, norm
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.follower.track import Track, turn_between
from xfly_policy.sensing.depth import first_contact

AT_REST = 0.3  # m/s of the setpoint
NEAR = 0.3  # metres
OFF_PATH = 1.0  # metres from the anchor, within which any new direction is taken up directly
WANDER = 0.8  # metres beside the path, within which a cruise returns to it ever more gently
TORN = 1.0  # metres by which the vehicle must overstretch the leash to count as flown away
HOVER_ERROR = 0.8  # metres by which PX4 was seen to hover off its setpoint
SETTLED = 0.3  # seconds of the setpoint's rest, after which a vehicle's own rest counts
BRAKING_TIME = 4.0  # seconds that a vehicle may take to come back to a setpoint that stopped dead


def tolerance(waited: float) -> float:
    """A multiple of 0.25 m or 1.5 degrees. It grows, because wind may keep a vehicle off its setpoint."""
    return min(1 + 0.6 * waited**2, 6)


class ChunkFlight:
    def __init__(
        self, plan: ChunkPath, setpoint: Setpoint, vehicle: Track, settings: FollowerSettings
    ) -> None:
        self._plan, self._setpoint, self._vehicle, self._settings = plan, setpoint, vehicle, settings
        # After a coast, a chunk that turns or climbs first is flown from its anchor, as in training.
        lead = setpoint.position - plan.points[0]
        onward = float(lead @ plan.directions[1]) > norm(lead) * math.cos(SHARP_CORNER)
        spliced = plan.lengths[1] > 0 and (onward or norm(lead) < OFF_PATH)
        self._reached = 0 if spliced else -1  # the vehicle's last waypoint
        self._target = self._reached + 1  # the setpoint's next one
        self._barrier = math.inf  # metres along the path at which the depth brake stops
        self._checked: tuple[np.ndarray | None, int] = (None, 0)  # the obstacles and target behind that
        self._rested = self._faced = 0.0  # seconds that the setpoint has been at rest; at its heading
        self._mark, self._stalled, self._frozen = setpoint.pose, 0.0, 0.0
        # After a hold at speed, the vehicle is still running past the setpoint.
        surplus = max(norm(vehicle.velocity) - norm(setpoint.velocity), 0)
        self._overrun = surplus**2 / (2 * settings.acceleration) + max(-setpoint.leash()[2], 0)
        self._age = 0.0

    @property
    def completed(self) -> int:
        return max(self._reached, 0)

    @property
    def finished(self) -> bool:
        return self._reached == CHUNK and norm(self._setpoint.velocity) < 0.02

    @property
    def last_pose(self) -> np.ndarray:
        """Where the last completed control ended."""
        return self._plan.poses[self.completed]

    def step(self, obstacles: np.ndarray | None, dt: float) -> bool:
        """Advance by `dt` seconds. False if one of the (N, 3) obstacles has ended the chunk."""
        plan, setpoint = self._plan, self._setpoint
        reached = self._reached
        while self._reached < CHUNK and self._has_reached(self._reached + 1):
            self._reached += 1
        self._target = max(self._target, self._reached + 1)
        while plan.passing[self._target] and plan.beyond(self._target, setpoint.position) >= 0:
            self._target += 1
        self._watch_vehicle(self._reached > reached or self._reached == CHUNK, dt)

        if obstacles is not self._checked[0] or self._target != self._checked[1]:
            self._checked, self._barrier = (obstacles, self._target), self._find_barrier(obstacles)
        room = self._barrier - self._arc(self._target, setpoint.position)
        resting = norm(setpoint.velocity) < AT_REST
        if self._barrier <= plan.arcs[CHUNK] and (room < -NEAR or (room < NEAR and resting)):
            setpoint.position = setpoint.position + plan.directions[self._target] * min(room, 0)
            return False

        turn = self._turn()
        self._rested = self._rested + dt if resting else 0.0
        self._faced = self._faced + dt if abs(turn) < 1e-6 else 0.0
        setpoint.steer(self._velocity(room), turn, dt)
        return True

    def _has_reached(self, j: int) -> bool:
        plan, vehicle = self._plan, self._vehicle.pose
        reach = 0.25 * tolerance(self._rested)
        if self._rested > SETTLED and norm(self._vehicle.velocity) < RESTING:  # it will come no nearer soon
            reach = max(reach, HOVER_ERROR)
        if plan.passing[j]:
            return self._target > j and plan.beyond(j, vehicle[:3]) >= (-reach if self._rested else 0)
        if math.dist(self._setpoint.position, plan.points[j]) > self._settings.min_step:
            return False
        if plan.turns_on(j):
            return turn_between(plan.poses[j, 3], vehicle[3]) * plan.turns[j] >= 0
        facing = abs(turn_between(plan.poses[j, 3], vehicle[3])) < math.radians(1.5) * tolerance(self._faced)
        hovering = j > 0 and not plan.lengths[j]  # the waypoint before has brought the vehicle here
        return facing and (hovering or (self._rested > 0 and math.dist(vehicle[:3], plan.points[j]) < reach))

    def _turn(self) -> float:
        """Radians left to turn. The heading keeps step with the vehicle, not with the setpoint."""
        plan, j = self._plan, min(self._reached + 1, CHUNK)
        turn = turn_between(self._setpoint.yaw, plan.poses[j, 3])
        while plan.turns_on(j):
            j += 1
            turn += plan.turns[j]
        return turn

    def _velocity(self, room: float) -> np.ndarray:
        plan, j, braking = self._plan, self._target, BRAKING * self._settings.acceleration
        direction, offset = plan.directions[j], plan.points[j] - self._setpoint.position
        ahead = float(offset @ direction)
        speed = min(
            math.copysign(math.hypot(plan.passing[j], approach_speed(ahead, braking, gain=5)), ahead),
            plan.speeds[j],
            approach_speed(room, braking, gain=5),
        )
        aside = offset - ahead * direction
        distance = norm(aside)
        gain = 2.0 if plan.lengths[j] else 5.0
        if plan.passing[j]:  # a leaning vehicle that is jerked up onto a new chunk is also thrust forward
            gain *= min(max(distance / WANDER, 0.3), 1)
        sideways = approach_speed(distance, braking, gain)
        return direction * speed + aside * (sideways / max(distance, 1e-9))

    def _arc(self, j: int, position: np.ndarray) -> float:
        return self._plan.arcs[j] + self._plan.beyond(j, position)

    def _find_barrier(self, obstacles: np.ndarray | None) -> float:
        """Only the path up to the next stop counts, so a wall beside it or past a turn brakes nothing."""
        if obstacles is None or not len(obstacles):
            return math.inf
        plan, j, radius = self._plan, self._reached + 1, self._settings.vehicle_radius
        vehicle, setpoint = self._vehicle.pose[:3], self._setpoint.position
        here = min(self._arc(j, vehicle), self._arc(self._target, setpoint))  # the brake never backs past it
        # An offset across the path is the wind's doing, and will last.
        drift = vehicle - (setpoint if self._target == j else plan.points[j])
        drift = drift - plan.directions[j] * (drift @ plan.directions[j])
        while plan.lengths[j]:
            starts = (plan.points[j - 1], plan.points[j - 1] + drift)
            contact = min(first_contact(obstacles, start, plan.directions[j], radius) for start in starts)
            if contact < plan.lengths[j]:
                barrier = max(plan.arcs[j - 1] + contact - self._settings.standoff, here)
                # What only the coast would hit shortens the coast, and the chunk is still completed.
                return max(barrier, plan.arcs[CHUNK] + 0.1) if j > CHUNK else min(barrier, plan.arcs[j])
            if not plan.passing[j]:
                break
            j += 1
        return math.inf

    def _watch_vehicle(self, advanced: bool, dt: float) -> None:
        setpoint, settings = self._setpoint, self._settings
        moved = math.dist(self._mark[:3], setpoint.position) + abs(turn_between(self._mark[3], setpoint.yaw))
        if advanced or moved > NEAR:
            self._mark, self._stalled = setpoint.pose, 0.0
        self._stalled += dt
        stuck = self._vehicle.repeating and math.dist(setpoint.position, self._vehicle.pose[:3]) > OFF_PATH
        self._frozen = self._frozen + dt if stuck else 0.0
        self._age += dt
        torn = setpoint.leash()[2] < -TORN - (self._overrun if self._age < BRAKING_TIME else 0)
        if torn or self._frozen > settings.pose_timeout or self._stalled > settings.follow_timeout:
            setpoint.give_way()
            if stuck:
                raise Fault("pose_frozen", "the pose repeats one value while the setpoint moves")
            raise Fault("not_following", "the vehicle does not follow the setpoints; is a pilot flying it?")
