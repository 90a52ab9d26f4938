"""Where a landmark's noun phrase begins and ends. It may hold any words, but must swallow no command."""

import re

from xfly_policy.language.phrases import DETERMINERS, LINKS, MARKERS, PREPOSITIONS, VERBS, Tag, kinds
from xfly_policy.language.text import Text

_TAKES_A_LANDMARK = PREPOSITIONS | kinds("approach reach find pass overfly circle")
_MAY_BE_A_NOUN = VERBS | kinds("filler unsupported number altitude home")  # "the bank", "the well"
_MEASURES = kinds("distance angle duration radius altitude clockwise anticlockwise")

# After one of these words, the phrase must go on.
_LINKING = kinds(
    """with of in on by at to near beside behind over above past around across beyond between under below
    beneath underneath from and opposite outside inside along alongside atop like as has have is are
    shows features its got ,"""
)
# These end a landmark more often than they follow one.
_ALSO_NOUNS = kinds(
    """park stand end dock trail track port home crossing bear way aircraft well man drone kid robot pilot
    rise dip drop lift map shadow tail arm launch landing pitch watch record survey patrol perch crash
    copter"""
)
_NEVER = kinds(
    """keeping staying using maintaining making taking because since cause i we you minus tomorrow today
    tonight later soon upside will would should could must might somewhere"""
)
_CONDITION = re.compile(r"not|no|never|avoid\w*|without|except|instead.*|if|unless|or|until|till|via|through")
_RELATIVE = re.compile(r"(that|which|who) (is|are|was|has|have|\w+[^s\W]s)\b")
_DETAIL = re.compile(
    r"(the one|with|featuring|having(?! done)|characteri[sz]ed|adorned|described"
    r"|(that|which) (is|has|shows|features))\b"
)
_HAS_DETAILS = re.compile(r"(that|which|who) \w+|\b(with|featuring|having|sporting|\w+(ed|able) by)\b")
_POINTING = re.compile(r"(, )?(that|which) (is|lies|stands|(should|will) be|you (can |will )?see)\b")
_ORDINAL = re.compile(r"first|second|third|fourth|fifth|sixth|\d+(st|nd|rd|th)")
_DESCRIBING = re.compile(
    r"\w+[^e]ed|(walk|runn|driv|wait|park|float|ris|sitt|hang|sail|jogg|roll|hold|stand|com|lead)ing"
)
_ADJECTIVE = re.compile(
    r"""red|orange|yellow|green|blue|purple|pink|brown|black|white|gr[ae]y|beige|silver|gold|tall|short
        |big|large|small|little|old|new|long|wide|narrow|thin|low|high|dark|light|bright|huge|round|square
        |modern|\w+(ed|ish|y)""",
    re.VERBOSE,
)


def begins_landmark(text: Text, start: int, previous_kind: str) -> bool:
    word, (tag, end) = text.word(start), text.phrase(start)
    expected = previous_kind in _TAKES_A_LANDMARK
    if word not in DETERMINERS:
        sided = tag.kind == "side" and _is_description(text, end)  # "to left tower"
        return expected and word not in _NEVER and (sided or _is_description(text, start))
    if text.word(start + 1) in _NEVER:
        return False
    if text.word(start + 1) == "one" and text.word(start + 2) in kinds("in of with that which on"):
        return True
    if end > start + 1:  # "a little to the left", but "a little red house"
        return tag.kind in ("slight", "it") and text.kind(end) == "unknown"
    if _is_description(text, start + 1):
        return True
    first, first_end = text.phrase(start + 1)
    if first.text in _ALSO_NOUNS - {"way", "drone", "aircraft", "copter", "home"}:
        return True
    if first.kind in ("sentence", "comma", "and") or text.word(start + 1) in DETERMINERS:
        return False
    if _is_description(text, first_end) or text.word(first_end).joined:
        return first.kind != "angle"  # "the left tower", "the landing pad"
    return expected and word in ("the", "that") and first.kind in _MAY_BE_A_NOUN


def read_landmark(text: Text, start: int) -> tuple[Tag, int]:
    first = start + (text.word(start) in DETERMINERS)
    end = text.compound_end(first) or first + 1
    while end < len(text.words):
        if not (text.compound_end(end) or _goes_on(text, first, end)):
            break
        end = text.compound_end(end) or end + 1
    spaced = ("-" * word.joined or " " * (word != ",") for word in text.words[first:end])
    name = "".join(gap + word for gap, word in zip(spaced, text.words[first:end], strict=True))[1:]
    return Tag("landmark", text=name), _pointing_end(text, end) or end


def _is_description(text: Text, index: int) -> bool:
    """Whether a word can only be part of a landmark."""
    word = text.word(index)
    adverb = word.endswith("ly") and text.word(index + 1).endswith(("ed", "ing"))  # "vertically striped"
    return text.kind(index + adverb) == "unknown" or bool(text.compound_end(index))


def _pointing_end(text: Text, index: int) -> int:
    """Where the "that is" of "the barn that is on your left" ends, or 0."""
    if not (pointing := _POINTING.match(text.ahead(index))):
        return 0
    end = place = index + len(pointing[0].split())
    while text.kind(place) in ("slight", "diagonal", "filler", "chat"):
        place = text.phrase(place)[1]
    return (
        end if "see" in pointing[0] or text.kind(place) in kinds("located forward distance angle it") else 0
    )


