"""The meaning of a clause that names no landmark. Whatever is left unexplained refuses it."""

import math

from xfly_policy.language.clauses import Clause
from xfly_policy.language.lexicon import SLIGHT_TURN
from xfly_policy.language.plans import Hold, Move, Return, Step, Turn, not_understood, unsupported

LONGEST_MOVE = 10_000.0  # metres, the widest fence
LONGEST_TURN = 1080.0  # degrees
LONGEST_HOLD = 600.0  # seconds

_FORWARD = {"forward": 1, "advance": 1, "back": -1, "retreat": -1}
_UP = {"up": 1, "ascend": 1, "down": -1, "descend": -1}
_SIDES = ("side", "located", "clockwise", "anticlockwise")


def exact_step(clause: Clause, unit: float = 1.0) -> Step:
    """`unit` is the metres in a number that has none."""
    if clause.has("hold") or clause.kinds == {"duration"}:
        return _hold(clause)
    if _is_return(clause):
        only(clause, "return", "go", "back", "start", "home", "to_me", "here", "forward")
        return Return(home=clause.has("home"))
    if clause.has("duration"):
        raise unsupported(clause.text, "it moves by a distance, not for a time")
    if not clause.has("distance") and (
        clause.has("turn", "veer", "turn_by", "angle", "clockwise", "anticlockwise")
        or "quarter turn" in clause.text
    ):
        return turn_of(clause)
    return _move(clause, unit)


def only(clause: Clause, *kinds: str) -> None:
    for tag in clause.tags:
        if tag.kind not in kinds:
            raise not_understood(clause.text, f'"{tag.text}" does not fit here')


def one_value(clause: Clause, *kinds: str) -> float | None:
    values = [tag.value for tag in clause.all(*kinds)]
    if len(values) > 1:
        raise not_understood(clause.text, "it holds two amounts")
    return values[0] if values else None


def side_of(clause: Clause) -> float | None:
    """The degrees to the left that the clause's words of direction mean."""
    turning = {"clockwise": -90.0, "anticlockwise": 90.0}
    sides = [turning.get(tag.kind, tag.value) for tag in clause.all(*_SIDES)]
    if len({side > 0 for side in sides}) > 1:
        raise not_understood(clause.text, "it names both left and right")
    if not sides:
        return None
    side = min(sides, key=abs)
    return math.copysign(SLIGHT_TURN, side) if abs(side) == 90 and clause.has("slight", "veer") else side


def climb_of(clause: Clause) -> int:
    return _sign(clause, _UP)


def turn_of(clause: Clause) -> Turn:
    turning = "turn", "veer", "go", "turn_by", "angle", "number", "around", "back", "times", "laps", "circle"
    only(clause, *turning, *_SIDES, "slight", "here", "it", "to")
    side, size = side_of(clause), one_value(clause, "angle", "number", "turn_by")
    if clause.has("to") and not clause.has("located"):
        raise unsupported(clause.text, "it turns by an angle, not to a heading")
    if size is None and (
        clause.has("laps", "circle") or "all the way" in clause.text or "spin around" in clause.text
    ):
        size = 360.0 * (one_value(clause, "laps") or 1) if "turn all" not in clause.text else 180.0
    if size is None and clause.has("around", "back"):
        size = 360.0 if clause.has("times") or ("look" in clause.said and clause.has("around")) else 180.0
    if size is None and side is not None:
        stated = any("clock" in tag.text for tag in clause.all("located")) or abs(side) == 180
        turn = Turn(side, rough=not stated)
    elif size is not None and (side is not None or size % 180 == 0):
        turn = Turn(math.copysign(size, side or 1))
    else:
        raise not_understood(clause.text, "say which way to turn")
    degrees = turn.degrees * (one_value(clause, "times") or 1)
    if not 0 < abs(degrees) <= LONGEST_TURN:
        raise unsupported(clause.text, f"a turn must be above 0 and at most {LONGEST_TURN:g} degrees")
    return Turn(round(degrees, 3), turn.rough and not clause.has("times"))


