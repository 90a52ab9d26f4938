"""An autopilot counts time from its boot. Round trips tell how that relates to the graph's clock."""

from collections import deque

from xfly_core.missions import SECOND

KEPT_TRIPS = 10
SLACK = SECOND // 50  # by which two true offsets may differ, beyond what their round trips allow


class BootClock:
    """Arrival times would do without round trips, but would hide a link that delivers old poses."""

    def __init__(self) -> None:
        self._trips: deque[tuple[int, int]] = deque(maxlen=KEPT_TRIPS)  # (duration, offset) in nanoseconds

    def __bool__(self) -> bool:
        return bool(self._trips)

    def add_trip(self, sent: int, boot_time: int, received: int) -> None:
        """A question left at `sent`, and was answered at the autopilot's `boot_time`."""
        duration, offset = received - sent, (sent + received) // 2 - boot_time
        if duration < 0:
            return
        if self._trips:
            best_duration, best_offset = min(self._trips)
            if abs(offset - best_offset) > (duration + best_duration) // 2 + SLACK:  # a clock has jumped
                self._trips.clear()
        self._trips.append((duration, offset))

    def stamp(self, boot_time: int) -> int:
        """By the quickest recent trip, which has the least room for error."""
        _, offset = min(self._trips)
        return boot_time + offset
