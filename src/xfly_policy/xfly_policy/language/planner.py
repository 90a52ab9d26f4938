"""`plan`: an instruction becomes steps, or is refused whole. Every word must be accounted for."""

import re
import textwrap
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from xfly_policy.language.clauses import Clause, clauses_of
from xfly_policy.language.corrections import corrected
from xfly_policy.language.ordering import in_flying_order
from xfly_policy.language.plans import Hold, Plan, Refusal, Step, Visit, not_understood, unsupported
from xfly_policy.language.reading import steps_of
from xfly_policy.language.remarks import without_remarks
from xfly_policy.language.spelling import Word, commands_like, is_verb, words_of
from xfly_policy.language.stopping import means_stop
from xfly_policy.language.tagging import tags_of

LONGEST = 2000  # characters; OpenFly's longest instruction has about 1,300
LONGEST_QUOTE = 120
_PROHIBITION = re.compile(r"(please )?(do not|never|avoid) ((?! then )[^.,;])*[.,]?( please)?")


def plan(text: str) -> Plan:
    try:
        return Plan(text, tuple(_steps(text)))
    except Refusal as refusal:
        return Plan(text, refusal=Refusal(refusal.name, _as_typed(refusal.clause, text), refusal.why).reason)


def landmark_of(text: str) -> str:
    """Gives "red barn" for "Fly to the red barn.", and refuses all but one visual step."""
    steps = _steps(text)
    if len(steps) != 1 or not isinstance(steps[0], Visit):
        raise unsupported(text, 'this takes one landmark at a time, as in "Fly to the red barn."')
    return steps[0].landmark


def only_forbids(text: str) -> bool:
    """As "don't go to the barn" does. No checkpoint is given that, since it would hear "go to the barn"."""
    return bool(_PROHIBITION.fullmatch(" ".join(words_of(text[:LONGEST]))))


def _steps(text: str) -> list[Step]:
    if means_stop(text):
        return [Hold()]
    if len(text) > LONGEST:
        raise not_understood(text, f"it is longer than {LONGEST} characters")
    words = without_remarks(words_of(text))
    try:
        return _read(words)
    except Refusal:
        readings = _readings_with_a_slip(words)
        if len(readings) != 1:
            raise
        return readings[0]


def _read(words: list[Word]) -> list[Step]:
    clauses = corrected(clauses_of(tags_of(words)))
    for clause in clauses:
        for tag in clause.all("unsupported"):
            raise unsupported(clause.text, tag.why)
    for clause in clauses:
        if clause.has("unknown"):
            raise not_understood(clause.text, "this is no command that it knows, and it reads only English")
        if re.match(r"you \w+[^eh]ed\b", clause.text):  # "you turned left"
            raise not_understood(clause.text, "it tells of the past")
    if not clauses:
        raise not_understood(" ".join(words), "it asks for nothing")
    _resolve_pronouns(clauses)
    return steps_of(in_flying_order(clauses))


def _readings_with_a_slip(words: list[Word]) -> list[list[Step]]:
    """A typing error may give another English word, as in "fly too the barn"."""
    unknown = [tag.text for tag in tags_of(words) if tag.kind == "unknown"]
    if not unknown or words.count(Word(unknown[0])) != 1:
        return []
    readings: list[list[Step]] = []
    if unknown[0] == "too" and not re.search(r"too (the|a|that|your|it)\b", " ".join(words)):
        return []
    if unknown[0] == words[0] and is_verb(unknown[0]) and "the" in words[1:3] and "to" not in words[1:3]:
        return []  # "light up the tower" means what it says
    for guess in commands_like(unknown[0]):
        with suppress(Refusal):
            readings.append(_read([Word(guess) if word == unknown[0] else word for word in words]))
    return readings


def _resolve_pronouns(clauses: list[Clause]) -> None:
    """Name in each "it" the landmark that was named last, or failing that the first."""
    name = next((tag.text for clause in clauses for tag in clause.all("landmark")), "")
    for sighting, clause in pairwise(clauses):  # "there is a gate; go to the gate"
        seen = [tag.text for tag in sighting.all("landmark") if sighting.has("see")]
        for tag in clause.all("landmark"):
            if seen and seen[0].endswith(tag.text) and not clause.has("see"):
                clause.tags[clause.tags.index(tag)] = replace(tag, kind="it")
    for clause in clauses:
        name = next((tag.text for tag in clause.all("landmark")), name)
        clause.tags = [replace(tag, text=name) if tag.kind == "it" else tag for tag in clause.tags]


def _as_typed(clause: str, text: str) -> str:
    """The part of the text that a clause was read from."""
    parts = re.split(r"(?i)[,;]|[.!?] |\b(?:and |)then\b", " ".join(text[:LONGEST].split()))
    wanted = set(clause.split())
    part = max(parts, key=lambda part: len(wanted.intersection(words_of(part)))).strip()
    return textwrap.shorten(part, LONGEST_QUOTE, placeholder="...") if " " in part else part[:LONGEST_QUOTE]
