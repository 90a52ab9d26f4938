"""What an instruction becomes: steps, or a refusal. Metres and degrees; left is positive."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from xfly_core.errors import InputError
from xfly_core.reasons import NO_REASON, Reason

VisualAction = Literal["go_to", "fly_over", "fly_past", "circle"]
Side = Literal["left", "right", "far"]
Climb = Literal["up", "down"]

WHAT_WORKS = (
    'You can ask it to stop, move ("forward 10 m"), turn ("left 90 degrees"), return, '
    "or fly to, over, past or around something that it can see"
)


class Refusal(InputError):
    """An instruction cannot be flown, because of one of its clauses."""

    def __init__(self, name: Literal["not_understood", "unsupported"], clause: str, why: str) -> None:
        self.name, self.clause, self.why = name, clause, why
        self.reason = Reason(name, f'"{clause}": {why}. {WHAT_WORKS}')
        super().__init__(self.reason)


def not_understood(clause: str, why: str) -> Refusal:
    return Refusal("not_understood", clause, why)


def unsupported(clause: str, why: str) -> Refusal:
    return Refusal("unsupported", clause, why)


@dataclass(frozen=True)
class Hold:
    seconds: float = 0.0
    action: Literal["hold"] = "hold"

    def __str__(self) -> str:
        return f"hold for {self.seconds:g} s" if self.seconds else "hold"


@dataclass(frozen=True)
class Move:
    """A straight line, in the frame of the pose at its start. The heading ends as it began."""

    forward: float = 0.0
    left: float = 0.0
    up: float = 0.0
    action: Literal["move"] = "move"

    def __str__(self) -> str:
        axes = (self.forward, "forward", "back"), (self.left, "left", "right"), (self.up, "up", "down")
        parts = [f"{abs(size):.4g} m {plus if size > 0 else minus}" for size, plus, minus in axes if size]
        return f"move {', '.join(parts)}"


@dataclass(frozen=True)
class Turn:
    degrees: float
    rough: bool = False  # no angle was stated, as in "turn left"
    action: Literal["turn"] = "turn"

    def __str__(self) -> str:
        return f"turn {'left' if self.degrees > 0 else 'right'} {abs(self.degrees):g} degrees"


@dataclass(frozen=True)
class Return:
    home: bool = False  # to where the first mission began, not the last
    action: Literal["return"] = "return"

    def __str__(self) -> str:
        return "return home" if self.home else "return"


@dataclass(frozen=True)
class Visit:
    """A visual step."""

    action: VisualAction
    landmark: str  # a noun phrase without its article
    bearing: float | None = None  # where the landmark is said to be
    climb: Climb | None = None  # a change of height on the way, of no stated size
    side: Side | None = None  # the landmark's side to end on or to pass, as seen on the approach
    stay: bool = False  # `fly_over` ends above the landmark
    clockwise: bool | None = None  # the rest are for `circle`
    laps: float = 1.0
    radius: float | None = None

    def __str__(self) -> str:
        remarks = {
            f"bearing {self.bearing or 0:g} degrees": self.bearing,
            f"going {self.climb}": self.climb,
            f"on its {self.side} side": self.side,
            "staying above it": self.stay,
            "clockwise" if self.clockwise else "anticlockwise": self.clockwise is not None,
            f"{self.laps:g} laps": self.laps != 1,
            f"radius {self.radius or 0:g} m": self.radius,
        }
        said = [remark for remark, applies in remarks.items() if applies]
        return ", ".join([f"{self.action.replace('_', ' ')} the {self.landmark}", *said])


Step = Hold | Move | Turn | Return | Visit


@dataclass(frozen=True)
class Plan:
    instruction: str
    steps: tuple[Step, ...] = ()
    refusal: Reason = NO_REASON  # with one, there are no steps

    def as_json(self) -> dict[str, Any]:
        steps = [{"action": step.action} | asdict(step) for step in self.steps]
        return {"instruction": self.instruction, "steps": steps, "reason": self.refusal}
