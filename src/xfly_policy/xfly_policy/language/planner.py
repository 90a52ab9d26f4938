"""`plan`: an instruction becomes steps, or is refused whole. Every word must be accounted for."""

import re
import textwrap
from dataclasses import replace

from xfly_policy.language.clauses import Clause, clauses_of
from xfly_policy.language.ordering import in_flying_order
from xfly_policy.language.phrases import Tag
from xfly_policy.language.plans import Hold, Plan, Refusal, Step, Visit, not_understood, unsupported
from xfly_policy.language.reading import steps_of
from xfly_policy.language.spelling import Word, words_of
from xfly_policy.language.stopping import means_stop
from xfly_policy.language.tagging import Tagger

LONGEST = 2000  # characters; OpenFly's longest instruction has about 1,300

# A remark that asks for nothing, up to the next punctuation: "I need a better view", "so we can see it".
_REMARK = re.compile(
    r"(?:(?:^|(?<=[.,;:!?] ))(?:i|we|it is|that is|this is|my|battery|the (?:battery|wind|light|weather|view) (?:is|looks))"
    r"|(?<= )(?:so (?:that )?(?:i|we)|because|(?:to|for) (?:get |have )?a (?:better|closer|good|quick))) [^.,;:!?]*"
)
_COMMANDING = re.compile(
    r"\d|\b(not|no|never|mean|meant|wrong|kidding|joking|mind|left|right|up|down|back|forward|ahead|behind|you|and|then"
    r"|fly\w*|go|going|head|move|turn|climb|descend|land|stop|circle|orbit|return|over|past|around|met\w+|feet|drone)\b"
)
_OPENING = re.compile(
    r"(right then |(no|nope|actually|right|look|anyway|new plan|change of plans?) [,.!:] |actually )+(?=\w)"
)
_TERSE = re.compile(
    r"right , (the|a|that|up|down|climb|descend|ascend|higher|lower|drop) (?!\d)(to |(?<=the )|(?<=a )|(?<=that ))"
)


def plan(text: str) -> Plan:
    try:
        return Plan(text, tuple(_steps(text)))
    except Refusal as refusal:
        return Plan(text, refusal=Refusal(refusal.name, _as_typed(refusal.clause, text), refusal.why).reason)


def landmark_of(text: str) -> str:
    """ "Fly to the red barn." gives "red barn". Anything but one visual step is refused."""
    steps = _steps(text)
    if len(steps) != 1 or not isinstance(steps[0], Visit):
        raise unsupported(text, 'this takes one landmark at a time, as in "Fly to the red barn."')
    return steps[0].landmark


def only_forbids(text: str) -> bool:
    """As "don't go to the barn" does. No checkpoint is given that, since it would hear "go to the barn"."""
    return bool(
        re.fullmatch(
            r"(please )?(do not|never|avoid) ((?! then )[^.,;])*[.,]?( please)?",
            " ".join(words_of(text[:LONGEST])),
        )
    )


def _steps(text: str) -> list[Step]:
    if means_stop(text):
        return [Hold()]
    if len(text) > LONGEST:
        raise not_understood(f"{text[:40]}...", f"it is longer than {LONGEST} characters")
    clauses = clauses_of(Tagger(_without_remarks(words_of(text))).tags())
    _check_words(clauses)
    steps = steps_of(in_flying_order(_with_pronouns_resolved(clauses)))
    if not steps:
        raise not_understood(" ".join(text.split()), "it asks for nothing")
    return steps


def _as_typed(clause: str, text: str) -> str:
    """The part of the text that a clause was read from."""
    parts = re.split(r"(?i)[,;]|[.!?] |\b(?:and |)then\b", " ".join(text[:LONGEST].split()))
    part = max(parts, key=lambda part: len(set(words_of(part)) & set(clause.split()))).strip()
    return textwrap.shorten(part, 120, placeholder="...") if " " in part else part[:120]


def _without_remarks(words: list[Word]) -> list[Word]:
    text = " ".join(words)
    spans = [found.span() for found in _REMARK.finditer(text) if not _COMMANDING.search(found[0])]
    spans = [
        (start, end)
        for start, end in spans
        if not re.search(r"(want|need|like) to (get to|reach|visit)", text[start:end])
    ]
    if (opening := _OPENING.match(text)) and not _TERSE.match(text):
        spans.append(opening.span())
    kept, place = [], 0
    for word in words:
        if not any(start <= place < end for start, end in spans):
            kept.append(word)
        place += len(word) + 1
    return kept


def _check_words(clauses: list[Clause]) -> None:
    for clause in clauses:
        for tag in clause.all("unsupported"):
            raise unsupported(clause.text, tag.why)
        if clause.has("speed"):
            raise unsupported(clause.text, "its speed is a setting, `cruise_speed`")
    for clause in clauses:
        if clause.has("unknown"):
            raise not_understood(clause.text, "this is no command that it knows, and it reads only English")


def _with_pronouns_resolved(clauses: list[Clause]) -> list[Clause]:
    """ "It" is the landmark named last, or failing that the first."""
    names: list[Tag] = [tag for clause in clauses for tag in clause.all("landmark")]
    name = names[0].text if names else ""
    for clause in clauses:
        name = clause.all("landmark")[0].text if clause.has("landmark") else name
        clause.tags = [replace(tag, text=name) if tag.kind == "it" else tag for tag in clause.tags]
    return clauses
