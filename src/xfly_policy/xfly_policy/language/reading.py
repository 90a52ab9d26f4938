"""From clauses in flying order to steps. One may lean on another: "there is a barn; go there"."""

import re
from dataclasses import replace
from itertools import takewhile

from xfly_policy.language.clauses import Clause
from xfly_policy.language.exact import SIDES, climb_of, exact_step, side_of, turn_of
from xfly_policy.language.lexicon import CONDITION
from xfly_policy.language.phrases import BUILDING, PREPOSITIONS, VERBS
from xfly_policy.language.plans import Hold, Move, Return, Step, Turn, Visit, not_understood, unsupported
from xfly_policy.language.quantities import FOOT
from xfly_policy.language.visual import CLIMBS, bearing_of, check_bare_name, visit_of

MOST_STEPS = 32
_CARRYING_ON = re.compile("keep (on )?going|carry on|continue( on)?")
_TURNING = "turn veer turn_by"


def steps_of(clauses: list[Clause]) -> list[Step]:
    in_feet = any({"ft", "feet"} & set(clause.text.split()) for clause in clauses)
    reader = _Reader(FOOT if in_feet else 1.0)
    for index, clause in enumerate(clauses):
        reader.read(clause, next((later for later in clauses[index + 1 :] if not _prepares(later)), Clause()))
    steps = reader.steps
    while len(steps) > 1 and steps[-1] == Hold():  # every mission ends in a hold
        steps.pop()
    if len(steps) > MOST_STEPS:
        raise unsupported(clauses[-1].text, f"a mission may have {MOST_STEPS} steps at most")
    return steps


def _prepares(clause: Clause) -> bool:
    """As "climb", "turn left" and "face it" may, for a flight that follows."""
    return clause.is_vague or (
        clause.has(_TURNING) and clause.has("it") and not clause.has(f"landmark {SIDES}")
    )


def _points_out(clause: Clause, flight: Clause) -> bool:
    """As "there is a barn" does, and "find the barn" before "fly to it"."""
    by_pronoun = flight.has_target and not flight.has("landmark")
    facing = clause.has(_TURNING) and not _before(clause, "landmark", "it").has(
        "approach around side located angle"
    )
    if (clause.has("see") or facing) and not by_pronoun:
        raise unsupported(clause.text, "it can fly to a landmark, but not just look for it or face it")
    naming = clause.has("landmark") and clause.kinds.isdisjoint(VERBS - {"find"} | PREPOSITIONS)
    return by_pronoun and (clause.has("see") or facing or naming)


def _adds_to(visit: Visit, clause: Clause, name: str) -> bool:
    """As "to the other side" does to "fly over the barn", and "the tall one" to "fly to the tower"."""
    if visit.action in ("fly_over", "fly_past") and name in ("other side", "far side"):
        return True
    repeats = name.split()[-1] in ("one", visit.landmark.split()[-1])
    briefly_named = " " not in visit.landmark or not BUILDING.search(visit.landmark)
    return clause.has_only("landmark") and clause.link == "comma" and repeats and briefly_named


def _before(clause: Clause, *kinds: str) -> Clause:
    return replace(clause, tags=list(takewhile(lambda tag: tag.kind not in kinds, clause.tags)))


