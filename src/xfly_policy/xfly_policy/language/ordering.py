"""Puts clauses into the order in which they are to be flown."""

from xfly_policy.language.clauses import Clause
from xfly_policy.language.plans import not_understood, unsupported

BREAKS = ("then", "sentence")


def in_flying_order(clauses: list[Clause]) -> list[Clause]:
    ordered: list[Clause] = []
    rest = _with_manner_first(clauses)
    if _ends_in_a_hold(rest):
        rest.pop()
    while rest:
        clause = rest[0]
        fronted = not ordered or clause.link == "sentence" or clause.joined_by_and
        if clause.marker == "before" and (clause.has("reach") or clause.tags[0].kind == "landmark"):
            raise unsupported(clause.text, "it cannot tell when it is about to reach something")
        count, place = 1, len(ordered)
        if clause.marker == "before" and fronted:
            later = _subordinate_length(rest)
            count = later + _length(rest[later:], BREAKS)
            if later == len(rest):
                raise not_understood(clause.text, "nothing is said to come before this")
            rest = rest[later:count] + rest[:later] + rest[count:]
        elif clause.marker == "after" and not (fronted and _has_main_clause(rest)):
            legs = any(part.has("side", "located", "up", "down", "ascend", "descend") for part in ordered)
            count = _length(rest, BREAKS, whole_leg=legs)
            place = _last_group(ordered, whole_leg=any(part.has_target for part in rest[:count]))
        elif clause.marker == "but_first":
            count, place = _length(rest, ("sentence",)), 0
        elif clause.marker == "earlier":
            count, place = _length(rest, BREAKS), _last_group(ordered, whole_leg=True)
        elif clause.marker == "first" and not fronted:
            place = _last_group(ordered, whole_leg=False)
        if any(part.marker not in ("", "while", "first", clause.marker) for part in rest[1:count]):
            if clause.marker != "before" and not all(part.marker in ("", "before") for part in rest[1:count]):
                raise not_understood(clause.text, "the order is unclear; say the steps one after another")
        ordered[place:place] = rest[:count]
        rest = rest[count:]
    return ordered


def _ends_in_a_hold(clauses: list[Clause]) -> bool:
    """A last "and stop" ends the whole mission, in whatever order that is told."""
    if len(clauses) < 3 or clauses[-1].marker or not any(clause.marker for clause in clauses):
        return False
    return clauses[-1].has("hold") and clauses[-1].kinds <= {"hold", "it", "here", "at"}


def _with_manner_first(clauses: list[Clause]) -> list[Clause]:
    """ "Fly to the barn, climbing" and "... after turning left" begin with the climb and the turn."""
    ordered: list[Clause] = []
    for clause in clauses:
        last = ordered[-1] if ordered else Clause()
        trailing = clause.is_participle and not clause.joined_by_and and clause.link != "sentence"
        if trailing and last.has_target and clause.is_vague and clause.marker != "before":
            clause.link, clause.marker, clause.joined_by_and = last.link, last.marker, last.joined_by_and
            last.link, last.marker, last.joined_by_and = "and", "", True
            ordered.insert(-1, clause)
            continue
        if trailing and last.tags and not last.is_participle and not clause.marker and not clause.has("hold"):
            clause.marker = "while"
        ordered.append(clause)
    return ordered


def _length(clauses: list[Clause], breaks: tuple[str, ...], whole_leg: bool = True) -> int:
    """How many clauses come before the next break. None falls between a landmark and the way to it."""
    for index in range(1, len(clauses)):
        if clauses[index].link in breaks and not (whole_leg and _one_leg(clauses, index)):
            return index
    return len(clauses)


def _one_leg(clauses: list[Clause], index: int) -> bool:
    """Whether the clause before `index` only leads up to a flight to a landmark."""
    before = clauses[index - 1]
    flight = next((clause for clause in clauses[index:] if not clause.is_vague), None)
    if flight is None or not flight.has_target:
        return False
    return before.is_vague or (
        before.has("landmark") and flight.has("it") and not before.has("go", "approach")
    )


def _last_group(ordered: list[Clause], whole_leg: bool) -> int:
    """Where the clauses since the last break begin."""
    for index in range(len(ordered) - 1, 0, -1):
        if ordered[index].link in BREAKS and not (whole_leg and _one_leg(ordered, index)):
            return index
    return 0


def _has_main_clause(clauses: list[Clause]) -> bool:
    return len(clauses) > 1 and clauses[1].link != "sentence"


def _subordinate_length(clauses: list[Clause]) -> int:
    """How many clauses a leading "before" governs: up to its comma, or a whole leg if another follows."""
    flights = [index for index, clause in enumerate(clauses) if clause.has_target]
    if len(flights) > 1 and all(clause.is_vague for clause in clauses[: flights[0]]):
        end = flights[0] + 1
        end += (
            any(clauses[index].has("it") and not clauses[index].has("landmark") for index in flights[1:2])
            and (len(flights) > 2 and clauses[flights[1]].joined_by_and)
            and flights[1] - flights[0]
        )
        if not clauses[end].joined_by_and:
            return end
    return next((index for index in range(1, len(clauses)) if not clauses[index].joined_by_and), len(clauses))
