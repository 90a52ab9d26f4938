"""Whether a take-off is over. A setpoint would cancel ArduPilot's, and PX4 needs none until then."""

GROUND = 1.0  # metres above or below z = 0, where an autopilot puts its origin
STEADY_HEIGHT, STEADY_TIME = 0.3, 0.7  # metres; seconds


class LiftOff:
    def __init__(self) -> None:
        self.airborne = False
        self._piloted = True  # someone else has flown it since the last mission, so it may have landed
        self._height, self._steady = 0.0, 0.0

    def note_mission(self) -> None:
        self.airborne, self._piloted = True, False

    def note_takeover(self) -> None:
        self._piloted = True

    def note_height(self, z: float, dt: float) -> None:
        if abs(z - self._height) > STEADY_HEIGHT:
            self._height, self._steady = z, 0.0
        self._steady += dt
        if self._piloted and self._steady > STEADY_TIME:
            self.airborne = abs(z) > GROUND
