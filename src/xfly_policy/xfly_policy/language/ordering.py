"""Puts clauses into the order in which they are to be flown."""

from xfly_policy.language.clauses import Clause
from xfly_policy.language.plans import not_understood, unsupported

BREAKS = ("then", "sentence")  # "before" and "after" reach no further


def in_flying_order(clauses: list[Clause]) -> list[Clause]:
    ordered: list[Clause] = []
    rest = _with_manner_first(clauses)
    if _ends_in_a_hold(rest):
        rest.pop()
    while rest:
        clause = rest[0]
        leading = not ordered or clause.link == "sentence" or clause.joined_by_and
        if clause.marker == "before" and (clause.has("reach") or clause.tags[0].kind == "landmark"):
            raise unsupported(clause.text, "it cannot tell when it is about to reach something")
        if clause.marker == "before" and leading:
            later = _governed_by_before(rest)
            count = later + _length(rest[later:], BREAKS)
            ordered += rest[later:count] + rest[:later]
        else:
            count, place = _span_and_place(ordered, rest, leading)
            if any(
                part.marker in {"after", "earlier", "but_first"} - {clause.marker} for part in rest[1:count]
            ):
                raise not_understood(clause.text, "the order is unclear; say the steps one after another")
            ordered[place:place] = rest[:count]
        rest = rest[count:]
    return ordered


def _span_and_place(ordered: list[Clause], rest: list[Clause], leading: bool) -> tuple[int, int]:
    """How many of the next clauses move together, and to where among those so far."""
    marker = rest[0].marker
    has_main_clause = leading and len(rest) > 1 and rest[1].link != "sentence"
    if marker == "after" and not has_main_clause:
        told_in_legs = any(clause.has("side located up down ascend descend") for clause in ordered)
        count = _length(rest, BREAKS, whole_leg=told_in_legs)
        return count, _last_group(ordered, whole_leg=any(clause.has_target for clause in rest[:count]))
    if marker == "but_first":
        return _length(rest, ("sentence",)), 0
    if marker == "earlier":
        return _length(rest, BREAKS), _last_group(ordered, whole_leg=True)
    if marker == "first" and ordered and (not leading or rest[0].opposed):
        return 1, _last_group(ordered, whole_leg=False)
    return 1, len(ordered)


def _ends_in_a_hold(clauses: list[Clause]) -> bool:
    """A last "and stop" ends the whole mission, in whatever order that is told."""
    if len(clauses) < 3 or clauses[-1].marker or not any(clause.marker for clause in clauses):
        return False
    return clauses[-1].has("hold") and clauses[-1].has_only("hold it here at")


def _with_manner_first(clauses: list[Clause]) -> list[Clause]:
    """Both "fly to the barn, climbing" and "... after turning left" begin with the climb or the turn."""
    ordered: list[Clause] = []
    for clause in clauses:
        last = ordered[-1] if ordered else Clause()
        trailing = clause.is_participle and not clause.joined_by_and and clause.link != "sentence"
        if trailing and last.has_target and clause.is_vague and clause.marker != "before":
            clause.link, clause.marker, clause.joined_by_and = last.link, last.marker, last.joined_by_and
            last.link, last.marker, last.joined_by_and = "and", "", True
            ordered.insert(-1, clause)
            continue
        if trailing and last.tags and not (last.is_participle or clause.marker or clause.has("hold")):
            clause.marker = "while"
        ordered.append(clause)
    return ordered


def _length(clauses: list[Clause], breaks: tuple[str, ...], whole_leg: bool = True) -> int:
    """How many clauses come before the next break."""
    for index in range(1, len(clauses)):
        if clauses[index].link in breaks and not (whole_leg and _within_a_leg(clauses, index)):
            return index
    return len(clauses)


def _last_group(ordered: list[Clause], whole_leg: bool) -> int:
    """Where the clauses since the last break begin."""
    for index in range(len(ordered) - 1, 0, -1):
        if ordered[index].link in BREAKS and not (whole_leg and _within_a_leg(ordered, index)):
            return index
    return 0


def _within_a_leg(clauses: list[Clause], index: int) -> bool:
    """Whether the clause before `index` only leads up to a flight to a landmark."""
    before = clauses[index - 1]
    flight = next((clause for clause in clauses[index:] if not clause.is_vague), Clause())
    points_out = before.has("landmark") and flight.has("it") and not before.has("go approach")
    return flight.has_target and (before.is_vague or points_out)


def _governed_by_before(clauses: list[Clause]) -> int:
    """How many clauses a leading "before" governs: up to its comma, or a whole leg if another follows."""
    flights = [index for index, clause in enumerate(clauses) if clause.has_target]
    if len(flights) > 1 and all(clause.is_vague for clause in clauses[: flights[0]]):
        second = clauses[flights[1]]
        by_pronoun = len(flights) > 2 and not second.has("landmark")  # "face the barn, and fly to it"
        end = flights[by_pronoun] + 1
        if not clauses[end].joined_by_and:
            return end
    for index in range(1, len(clauses)):
        if not clauses[index].joined_by_and:
            return index
    raise not_understood(clauses[0].text, "nothing is said to come before this")
