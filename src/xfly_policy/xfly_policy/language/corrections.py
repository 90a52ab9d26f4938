"""Second thoughts: "climb 5 m, no, 8", "go to the red barn, not the blue one"."""

from dataclasses import replace

from xfly_policy.language.clauses import Clause
from xfly_policy.language.phrases import VERBS, Tag
from xfly_policy.language.plans import not_understood
from xfly_policy.language.quantities import UNITS

# A correction replaces a tag of its own family.
_FAMILIES = (
    "distance angle duration number",
    "side located forward back up down clockwise anticlockwise",
    "landmark",
)


def corrected(clauses: list[Clause]) -> list[Clause]:
    kept: list[Clause] = []
    for clause in _without_contrasts(clauses):
        if not clause.corrects or not kept or clause.marker in ("first", "but_first", "earlier"):
            kept.append(clause)
        elif clause.joined_by_and or clause.marker:
            raise not_understood(clause.text, "it is unclear what this takes back")
        elif clause.has_only(" ".join(_FAMILIES)):
            kept[-1] = _amended(kept[-1], clause)
        elif len(kept) == 1:
            kept = [clause]
        else:
            raise not_understood(clause.text, "it is unclear what this takes back; say it all again")
    return kept


def _amended(clause: Clause, correction: Clause) -> Clause:
    tags = list(clause.tags)
    for new in correction.tags:
        family = next(family for family in _FAMILIES if new.kind in family.split())
        if len(olds := clause.all(family)) != 1:
            raise not_understood(correction.text, "it is unclear what this takes back")
        tags[clause.tags.index(olds[0])] = _in_unit_of(olds[0], new)
    return replace(clause, tags=tags)


def _in_unit_of(old: Tag, new: Tag) -> Tag:
    unit, _ = UNITS.longest(old.text.split()[-1:], 0)
    return (
        replace(new, kind=unit.kind, value=new.value * unit.value) if unit and new.kind == "number" else new
    )


def _without_contrasts(clauses: list[Clause]) -> list[Clause]:
    """Drop a "not" that doing the one other thing honours: "don't turn left, turn right"."""
    if len(clauses) != 2:
        return clauses
    for denied, asked in clauses, clauses[::-1]:
        if denied.tags[0].text in ("not", "instead of", "rather than") and _is_replaced(denied, asked):
            return [asked]
    return clauses


def _is_replaced(denied: Clause, asked: Clause) -> bool:
    denied = replace(denied, tags=denied.tags[1:])
    if denied.joined_by_and or asked.joined_by_and or not denied.has_only("go turn to landmark side"):
        return False
    same_verb = denied.kinds & VERBS <= asked.kinds
    wanted, unwanted = ({tag.text for tag in clause.all("landmark side")} for clause in (asked, denied))
    alike = denied.has("landmark") == asked.has("landmark") and denied.has("side") <= asked.has("side")
    return bool(same_verb and alike and unwanted and wanted.isdisjoint(unwanted))