def _goes_on(text: Text, first: int, index: int) -> bool:
    """Whether the word at `index` belongs to the landmark that began at `first`."""
    word, (tag, end) = text.word(index), text.phrase(index)
    if word in ("you", "me", "us") and text.word(index - 1) in ("at", "of"):  # "the man waving at you"
        return True
    if word.joined or (end == index + 1 and text.word(end).joined and tag.kind != "side"):
        return True
    if _in_a_where_clause(text, first, index):
        return tag.kind not in LINKS | MARKERS
    if _pointing_end(text, index) or tag.kind == "sentence" or word in _NEVER:
        return False
    if word in (",", "and"):
        return _list_goes_on(text, first, index)
    if _RELATIVE.match(text.ahead(index)) or _DETAIL.match(text.ahead(index)):
        return not _is_measure(text, index + 1) and tag.kind != "flank"
    if _RELATIVE.match(text.ahead(index - 1)):
        return True
    if _must_go_on(text, index):
        return not _CONDITION.fullmatch(word) or text.word(index - 1) == "with"
    if tag.kind == "flank" and word == "from":  # "the second house from the left"
        return bool(_ORDINAL.match(text.word(first)))
    return word not in DETERMINERS and (_is_description(text, index) or _reads_as_part(text, index))


def _in_a_where_clause(text: Text, first: int, index: int) -> bool:
    """As in "the place where two roads cross"."""
    return bool(re.search(r" (where(?! you\b| the flight)|whose)\b", text.between(first, index + 3))) and (
        not {"where", "whose"}.isdisjoint(text.words[first : index + 1])
    )


def _must_go_on(text: Text, index: int) -> bool:
    previous = text.word(index - 1)
    if previous.endswith("ing"):  # a noun, unless its object follows
        return previous != "building" and text.word(index) in DETERMINERS and text.kind(index) == "filler"
    return previous in DETERMINERS | _LINKING or bool(_RELATIVE.match(text.between(index - 2, index)))


def _reads_as_part(text: Text, index: int) -> bool:
    """Whether a phrase of the lexicon is here only a word of the landmark."""
    tag, end = text.phrase(index)
    following, article_follows = text.phrase(end)[0], text.word(end) in DETERMINERS
    ends = following.kind in LINKS | MARKERS | {"chat"} or (
        following.kind == "located" and following.text.startswith("on")
    )
    if text.word(index) in _ALSO_NOUNS and text.word(index + 1) in ("by", "near", "at"):  # not "stand by"
        return True
    if text.between(index, index + 2) in ("full of", "out of"):
        return True
    if tag.text in ("on", "in", "of", "with", "by", "at", "like"):
        acting = (following.kind in VERBS and following.is_participle) or following.text in (
            "slightly",
            "making",
        )
        return not (acting or _is_measure(text, end) or following.kind in LINKS)
    if tag.kind == "to":  # "the entrance to the tunnel"
        return "clos" in tag.text or text.word(index - 1) in kinds(
            "entrance next adjacent nearest closest door gate stairs path leading road"
        )
    if tag.kind in PREPOSITIONS:  # "the bridge over the river"
        return begins_landmark(text, end, tag.kind)
    if tag.kind == "number":  # "hangar 5"
        return tag.text == "one" or ends or following.kind == "unknown"
    if tag.text in _ALSO_NOUNS and not (article_follows or _is_measure(text, end)):  # "the city park"
        return True
    if tag.kind in ("filler", "altitude", "radius", "laps"):
        return following.kind == "unknown" or following.text == "very"
    if tag.kind == "side":  # "the house left of the church"
        return text.word(end) == "of" and text.word(end + 1) in DETERMINERS
    if tag.text in ("between", "under", "below", "beneath", "underneath"):
        return article_follows
    if tag.kind in VERBS and _DESCRIBING.fullmatch(text.word(index)):  # "the truck parked by the gate"
        return following.kind not in LINKS | {"first"}
    if tag.kind in VERBS or (tag.kind == "unsupported" and not _CONDITION.fullmatch(tag.text)):
        noun = (
            tag.kind in kinds("go turn circle pass overfly find")
            and end == index + 1
            and not tag.is_participle
        )
        return following.kind == "unknown" or (noun and ends)
    return False


def _list_goes_on(text: Text, first: int, index: int) -> bool:
    """At a comma or "and": "the tall, red and white mast", "with stripes and a dome"."""
    following = text.word(index + 1)
    if _DETAIL.match(text.ahead(index + 1)):
        return not _is_measure(text, index + 2)
    if following in _NEVER:
        return False
    if text.word(index) == "and" and _HAS_DETAILS.search(text.between(first, index)):
        if following in DETERMINERS:
            return begins_landmark(text, index + 1, "to")
        has_an_object = text.word(index + 2) in DETERMINERS | {"it", "me", "there"}  # so it is a verb
        return not has_an_object and (_is_description(text, index + 1) or following in ("round", "small"))
    return _is_description(text, index + 1) and bool(_ADJECTIVE.fullmatch(text.word(index - 1)))


def _is_measure(text: Text, index: int) -> bool:
    while text.word(index) in ("a", "an", "the", "about", "around", "roughly"):
        index += 1
    return text.kind(index) in _MEASURES or text.phrase(index)[0].why.startswith("its speed")