class _Reader:
    def __init__(self, unit: float) -> None:
        self.steps: list[Step] = []
        self._unit = unit  # metres in a number that has none
        self._sighted = False  # the next flight's landmark has been pointed out
        self._bearing: float | None = None  # and where
        self._climb = 0  # on the way to it

    @property
    def _last(self) -> Step | None:
        return self.steps[-1] if self.steps else None

    def read(self, clause: Clause, flight: Clause) -> None:
        """`flight` is the next clause that does more than prepare."""
        if _prepares(clause) and flight.has_target:
            self._prepare(clause)
        elif not clause.has_target:
            self._add_exact(clause)
        elif _points_out(clause, flight):
            self._sight(clause)
        elif clause.has("at") and _before(clause, "at").has(
            f"{_TURNING} side located distance ascend descend"
        ):
            self._turn_at(clause)
        else:
            self._visit(clause)

    def _prepare(self, clause: Clause) -> None:
        self._climb = climb_of(clause) or self._climb
        rest = clause.without("ascend descend up down forward advance")
        if self._sighted:
            rest.require_only(f"go slight side located it to see around {_TURNING}")
            self._bearing = self._bearing or side_of(rest) or (180.0 if rest.has("around") else None)
        elif "look around" in rest.text:
            pass  # it does so in any case
        elif rest.has(SIDES) or (rest.has("turn") and rest.has("around back")):
            self.steps.append(turn_of(rest))
        else:
            rest.require_only("go slight it here")

    def _sight(self, clause: Clause) -> None:
        clause.require_only(
            f"landmark it see find to at go forward side located slight angle distance away {_TURNING}"
        )
        self._sighted, self._bearing = True, bearing_of(clause) or self._bearing

    def _turn_at(self, clause: Clause) -> None:
        """Fly to the barn first, in "turn left at the barn"."""
        self._visit(replace(clause, tags=clause.all("at landmark it")))
        rest = clause.without("at landmark it")
        self.steps.append(turn_of(rest) if rest.is_vague and rest.has(SIDES) else exact_step(rest))

    def _visit(self, clause: Clause) -> None:
        name, last = (clause.all("landmark") or clause.all("it"))[0].text, self._last
        if not name:
            raise not_understood(clause.text, "say where")
        if clause.marker == "while":
            raise unsupported(clause.text, "it does one thing at a time")
        if clause.kinds == {"landmark"} and re.match("when|once|as soon as", clause.text):
            raise unsupported(clause.text, CONDITION)
        bare = clause.has_only("landmark") and not (self._climb or clause.marker)
        if isinstance(last, Visit) and _adds_to(last, clause, name):
            return
        listed = isinstance(last, Visit) and (clause.joined_by_and or (clause.link and " " not in name))
        if bare and not listed and not (isinstance(last, Turn) and last.rough):
            check_bare_name(clause)
        if isinstance(last, Visit) and last.action == "circle" and not clause.link and clause.has("to"):
            raise unsupported(clause.text, "it cannot go round one thing on the way to another")
        visit = visit_of(self._after_its_turn(clause), name)
        if bare and isinstance(last, Visit) and clause.joined_by_and:  # "over the barn and the silo"
            visit = replace(visit, action=last.action)
        visit = replace(
            visit, bearing=visit.bearing or self._bearing, climb=visit.climb or CLIMBS[self._climb]
        )
        self._sighted, self._bearing, self._climb = False, None, 0
        if not self._is_there_already(clause, visit):
            self.steps.append(visit)
        self.steps += [Hold(tag.value) for tag in clause.all("duration")]

    def _after_its_turn(self, clause: Clause) -> Clause:
        """Fly the turn of "turn left toward the barn", and give the rest."""
        if not clause.has(_TURNING) or (clause.has("around") and not clause.has("to")):  # "swing around it"
            return clause.without("turn")
        turn = _before(clause, "landmark", "it", "to")
        self.steps.append(turn_of(turn))
        return replace(clause, tags=clause.tags[len(turn.tags) :])

    def _is_there_already(self, clause: Clause, visit: Visit) -> bool:
        """As in "fly to the red barn; at the barn, turn left"."""
        refers_back = not clause.has("landmark") or clause.marker == "after" or clause.has("at")
        if not (refers_back and isinstance(self._last, Visit) and visit == Visit("go_to", visit.landmark)):
            return False
        return visit.landmark in self._last.landmark or visit.landmark == "building"

    def _add_exact(self, clause: Clause) -> None:
        if self._climb or self._sighted:
            raise not_understood(clause.text, "the clause before it is incomplete")
        last = self._last
        if (
            isinstance(last, Visit)
            and last.action in ("fly_over", "fly_past")
            and _CARRYING_ON.fullmatch(clause.text)
        ):
            return  # which those do in any case
        if last and clause.kinds == {"back"} and clause.joined_by_and:  # "to the barn and back"
            step: Step = Return()
        elif isinstance(last, Turn) and clause.kinds == {"side"}:  # "turn left, then left again"
            step = turn_of(clause)
        else:
            step = exact_step(clause, self._unit)
        if clause.marker != "while":
            self.steps.append(step)
        elif isinstance(step, Move) and isinstance(last, Move):
            self.steps[-1] = Move(last.forward + step.forward, last.left + step.left, last.up + step.up)
        elif isinstance(step, Turn) and isinstance(last, Move) and not (last.forward or last.left):
            self.steps.append(step)
        else:
            raise unsupported(clause.text, "it does one thing at a time")
