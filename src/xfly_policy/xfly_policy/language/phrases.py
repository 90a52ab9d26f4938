"""The lexicon as a table, and the longest phrase of it at a place in a text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Generic, TypeVar

from xfly_policy.language import lexicon

Meaning = TypeVar("Meaning")


@dataclass(frozen=True)
class Tag:
    """What a phrase is."""

    kind: str
    value: float = 0.0  # metres, degrees, seconds or a count
    text: str = ""  # its words; a landmark's are without the article
    why: str = ""  # it cannot be asked for

    @property
    def is_participle(self) -> bool:
        return bool(re.match(r"(?!swing\b|bring\b)\w+ing\b", self.text))


@cache
def kinds(names: str) -> frozenset[str]:
    """A set, from its members with spaces between."""
    return frozenset(names.split())


BUILDING = re.compile(r"\b(building|block|structure|tower|skyscraper|rise|one)\b")
VERBS = frozenset(lexicon.VERBS)
LINKS = kinds("sentence comma and then")
MARKERS = kinds("before after earlier but_first while")
PREPOSITIONS = kinds("to at by over past around to_flank")


def expand(notation: str) -> list[str]:
    """Every phrase that the lexicon's notation stands for."""
    phrases = []
    for alternative in re.split(r"\|(?![^\[]*\])", notation):
        beginnings = [""]
        for part in re.split(r"[\[\]]", alternative):
            beginnings = [f"{beginning} {choice}" for beginning in beginnings for choice in part.split("|")]
        phrases += [" ".join(phrase.split()) for phrase in beginnings]
    return phrases


class PhraseTable(Generic[Meaning]):
    def __init__(self, meanings: dict[str, Meaning]) -> None:
        self._meanings = {tuple(phrase.split()): meaning for phrase, meaning in meanings.items()}
        self._beginnings = {words[:end] for words in self._meanings for end in range(1, len(words) + 1)}
        self.words = {word for words in self._meanings for word in words}

    def longest(self, words: Sequence[str], start: int) -> tuple[Meaning | None, int]:
        """The meaning of the longest phrase that begins at `start`, if any does, and where it ends."""
        found: tuple[Meaning | None, int] = None, start + 1
        for end in range(start + 1, len(words) + 1):
            phrase = tuple(words[start:end])
            if phrase not in self._beginnings:
                break
            if phrase in self._meanings:
                found = self._meanings[phrase], end
        return found


def _inflections(phrase: str) -> Iterator[str]:
    """Some are misspelt, such as "turnning", which does no harm."""
    verb, _, rest = phrase.partition(" ")
    for stem in verb.removesuffix("e"), verb + verb[-1]:
        yield f"{stem}ing {rest}"
        yield f"{stem}ed {rest}"
    yield from (f"{form} {rest}" for form, base in lexicon.IRREGULAR.items() if base == verb)


def _mirrored(phrase: str) -> str:
    twins = {"left": "right", "right": "left", "port": "starboard"}
    return re.sub("left|right|port", lambda side: twins[side[0]], phrase)


def _tags() -> Iterator[tuple[str, Tag]]:
    """Of two entries for one phrase, the later holds."""
    verbs = [(phrase, Tag(kind)) for kind, notation in lexicon.VERBS.items() for phrase in expand(notation)]
    yield from ((form.strip(), tag) for phrase, tag in verbs for form in _inflections(phrase))
    yield from verbs
    for why, notation in lexicon.UNSUPPORTED.items():
        yield from ((phrase, Tag("unsupported", why=why)) for phrase in expand(notation))
    for kind, notation in lexicon.PHRASES.items():
        yield from ((phrase, Tag(kind)) for phrase in expand(notation))
    for kind, notations in lexicon.VALUES.items():
        for notation, value in notations.items():
            yield from ((phrase, Tag(kind, value)) for phrase in expand(notation))
    for kind, notations in lexicon.SIDES.items():
        for notation, degrees in notations.items():
            for phrase in expand(notation):
                yield phrase, Tag(kind, degrees)
                yield _mirrored(phrase), Tag(kind, -degrees)


TAGS = PhraseTable(dict(_tags()))
STOPS = PhraseTable(dict.fromkeys(expand(lexicon.STOPS), True))
COMPOUNDS = PhraseTable(dict.fromkeys(expand(lexicon.COMPOUNDS), True))
DETERMINERS = frozenset(expand(lexicon.DETERMINERS))
