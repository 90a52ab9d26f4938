"""Numbers in digits or words, and their units."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from xfly_policy.language.lexicon import SPEED
from xfly_policy.language.phrases import PhraseTable, Tag, expand

FOOT = 0.3048  # metres
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {word: value for value, word in enumerate(_SMALL.split())}
NUMBERS |= {word: 20 + 10 * index for index, word in enumerate(_TENS.split())}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000}

_UNITS = {
    "m | meter | meters | metre | metres | mtr | mtrs": Tag("distance", 1.0),
    "ft | foot | feet": Tag("distance", FOOT),
    "yd | yds | yard | yards": Tag("distance", 3 * FOOT),
    "inch | inches": Tag("distance", FOOT / 12),
    "cm | centimeter | centimeters | centimetre | centimetres": Tag("distance", 0.01),
    "km | kilometer | kilometers | kilometre | kilometres": Tag("distance", 1000.0),
    "mile | miles": Tag("distance", 5280 * FOOT),
    "[deg | degs | degree | degrees] [angle | ascent angle | descent angle | pitch | slope |]": Tag(
        "angle", 1.0
    ),
    "rad | radian | radians": Tag("angle", 57.29578),
    "s | sec | secs | second | seconds": Tag("duration", 1.0),
    "min | mins | minute | minutes": Tag("duration", 60.0),
    "times | x": Tag("times", 1.0),
    "[full | complete |] [lap | laps | loop | loops | circle | circles | orbit | orbits | circuits]": Tag(
        "laps", 1.0
    ),
    "[full | complete] [turn | turns | rotation | rotations | spins]": Tag("turn_by", 360.0),
    "[oclock | o clock] [position | direction |]": Tag("clock", 1.0),
    "[m | meters | metres | feet | ft | km | miles] [/ | per | a] [s | sec | second | h | hour]": Tag(
        "unsupported", why=SPEED
    ),
}
UNITS = PhraseTable({phrase: tag for notation, tag in _UNITS.items() for phrase in expand(notation)})
_FRACTIONS = PhraseTable(
    {"and a half": 0.5, "and a quarter": 0.25, "and three quarters": 0.75, "and 1 / 2": 0.5, "1 / 2": 0.5}
)
_CLOCK_LEADS = PhraseTable(
    dict.fromkeys(expand("[at | to | toward | towards | on] [your | the | about |]"), True)
)
# These count only before a unit.
_AMOUNTS = PhraseTable(
    dict.fromkeys(expand("a | an | a single"), 1.0)
    | dict.fromkeys(expand("half [a | an | of a |] | a half | 1 / 2 [a |]"), 0.5)
    | dict.fromkeys(expand("[a |] couple [of |]"), 2.0)
    | dict.fromkeys(expand("[a | one |] quarter [of a |] | 1 / 4 [of a |]"), 0.25)
    | dict.fromkeys(expand("three quarters [of a |]"), 0.75)
)
WORDS = {*NUMBERS, *SCALES, "point", *UNITS.words, *_AMOUNTS.words}


def read_quantity(words: Sequence[str], start: int) -> tuple[Tag | None, int]:
    """The quantity that begins at `start`, if any, and where it ends. Without a unit it is a `number`."""
    if (hour := _CLOCK_LEADS.longest(words, start))[0] and hour[1] < len(words):
        quantity, end = read_quantity(words, hour[1])
        return (quantity, end) if quantity and quantity.kind == "located" else (None, start)
    amount, end = _AMOUNTS.longest(words, start)
    unit, unit_end = UNITS.longest(words, end)
    if amount is None or unit is None:
        amount, end = _read_number(words, start)
        if amount is None:
            return None, start
        unit, unit_end = UNITS.longest(words, end + (_word(words, end) in ("more", "extra", "further")))
    if unit is None:
        return Tag("number", amount), end
    fraction, fraction_end = _FRACTIONS.longest(words, unit_end)  # "a metre and a half"
    if fraction and not UNITS.longest(words, fraction_end)[0]:
        amount, unit_end = amount + fraction, fraction_end
    if unit.kind == "clock":
        return (Tag("located", (180 - 30 * amount) % 360 - 180), unit_end) if amount <= 12 else (None, start)
    return replace(unit, value=amount * unit.value), unit_end


def _read_number(words: Sequence[str], start: int) -> tuple[float | None, int]:
    if re.fullmatch(r"[0-9]*\.?[0-9]+", words[start]):
        number, end = float(words[start]), start + 1
    else:
        number, end = _read_whole_number(words, start)
        if end == start:
            return None, start
    if _word(words, end) == "point" and NUMBERS.get(_word(words, end + 1), 10) < 10:
        end, place = end + 1, 0.1
        while NUMBERS.get(_word(words, end), 10) < 10:
            number, end, place = number + place * NUMBERS[words[end]], end + 1, place / 10
    fraction, fraction_end = _FRACTIONS.longest(words, end)
    return (number + fraction, fraction_end) if fraction else (number, end)


def _read_whole_number(words: Sequence[str], start: int) -> tuple[float, int]:
    digits = [
        str(NUMBERS[word]) for word in takewhile(lambda word: NUMBERS.get(word, 10) < 10, words[start:])
    ]
    if len(digits) > 1 and digits[0] != "0":  # on the radio, "one five"
        return int("".join(digits)), start + len(digits)
    number, end = _read_below_hundred(words, start)
    if _word(words, start) == "a" and _word(words, start + 1) in SCALES:
        end += 1
    if _word(words, end) in SCALES:
        number, end = (number or 1) * SCALES[words[end]], end + 1
        rest_start = end + (_word(words, end) == "and")
        rest, rest_end = _read_whole_number(words, rest_start)
        return (number + rest, rest_end) if rest else (number, end)
    rest, rest_end = _read_below_hundred(words, end)
    if 0 < number < 10 and rest >= 10:  # "one eighty"
        return 100 * number + rest, rest_end
    return number, end


def _read_below_hundred(words: Sequence[str], start: int) -> tuple[int, int]:
    if _word(words, start) not in NUMBERS:
        return 0, start
    number, ones = NUMBERS[words[start]], NUMBERS.get(_word(words, start + 1), 0)
    return (number + ones, start + 2) if number >= 20 and 0 < ones < 10 else (number, start + 1)


def _word(words: Sequence[str], index: int) -> str:
    return words[index] if index < len(words) else ""
