"""From clauses in flying order to steps. A clause may lean on its neighbours: "there is a barn; climb, and go there"."""

from dataclasses import replace

from xfly_policy.language.clauses import Clause
from xfly_policy.language.exact import climb_of, exact_step, only, side_of, turn_of
from xfly_policy.language.plans import Hold, Move, Step, Turn, Visit, not_understood, unsupported
from xfly_policy.language.quantities import FOOT
from xfly_policy.language.tagging import PREPOSITIONS, VERBS
from xfly_policy.language.visual import CLIMBS, bearing_of, check_bare_name, is_bare_name, visit_of

MOST_STEPS = 32
_TURNING = ("turn", "veer", "turn_by")
_CLIMBING = {"ascend", "descend", "up", "down"}


def steps_of(clauses: list[Clause]) -> list[Step]:
    reader = _Reader(feet=any({"ft", "feet"} & set(clause.text.split()) for clause in clauses))
    for index, clause in enumerate(clauses):
        flight = next((later for later in clauses[index + 1 :] if not _prepares(later)), Clause())
        reader.read(clause, flight)
    steps = reader.steps
    while len(steps) > 1 and steps[-1] == Hold():  # every mission ends in a hold
        steps.pop()
    if len(steps) > MOST_STEPS:
        raise unsupported(clauses[-1].text, f"a mission may have {MOST_STEPS} steps at most")
    return steps


def _prepares(clause: Clause) -> bool:
    """As "climb", "turn left" and "face it" may, for a flight that follows."""
    facing = clause.has(*_TURNING) and clause.has("it") and not clause.has("landmark", "side", "located")
    return clause.is_vague or facing


def _is_corner(clause: Clause) -> bool:
    """As "turn left at the barn" is."""
    kinds = [tag.kind for tag in clause.tags]
    return "at" in kinds and bool(
        {*_TURNING, "side", "located", "distance", "ascend", "descend"} & set(kinds[: kinds.index("at")])
    )


class _Reader:
    def __init__(self, feet: bool) -> None:
        self.steps: list[Step] = []
        self._unit = FOOT if feet else 1.0
        self._sighted = False  # the next flight's landmark has been pointed out
        self._bearing: float | None = None  # and where
        self._climb = 0  # on the way to it

    def read(self, clause: Clause, flight: Clause) -> None:
        """`flight` is the next clause that does more than prepare."""
        if _prepares(clause) and flight.has_target:
            self._prepare(clause)
        elif not clause.has_target:
            self._add_exact(clause)
        elif self._points_out(clause, flight):
            self._sight(clause)
        elif _is_corner(clause):
            self._corner(clause)
        else:
            self._visit(clause)

    def _prepare(self, clause: Clause) -> None:
        self._climb = climb_of(clause) or self._climb
        rest = replace(
            clause, tags=[tag for tag in clause.tags if tag.kind not in _CLIMBING | {"forward", "advance"}]
        )
        if rest.has("side", "located", "around", "back", "clockwise", "anticlockwise") and not self._sighted:
            if rest.has("around", "back") and not rest.has("turn"):
                raise not_understood(clause.text, "say how far, or where to")
            if not (rest.has("around") and "look" in rest.said):  # it looks round in any case
                self.steps.append(turn_of(rest))
        elif self._sighted:
            only(rest, "go", "slight", "side", "located", "it", "to", "see", "around", *_TURNING)
            self._bearing = self._bearing or side_of(rest) or (180.0 if rest.has("around") else None)
        else:
            only(rest, "go", "slight", "it", "here")

    def _points_out(self, clause: Clause, flight: Clause) -> bool:
        by_pronoun = flight.has_target and not flight.has("landmark")
        facing = clause.has(*_TURNING) and not clause.has("approach", "around", "at")
        if clause.has("see") or (facing and not clause.has("side", "located", "angle")):
            if not by_pronoun:
                raise unsupported(
                    clause.text, "it can fly to a landmark, but not just look for it or face it"
                )
            return True
        return by_pronoun and clause.has("landmark") and not clause.kinds & (VERBS - {"find"} | PREPOSITIONS)

    def _sight(self, clause: Clause) -> None:
        pointing = (
            "landmark",
            "it",
            "see",
            "find",
            "forward",
            "side",
            "located",
            "slight",
            "angle",
            "distance",
            "away",
        )
        only(clause, *pointing, "to", "at", "go", *_TURNING)
        self._bearing = bearing_of(clause) or self._bearing
        self._sighted = True

    def _corner(self, clause: Clause) -> None:
        """ "Turn left at the barn" flies to the barn first."""
        at = [tag for tag in clause.tags if tag.kind in ("at", "landmark", "it")]
        rest = replace(clause, tags=[tag for tag in clause.tags if tag not in at])
        self._visit(replace(clause, tags=at))
        self.steps.append(
            turn_of(rest) if rest.is_vague and rest.has("side", "located") else exact_step(rest)
        )

    def _visit(self, clause: Clause) -> None:
        name = (clause.all("landmark") or clause.all("it"))[0].text
        if not name:
            raise not_understood(clause.text, "say where")
        if clause.marker == "while":
            raise unsupported(clause.text, "it does one thing at a time")
        last = self.steps[-1] if self.steps else None
        if is_bare_name(clause) and not self.steps and not self._climb and not clause.marker:
            check_bare_name(clause)
        if clause.has(*_TURNING) and not (clause.has("around") and not clause.has("to")):
            clause = self._turn_first(clause)
        else:
            clause = replace(
                clause, tags=[tag for tag in clause.tags if tag.kind != "turn"]
            )  # "swing around it"
        visit = visit_of(clause, name)
        if is_bare_name(clause) and isinstance(last, Visit) and clause.link == "and":
            visit = replace(visit, action=last.action)  # "over the barn and the silo"
        visit = replace(
            visit, bearing=visit.bearing or self._bearing, climb=visit.climb or CLIMBS[self._climb]
        )
        self._sighted, self._bearing, self._climb = False, None, 0
        again = not clause.has("landmark") or clause.marker == "after" or clause.has("at")
        if not (
            again
            and isinstance(last, Visit)
            and (name in last.landmark or name == "building")
            and visit == Visit("go_to", name)
        ):
            self.steps.append(visit)
        self.steps += [Hold(tag.value) for tag in clause.all("duration")]

    def _turn_first(self, clause: Clause) -> Clause:
        """Take the turn out of "turn left toward the barn"."""
        target = next(index for index, tag in enumerate(clause.tags) if tag.kind in ("landmark", "it", "to"))
        self.steps.append(turn_of(replace(clause, tags=clause.tags[:target])))
        return replace(clause, tags=clause.tags[target:])

    def _add_exact(self, clause: Clause) -> None:
        if self._climb or self._sighted:
            raise not_understood(clause.text, "the clause before it is incomplete")
        step, last = exact_step(clause, self._unit), self.steps[-1] if self.steps else None
        if clause.marker != "while":
            self.steps.append(step)
        elif isinstance(step, Move) and isinstance(last, Move):
            self.steps[-1] = Move(last.forward + step.forward, last.left + step.left, last.up + step.up)
        elif isinstance(step, Turn) and isinstance(last, Move) and not (last.forward or last.left):
            self.steps.append(step)
        else:
            raise unsupported(clause.text, "it does one thing at a time")
