"""What `xfly fly` prints while it flies."""

import time
from contextlib import suppress

from rich.console import Console

from xfly_core.briefing import Briefing
from xfly_core.missions import Status
from xfly_policy.ros.monitor import Monitor

PATIENCE = 3.0  # seconds of waiting before its reason is worth a line


class PatientConsole(Console):
    def on_broken_pipe(self) -> None:
        """A reader that has gone, as after `| head`, must not end the flight."""
        self.quiet = True


class Commentary:
    def __init__(self, monitor: Monitor) -> None:
        self.console = PatientConsole(highlight=False, markup=False, emoji=False, soft_wrap=True)
        self.briefing: Briefing | None = None
        self._monitor = monitor
        self._shown: dict[str, object] = {}
        self._status, self._status_since = Status(), time.monotonic()

    @property
    def distance_to_goal(self) -> float | None:
        place = self._monitor.place
        return None if self.briefing is None or place is None else self.briefing.distance_to_goal(place)

    @property
    def activity(self) -> str:
        """For a spinner."""
        status = self._monitor.status
        if status.reason and not status.ended:
            return f"{status.state}: {status.reason}"
        return self._whereabouts() or "starting"

    def say(self, text: str, style: str | None = None) -> None:
        with suppress(OSError):  # a full disk, or a terminal that has gone
            self.console.print(text, style=style)

    def tell_news(self) -> None:
        monitor, status = self._monitor, self._monitor.status
        if status != self._status:
            self._status, self._status_since = status, time.monotonic()
        if status.instruction:
            self._say_once("instruction", status.instruction, f"Instruction: {status.instruction}", "bold")
        if monitor.caution:
            self._say_once("caution", monitor.caution, f"Caution: {monitor.caution}", "yellow")
        long_wait = status.state == "waiting" and time.monotonic() - self._status_since > PATIENCE
        if status.reason and (status.state == "holding" or long_wait):
            self._say_once("status", status, f"  {status.state}: {status.reason}", "yellow")
        if status.step:
            self._say_once("step", (status.mission, status.step), f"Step {status.step}", "bold")
        if monitor.decisions and self._is_new("decision", (status.mission, monitor.decisions)):
            news = ", ".join(filter(None, [f"STOP {monitor.stop_probability:4.0%}", self._whereabouts()]))
            # A step that waits decides ten times a second, all in one place.
            self._say_once("place", (status.mission, news), f"  decision {monitor.decisions}: {news}")

    def _is_new(self, topic: str, value: object) -> bool:
        new = self._shown.get(topic) != value
        self._shown[topic] = value
        return new

    def _say_once(self, topic: str, value: object, text: str, style: str | None = None) -> None:
        if self._is_new(topic, value):
            self.say(text, style)

    def _whereabouts(self) -> str:
        if self._monitor.place is None:
            return ""
        x, y, z, _ = self._monitor.place
        gap = self.distance_to_goal
        return f"at ({x:.0f}, {y:.0f}, {z:.0f})" + ("" if gap is None else f", {gap:.0f} m from the goal")
