"""From tags to clauses, each of which asks for one thing. A new verb begins one, even with no comma."""

import re
from dataclasses import dataclass, field, replace

from xfly_policy.language.lexicon import PROHIBITION, SLIGHT_TURN
from xfly_policy.language.phrases import LINKS, MARKERS, PREPOSITIONS, VERBS, Tag, kinds
from xfly_policy.language.plans import not_understood
from xfly_policy.language.spelling import is_english, is_verb

_AXES = kinds("forward back up down side")
_SILENT = kinds("chat filler")
MAKING = (
    "make",
    "making",
    "take",
    "taking",
    "do",
    "doing",
    "execute",
    "perform",
    "hang a",
    "pull a",
    "give me",
)
_TURN_NOUNS = ("turn", "rotation", "spin")
# Other adverbs only tell the manner.
_TELLING_ADVERB = re.compile(
    "repeated|continu|indefinite|endless|constant|perpetual|random|erly|hypothetic|theoretic|previous|former"
    "|recent|usual|normal|rare|hardly|bare|near|alternat|daily|hourly|early|shortly|eventual|partial|supposed"
)
_AFTER_NO = LINKS | kinds("correction number distance angle")
_NOT_GOING = kinds(
    "keep maintain aim measure throw set think talk read paint shine knock point peek check search"
)
_STRENGTH = ("", "and", "comma", "then", "sentence")


@dataclass
class Clause:
    """Its methods take kinds of tags as one string, such as "side located"."""

    link: str = ""  # to the clause before: the strongest of `_STRENGTH` that stands between them
    marker: str = ""  # one of MARKERS, or "first" after the clause
    joined_by_and: bool = False  # or by "then"
    opposed: bool = False  # by "but"
    corrects: bool = False  # it follows "no wait", or ends in "instead"
    tags: list[Tag] = field(default_factory=list)
    said: list[str] = field(default_factory=list)  # also the phrases that ask for nothing

    @property
    def text(self) -> str:
        return " ".join(self.said)

    @property
    def kinds(self) -> set[str]:
        return {tag.kind for tag in self.tags}

    def has(self, wanted: str) -> bool:
        return not self.kinds.isdisjoint(kinds(wanted))

    def has_only(self, allowed: str) -> bool:
        return self.kinds <= kinds(allowed)

    def all(self, wanted: str) -> list[Tag]:
        return [tag for tag in self.tags if tag.kind in kinds(wanted)]

    def without(self, unwanted: str) -> "Clause":
        return replace(self, tags=[tag for tag in self.tags if tag.kind not in kinds(unwanted)])

    def require_only(self, allowed: str) -> None:
        for tag in self.without(allowed).tags:
            raise not_understood(self.text, f'"{tag.text}" does not fit here')

    def amount(self, wanted: str) -> float | None:
        tags = self.all(wanted)
        if len(tags) > 1:
            raise not_understood(self.text, "it holds two amounts")
        return tags[0].value if tags else None

    @property
    def has_target(self) -> bool:
        """Whether it names a landmark, or goes to one by a pronoun."""
        going = not self.kinds.isdisjoint(VERBS - {"hold"} | PREPOSITIONS)
        return self.has("landmark") or (self.has("it") and going)

    @property
    def is_vague(self) -> bool:
        """As "climb" and "turn left" are, which may prepare for a landmark."""
        return not self.has_target and not self.has(
            "distance angle number duration turn_by hold return start home"
        )

    @property
    def is_participle(self) -> bool:
        """As "climbing" is."""
        return next((tag.is_participle for tag in self.tags if tag.kind in VERBS), False)


def clauses_of(tags: list[Tag]) -> list[Clause]:
    clauses = [Clause("sentence")]
    tags = _with_degrees(tags)
    for index, tag in enumerate(tags):
        clause = clauses[-1]
        ahead = [later.kind for later in tags[index + 1 : index + 8] if later.kind not in _SILENT]
        ahead += ["sentence", "sentence"]
        tag = _in_context(tag, clause, ahead)
        breaks = tag.kind in LINKS | MARKERS or (tag.kind == "correction" and tag.text != "instead")
        if clause.tags and (breaks or _begins_clause(tag, clause, ahead[0])):
            clause = Clause()
            clauses.append(clause)
        _add(clause, tag)
    return _with_asides_attached([clause for clause in clauses if not clause.has_only("it here")])


