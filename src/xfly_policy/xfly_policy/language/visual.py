"""The meaning of a clause that names a landmark."""

import math
import re

from xfly_policy.language.clauses import MAKING, Clause
from xfly_policy.language.exact import climb_of, side_of
from xfly_policy.language.phrases import BUILDING
from xfly_policy.language.plans import Climb, Side, Visit, VisualAction, not_understood, unsupported
from xfly_policy.language.spelling import is_english

MOST_LAPS = 5
CLIMBS: dict[int, Climb | None] = {1: "up", 0: None, -1: "down"}
_FLANKS: dict[float | None, Side | None] = {90.0: "left", -90.0: "right", 180.0: "far", None: None}
_LEADING_THERE = "to at by over past around to_flank approach reach find pass overfly circle laps"
_ANY_VISIT = """landmark it go advance approach reach find see hold return to at by around forward back side
    located slight angle up down ascend descend here duration flank distance away"""
_NO_PLACE = re.compile(
    r"sleep|hell|bed|work|town|me|us|\w*(where|thing)|ground|floor|sky|air|moon|space|rest"
    r"|(\w+ )?way|same|other side"
    r"|met(er|re)s?|feet|degrees|stop|halt|standstill"
    r"|(\w+ )?(position|location|time|direction|heading|altitude|height|level|mode|distance|speed)"
    r"|(height|level|altitude) of .*|(\w+ )?(menu|settings|control|plan|checklist|rules)"
    r"|.*\bno[ -](fly|go)\b.*"
    r"|.*\b(the|a|an|your|of|with|on|at|to|and|is)"
)


def visit_of(clause: Clause, landmark: str) -> Visit:
    _check_name(clause, landmark)
    action = _action(clause)
    if action == "circle":
        return _circle(clause, landmark)
    clause.require_only(f"{_ANY_VISIT} to_flank pass overfly {'past' if action == 'fly_past' else 'over'}")
    _check_distance(clause)
    if clause.has("duration") and not clause.has("hold") and "for" not in clause.said:
        raise unsupported(clause.text, "it cannot keep to a time")
    bearing, flank = bearing_of(clause), clause.amount("flank to_flank")
    if action == "fly_past" and flank is None and re.search(r"(on|to) the (left|right)", clause.text):
        bearing, flank = None, bearing and math.copysign(90, bearing)  # "pass it on the left"
    if flank is not None and (action == "fly_over" or (action == "fly_past" and flank == 180)):
        raise unsupported(clause.text, "it cannot choose that side")
    above = any(tag.text in ("above", "on top of") for tag in clause.all("over"))
    stay = action == "fly_over" and (above or clause.has("hold"))
    return Visit(action, landmark, bearing, CLIMBS[climb_of(clause)], _FLANKS[flank], stay)


def bearing_of(clause: Clause) -> float | None:
    side, angle = side_of(clause), clause.amount("angle")
    if angle is None:
        return side or None
    if side is None or angle > 180:
        raise not_understood(clause.text, "say whether that angle is to the left or to the right")
    return math.copysign(angle, side)


def check_bare_name(clause: Clause) -> None:
    """With no verb, only two words or the description of a building pass for a destination."""
    name = clause.tags[0].text
    named = BUILDING.search(name) or len(name.split()) == 2 or "first" in clause.said
    if not named or {*MAKING, "have"}.intersection(clause.said):  # "perform an emergency landing"
        raise not_understood(clause.text, 'say what to do, as in "fly to ..."')


def _action(clause: Clause) -> VisualAction:
    intransitive = clause.has("go return hold retreat ascend descend")
    if intransitive and clause.has("landmark") and not clause.has(_LEADING_THERE):  # "move the box"
        raise not_understood(clause.text, "say whether to fly to, over, past or around it")
    if clause.has("go overfly") and clause.has("to") and not clause.has("over past"):  # "cross to the barn"
        return "go_to"
    if "look around" in clause.text:
        raise unsupported(clause.text, "it can fly to a landmark, but not just look at it")
    if clause.has("circle around laps"):
        return "circle"
    if clause.has("over") or (clause.has("overfly") and not clause.has("past")):
        return "fly_over"
    return "fly_past" if clause.has("pass past") or (clause.has("by") and _is_passing(clause)) else "go_to"


def _is_passing(clause: Clause) -> bool:
    """As "fly by the barn" is, and "go wait by the barn" and "I want you by the barn" are not."""
    return (
        clause.has("go") and not clause.has("hold") and not re.match("(i|we|be) ", clause.all("go")[0].text)
    )


def _circle(clause: Clause, landmark: str) -> Visit:
    clause.require_only(f"{_ANY_VISIT} over circle laps clockwise anticlockwise times radius number turn_by")
    radius = clause.amount("distance")
    if clause.has("duration") or (radius and climb_of(clause)):
        raise unsupported(clause.text, "it circles by laps, at a height of its own choice")
    laps = clause.amount("times") or clause.amount("laps") or (0.5 if "half" in clause.said else 1.0)
    if degrees := clause.amount("angle number turn_by"):
        laps = degrees / 360
    if not 0.1 <= laps <= MOST_LAPS:
        raise unsupported(clause.text, f"it circles from a tenth of a lap to {MOST_LAPS} laps")
    clockwise = clause.has("clockwise") if clause.has("clockwise anticlockwise") else None
    bearing = None
    for tag in clause.all("side located flank"):
        if tag.kind == "located" and not re.match(r"(to|in) the", tag.text):
            bearing = tag.value or None
        elif clockwise is None:
            clockwise = tag.value > 0  # facing inwards, it moves to its left
    climb = CLIMBS[climb_of(clause)]
    return Visit("circle", landmark, bearing, climb, clockwise=clockwise, laps=laps, radius=radius)


def _check_distance(clause: Clause) -> None:
    """In "the barn 50 m ahead" it only helps to find the barn. Any other distance would have to be kept."""
    order = " ".join(tag.kind for tag in clause.without("see").tags)
    hint = re.search("landmark.* distance (forward|located|away)", order) and not clause.has("hold")
    if clause.has("distance") and not hint:
        raise unsupported(clause.text, "it cannot measure its distance from a landmark")


def _check_name(clause: Clause, landmark: str) -> None:
    words = re.findall(r"[^\W\d]+", landmark)
    if _NO_PLACE.fullmatch(landmark) or (len(words) != 1 and not any(map(is_english, words))):
        raise not_understood(clause.text, f'"{landmark}" names nothing that it could see')
