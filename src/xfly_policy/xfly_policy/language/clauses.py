"""From tags to clauses, each of which asks for one thing. People leave out commas, so a new verb also begins one."""

import re
from dataclasses import dataclass, field, replace

from xfly_policy.language.lexicon import SLIGHT_TURN
from xfly_policy.language.phrases import Tag
from xfly_policy.language.tagging import LINKS, MARKERS, PREPOSITIONS, VERBS

AXES = frozenset({"forward", "back", "up", "down", "side"})
QUANTITIES = frozenset({"distance", "angle", "number", "duration", "turn_by"})
SILENT = frozenset({"chat", "filler"})
_MAKING = re.compile("make|making|take|taking|do|doing|execute|perform|hang a|give me|give us")
_TURNS = frozenset({"side", "angle", "number", "turn_by"})
_STRENGTH = ("", "and", "comma", "then", "sentence")


@dataclass
class Clause:
    link: str = ""  # to the clause before: the strongest of `_STRENGTH` that stands between them
    marker: str = ""  # one of MARKERS, or "first" after the clause
    joined_by_and: bool = False
    tags: list[Tag] = field(default_factory=list)
    said: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(self.said)

    @property
    def kinds(self) -> set[str]:
        return {tag.kind for tag in self.tags}

    def has(self, *kinds: str) -> bool:
        return any(tag.kind in kinds for tag in self.tags)

    def all(self, *kinds: str) -> list[Tag]:
        return [tag for tag in self.tags if tag.kind in kinds]

    @property
    def has_target(self) -> bool:
        """Whether it names a landmark, or goes to one by a pronoun."""
        return self.has("landmark") or (
            self.has("it") and bool(self.kinds & (VERBS - {"hold"} | PREPOSITIONS))
        )

    @property
    def is_vague(self) -> bool:
        """As "climb" and "turn left" are, which may prepare for a landmark."""
        return not self.has_target and not self.kinds & (QUANTITIES | {"hold", "return", "start", "home"})

    @property
    def is_participle(self) -> bool:
        """As "climbing" is."""
        return any(verb.is_participle for verb in self.all(*VERBS)[:1])


def clauses_of(tags: list[Tag]) -> list[Clause]:
    clauses = [Clause("sentence")]
    tags = _with_degrees(tags)
    for index, tag in enumerate(tags):
        clause = clauses[-1]
        ahead = [later for later in tags[index + 1 : index + 8] if later.kind not in SILENT]
        tag = _in_context(tag, clause, ahead)
        if clause.tags and (tag.kind in LINKS | MARKERS or _begins_clause(tag, clause, ahead)):
            clause = Clause()
            clauses.append(clause)
        if tag.kind in LINKS:
            clause.link = max(clause.link, tag.kind, key=_STRENGTH.index)
            clause.joined_by_and |= tag.kind in ("and", "then") and tag.text != "but"
        elif tag.kind in MARKERS:
            clause.marker = tag.kind
        elif tag.kind == "first":
            clause.marker = clause.marker or ("first" if clause.tags else "")
        elif tag.kind not in SILENT:
            clause.tags.append(tag)
        if tag.kind not in LINKS:
            clause.said.append(f"the {tag.text}" if tag.kind == "landmark" else tag.text)
    return _with_remarks_attached([clause for clause in clauses if clause.kinds - {"it", "here"}])


def _with_degrees(tags: list[Tag]) -> list[Tag]:
    """Join "slightly" and "diagonally" to the side that follows."""
    joined: list[Tag] = []
    for tag in tags:
        if joined and tag.kind in ("side", "located") and joined[-1].kind in ("slight", "diagonal"):
            before = joined.pop()
            degrees = SLIGHT_TURN if before.kind == "slight" else 45.0
            size = degrees if abs(tag.value) == 90 else abs(tag.value)
            tag = Tag(tag.kind, size if tag.value > 0 else -size, f"{before.text} {tag.text}")
        joined.append(tag)
    return joined


