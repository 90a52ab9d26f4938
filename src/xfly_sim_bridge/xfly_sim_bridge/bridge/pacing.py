"""When simulated time may advance.

It waits for the nodes that act on it, so a slow machine flies the same flight, only later.
"""

import math
import time
from dataclasses import dataclass

from xfly_core.missions import SECOND

TICK = SECOND // 50  # the follower's period
MAX_ARREARS = 0.1  # real seconds that are made up for after a delay


@dataclass
class Peer:
    """A node that stamps what it sends with the simulated time."""

    period: int  # the longest gap between its stamps; time runs less than this far ahead of them
    stamp: int = 0
    awaited: bool = False

    def heard(self, stamp: int, now: int) -> None:
        # Two stamps in step show that it follows this clock, and is not some slower planner.
        self.awaited |= 0 < stamp - self.stamp <= self.period and stamp <= now
        self.stamp = stamp

    def behind(self, now: int) -> bool:
        return self.awaited and now - self.stamp >= self.period


class Pacing:
    def __init__(self, speedup: float, patience: float) -> None:
        self.follower, self.driver = Peer(TICK), Peer(5 * TICK)
        self._period = TICK / SECOND / speedup  # real seconds
        self.idle_period = max(
            self._period, TICK / SECOND
        )  # with no driver, haste would only slow its loading
        self._patience = patience
        self._due = -math.inf
        self._last_tick = time.monotonic()

    def take_tick(self, now: int) -> bool:
        """Whether time may go on from `now`. A peer that outlasts the patience is left behind."""
        wall = time.monotonic()
        late = [peer for peer in (self.follower, self.driver) if peer.behind(now)]
        if wall < self._due or (late and wall - self._last_tick < self._patience):
            return False
        for peer in late:
            peer.awaited = False
        period = self._period if self.driver.awaited else self.idle_period
        self._due, self._last_tick = max(self._due, wall - MAX_ARREARS) + period, wall
        return True
