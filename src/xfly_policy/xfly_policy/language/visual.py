"""The meaning of a clause that names a landmark."""

import math
import re

from xfly_policy.language.clauses import Clause
from xfly_policy.language.exact import climb_of, one_value, only, side_of
from xfly_policy.language.plans import Climb, Side, Visit, VisualAction, not_understood, unsupported
from xfly_policy.language.spelling import is_english

MOST_LAPS = 5
CLIMBS: dict[int, Climb | None] = {1: "up", 0: None, -1: "down"}
_FLANKS: dict[float | None, Side | None] = {90.0: "left", -90.0: "right", 180.0: "far", None: None}
_ACTIONS: dict[VisualAction, tuple[str, ...]] = {
    "circle": ("circle", "around", "laps"),
    "fly_over": ("overfly", "over"),
    "fly_past": ("pass", "past"),
}
_ANY_VISIT = (
    *(
        "landmark",
        "it",
        "go",
        "advance",
        "approach",
        "reach",
        "find",
        "see",
        "hold",
        "return",
        "to",
        "at",
        "by",
    ),
    *(
        "forward",
        "back",
        "side",
        "located",
        "slight",
        "angle",
        "up",
        "down",
        "ascend",
        "descend",
        "here",
        "duration",
    ),
)
_NO_PLACE = re.compile(
    r"sleep|hell|bed|work|town|me|us|\w*(where|thing)|ground|floor|sky|air|moon|space|rest|way"
)
_BUILDING = re.compile(r"\b(building|block|structure|tower|skyscraper|rise|one)\b")


def action_of(clause: Clause) -> VisualAction:
    for action, kinds in _ACTIONS.items():
        if clause.has(*kinds):
            crossing = action == "fly_over" and clause.has("to")  # "cross to the barn"
            return (
                "go_to"
                if crossing or (action == "circle" and clause.has("to") and clause.has("go"))
                else action
            )
    return "fly_past" if clause.has("by") and clause.has("go") else "go_to"


def visit_of(clause: Clause, landmark: str) -> Visit:
    action = action_of(clause)
    _check_name(clause, landmark)
    if action == "circle":
        return _circle(clause, landmark)
    extra = "flank", "to_flank", "distance", "away", "around", "pass", "overfly"
    only(clause, *_ANY_VISIT, *_ACTIONS.get(action, ()), *extra)
    _check_distance(clause)
    bearing, flank = bearing_of(clause), one_value(clause, "flank", "to_flank")
    if (
        action == "fly_past"
        and flank is None
        and abs(bearing or 0) == 90
        and " the " in clause.all("located", "side")[0].text
    ):
        bearing, flank = None, bearing  # "pass it on the left"
    if flank is not None and (action == "fly_over" or (action == "fly_past" and flank == 180)):
        raise unsupported(clause.text, "it cannot choose that side")
    stay = action == "fly_over" and (clause.has("hold") or bool(re.search(r"\b(above|on top)", clause.text)))
    return Visit(action, landmark, bearing, CLIMBS[climb_of(clause)], _FLANKS[flank], stay)


def bearing_of(clause: Clause) -> float | None:
    side, angle = side_of(clause), one_value(clause, "angle")
    if angle is None:
        return side or None
    if side is None or angle > 180:
        raise not_understood(clause.text, "say whether that angle is to the left or to the right")
    return math.copysign(angle, side)


def is_bare_name(clause: Clause) -> bool:
    return clause.kinds == {"landmark"}


def check_bare_name(clause: Clause) -> None:
    """With no verb, only a few words or the description of a building pass for a destination."""
    name = clause.tags[0].text
    if not _BUILDING.search(name) and (len(name.split()) > 3 or not re.search(r"\w \w", name)):
        raise not_understood(clause.text, 'say what to do, as in "fly to ..."')


def _circle(clause: Clause, landmark: str) -> Visit:
    own = "clockwise", "anticlockwise", "times", "radius", "distance", "away", "flank", "number", "turn_by"
    only(clause, *_ANY_VISIT, *_ACTIONS["circle"], *own)
    if clause.has("duration"):
        raise unsupported(clause.text, "it circles by laps, not for a time")
    laps = one_value(clause, "times") or one_value(clause, "laps") or 1.0
    if degrees := one_value(clause, "angle", "number", "turn_by"):
        laps = degrees / 360
    if clause.has("slight"):
        laps /= 2 if "half" in clause.said else 1
    if not 0.1 <= laps <= MOST_LAPS:
        raise unsupported(clause.text, f"it circles from a tenth of a lap to {MOST_LAPS} laps")
    clockwise, bearing = clause.has("clockwise") if clause.has("clockwise", "anticlockwise") else None, None
    for tag in clause.all("side", "located", "flank"):
        if tag.kind == "located" and not re.match(r"(to|in) the", tag.text):
            bearing = tag.value or None
        elif clockwise is None:
            clockwise = tag.value > 0  # facing inwards, it moves to its left
    radius = one_value(clause, "distance")
    if radius is not None and re.search(r"altitude|height|high|\bup\b|\bdown\b", clause.text):
        raise unsupported(clause.text, "it chooses its own height for a circle")
    return Visit("circle", landmark, bearing, CLIMBS[climb_of(clause)], None, False, clockwise, laps, radius)


def _check_distance(clause: Clause) -> None:
    """ "The barn 50 m ahead" only helps to find it. Any other distance would have to be kept."""
    kinds = [tag.kind for tag in clause.tags if tag.kind != "see"]
    if "distance" in kinds:
        place = kinds.index("distance")
        hint = "landmark" in kinds[:place] and kinds[place + 1 : place + 2] in (
            ["forward"],
            ["located"],
            ["away"],
        )
        if not hint or clause.has("hold"):
            raise unsupported(clause.text, "it cannot measure its distance from a landmark")


def _check_name(clause: Clause, landmark: str) -> None:
    words = re.findall(r"[^\W\d]+", landmark)
    if _NO_PLACE.fullmatch(landmark) or (len(words) != 1 and not any(map(is_english, words))):
        raise not_understood(clause.text, f'"{landmark}" names nothing that it could see')