def _in_context(tag: Tag, clause: Clause, ahead: list[Tag]) -> Tag:
    """Settle the words that have two meanings."""
    following = ahead[0].kind if ahead else "sentence"
    said = clause.said[-1] if clause.said else ""
    if tag.kind in ("by", "at") and following not in ("landmark", "it"):  # "by 10 m", "at 30 degrees"
        return replace(tag, kind="filler")
    if tag.kind == "around" and following in ("distance", "duration"):  # "around 10 m"
        return replace(tag, kind="filler")
    if tag.text == "once" and following in LINKS | {"clockwise", "anticlockwise"}:
        return Tag("times", 1.0, tag.text)
    if tag.kind == "before" and following == "landmark" and clause.has("hold"):  # "stop before the bridge"
        return replace(tag, kind="at")
    if tag.text == "there" and not clause.tags:
        return replace(tag, kind="chat")
    if (
        _MAKING.fullmatch(tag.text)
        and next((later.kind for later in ahead if later.kind != "slight"), "") in _TURNS
    ):
        return replace(tag, kind="turn")  # "make a left"
    if tag.text in ("turn", "rotation", "spin") and said in ("full", "complete"):
        return Tag("turn_by", 360.0, tag.text)
    if (
        tag.text in ("turn", "rotation", "spin")
        and clause.has("turn")
        and _MAKING.fullmatch(clause.all("turn")[0].text)
    ):
        return tag if "turn" in clause.said or clause.has_target else replace(tag, kind="filler")
    if (
        tag.text == "right"
        and following in ("over", "past", "around", *["at"] * clause.has("hold"))
        and not clause.has("turn")
    ):
        return replace(tag, kind="filler")
    if tag.text == "right" and clause.has("go") and [later.kind for later in ahead[:2]] == ["up", "to"]:
        return replace(tag, kind="filler")
    if tag.text == "up" and said == "right" and not clause.has("side") and following == "to":
        return replace(tag, kind="filler")
    if tag.text == "angle" and following not in ("side", "located"):
        return replace(tag, kind="filler")
    return tag


def _begins_clause(tag: Tag, clause: Clause, ahead: list[Tag]) -> bool:
    following = ahead[0].kind if ahead else "sentence"
    if tag.kind in VERBS:
        if (
            tag.text in ("turn", "rotation", "spin", "turning")
            and not clause.kinds & VERBS
            and not clause.has_target
        ):
            if clause.has("side", "angle", "number", "turn_by", "slight", "clockwise", "anticlockwise"):
                return False  # "a left turn"
        if clause.has_target:
            return True
        if clause.tags[-1].kind == "to":  # "turn left so as to approach"
            return False
        return bool(clause.kinds - {"go", "slight", "it", "here"})
    if tag.kind == "see":
        return clause.has_target and (tag.text not in ("is", "stands") or clause.has("see"))
    if clause.has_target:
        if tag.kind == "located":
            return following == "see" or clause.has("located")
        if tag.kind == "slight":
            return following in VERBS
        if tag.kind == "landmark":
            return clause.has("landmark") or bool(clause.kinds & VERBS and clause.tags[-1].kind == "it")
        return tag.kind in (AXES - {"forward"}) | {"to", "start", "home"} and not tag.text.startswith("at a")
    measured = clause.has("distance", "number") and not clause.has("angle", "turn")
    if measured and clause.kinds & (AXES | {"ascend", "descend"}):
        return tag.kind == "distance" or (
            tag.kind in AXES and following in ("distance", "number")
        )  # "up 5 m left 3 m"
    return False


def _with_remarks_attached(clauses: list[Clause]) -> list[Clause]:
    """Give "the barn, on your left" and "the barn, clockwise" to the clause that they speak of."""
    remarks = {"located", "flank", "clockwise", "anticlockwise", "times", "radius", "see", "it"}
    attached: list[Clause] = []
    for clause, following in zip(clauses, [*clauses[1:], Clause()], strict=False):
        last = attached[-1] if attached else Clause()
        where = clause.has("see") and clause.has("forward", "located") and not clause.has_target
        remark = where or clause.kinds <= remarks | ({"distance"} if clause.has("radius") else set())
        introduces = following.has("see") and not following.has("located") and following.link != "sentence"
        if remark and last.tags and not (clause.joined_by_and or clause.marker or introduces):
            last.tags += [tag for tag in clause.tags if tag.kind not in ("see", "it")]
            last.said += clause.said
        elif last.kinds == {"located"} and clause.has("see"):  # "on your left, there is a barn"
            last.tags += clause.tags
            last.said += clause.said
        else:
            attached.append(clause)
    return attached
