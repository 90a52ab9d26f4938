"""Whether a sensor's messages are fresh and frequent enough to fly on."""

import math
from collections import deque
from typing import Literal

from xfly_core.missions import SECOND
from xfly_core.pose_history import MAX_GAP
from xfly_core.reasons import NO_REASON, Reason

Sensor = Literal["pose", "camera", "depth"]
Trouble = Literal["silent", "slow", "late", "frozen", "stamp", "invalid"]

LONGEST_WAIT = 0.1  # seconds; a starved process does not blame its inputs for the time that it lost
HEADROOM = 0.8  # the share of the timeout that may pass between two messages as a rule
REMEDIES = {
    "pose": "have the autopilot send 20 Hz or more (PX4: MAV_n_MODE Onboard; ArduPilot: SRn_POSITION)",
    "camera": "raise its rate to 5 Hz or more, or raise input_timeout",
    "depth": "raise its rate, or raise depth_timeout",
}


class Watchdog:
    """Names a topic's trouble once it has given nothing usable for `timeout` seconds.

    The words stay the same while the cause does.
    """

    def __init__(self, sensor: Sensor, topic: str, timeout: float) -> None:
        self.topic, self.timeout = topic, timeout
        self.silence = f"{topic} is silent"
        self.age = math.nextafter(timeout, math.inf)  # seconds since the last usable message
        self._sensor = sensor
        self._longest_gap = HEADROOM * (min(timeout, MAX_GAP / SECOND) if sensor == "pose" else timeout)
        self._complaint, self._complained_at = NO_REASON, 0.0
        self.forget()

    @property
    def reason(self) -> Reason:
        if self.age > self.timeout and self._is_complaining():
            return self._complaint
        if self._is_slow():
            rate = f"{self.topic} comes at under {1 / self._longest_gap:.3g} Hz"
            return self._name("slow", f"{rate}, which is too slow; {REMEDIES[self._sensor]}")
        if self.age > self.timeout:
            return self._name("silent", self.silence)
        return NO_REASON

    def wait(self, seconds: float) -> None:
        self.age += min(max(seconds, 0), LONGEST_WAIT)

    def forget(self) -> None:
        """Drop what was stamped by a clock that has since jumped back."""
        self._stamp = 0
        self._gaps: deque[float] = deque([0.0] * 3, maxlen=3)  # seconds between the last stamps

    def admit(self, stamp: int, now: int) -> bool:
        """Whether a message with this stamp can be used. If it proves good, `feed` follows."""
        limit = self.timeout * SECOND
        if stamp == 0:
            self.complain("stamp", f"{self.topic} is stamped zero")
        elif stamp - now > limit:
            self.complain("stamp", f"{self.topic} is stamped in the future; check use_sim_time")
        elif stamp == self._stamp:
            self.complain("frozen", f"{self.topic} repeats one stamp")
        elif now - stamp > limit or stamp < self._stamp:
            self.complain("late", f"messages on {self.topic} come over {self.timeout:g} s after their stamp")
        else:
            self._gaps.append((stamp - (self._stamp or stamp)) / SECOND)
            self._stamp = stamp
            return True
        return False

    def feed(self) -> None:
        self.age, self._complaint = 0.0, NO_REASON

    def complain(self, trouble: Trouble, detail: str) -> None:
        """Note an unusable message. A fault keeps its first name, though a frozen stamp is soon late too."""
        if not self._is_complaining():
            self._complaint = self._name(trouble, detail)
        self._complained_at = self.age

    def _is_complaining(self) -> bool:
        return bool(self._complaint) and self.age - self._complained_at <= self.timeout

    def _is_slow(self) -> bool:
        """One long gap is a dropout. A topic that misses its own slow beat twice has gone silent."""
        usual_gap = sorted(self._gaps)[1]
        return usual_gap > self._longest_gap and self.age < 2.5 * usual_gap

    def _name(self, trouble: Trouble, detail: str) -> Reason:
        return Reason.read(f"{self._sensor}_{trouble}: {detail}")
