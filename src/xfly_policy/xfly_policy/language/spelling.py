"""From typed text to plain words: lower case, contractions undone, typing errors put right."""

import re
import unicodedata
from difflib import get_close_matches
from functools import lru_cache

from spellchecker import SpellChecker

from xfly_policy.language import lexicon, quantities
from xfly_policy.language.phrases import COMPOUNDS, STOPS, TAGS, kinds

LONGEST_WORD = 20  # letters; nothing longer is corrected
_ENGLISH = SpellChecker(distance=1)
_OURS = TAGS.words | STOPS.words | COMPOUNDS.words | quantities.WORDS | set(lexicon.COMMON_WORDS.split())
# What a typing error is first taken for.
_DECISIVE = kinds(
    """stop halt hold hover freeze abort cancel wait land not left right up down forward back backward
    backwards turn fly go move climb descend rotate circle around over past before after then return meters
    metres feet degrees the to from and clockwise"""
)
_SHORT = {
    *lexicon.COMMON_WORDS.split(),
    *quantities.WORDS,
    *kinds("head pass find drop come home orbit your you"),
}
_LONG = sorted(
    kinds("navigate approach forward backward descend clockwise counterclockwise degrees building")
)

_REWRITES = (
    (r"[\u2018\u2019`]", "'"),
    (r"[\u2013\u2014()\n]|--+|\.\.+", " , "),
    (r"-?>|\u2192", " then "),
    (r"\u00b0", " degrees "),
    (r"\u2044", "/"),
    (r"(?<=\d)'(?!\w)", " feet "),
    (r"(?<![\w-])-(?=\.?\d)", " minus "),
    (r"(?<=\d) ?(-|to) ?(?=\d)", " or "),
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r"(?<=\d),(?=\d{1,2} ?(m|met\w+)\b)", "."),
    (r"\b(approx|deg|ft)\.(?= [a-z0-9])", r"\1"),
    (r"\b(can't|won't)", "do not"),
    (r"n't\b", " not"),
    (r"'s got\b", " has"),
    (r"\blet's", "let us"),
    (r"\b(it|that|there|here|what|where|who|how)'s", r"\1 is"),
    (
        r"'s (?=((gett|runn|go|pick|com|blow|dy)ing|\w+ed\b(?! \w)|too|off|on|in|at|to|behind|not|a)\b)",
        " is ",
    ),
    (r"'re\b", " are"),
    (r"'ve\b", " have"),
    (r"'ll\b", " will"),
    (r"'d\b", " would"),
    (r"'m\b", " am"),
    (r"\bo'clock", "oclock"),
    (r"\bu[ -]turn|\bu-?(ey|ie)\b", "uturn"),
    (r"\bc'mon", "come on"),
    (r"\btot he\b", "to the"),
    (r", like,", " "),
    (r" or so (?=met|m\b|f[et]|deg)", " "),
    (r"\b(located|situated) (?=(on|to|at|behind) (you|the (left|right)))", ""),
    (r" over there (?=with )", " "),
    (r"\bno{2,}\b", "no"),
    (r"\bto where(?:ver)? (the [\w ]+?) (is|are)\b", r"to \1"),
    (r",? ?\b(um+|uh+|erm?)\b,?", " "),
    (r"\b(the|to) \1\b", r"\1"),
    (r"\b3/4\b", "three quarters"),
    (r"\b(for|four) word\b", "forward"),
    (r"\b(turn|go|move|the|your|meters|metres|degrees) write\b", r"\1 right"),
    (r" - (?=it is|that is|i |we |then\b)", " , "),
    (r"\bw/ ?(?!o)", "with "),
    (r"\b(go|fly|head|move|continue|cruise) passed\b", r"\1 past"),
    (r"\bs+t+o+p+\b", "stop"),
    (r"\b(fly|go|head|move|over|back) 2 (?=the\b)", r"\1 to "),
    (r"\b(turn|rotate|yaw|to the|your) lift\b(?! [a-z])", r"\1 left"),
    (r"\b(on|to|at) you (?=front|back|rear|left|right)", r"\1 your "),
    (r"\b(st|mt|dr)\.", r"\1"),
    (r"\b(and|,) than\b", r"\1 then"),
    (r"(\w)\1{2,}(?<=[a-z])", r"\1\1"),  # "stoooop"
)
_TOKEN = re.compile(r"b4\b|\d+(?:st|nd|rd|th)\b|\d*\.\d+|\d+|[^\W\d_]+(?:'s)?|[.,;:!?&/%+=]")


class Word(str):
    """A word, which remembers a hyphen before it."""

    joined = False


def words_of(text: str) -> list[Word]:
    text = unicodedata.normalize("NFKC", text.replace("\u00ba", "\u00b0").replace("\u00bd", " 1/2")).lower()
    if re.match(r"\s*(step )?1[.):] ", text):  # a numbered list
        text = re.sub(r"(?<!\S)(step )?\d[.):] ", " then ", text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    text = re.sub(r"(?<=[a-z])\.(?=\d)", ". ", text)
    words = []
    for token in _TOKEN.finditer(text):
        letter = len(token[0]) == 1 and text.startswith("-", token.end())  # "u-shaped"
        for part in [token[0]] if letter else _corrected(token[0]).split():
            words.append(Word(part))
            words[-1].joined = bool(re.fullmatch(r"\w-", text[max(token.start() - 2, 0) : token.start()]))
    return words


def is_english(word: str) -> bool:
    return word in _OURS or word.removesuffix("'s") in _ENGLISH


def is_verb(word: str) -> bool:
    """Whether the dictionary has it with -ing."""
    return any(f"{stem}ing" in _ENGLISH for stem in (word, word.removesuffix("e"), word + word[-1:]) if stem)


def commands_like(word: str) -> list[str]:
    """The words of command that one typing error would turn into this one."""
    if not 3 <= len(word) <= LONGEST_WORD:
        return []
    return sorted(_DECISIVE.intersection(_ENGLISH.edit_distance_1(word)))


@lru_cache(maxsize=4096)
def _corrected(word: str) -> str:
    if word in lexicon.SLIPS:
        return lexicon.SLIPS[word]
    if is_english(word) or not (word.isascii() and word.isalpha() and 3 <= len(word) <= LONGEST_WORD):
        return word
    if split := re.fullmatch(r"(to|over|past|around|circle)(the)|(go|fly)(to)", word):
        return " ".join(filter(None, split.groups()))
    near = _ENGLISH.edit_distance_1(word)
    swapped = {guess for guess in near & _OURS if sorted(guess) == sorted(word)}
    likely = near & (_OURS if len(word) > 4 else _SHORT)
    for known in swapped, near & _DECISIVE, likely, _ENGLISH.known(near) if len(word) > 4 else set():
        if known:
            return min(known, key=lambda guess: (_unlikeness(word, guess), -_ENGLISH[guess], guess))
    for cut in range(2, len(word) - 1):  # a missed space
        if word[:cut] in _DECISIVE and word[cut:] in _DECISIVE:
            return f"{word[:cut]} {word[cut:]}"
    garbled = get_close_matches(word, _LONG, n=1, cutoff=0.75) if len(word) > 6 else []  # "nagivate"
    return garbled[0] if garbled else word


def _unlikeness(typed: str, guess: str) -> int:
    """Swapped letters are the likeliest error, then a missed letter, then one too many, then a wrong one."""
    if sorted(typed) == sorted(guess):
        return 0
    return {1: 1, -1: 2, 0: 3}[len(guess) - len(typed)]
