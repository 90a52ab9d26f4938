"""The follower: missions and chunks in, one setpoint a tick and a progress report out.

A hold freezes the setpoint where it is, which is the shortest stop that the autopilot can make.
Stamps are integer nanoseconds on the graph's clock.
"""

import time
from collections import deque
from collections.abc import Callable

import numpy as np

from xfly_core.geometry import CHUNK
from xfly_core.missions import SECOND, AutopilotState, Chunk, Progress, Reference, Status
from xfly_core.reasons import NO_REASON, TOLD_TO_STOP, Fault, Reason
from xfly_policy.follower.chunk_flight import ChunkFlight
from xfly_policy.follower.chunk_path import ChunkPath
from xfly_policy.follower.mission_record import MissionRecord
from xfly_policy.follower.senses import FollowerSenses
from xfly_policy.follower.setpoint import Setpoint
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.follower.stream import Stream
from xfly_policy.follower.takeover import TakeoverWatch
from xfly_policy.language.stopping import means_stop
from xfly_policy.mission.repeats import Repeats
from xfly_policy.sensing.watchdog import LONGEST_WAIT

RATE = 50  # ticks a second
# Seconds:
BRIEF_HOLD = 1.0  # for a passing cause
CHUNK_WAIT = 0.5  # for the status and the pose that a chunk may have overtaken

DISABLED = Reason("disabled", "call xfly/enable to fly")
POLICY_SILENT = Reason("policy_silent", "the policy has died or hung")
FOREIGN_CHUNK = Reason("foreign_chunk", "a chunk came for a mission that is not being flown")
OBSTACLE = Reason("obstacle", "the depth image shows something on the path")
FLOWN_AWAY = Reason("not_following", "the vehicle has left its hold; is a pilot flying it?")


