"""The follower: missions and chunks in, one setpoint a tick and a progress report out.

A hold freezes the setpoint where it is, which is the shortest stop that the autopilot can make.
Stamps are integer nanoseconds on the graph's clock.
"""

import math
from collections import deque

import numpy as np

from xfly_core.geometry import CHUNK
from xfly_core.missions import SECOND, Chunk, Progress, Status
from xfly_policy.follower.chunk_flight import ChunkFlight
from xfly_policy.follower.chunk_path import ChunkPath
from xfly_policy.follower.faults import Fault, hold_reason
from xfly_policy.follower.mission_record import MissionRecord
from xfly_policy.follower.senses import FollowerSenses
from xfly_policy.follower.setpoint import Setpoint
from xfly_policy.follower.settings import FollowerSettings

RATE = 50  # ticks a second
# Seconds:
LONGEST_TICK = 0.1  # a starved process neither leaps ahead nor blames its inputs for the time it lost
BRIEF_HOLD = 1.0  # for a passing cause; without a pose, before silence; after a mission, before `idle`
CHUNK_WAIT = 0.5  # for the status and the pose that a chunk may have overtaken
PATIENCE = 30.0  # with a policy that sends no chunk

FENCE_MARGIN = 2.0  # metres by which the vehicle may swing out past a fence that its setpoint keeps
DISABLED = hold_reason("disabled", "call xfly/enable to fly")
POLICY_SILENT = hold_reason("policy_silent", "the policy has died, hung, or is slow to decide")


