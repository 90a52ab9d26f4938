"""Runs missions on the graph for a decider: the policy, or the expert."""

import time as wall
from collections.abc import Callable
from dataclasses import asdict

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_msgs.msg import Bool, Float32

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.geometry import CONTROL_BUDGET
from xfly_core.message_values import read_progress, stamp_of
from xfly_core.missions import SECOND, Progress, State, Status
from xfly_core.ros import messages, topics
from xfly_core.ros.nodes import now, wall_timer
from xfly_core.ros.parameters import declare
from xfly_policy.mission.decider import Decider
from xfly_policy.mission.mission import Mission, View
from xfly_policy.mission.settings import DriverSettings
from xfly_policy.ros.display import Display
from xfly_policy.ros.senses import Arrivals, Senses

HEARTBEAT_PERIOD = 0.05  # seconds
STALL = SECOND // 2  # after this long without running, inputs look stale until their queues have been read
CATCH_UP = SECOND // 5

# What is wrong with a lens and a pitch, if anything. It is reported, and holds nothing.
Caution = Callable[[Camera | None, float], str]


class MissionDriver:
    """Declares `DriverSettings` on the node. It takes instructions between `activate` and `deactivate`."""

    def __init__(self, node: Node, source: str) -> None:
        self.settings = declare(node, DriverSettings)
        self.status = Status(source=source)
        self._node = node
        self._decider: Decider | None = None
        self._caution: Caution | None = None
        self._first_instruction = self.settings.instruction
        self._mission: Mission | None = None
        self._opened = self._echoed = False  # the mission's id has been published; the follower has taken it
        self._frames = ("", "")  # of the pose and the camera, at the mission's first decision
        self._progress, self._progress_arrivals = Progress(), Arrivals()
        self._last_update = self._caught_up = self._last_sound = 0
        self._measures: dict[str, object] = {}
        self._warning = ""

        self._status = topics.STATUS.publisher(node)
        self._chunk = topics.CHUNK.publisher(node)
        self._stop = topics.STOP.publisher(node)
        self._stop_probability = topics.STOP_PROBABILITY.publisher(node)
        self._heartbeat = topics.HEARTBEAT.publisher(node)
        self._diagnostics = topics.DIAGNOSTICS.publisher(node)
        self._senses = Senses(node, self.settings, self._update)
        self._display = Display(node, self._senses)
        self._progress_name = topics.PROGRESS.subscribe(node, self._on_progress).topic_name
        self._instruction_name = topics.INSTRUCTION.subscribe(
            node, lambda text: self.start(text.data)
        ).topic_name
        node.create_timer(HEARTBEAT_PERIOD, self._beat)
        wall_timer(node, 1.0, self._report)

    @property
    def active(self) -> bool:
        return self._decider is not None

    def activate(self, decider: Decider, caution: Caution | None = None) -> None:
        self._decider, self._caution = decider, caution
        instruction, self._first_instruction = self._first_instruction, ""
        if instruction:
            self.start(instruction)
        elif not self.status.ended:
            self._set("waiting", f"idle: no instruction has come on {self._instruction_name}")

    def deactivate(self, reason: str) -> None:
        self.abort(reason)
        self._decider = self._caution = self._mission = None

    def start(self, instruction: str) -> None:
        """Fly an instruction in place of the running mission."""
        if self._decider is None:
            self._node.get_logger().warning("not active, so an instruction was ignored")
            return
        self.abort("replaced: a new instruction came")
        self._mission = Mission(instruction, self._decider, self.settings.k, self.settings.cruise_speed)
        self._opened = self._echoed = False
        self._stop.publish(Bool(data=False))
        self.status = Status(instruction=instruction, source=self.status.source)
        if not instruction.strip():
            self.abort("bad_instruction: the instruction is empty")
        self._update()

    def abort(self, reason: str) -> None:
        if self._mission and not self.status.ended:
            self._opened = True
            self._set("aborted", reason)

    def _beat(self) -> None:
        if self.active:
            self._update()
            self._heartbeat.publish(messages.header(now(self._node)))

    def _on_progress(self, message: DiagnosticArray) -> None:
        try:
            self._progress = read_progress(message)
        except InputError:
            return  # as good as silence, which is reported
        stamp = stamp_of(message)
        self._progress_arrivals.note(stamp, now(self._node))
        if self._mission and self._progress.mission == self._mission.id and not self.status.ended:
            self._echoed = True
            self._mission.note_progress(self._progress, stamp)
        self._update()

    def _update(self) -> None:
        time = now(self._node)
        if time < self._last_update - SECOND // 10:
            self._senses.forget()
            self._progress_arrivals, self._caught_up = Arrivals(), 0
            self.abort("clock_jump: the clock jumped back")
        elif self._last_update and time - self._last_update > STALL:
            self._caught_up = time + CATCH_UP
        self._last_update = time
        if self._mission and not self.status.ended and time >= self._caught_up:
            self._mission.note_poses(self._senses.poses)
            self._step(self._mission, time)
        if self.active:
            self._display.show(None if self.status.ended else self._mission, time)

    def _step(self, mission: Mission, time: int) -> None:
        if not time:
            return self._set(
                "waiting", f"clock_silent: {self._node.resolve_topic_name(topics.CLOCK.name)} is silent"
            )
        if reason := self._reason_to_abort(mission):
            return self.abort(reason)
        if mission.chunk and mission.stopping and self._progress.chunk == mission.chunk.stamp:
            self._set("stopped", "")
            return self._stop.publish(Bool(data=True))

        faults = self._faults(mission, time)
        if not faults:
            self._last_sound = time
        elif mission.chunk and time - self._last_sound > self.settings.hold_timeout * SECOND:
            return self.abort(f"{'; '.join(faults)} (for {self.settings.hold_timeout:g} s)")
        if reason := "; ".join(faults) or self._followers_hold(mission):
            return self._set("holding" if mission.chunk else "waiting", reason)

        if self.status.state != "flying" and mission.due is not None:
            mission.due = max(mission.due, time)  # what was seen before or during a hold is out of date
        self._set("flying", "")
        decision_due = mission.due is not None and not mission.stopping
        if decision_due and (view := self._senses.view_since(mission.due or 0, time)):
            self._decide(mission, view)
        return None

    def _reason_to_abort(self, mission: Mission) -> str:
        if self._echoed and self._progress.mission != mission.id:
            return "follower_lost: the follower has restarted"
        if self._echoed and self._progress.aborted:
            return self._progress.reason
        if mission.chunk and self._senses.pose_frame != self._frames[0]:
            return f"pose_frame: it changed from {self._frames[0]!r} to {self._senses.pose_frame!r}"
        if mission.controls >= CONTROL_BUDGET:
            return f"budget: {CONTROL_BUDGET} controls were flown without STOP"
        return ""

    def _faults(self, mission: Mission, time: int) -> list[str]:
        faults = self._senses.faults(time)
        if mission.chunk and self._senses.image_frame != self._frames[1]:
            faults.append(
                f"camera_frame: it changed from {self._frames[1]!r} to {self._senses.image_frame!r}"
            )
        if self._progress_arrivals.silent(time, round(self.settings.input_timeout * SECOND)):
            faults.append(f"follower_silent: {self._progress_name} is silent")
        else:
            self._opened = True
        return faults

    def _followers_hold(self, mission: Mission) -> str:
        if not self._echoed:
            return "opening: the follower has yet to take up the mission"
        # Progress that predates the latest chunk may tell of a hold that this very chunk has ended.
        if mission.chunk and self._progress.chunk != mission.chunk.stamp:
            return ""
        return self._progress.reason

    def _decide(self, mission: Mission, view: View) -> None:
        began = wall.perf_counter()
        self._frames = (view.frame, self._senses.image_frame)
        try:
            chunk, stop_probability = mission.decide(view)
        except InputError as error:
            return self.abort(str(error))
        except Exception as error:  # out of memory, a device error: the vehicle must hold whatever it was
            return self.abort(" ".join(f"decision_failed: {type(error).__name__}: {error}".split()))
        self._chunk.publish(messages.chunk_message(chunk))
        self._stop_probability.publish(Float32(data=stop_probability))
        self._measures = {
            "decision_ms": round((wall.perf_counter() - began) * 1e3, 1),
            "image_to_chunk_ms": round((now(self._node) - view.stamp) / 1e6, 1),
        }
        return self._report()

    def _set(self, state: State, reason: str) -> None:
        mission = self._mission.id if self._mission and self._opened else ""
        status = Status(mission, self.status.instruction, self.status.source, state, reason)
        if status == self.status:
            return
        self.status = status
        # Never before the follower's own time, or it would take the mission for one from before its start.
        stamp = max(now(self._node), self._progress_arrivals.stamp)
        self._status.publish(messages.status_message(status, stamp))
        line = f"{state}: {reason}" if reason else state
        if state in ("holding", "aborted"):
            self._node.get_logger().warning(line)
        else:
            self._node.get_logger().info(line)
        self._publish_diagnostics()

    def _report(self) -> None:
        if not now(self._node):
            self._update()  # no other timer runs before `/clock` is heard
        if self._caution and self._senses.lens_settled(now(self._node)):
            warning = self._caution(self._senses.camera, self.settings.camera_pitch)
            if warning and warning != self._warning:
                self._node.get_logger().warning(warning)
            self._warning = warning
        self._publish_diagnostics()

    def _publish_diagnostics(self) -> None:
        status, mission = self.status, self._mission
        level = max(messages.status_level(status), messages.WARN if self._warning else messages.OK)
        summary = "; ".join(filter(None, [status.reason or status.state, self._warning]))
        counts = {"decisions": mission.decisions, "controls": mission.controls} if mission else {}
        values = {
            **asdict(status),
            "active": self.active,
            "camera": self._warning,
            **counts,
            **self._measures,
        }
        name = self._node.get_fully_qualified_name()
        self._diagnostics.publish(messages.diagnostics_message(name, level, summary, values, now(self._node)))