class Follower:
    def __init__(
        self, settings: FollowerSettings, senses: FollowerSenses, wall: Callable[[], int] = time.time_ns
    ) -> None:
        self._settings, self._senses, self._vehicle, self._wall = settings, senses, senses.vehicle, wall
        self._setpoint = Setpoint(settings, senses.vehicle)
        self._takeover = TakeoverWatch(settings, senses.vehicle)
        self._stream = Stream(settings.idle)
        self._enabled = settings.enabled
        self._autopilot: AutopilotState | None = None
        self._mission = MissionRecord.before_any(settings, started=wall())
        self._spent: deque[str] = deque(maxlen=100)  # missions that were taken up or refused
        self._requested: deque[str] = deque(maxlen=100)  # and those that a program has asked for by id
        self._repeats = Repeats()
        self._flight: ChunkFlight | None = None
        self._pending: Chunk | None = None
        self._started = self._now = 0
        self._time = self._pending_since = 0.0  # seconds of ticks
        self._passing, self._passing_until = NO_REASON, 0.0  # a reason that clears by itself
        self._last_hold = NO_REASON
        self._streaming = False
        self.reason = NO_REASON  # why the last mission was aborted, and why the vehicle is held now

    @property
    def progress(self) -> Progress:
        return self._mission.progress

    @property
    def state(self) -> str:
        if not self._mission.open:
            return "aborted" if self.progress.aborted else "idle"
        return "flying" if self._flight else "holding"

    @property
    def reference(self) -> Reference:
        mission = self.progress.mission if self._stream.busy else ""
        return Reference(mission, self._setpoint.pose, *self._setpoint.rates)

    def enable(self, enabled: bool) -> None:
        self._enabled = enabled

    def abort(self, reason: Reason) -> bool:
        """Hold, and end the mission if there is one to end."""
        self._halt()
        was_open, self._mission.open, self._pending = self._mission.open, False, None
        if was_open:
            self._mission.report(aborted=True, reason=reason)
        return was_open

    def cancel(self, reason: Reason, until: int | None = None) -> bool:
        """Abort, and with it all that was asked for until now, wherever that is waiting."""
        self._mission.report(cancelled=max(until or self._wall(), self.progress.cancelled), canceller=reason)
        return self.abort(reason)

    def add_instruction(self, text: str, asked: int, mission: str = "") -> None:
        """Words to stop are heard here too, whatever the policy does. So are repeats, which outlive it."""
        if mission:
            self._requested.append(mission)
        else:
            self._repeats.note(text, asked, self._mission.open and text == self._mission.instruction)
        if means_stop(text) and mission not in self._spent:
            self.cancel(TOLD_TO_STOP, until=asked)

    def add_pose(self, stamp: int, frame: str, state: np.ndarray, now: int) -> None:
        """Take a (6,) x, y, z, yaw, pitch and roll."""
        first = not self._vehicle
        fault = self._senses.add_pose(stamp, frame, state, now)
        if fault and (self._flight or self._mission.fence):  # before its first chunk a mission has no place
            self.abort(fault.reason)
        if fault or (first and self._vehicle):
            self._setpoint.hold(state)
        if fault or (self._vehicle and not self._takeover.watching):
            self._takeover.expect(state)

    def add_autopilot(self, state: AutopilotState) -> None:
        before, self._autopilot = self._autopilot, state
        if before and state.resets != before.resets:
            self.cancel(Reason("pose_jump", "the autopilot's estimator was reset"))
            self._senses.forget_place()
            self._takeover = TakeoverWatch(self._settings, self._vehicle)
        obeyed = not before.reason if before else self._mission.fence is not None
        if state.reason and obeyed:
            self._give_up_control(state.reason)
        elif before and before.reason and not state.reason and self._vehicle:
            self._setpoint.give_way()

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
        echo = bool(status.reason) and status.reason == self._last_hold
        mission.paused = status.state == "holding" and not echo
        if status.state == "stopped":
            self._return_to_stop()
        elif status.ended or mission.paused:
            self._halt()

    def add_chunk(self, chunk: Chunk) -> None:
        mission, own = self._mission, chunk.mission == self.progress.mission
        repeat = 0 < chunk.stamp <= self.progress.chunk
        if mission.open and not own:
            self._hold_briefly(FOREIGN_CHUNK)
        elif not own or (mission.open and not repeat):
            self._pending, self._pending_since, mission.silence = chunk, self._time, 0.0

    def tick(self, now: int) -> np.ndarray | None:
        """The (4,) setpoint to publish, or None for silence."""
        elapsed, self._now = (now - (self._now or now)) / SECOND, now
        self._started = min(self._started or now, now)
        dt = min(max(elapsed, 0), LONGEST_WAIT)  # a starved process does not leap ahead
        self._time += dt
        self._senses.wait(dt)
        self._stream.wait(dt)
        try:
            self._watch_clocks(elapsed)
            self._watch_vehicle(dt)
            flying = self._flight is not None and self._flight.completed < CHUNK
            self._mission.watch(self._vehicle.pose, flying, bool(self.reason), dt)
            if hold := self._hold_reason():
                self._halt()
            self._take_chunk(held=bool(hold))
            self._fly(dt)
        except Fault as fault:
            end = self._give_up_control if fault.reason.name == "not_following" else self.abort
            end(fault.reason)
        self._report()
        return self._output()

    def _consider(self, status: Status, stamp: int) -> None:
        """Take up a mission only if it began after this follower did."""
        if status.mission in self._spent:
            return
        if not status.mission:
            self.abort(Reason("policy_lost", "the policy has restarted"))
            return
        self._spent.append(status.mission)
        if status.state not in ("waiting", "flying") or not 0 < self._started <= stamp:
            return
        if self._mission.open:
            self._halt()
        self._mission = self._mission.next(status.mission, status.instruction)
        repeat = self._repeats.repeated_since(status.instruction, self.progress.cancelled, self._wall())
        if repeat and status.mission not in self._requested:
            self.abort(self.progress.canceller)

    def _watch_clocks(self, elapsed: float) -> None:
        if self.progress.cancelled > self._wall():  # else nothing could be asked for until it catches up
            self._mission.report(cancelled=self._wall())
        if elapsed < -LONGEST_WAIT:
            self.abort(Reason("clock_jump", f"the clock jumped back by {-elapsed:.1f} s"))
            self._senses.forget_place()
            self._senses.forget_stamps()

    def _watch_vehicle(self, dt: float) -> None:
        if not self._vehicle:
            return
        if self._senses.pose_lost:
            if self._mission.fence:
                self.abort(Reason("pose_lost", f"setpoints have ended, after {self._senses.reason}"))
            self._senses.forget_place()
            return
        self._stream.note_height(self._vehicle.pose[2])
        if not self._flight and self._takeover.flown_away(dt):
            self._give_up_control(FLOWN_AWAY)

    def _give_up_control(self, reason: Reason) -> None:
        self.cancel(reason)
        self._stream.note_takeover()
        if self._vehicle:
            self._takeover.expect(self._vehicle.pose)

    def _hold_reason(self) -> Reason:
        silent = self._mission.open and self._mission.silence > self._settings.policy_timeout
        return (
            (self._autopilot.reason if self._autopilot else NO_REASON)
            or self._senses.reason
            or (POLICY_SILENT if silent else NO_REASON)
            or (self._passing if self._time < self._passing_until else NO_REASON)
            or (NO_REASON if self._enabled else DISABLED)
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
            self._hold_briefly(FOREIGN_CHUNK)
            return
        mission.report(chunk=chunk.stamp, completed=0, dropped=held or mission.paused)
        if not self.progress.dropped:
            self._start(mission.plan(chunk, self._vehicle, self._setpoint.position[2], self._settings))

    def _start(self, plan: ChunkPath) -> None:
        self._flight = ChunkFlight(plan, self._setpoint, self._vehicle, self._settings)

    def _fly(self, dt: float) -> None:
        flight, mission = self._flight, self._mission
        if flight is None:
            return
        unblocked = flight.step(self._senses.obstacles(), dt)
        if not mission.open:
            if flight.finished or not unblocked:
                self._halt()
            return
        if flight.completed != self.progress.completed:
            mission.report(completed=flight.completed)
        if not unblocked:
            self._hold_briefly(OBSTACLE)
            mission.note_block(self._setpoint.position)

    def _return_to_stop(self) -> None:
        """Fly back over what was coasted while STOP was decided."""
        pending, self._pending = self._pending, None
        if not self._flight:
            return
        if pending:  # STOP has overtaken the tick that would take up its chunk
            place = self._vehicle.history.at(pending.stamp)
        else:
            place = self._flight.last_pose if self._mission.hold is None else self._mission.hold
        if place is None:
            self._halt()
        else:
            self._start(ChunkPath(np.tile(place[:4], (CHUNK + 2, 1)), np.zeros(CHUNK), self._settings))

    def _hold_briefly(self, reason: Reason) -> None:
        self._passing, self._passing_until = reason, self._time + BRIEF_HOLD
        self._halt()

    def _halt(self) -> None:
        if not self._flight:
            return
        self._flight = None
        self._setpoint.freeze()
        self._takeover.expect(self._setpoint.pose, after_flight=True)
        if self._mission.open:
            self._mission.report(dropped=True)

    def _report(self) -> None:
        hold = self._hold_reason()
        self._last_hold = hold or self._last_hold
        if not self.progress.aborted and hold != self.progress.reason:
            self._mission.report(reason=hold)
        self.reason = Reason.combine(self.progress.reason, hold)

    def _output(self) -> np.ndarray | None:
        if self._flight or (self._mission.open and self._mission.fence):
            self._stream.note_mission()
        wanted = self._stream.wanted
        if not self._vehicle:  # after a clock jump, the hold goes on until poses are overdue
            self._streaming &= wanted and not self._senses.pose_lost
        else:
            self._streaming = wanted
            if not wanted or (self._autopilot and self._autopilot.reason):
                self._setpoint.hold(self._vehicle.pose)
            elif not (self._flight or self._takeover.overrunning):
                self._setpoint.stay_near(standby=not self._enabled and not self._stream.busy)
        return self._setpoint.pose if self._streaming else None