def _add(clause: Clause, tag: Tag) -> None:
    if tag.kind in LINKS:
        clause.link = max(clause.link, tag.kind, key=_STRENGTH.index)
        clause.opposed |= tag.text == "but"
        clause.joined_by_and |= tag.kind in ("and", "then") and tag.text != "but"
        return
    clause.said.append(f"the {tag.text}" if tag.kind == "landmark" else tag.text)
    if tag.kind in MARKERS:
        clause.marker = tag.kind
    elif tag.kind == "correction":
        clause.corrects = True
    elif tag.kind == "first":
        clause.marker = clause.marker or ("first" if clause.tags else "")
    elif tag.kind not in _SILENT:
        clause.tags.append(tag)


def _with_degrees(tags: list[Tag]) -> list[Tag]:
    """Join "slightly" and "diagonally" to the side that follows."""
    joined: list[Tag] = []
    for tag in tags:
        if joined and tag.kind in ("side", "located") and joined[-1].kind in ("slight", "diagonal"):
            before = joined.pop()
            share = (SLIGHT_TURN if before.kind == "slight" else 45) / 90 if abs(tag.value) == 90 else 1
            tag = Tag(tag.kind, round(tag.value * share, 6), f"{before.text} {tag.text}")
        joined.append(tag)
    return joined


def _in_context(tag: Tag, clause: Clause, ahead: list[str]) -> Tag:
    """Settle the words that have two meanings. `ahead` are the kinds that follow."""
    if _is_idle(tag, clause, ahead):
        return replace(tag, kind="filler")
    if tag.kind == "unknown" and not clause.tags and _tells_a_path(ahead) and _may_mean_go(tag.text):
        return replace(tag, kind="go")  # "waddle 5 m left", "weave past the mast"
    if tag.text == "no" and ahead[0] not in _AFTER_NO:  # "no flying over the crowd"
        return replace(tag, kind="unsupported", why=PROHIBITION)
    if tag.text == "the" and ahead[0] in VERBS:  # a noun, which must not pass for a command
        return replace(tag, kind="unknown")
    if tag.kind == "approach" and tag.text.endswith(" for") and ahead[0] == "distance":
        return replace(tag, kind="go")  # "go straight for 40 m"
    if tag.text == "once" and ahead[0] in LINKS | kinds("clockwise anticlockwise here around"):
        return Tag("times", 1.0, tag.text)
    if tag.kind == "before" and ahead[0] == "landmark" and clause.has("hold"):  # "stop before the bridge"
        return replace(tag, kind="at")
    if tag.text in MAKING and ahead[ahead[0] == "slight"] in kinds("side angle number turn_by"):
        return replace(tag, kind="turn")  # "make a left"
    if tag.text in _TURN_NOUNS and clause.said[-1:] in (["full"], ["complete"]):
        return Tag("turn_by", 360.0, tag.text)
    return tag


def _tells_a_path(ahead: list[str]) -> bool:
    if ahead[0] in ("over", "past", "around"):
        return ahead[1] == "landmark"
    path = ahead[ahead[0] == "it" :][:2]
    return "distance" in path and not (_AXES | {"located"}).isdisjoint(path)


def _may_mean_go(word: str) -> bool:
    return is_verb(word) and word not in _NOT_GOING


