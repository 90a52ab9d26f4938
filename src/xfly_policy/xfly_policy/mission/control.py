"""The missions' state machine: instructions and the follower's progress in, statuses and chunks out.

`now` is nanoseconds on the graph's clock. When something was asked for is told by the wall clock.
"""

import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from xfly_core.geometry import CONTROL_BUDGET
from xfly_core.missions import SECOND, Chunk, Progress, State, Status
from xfly_core.reasons import NO_REASON, TOLD_TO_STOP, Fault, Reason
from xfly_policy.language.stopping import means_stop
from xfly_policy.mission.decider import MissionDecider, outcome_of
from xfly_policy.mission.follower_reports import FOLLOWER_LOST, FollowerReports
from xfly_policy.mission.mission import Mission
from xfly_policy.mission.repeats import Repeats
from xfly_policy.mission.senses import MissionSenses
from xfly_policy.mission.settings import DriverSettings
from xfly_policy.sensing.watchdog import LONGEST_WAIT

IDLE = Reason("idle", "no instruction has come on xfly/instruction")
LOADING = Reason("loading", "the policy is not ready yet")
OPENING = Reason("opening", "the follower has yet to take up the mission")
CLOCK_SILENT = Reason("clock_silent", "/clock is silent")
PLACE_LOST = ("pose_jump", "pose_frame")  # after these, the poses flown lie in another world
NO_FLIGHT = np.zeros((0, 4))


class Host(Protocol):
    """What the machine needs of the node that runs it."""

    def send_status(self, status: Status) -> None: ...

    def send_chunk(self, chunk: Chunk, stop_probability: float) -> None: ...

    def submit(self, work: Callable[[], object]) -> Future:
        """Do the decider's work on one other thread, in order, and call `update` when it is done."""
        ...


@dataclass
class Attempt:
    """How far the latest mission has got with the decider and the follower."""

    mission: Mission
    asked: int  # on the wall clock
    sound: int = 0  # when it last had nothing to wait for, or else when it was asked for
    job: Future | None = None  # the decider's work in hand
    accepted: bool = False  # by the decider
    opened: bool = False  # its id has been published
    echoed: bool = False  # the follower has taken up that id
    frames: tuple[str, str] = ("", "")  # of the pose and the camera, at its last decision