class Follower:
    def __init__(self, settings: FollowerSettings, senses: FollowerSenses) -> None:
        self._settings, self._senses, self._vehicle = settings, senses, senses.vehicle
        self._setpoint = Setpoint(settings, senses.vehicle)
        self._enabled = settings.enabled
        self._mission = MissionRecord()
        self._spent: deque[str] = deque(maxlen=100)  # missions that were taken up or refused
        self._flight: ChunkFlight | None = None
        self._pending: Chunk | None = None
        self._started = self._now = 0
        self._time = self._pending_since = 0.0  # seconds of ticks
        self._busy_until = -math.inf
        self._passing, self._passing_until = "", 0.0  # a reason that clears by itself
        self._last_hold = ""
        self._streaming = False
        self.reason = ""  # why the last mission was aborted, and why the vehicle is held now

    @property
    def progress(self) -> Progress:
        return self._mission.progress

    @property
    def state(self) -> str:
        if not self._mission.open:
            return "aborted" if self.progress.aborted else "idle"
        return "flying" if self._flight else "holding"

    def enable(self, enabled: bool) -> None:
        self._enabled = enabled

    def abort(self, fault: Fault) -> bool:
        """Hold, and end the mission if there is one to end."""
        self._halt()
        was_open, self._mission.open, self._pending = self._mission.open, False, None
        if was_open:
            self._mission.report(aborted=True, reason=str(fault))
        return was_open

    def add_pose(self, stamp: int, frame: str, state: np.ndarray, now: int) -> None:
        """Take a (6,) x, y, z, yaw, pitch and roll."""
        first = not self._vehicle
        fault = self._senses.add_pose(stamp, frame, state, now)
        if fault and (self._flight or self._mission.fence):  # before its first chunk a mission has no place
            self.abort(fault)
        if fault or (first and self._vehicle):
            self._setpoint.hold(state)

    def add_heartbeat(self) -> None:
        self._mission.beating, self._mission.silence = True, 0.0

    def add_status(self, status: Status, stamp: int) -> None:
        if status.mission != self.progress.mission:
            self._consider(status, stamp)
            return
        mission = self._mission
        if not mission.open:
            return
        mission.silence, mission.open = 0.0, not status.ended
        # A driver also says `holding` to repeat the follower's own reason, which may be over by now.
        mission.paused = status.state == "holding" and not (
            status.reason and status.reason == self._last_hold
        )
        if status.state == "stopped":
            self._return_to_anchor()
        elif status.ended or mission.paused:
            self._halt()

    def add_chunk(self, chunk: Chunk) -> None:
        mission, own = self._mission, chunk.mission == self.progress.mission
        if mission.open and not own:
            self._refuse_foreign()
        elif not own or (mission.open and not 0 < chunk.stamp <= self.progress.chunk):  # not a repeat
            self._pending, self._pending_since, mission.silence = chunk, self._time, 0.0

    def tick(self, now: int) -> np.ndarray | None:
        """The (4,) setpoint to publish, or None for silence."""
        elapsed, self._now = (now - (self._now or now)) / SECOND, now
        self._started = min(self._started or now, now)
        dt = min(max(elapsed, 0), LONGEST_TICK)
        self._time += dt
        self._senses.wait(dt)
        try:
            self._watch(elapsed, dt)
            if hold := self._hold_reason():
                self._halt()
            self._take_chunk(held=bool(hold))
            self._fly(dt)
        except Fault as fault:
            self.abort(fault)
        self._report()
        return self._output()

    def _consider(self, status: Status, stamp: int) -> None:
        """Take up a mission only if it began after this follower did."""
        if status.mission in self._spent:
            return
        if not status.mission:
            self.abort(Fault("policy_lost", "the policy has restarted"))
            return
        self._spent.append(status.mission)
        if status.state in ("waiting", "flying") and 0 < self._started <= stamp:
            if self._mission.open:
                self._halt()
            self._mission = MissionRecord(Progress(status.mission), open=True)

    def _watch(self, elapsed: float, dt: float) -> None:
        mission, watchdog = self._mission, self._senses.pose_watchdog
        if elapsed < -LONGEST_TICK:
            self._senses.forget()
            raise Fault("clock_jump", f"the clock jumped back by {-elapsed:.1f} s")
        if self._vehicle and watchdog.age > watchdog.timeout + BRIEF_HOLD:
            self._senses.forget()
            if mission.fence:
                raise Fault("pose_lost", f"setpoints have ended, after {watchdog.reason}")
        if not mission.open:
            return
        flying = self._flight is not None and self._flight.completed < CHUNK
        mission.silence = mission.silence + dt if mission.beating or not (flying or mission.paused) else 0.0
        mission.undecided = 0.0 if flying or mission.paused or self.reason else mission.undecided + dt
        if mission.silence > PATIENCE or (mission.fence and mission.undecided > PATIENCE):
            raise Fault("policy_lost", f"the policy has sent no chunk for {PATIENCE:g} s")
        if mission.fence and (fault := mission.fence.breach(self._vehicle.pose, "the vehicle", FENCE_MARGIN)):
            raise fault

    def _hold_reason(self) -> str:
        silent = self._mission.open and self._mission.silence > self._settings.policy_timeout
        return (
            self._senses.reason
            or (POLICY_SILENT if silent else "")
            or (self._passing if self._time < self._passing_until else "")
            or ("" if self._enabled else DISABLED)
        )

    def _take_chunk(self, held: bool) -> None:
        chunk, mission = self._pending, self._mission
        if chunk is None:
            return
        own = mission.open and chunk.mission == self.progress.mission
        ready = own and (held or (not mission.paused and chunk.stamp <= self._vehicle.stamp))
        if not ready and self._time - self._pending_since < CHUNK_WAIT:
            return
        self._pending = None
        if not own:
            self._refuse_foreign()
            return
        mission.report(chunk=chunk.stamp, completed=0, dropped=held or mission.paused)
        if not self.progress.dropped:
            self._start(mission.plan(chunk, self._vehicle, self._settings))

    def _start(self, plan: ChunkPath) -> None:
        self._flight = ChunkFlight(plan, self._setpoint, self._vehicle, self._settings)

    def _fly(self, dt: float) -> None:
        flight, mission = self._flight, self._mission
        if flight is None:
            return
        unblocked = flight.step(self._senses.obstacles(), dt)
        if not mission.open:
            if flight.finished:
                self._halt()
            return
        if flight.completed != self.progress.completed:
            mission.report(completed=flight.completed)
        if not unblocked:
            self._hold_briefly(hold_reason("obstacle", "the depth image shows something on the path"))
            mission.note_block(self._setpoint.position)

    def _return_to_anchor(self) -> None:
        if self._pending and self._flight:  # STOP has overtaken the tick that would take up its chunk
            place = self._vehicle.history.at(self._pending.stamp)
        else:
            place = self._flight.last_pose if self._flight else None
        self._pending = None
        if place is None:
            self._halt()
        else:
            self._start(ChunkPath(np.tile(place[:4], (CHUNK + 2, 1)), np.zeros(CHUNK), self._settings))

    def _refuse_foreign(self) -> None:
        self._hold_briefly(hold_reason("foreign_chunk", "a chunk came for a mission that is not being flown"))

    def _hold_briefly(self, reason: str) -> None:
        self._passing, self._passing_until = reason, self._time + BRIEF_HOLD
        self._halt()

    def _halt(self) -> None:
        if self._flight:
            self._flight = None
            self._setpoint.velocity = np.zeros(3)
            if self._mission.open:
                self._mission.report(dropped=True)

    def _report(self) -> None:
        hold = self._hold_reason()
        self._last_hold = hold or self._last_hold
        if not self.progress.aborted and hold != self.progress.reason:
            self._mission.report(reason=hold)
        self.reason = "; ".join(filter(None, dict.fromkeys([self.progress.reason, hold])))

    def _output(self) -> np.ndarray | None:
        if self._flight or (self._mission.open and self._mission.fence):
            self._busy_until = self._time + BRIEF_HOLD
        watchdog = self._senses.pose_watchdog
        wanted = self._settings.idle == "hold" or self._time < self._busy_until
        if not self._vehicle:  # after a clock jump, the hold goes on until poses are overdue
            self._streaming &= wanted and watchdog.age <= watchdog.timeout + BRIEF_HOLD
        else:
            self._streaming = wanted
            if not wanted:
                self._setpoint.hold(self._vehicle.pose)
            elif not self._flight:
                self._setpoint.stay_near(standby=not self._enabled and self._time >= self._busy_until)
        return self._setpoint.pose if self._streaming else None
