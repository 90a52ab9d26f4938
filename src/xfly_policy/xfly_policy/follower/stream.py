"""When setpoints are wanted: always in a mission, and between missions as `idle` says."""

from xfly_policy.follower.settings import Idle

LINGER = 1.0  # seconds after a mission
GROUND = 1.0  # metres above or below z = 0, where an autopilot puts its origin
STEADY_HEIGHT, STEADY_TIME = 0.3, 0.7  # metres and seconds: no take-off or landing is that slow


class Stream:
    def __init__(self, idle: Idle) -> None:
        self._idle = idle
        self._linger = 0.0  # seconds left
        self._airborne = False  # a setpoint would cancel ArduPilot's take-off, and PX4 needs none until then
        self._piloted = True  # someone else has flown it since the last mission, so it may have landed
        self._height, self._steady = 0.0, 0.0

    @property
    def busy(self) -> bool:
        """With a mission, or just after one."""
        return self._linger > 0

    @property
    def wanted(self) -> bool:
        return self.busy or self._idle == "hold" or (self._idle == "airborne" and self._airborne)

    def wait(self, dt: float) -> None:
        self._linger -= dt
        self._steady += dt

    def note_mission(self) -> None:
        self._linger, self._airborne, self._piloted = LINGER, True, False

    def note_takeover(self) -> None:
        self._piloted = True

    def note_height(self, z: float) -> None:
        if abs(z - self._height) > STEADY_HEIGHT:
            self._height, self._steady = z, 0.0
        if self._piloted and self._steady > STEADY_TIME:
            self._airborne = abs(z) > GROUND
