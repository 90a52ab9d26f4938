"""The meaning of a clause that names no landmark. Whatever is left unexplained refuses it."""

import math
import re

from xfly_policy.language.clauses import Clause
from xfly_policy.language.lexicon import SLIGHT_TURN
from xfly_policy.language.plans import Hold, Move, Return, Step, Turn, not_understood, unsupported

LONGEST_MOVE = 10_000.0  # metres, the widest fence
LONGEST_TURN = 1080.0  # degrees
LONGEST_HOLD = 600.0  # seconds

SIDES = "side located clockwise anticlockwise"
_GOING_BACK = re.compile(
    r"\b(go|head|fly|get|mak|com|bring)\w* ((on|it|her|us|your way|right|straight|the \w+|yourself) )?back\b"
)
_GOING_ON = re.compile(
    r"\b(fly|go|move|continue|proceed|travel|carry|keep|cruise|head|push on|press on)"
)  # "fly 10 m"
_TURNING = re.compile(r"quarter turn|(left|right) face|(hard|sharp) (left|right)$")
_UNSURE_AXIS = re.compile(r"sideways|laterally|vertically|^(?!.*(keep|continue|carry|go on)).*(another|more)")


def exact_step(clause: Clause, unit: float = 1.0) -> Step:
    """`unit` is the metres in a number that has none."""
    if clause.has("hold") or clause.kinds == {"duration"}:
        return _hold(clause)
    going_back = clause.has("return start home") or _GOING_BACK.search(clause.text)
    if going_back and not clause.has("distance number"):
        clause.require_only("return go back start home to_me here forward")
        return Return(home=clause.has("home"))
    if clause.has("duration"):
        raise unsupported(clause.text, "it moves by a distance, not for a time")
    return turn_of(clause) if _is_a_turn(clause) else _move(clause, unit)


def _is_a_turn(clause: Clause) -> bool:
    if clause.has("distance"):
        return False
    if clause.has("turn veer turn_by angle clockwise anticlockwise") or _TURNING.search(clause.text):
        return True
    number = clause.amount("number") or 0
    if not clause.has(SIDES) or number < 30 or number % 15:
        return False
    if number % 45 or clause.has("go"):  # only "left 90" is plainly a turn
        raise not_understood(clause.text, "say whether that is in metres or in degrees")
    return True


def side_of(clause: Clause) -> float | None:
    """The degrees to the left that the clause's words of direction mean."""
    senses = {"clockwise": -90.0, "anticlockwise": 90.0}
    sides = [senses.get(tag.kind, tag.value) for tag in clause.all(SIDES)]
    if len({side > 0 for side in sides}) > 1:
        raise not_understood(clause.text, "it names both left and right")
    side = min(sides, key=abs, default=None)
    if side and abs(side) == 90 and clause.has("slight veer"):
        return math.copysign(SLIGHT_TURN, side)
    return side


def climb_of(clause: Clause) -> int:
    more_height = bool(re.search("more.* (height|altitude)", clause.text))  # "5 more metres of height"
    return _sign(clause, "up ascend", "down descend") or more_height


def turn_of(clause: Clause) -> Turn:
    clause.require_only(
        f"turn veer go turn_by angle number around back times laps circle slight here it {SIDES}"
    )
    side, size = side_of(clause), _size_of_turn(clause)
    if size is None and side is not None:
        degrees, rough = side, abs(side) != 180 and not re.search(r"o ?clock", clause.text)
    elif size is not None and (side is not None or size % 180 == 0):
        degrees, rough = math.copysign(size, side or 1), False
    else:
        raise not_understood(clause.text, "say which way to turn")
    degrees *= clause.amount("times") or 1
    if not 0 < abs(degrees) <= LONGEST_TURN:
        raise unsupported(clause.text, f"a turn must be above 0 and at most {LONGEST_TURN:g} degrees")
    return Turn(round(degrees, 3), rough)