class MissionControl:
    def __init__(
        self,
        settings: DriverSettings,
        source: str,
        senses: MissionSenses,
        host: Host,
        wall: Callable[[], int] = time.time_ns,
    ) -> None:
        self.status = Status(source=source)
        self.decider: MissionDecider | None = None  # without one, missions wait
        self.follower = FollowerReports(settings.input_timeout)
        self._settings, self._senses, self._host, self._wall = settings, senses, host, wall
        self._attempt: Attempt | None = None
        self._repeats = Repeats()
        self._known: deque[str] = deque(maxlen=1000)  # ids of missions
        self._last_flight = NO_FLIGHT
        self._now = 0

    @property
    def mission(self) -> Mission | None:
        """The latest, also after its end."""
        return self._attempt.mission if self._attempt else None

    @property
    def running(self) -> bool:
        return self._attempt is not None and not self.status.ended

    @property
    def busy(self) -> bool:
        """The decider works for the running mission."""
        return bool(self._attempt and self._attempt.job)

    def activate(self, decider: MissionDecider) -> None:
        self.decider = decider
        if self._attempt is None:
            self._set("waiting", IDLE)

    def deactivate(self, reason: Reason) -> None:
        self.abort(reason)
        self.decider = None

    def instruct(self, text: str, asked: int) -> bool:
        """Take a text that came without an id, unless it is a repeat."""
        repeat = self._repeats.note(text, asked, self.running and text == self.status.instruction)
        if repeat and not (self.running and means_stop(text)):
            return False
        self.start(text, asked)
        return True

    def start(self, instruction: str, asked: int, id: str = "") -> None:
        """Fly an instruction in place of the running mission. An id that is known already is a repeat."""
        if id in self._known:
            return
        id = id or uuid.uuid4().hex
        self._known.append(id)
        stop = means_stop(instruction)
        self.abort(TOLD_TO_STOP if stop else Reason("replaced", "a new instruction came"))
        mission = Mission(id, instruction, self._settings.k, self._settings.cruise_speed)
        self._attempt = Attempt(mission, asked)
        self.status = Status(source=self.status.source)
        if stop:
            self.abort(TOLD_TO_STOP)
        elif not instruction.strip():
            self.abort(Reason("bad_instruction", "the instruction is empty"))

    def abort(self, reason: Reason) -> None:
        self._end("aborted", reason)

    def add_progress(self, progress: Progress, stamp: int) -> None:
        self.follower.add(progress, stamp)
        if self._attempt and self.running and progress.mission == self._attempt.mission.id:
            self._attempt.echoed = True
            self._attempt.mission.note_progress(progress, stamp)

    def update(self, now: int) -> None:
        """Act on all that has come. Call it after each input, and at least ten times a second."""
        elapsed, self._now = (now - (self._now or now)) / SECOND, now
        self._senses.wait(elapsed)
        self.follower.wait(elapsed)
        if elapsed < -LONGEST_WAIT:
            self._senses.forget()
            self.follower.forget()
            self.abort(Reason("clock_jump", "the clock jumped back"))
        if self._attempt and self.running:
            try:
                self._step(self._attempt, now)
            except Fault as fault:
                self.abort(fault.reason)

    def _step(self, attempt: Attempt, now: int) -> None:
        mission = attempt.mission
        mission.note_poses(self._senses.states)
        if reason := self._reason_to_abort(attempt):
            return self.abort(reason)
        if mission.chunk and mission.stopping and self.follower.progress.chunk == mission.chunk.stamp:
            return self._end("stopped", NO_REASON)
        self._serve_decider(attempt)

        fault = self._fault(attempt, now)
        attempt.opened |= bool(self.decider) and not self.follower.fault
        reason = fault or self._followers_hold(attempt)
        self._limit_wait(attempt, now, fault, reason)
        if reason:
            return self._set("holding" if mission.chunk else "waiting", reason)
        if not attempt.accepted:
            return None

        if self.status.state != "flying" and mission.due is not None:
            mission.due = max(mission.due, now)  # what was seen before or during a hold is out of date
        self._set("flying", NO_REASON)
        if mission.due is None and not attempt.job:
            attempt.sound = now
        elif mission.due is not None and not mission.stopping:
            self._ask(attempt, mission.due, now)
        return None

    def _reason_to_abort(self, attempt: Attempt) -> Reason:
        mission, progress = attempt.mission, self.follower.progress
        attempt.asked = min(attempt.asked, self._wall())  # in case that clock was set back
        if attempt.echoed and progress.mission != mission.id:
            return FOLLOWER_LOST
        if attempt.echoed and progress.aborted:
            return progress.reason
        if cancellation := self.follower.cancellation(attempt.asked):
            return cancellation
        if mission.chunk and self._senses.pose_frame != attempt.frames[0]:
            return Reason(
                "pose_frame", f"it changed from {attempt.frames[0]!r} to {self._senses.pose_frame!r}"
            )
        if mission.over_budget:
            return Reason("budget", f"{CONTROL_BUDGET} controls were flown without STOP")
        return NO_REASON

    def _serve_decider(self, attempt: Attempt) -> None:
        """Have it accept the instruction, and take in what it has finished."""
        mission = attempt.mission
        if self.decider and not (attempt.accepted or attempt.job):
            attempt.job = self._host.submit(
                partial(self.decider.accept, mission.instruction, self._last_flight)
            )
        if not (attempt.job and attempt.job.done()):
            return
        job, attempt.job = attempt.job, None
        proposal = outcome_of(job)
        if attempt.accepted and not self._overdue(attempt, self._now):
            self._host.send_chunk(
                mission.answer(proposal, self.follower.progress), float(proposal.stop_probability)
            )
        attempt.accepted = True

    def _ask(self, attempt: Attempt, due: int, now: int) -> None:
        if self.decider and (view := self._senses.view_since(due, now)):
            attempt.frames = view.frame, self._senses.image_frame
            attempt.job = self._host.submit(attempt.mission.ask(self.decider, view))

    def _fault(self, attempt: Attempt, now: int) -> Reason:
        """All that this node itself lacks."""
        if not self.decider:
            return LOADING
        if not now:
            return CLOCK_SILENT
        faults, before, frame = self._senses.faults, attempt.frames[1], self._senses.image_frame
        if attempt.mission.chunk and frame != before:
            faults.append(Reason("camera_frame", f"it changed from {before!r} to {frame!r}"))
        return Reason.combine(*faults, self.follower.fault)

    def _followers_hold(self, attempt: Attempt) -> Reason:
        if not attempt.echoed:
            return OPENING
        # Progress that predates the latest chunk may tell of a hold that this very chunk has ended.
        if attempt.mission.chunk and self.follower.progress.chunk != attempt.mission.chunk.stamp:
            return NO_REASON
        return self.follower.progress.reason

    def _limit_wait(self, attempt: Attempt, now: int, fault: Reason, reason: Reason) -> None:
        """No mission starts or goes on long after anyone last meant it to."""
        starting = not (attempt.echoed and self._senses.lens_settled(now))
        if self._settings.simulated and (starting or not attempt.sound):
            attempt.sound = now
        elif now and not attempt.sound:
            attempt.sound = now - (self._wall() - attempt.asked)
        if not self._overdue(attempt, now):
            return
        limit = f"{self._settings.hold_timeout:g} s"
        if fault and attempt.mission.chunk:
            raise Fault(fault.name, f"{fault.detail} (for {limit})")
        cause = reason or self.status.reason or "no decision came"
        raise Fault("expired", f"the mission could not be flown for {limit} ({cause}); ask again")

    def _overdue(self, attempt: Attempt, now: int) -> bool:
        return now - attempt.sound > self._settings.hold_timeout * SECOND

    def _end(self, state: State, reason: Reason) -> None:
        attempt = self._attempt
        if not (attempt and self.running):
            return
        if attempt.job:
            attempt.job.cancel()
        attempt.job, attempt.opened = None, True
        if reason.name in PLACE_LOST:
            self._last_flight = NO_FLIGHT
        elif attempt.mission.chunk:
            self._last_flight = attempt.mission.flown
        self._set(state, reason)

    def _set(self, state: State, reason: Reason) -> None:
        status = Status(source=self.status.source, state=state, reason=reason)
        if attempt := self._attempt:
            mission = attempt.mission
            id = mission.id if attempt.opened else ""
            status = Status(id, mission.instruction, status.source, state, reason, mission.step)
        if status != self.status:
            self.status = status
            self._host.send_status(status)
