"""Passes the follower's setpoints on, and stops the vehicle if they end while it moves."""

from xfly_core.missions import SECOND, Reference
from xfly_policy.autopilot.frames import Target

OVERDUE = SECOND // 4
STOP_REPEATS = 5  # a link may lose a message


class Relay:
    """An autopilot flies on at the last velocity that it was given: PX4 for 1 s, and ArduPilot for 3 s.

    So a stream that breaks off is closed with a stop. Silence follows, and the autopilot's failsafe acts.
    """

    def __init__(self) -> None:
        self._stamp = 0
        self._stops: list[Target] = []

    def forward(self, reference: Reference, stamp: int, now: int) -> Target | None:
        """None for a setpoint that has waited too long to be true."""
        if abs(now - stamp) > OVERDUE:
            return None
        target = Target.from_reference(reference)
        self._stamp, self._stops = stamp, [target.at_rest()] * STOP_REPEATS
        return target

    def overdue(self, now: int) -> bool:
        return abs(now - self._stamp) > OVERDUE

    def stop(self) -> Target | None:
        """The last setpoint at rest, for the first few calls after it."""
        return self._stops.pop() if self._stops else None

    def note_reset(self) -> None:
        """The estimator has moved the pose, so the last setpoint no longer names the place to stop at."""
        self._stops = []
