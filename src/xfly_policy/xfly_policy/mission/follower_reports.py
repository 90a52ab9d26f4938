"""What a mission's driver has heard from the follower."""

import math

from xfly_core.missions import Progress
from xfly_core.reasons import NO_REASON, Reason
from xfly_policy.sensing.watchdog import LONGEST_WAIT

FOLLOWER_LOST = Reason("follower_lost", "the follower has restarted")


class FollowerReports:
    def __init__(self, timeout: float) -> None:
        self.progress = Progress()
        self.topic = "xfly/progress"
        self._timeout = timeout
        self._cancelled, self._canceller = 0, NO_REASON
        self.forget()

    @property
    def fault(self) -> Reason:
        return (
            Reason("follower_silent", f"{self.topic} is silent") if self._age > self._timeout else NO_REASON
        )

    def cancellation(self, asked: int) -> Reason:
        """Why what was asked for at that time on the wall clock is void, if it is."""
        return self._canceller if asked <= self._cancelled else NO_REASON

    def add(self, progress: Progress, stamp: int) -> None:
        if self.progress.started not in (0, progress.started):  # its predecessor's aborts are not known
            self._cancelled, self._canceller = progress.started, FOLLOWER_LOST
        if progress.cancelled not in (0, self.progress.cancelled):
            self._cancelled, self._canceller = progress.cancelled, progress.canceller
        self.progress, self.stamp, self._age = progress, stamp, 0.0

    def wait(self, seconds: float) -> None:
        self._age += min(max(seconds, 0), LONGEST_WAIT)

    def forget(self) -> None:
        """Drop what was stamped by a clock that has since jumped back."""
        self.stamp, self._age = 0, math.inf