def _size_of_turn(clause: Clause) -> float | None:
    if (size := clause.amount("angle number turn_by")) is not None:
        return size
    if clause.has("laps circle"):
        return 360.0 * (clause.amount("laps") or 1)
    if not clause.has("around back"):
        return 360.0 if clause.has("times") and re.match("spin|twirl|rotate", clause.text) else None
    whole = clause.has("times") or "look around" in clause.text or re.search("spin all the way", clause.text)
    return 360.0 if whole else 180.0


def _hold(clause: Clause) -> Hold:
    clause.require_only("hold duration here it at by")
    seconds = clause.amount("duration") or 0.0
    if seconds > LONGEST_HOLD:
        raise unsupported(clause.text, f"a hold may last {LONGEST_HOLD:g} s at most")
    return Hold(seconds)


def _move(clause: Clause, unit: float) -> Move:
    if clause.has("distance number") and (
        clause.has("to") or (clause.has("altitude") and "at" in clause.said)
    ):
        raise unsupported(clause.text, 'it moves by a distance, not to a height or a place; say "climb 10 m"')
    axes = "forward advance back retreat return up ascend down descend side located"
    clause.require_only(f"go distance number angle diagonal slight altitude here it away {axes}")
    size = clause.amount("distance number")
    if size is None:
        raise not_understood(clause.text, "say how far, or where to")
    size *= unit if clause.has("number") else 1
    if not 0 < size <= LONGEST_MOVE:
        raise unsupported(clause.text, f"a move must be above 0 and at most {LONGEST_MOVE:g} m")
    heading, slope = map(math.radians, _sloping(clause) if climb_of(clause) else (_level_heading(clause), 0))
    level = size * math.cos(slope)
    parts = level * math.cos(heading), level * math.sin(heading), size * math.sin(slope)
    forward, left, up = (round(part, 4) + 0.0 for part in parts)  # adding zero makes -0.0 plain
    return Move(forward, left, up)


def _sloping(clause: Clause) -> tuple[float, float]:
    """A climb's or a descent's degrees to the left of the nose, and above the horizon."""
    forward, angle = _forward_beside_another_axis(clause), clause.amount("angle")
    if re.search("back (up|down)", clause.text):
        forward = 0
    if angle is None and forward and clause.has("diagonal"):
        angle = 45.0
    if side_of(clause) is not None or (forward and angle is None) or (angle or 0) > 90:
        raise not_understood(clause.text, "give each direction its own distance")
    return 180.0 * (forward < 0), climb_of(clause) * (90.0 if angle is None else angle)


def _level_heading(clause: Clause) -> float:
    """Degrees to the left of the nose."""
    side, angle = side_of(clause.without("slight")), clause.amount("angle")
    if side is None:
        forward = _sign(clause, "forward advance", "back retreat return")
        forward = forward or bool(_GOING_ON.search(clause.text) and not _UNSURE_AXIS.search(clause.text))
        if not forward or angle or clause.has("diagonal altitude away"):
            raise not_understood(clause.text, "say which way to move")
        return 180.0 * (forward < 0)
    forward = _forward_beside_another_axis(clause)
    if angle is None and abs(side) == 90 and (forward or clause.has("diagonal")):
        angle = 45.0
    heading = side if angle is None else math.copysign(angle, side)
    return 180 - heading if forward < 0 else heading


def _forward_beside_another_axis(clause: Clause) -> int:
    """In "5 m further up" and "straight left", those words mean no more."""
    idle = all(tag.text in ("straight", "further", "farther") for tag in clause.all("forward"))
    return _sign(clause.without("forward") if idle else clause, "forward advance", "back retreat return")


def _sign(clause: Clause, positive: str, negative: str) -> int:
    if clause.has(positive) and clause.has(negative):
        raise not_understood(clause.text, "it names opposite directions")
    return clause.has(positive) - clause.has(negative)