def _hold(clause: Clause) -> Hold:
    only(clause, "hold", "duration", "here", "it", "at", "by")
    seconds = one_value(clause, "duration") or 0.0
    if seconds > LONGEST_HOLD:
        raise unsupported(clause.text, f"a hold may last {LONGEST_HOLD:g} s at most")
    return Hold(seconds)


def _is_return(clause: Clause) -> bool:
    if clause.has("distance", "number"):
        return False
    going_back = (
        clause.kinds - {"to_me", "here", "forward"} == {"go", "back"} and clause.all("back")[0].text == "back"
    )
    going_back = going_back and clause.all("go")[0].text.startswith(
        ("go", "head", "fly", "get", "mak", "com", "bring")
    )
    return clause.has("return", "start", "home") or going_back


def _move(clause: Clause, unit: float) -> Move:
    if (clause.has("to") and clause.has("distance", "number")) or (
        clause.has("altitude") and "at" in clause.said
    ):
        raise unsupported(clause.text, 'it does not know its height above the ground; say "climb 10 m"')
    moving = (
        "go",
        "return",
        "distance",
        "number",
        "angle",
        "diagonal",
        "slight",
        "altitude",
        "here",
        "it",
        "away",
    )
    only(clause, *moving, *_FORWARD, *_UP, "side", "located")
    size = one_value(clause, "distance", "number")
    if size is None:
        raise not_understood(clause.text, "say how far, or where to")
    size *= unit if clause.has("number") else 1
    if not 0 < size <= LONGEST_MOVE:
        raise unsupported(clause.text, f"a move must be above 0 and at most {LONGEST_MOVE:g} m")
    heading, slope = _direction(clause)
    level = size * math.cos(slope)
    parts = level * math.cos(heading), level * math.sin(heading), size * math.sin(slope)
    return Move(*(round(part, 4) + 0.0 for part in parts))


def _direction(clause: Clause) -> tuple[float, float]:
    """A move's radians to the left of the nose, and above the horizon."""
    forward, up, side = _sign(clause, _FORWARD | {"return": -1}), climb_of(clause), side_of(clause)
    angle = one_value(clause, "angle")
    if up and forward < 0 and "back" in clause.said:  # "come back down 5 m"
        forward = 0
    if forward > 0 and (up or side) and not clause.has("advance", "diagonal") and angle is None:
        if all(tag.text in ("straight", "further", "farther") for tag in clause.all("forward")):
            forward = 0  # "5 m further up"
    if up:
        if (
            side is not None
            or (forward and angle is None and not clause.has("diagonal"))
            or (angle or 0) > 90
        ):
            raise not_understood(clause.text, "give each direction its own distance")
        slope = angle if angle is not None else 45.0 if forward else 90.0
        return math.pi * (forward < 0), math.radians(up * slope)
    if side is None:
        if (
            angle is not None
            or clause.has("diagonal", "altitude", "away")
            or not (forward or _goes_on(clause))
        ):
            raise not_understood(clause.text, "say which way to move")
        return math.pi * (forward < 0), 0.0
    if angle is None and abs(side) == 90 and (forward or clause.has("diagonal")):
        angle = 45.0
    heading = side if angle is None else math.copysign(angle, side)
    return math.radians(180 - heading if forward < 0 else heading), 0.0


def _goes_on(clause: Clause) -> bool:
    """Whether the verb alone means forward, as in "fly 10 m"."""
    verbs = "fly", "go", "move", "continue", "proceed", "travel", "carry", "keep", "cruise", "head"
    return any(tag.text.startswith(verbs) for tag in clause.all("go")) and not (
        {"sideways", "laterally", "vertically", "another", "more"} & set(clause.said)
    )


def _sign(clause: Clause, signs: dict[str, int]) -> int:
    found = {signs[tag.kind] for tag in clause.all(*signs)}
    if len(found) > 1:
        raise not_understood(clause.text, "it names opposite directions")
    return found.pop() if found else 0