def _is_idle(tag: Tag, clause: Clause, ahead: list[str]) -> bool:
    if tag.kind == "unknown" and tag.text != "keep":
        return tag.text.endswith("ly") and is_english(tag.text) and not _TELLING_ADVERB.search(tag.text)
    if tag.text == "over":  # "move over 2 m to the left", "climb 5 m over"
        measured = clause.has("distance angle") and ahead[0] not in ("landmark", "it")
        signs_off = clause.has("landmark start home return") and ahead[0] == "sentence"
        return measured or signs_off or ahead[0] in ("distance", "side", "located")
    if tag.kind in ("by", "at"):  # "by 10 m", "at 30 degrees"
        return ahead[0] not in ("landmark", "it")
    if tag.kind == "to":  # "5 m towards 20 degrees right"
        return ahead[0] == "angle" and clause.has("distance")
    if tag.kind == "around":  # "around 10 m"
        return ahead[0] in ("distance", "duration")
    if tag.text in _TURN_NOUNS:  # "make a left turn"
        made = any(verb.text in MAKING for verb in clause.all("turn"))
        return made and "turn" not in clause.said and not clause.has_target
    if tag.text == "right":  # "right over the barn", "right up to it"
        before_place = ahead[0] in ("over", "past", "around", "by") or (
            ahead[0] == "at" and clause.has("hold")
        )
        before_place &= ahead[1] in ("landmark", "it")
        return (before_place and not clause.has("turn")) or (clause.has("go") and ahead[:2] == ["up", "to"])
    if tag.text == "up":
        return clause.said[-1:] == ["right"] and not clause.has("side") and ahead[0] == "to"
    if tag.text == "keep":  # "keep climbing"
        return ahead[0] in VERBS
    if tag.text == "angle":
        return ahead[0] not in ("side", "located")
    return tag.text == "there" and not clause.tags


def _begins_clause(tag: Tag, clause: Clause, following: str) -> bool:
    if tag.kind == "see":
        return clause.has_target and (
            not tag.text.startswith(("is", "stands", "should")) or clause.has("see")
        )
    if clause.has_target:
        return _follows_a_landmark(tag, clause, following)
    if tag.kind in VERBS:
        noun = (
            tag.text in _TURN_NOUNS and not clause.kinds & VERBS and not clause.has("distance")
        )  # "a left turn"
        named = clause.has_only("go distance") and "a" in clause.said  # "a 5 m climb"
        return not (noun or clause.tags[-1].kind == "to" or clause.has_only("go slight it here") or named)
    if tag.kind == "slight":  # "descend slightly turn left"
        return following == "turn" and clause.has("up down ascend descend") and tag.text == "slightly"
    measured = clause.has("distance number") and not clause.has("angle turn")
    if measured and (clause.kinds & _AXES or clause.has("ascend descend")):  # "up 5 m left 3 m"
        return tag.kind == "distance" or (tag.kind in _AXES and following in ("distance", "number"))
    return False


def _follows_a_landmark(tag: Tag, clause: Clause, following: str) -> bool:
    if tag.kind == "located":
        return following == "see" or clause.has("located")
    if tag.kind == "slight":
        return following in VERBS
    if tag.kind == "landmark":
        return clause.has("landmark") or clause.tags[-1].kind == "it"
    return tag.kind in VERBS | kinds("back up down side to start home") and not tag.text.startswith("at a")


def _with_asides_attached(clauses: list[Clause]) -> list[Clause]:
    """Give "the barn, on your left" and "the barn, clockwise" to the clause that they speak of."""
    attached: list[Clause] = []
    for clause, following in zip(clauses, [*clauses[1:], Clause()], strict=False):
        last = attached[-1] if attached else Clause()
        introduces = following.has("see") and not following.has("located") and following.link != "sentence"
        if last.tags and _is_aside(clause) and not introduces:
            last.tags += clause.without("see it").tags
            last.said += clause.said
        elif _completes(clause, last):
            last.tags += clause.tags
            last.said += clause.said
        else:
            attached.append(clause)
    return attached


def _completes(clause: Clause, last: Clause) -> bool:
    """As in "move left, 3 metres", "3 metres, left", and "on your left, there is a barn"."""
    if last.kinds == {"located"} and clause.has("see"):
        return True
    if clause.marker or not last.tags or last.has_target:
        return False
    if clause.joined_by_and:  # "5 m back and to the left"
        return (
            clause.link == "and"
            and clause.kinds - {"angle"} == {"located"}
            and last.has("distance")
            and last.has("forward back")
        )
    if clause.has_only("distance angle number duration"):
        return last.is_vague or (last.kinds == {"hold"} and clause.has("duration"))
    undirected = last.has("distance angle number") and last.has_only("go turn distance angle number")
    return undirected and clause.kinds <= _AXES | {"angle", "located"} and not clause.corrects


def _is_aside(clause: Clause) -> bool:
    if clause.joined_by_and or clause.marker or clause.corrects:
        return False
    places = clause.has("see") and clause.has("forward located") and not clause.has_target
    rest = clause.without("distance") if clause.has("radius") else clause
    return places or rest.has_only("located flank clockwise anticlockwise times radius see it")
