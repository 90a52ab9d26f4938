"""From words to tags: phrases of the lexicon, quantities, and the noun phrases of landmarks between them."""

import re
from dataclasses import replace

from xfly_policy.language import lexicon
from xfly_policy.language.phrases import COMPOUNDS, DETERMINERS, TAGS, Tag
from xfly_policy.language.quantities import read_quantity
from xfly_policy.language.spelling import Word

VERBS = frozenset(lexicon.VERBS)
LINKS = frozenset({"sentence", "comma", "and", "then"})
MARKERS = frozenset({"before", "after", "earlier", "but_first", "while"})
PREPOSITIONS = frozenset({"to", "at", "by", "over", "past", "around", "to_flank"})
TAKES_A_LANDMARK = PREPOSITIONS | {"approach", "reach", "find", "pass", "overfly", "circle"}
END = Tag("sentence")

# After one of these, a noun phrase must go on.
_LINKING = re.compile(
    r"with|of|in|on|by|at|to|near|beside|behind|over|above|past|around|across|beyond|between|under|below|from|and"
    r"|opposite|outside|inside|along|alongside|atop|like|as|has|have|is|are|shows|features|its|(?!building)\w+ing"
)
_DESCRIBING = re.compile(r"(that|which|who) \w+|\b(with|featuring|having|sporting|\w+(ed|able) by)\b")
_GOES_ON = re.compile(
    r"(the one|which (has|is|features)|with|featuring|characteri[sz]ed|adorned|described|(that|which) (has|shows))\b"
)
_RELATIVE = re.compile(r"(that|which|who) (is|are|was|has|have|\w+[^s\W]s)\b")
_POINTING = re.compile(r"(that|which) (is|lies|stands|you (can |will )?see)")
_NEVER_IN_A_LANDMARK = re.compile(
    r"keeping|staying|using|maintaining|making|taking|because|since|cause|i|we|you|minus|tomorrow|today|tonight|later|soon|upside"
)
_OFTEN_IN_A_LANDMARK = frozenset({"filler", "altitude", "radius", "number", "laps"}) | PREPOSITIONS - {"to"}
_CONDITIONS = re.compile(
    r"not|no|never|avoid\w*|without|except|instead.*|if|unless|or|until|till|via|through"
)


class Tagger:
    def __init__(self, words: list[Word]) -> None:
        self._words = words

    def tags(self) -> list[Tag]:
        """A word that is nothing known has the kind `unknown`."""
        tags: list[Tag] = []
        start = 0
        while start < len(self._words):
            tag, end = self._phrase(start)
            if self._begins_landmark(start, tags[-1].kind if tags else ""):
                end = self._landmark_end(start)
                tag = Tag("landmark", text=self._name(start, end))
                if pointing := _POINTING.match(self._text(end + (self._word(end) == ","))):
                    end += (self._word(end) == ",") + len(pointing[0].split())  # "... that is on your left"
            tags.append(tag)
            start = end
        return tags

    def _word(self, index: int) -> str:
        return self._words[index] if 0 <= index < len(self._words) else ""

    def _text(self, start: int, end: int | None = None) -> str:
        return " ".join(self._words[start : start + 6 if end is None else end])

    def _name(self, start: int, end: int) -> str:
        words = self._words[start + (self._words[start] in DETERMINERS) : end]
        return "".join(("-" if word.joined else "" if word == "," else " ") + word for word in words)[1:]

    def _phrase(self, start: int) -> tuple[Tag, int]:
        """The longest phrase or quantity at a place, and where it ends."""
        if start >= len(self._words):
            return END, start
        tag, end = TAGS.longest(self._words, start)
        quantity, quantity_end = read_quantity(self._words, start)
        if quantity and (quantity_end > end or not tag):
            tag, end = quantity, quantity_end
        return replace(tag or Tag("unknown"), text=self._text(start, end)), end

    def _kind(self, start: int) -> str:
        return self._phrase(start)[0].kind

    def _begins_landmark(self, start: int, previous: str) -> bool:
        tag, end = self._phrase(start)
        expected = previous in TAKES_A_LANDMARK
        if self._words[start] not in DETERMINERS:
            named = tag.kind == "unknown" or COMPOUNDS.longest(self._words, start)[0]
            return expected and bool(named) and not _NEVER_IN_A_LANDMARK.fullmatch(self._words[start])
        if self._word(start + 1) == "one" and re.match(r"in|of|with|that|which|on", self._word(start + 2)):
            return True
        if end > start + 1:  # "a little to the left", but "a little red house"
            return tag.kind in ("slight", "it") and self._kind(end) == "unknown"
        first, first_end = self._phrase(start + 1)
        if first.kind == "unknown" or COMPOUNDS.longest(self._words, start + 1)[0]:
            return True
        if first.kind in ("sentence", "comma", "and") or self._word(start + 1) in DETERMINERS:
            return False
        if (
            self._kind(first_end) == "unknown"
            or self._word(first_end) in ("vertically", "horizontally")
            or self._words[first_end - 1 : first_end + 1][-1].joined
        ):
            return first.kind != "angle"  # "the left tower", "the landing pad"
        noun = first.kind in VERBS | {"filler", "unsupported", "number", "altitude", "home"}
        return noun and expected and self._words[start] in ("the", "that")  # "the bank"

    def _landmark_end(self, start: int) -> int:
        end = start + (self._words[start] in DETERMINERS)
        end = max(COMPOUNDS.longest(self._words, end)[1], end + 1)
        while end < len(self._words):
            compound, compound_end = COMPOUNDS.longest(self._words, end)
            if compound:
                end = compound_end
            elif self._goes_on(start, end):
                end += 1
            else:
                break
        return end

    def _goes_on(self, start: int, index: int) -> bool:
        """Whether the word at `index` belongs to the landmark that began at `start`."""
        word, previous = self._words[index], self._word(index - 1)
        tag, end = self._phrase(index)
        if word.joined or (end == index + 1 < len(self._words) and self._words[end].joined):
            return tag.kind not in ("distance", "angle", "side") or word.joined
        if word in (",", "and"):
            return self._list_goes_on(start, index)
        if _POINTING.match(self._text(index)):
            after = index + len(_POINTING.findall(self._text(index))[0][1].split()) + 1
            return not self._is_position(after)
        if _RELATIVE.match(self._text(index)) or _GOES_ON.match(self._text(index)) or word == "having":
            return not self._is_quantity(index + 1) and not self._text(index).startswith("having done")
        if _RELATIVE.match(self._text(index - 1)):
            return True
        if tag.kind == "sentence" or _NEVER_IN_A_LANDMARK.fullmatch(word):
            return False
        if self._must_go_on(index):
            return not _CONDITIONS.fullmatch(word) or previous == "with"
        if word in DETERMINERS:
            return False
        return self._reads_as_description(tag, index, end)

    def _must_go_on(self, index: int) -> bool:
        previous = self._word(index - 1)
        if (
            previous in DETERMINERS
            or previous == ","
            or _RELATIVE.match(self._text(max(index - 2, 0), index))
        ):
            return True
        if previous.endswith("ing"):  # a noun, unless its object follows
            return (
                previous != "building" and self._word(index) in DETERMINERS and self._kind(index) == "filler"
            )
        return bool(_LINKING.fullmatch(previous))

    def _reads_as_description(self, tag: Tag, index: int, end: int) -> bool:
        following = self._phrase(end)[0]
        if tag.kind == "unknown" or (
            tag.text.endswith("ly")
            and self._word(end).endswith(("ed", "ing"))
            and following.kind == "unknown"
        ):
            return True
        if tag.kind in _OFTEN_IN_A_LANDMARK:
            if tag.text in ("on", "in", "of", "with", "by", "at"):
                acting = following.kind in VERBS and following.is_participle
                acting |= following.text in ("slightly", "making")
                return not (acting or self._is_quantity(end) or following.kind in LINKS)
            if tag.kind in PREPOSITIONS:  # "the bridge over the river"
                return self._begins_landmark(end, tag.kind) if end < len(self._words) else False
            return following.kind == "unknown" or tag.text in ("one", "well", "man", "drone")
        if tag.kind == "to":  # "the entrance to the tunnel"
            return (tag.text != "to" and self._word(end) in DETERMINERS and "clos" in tag.text) or (
                self._word(index - 1)
                in ("entrance", "next", "adjacent", "nearest", "closest", "door", "gate")
            )
        if tag.kind == "side":
            return self._word(end) == "of" and self._word(end + 1) in DETERMINERS
        if tag.kind in VERBS or (tag.kind == "unsupported" and not _CONDITIONS.fullmatch(tag.text)):
            if tag.text in ("between", "under", "below", "beneath"):
                return self._word(end) in DETERMINERS
            noun = tag.kind in ("go", "turn", "circle", "pass", "overfly", "find") and " " not in tag.text
            at_end = following.kind in LINKS or (following.kind == "located" and following.text[:2] == "on")
            return following.kind == "unknown" or (noun and at_end and not tag.is_participle)
        return False

    def _list_goes_on(self, start: int, index: int) -> bool:
        """At a comma or "and": "the tall, red and white mast", "with stripes and a dome"."""
        rest = self._text(index + 1)
        if _GOES_ON.match(rest):
            pointing = _POINTING.match(rest)
            return not (pointing and self._is_position(index + 1 + len(pointing[0].split())))
        article = self._word(index + 1) in DETERMINERS
        described = self._kind(index + 1 + article) == "unknown"
        if _NEVER_IN_A_LANDMARK.fullmatch(self._word(index + 1)):
            return False
        if self._words[index] == "and" and _DESCRIBING.search(self._text(start, index)):
            if article:
                return self._begins_landmark(index + 1, "to")
            if COMPOUNDS.longest(self._words, index + 1)[0] or rest.startswith(
                ("round topped", "small windows")
            ):
                return True
            return described and self._word(index + 2) not in DETERMINERS | {"it", "me", "there"}
        return described and not article and bool(_ADJECTIVE.fullmatch(self._word(index - 1)))

    def _is_quantity(self, index: int) -> bool:
        while self._word(index) in ("a", "an", "about", "around", "roughly", "the"):
            index += 1
        return self._kind(index) in (
            "distance",
            "angle",
            "duration",
            "speed",
            "radius",
            "altitude",
            "clockwise",
        )

    def _is_position(self, index: int) -> bool:
        while self._kind(index) in ("slight", "diagonal", "filler", "chat"):
            index = self._phrase(index)[1]
        return self._kind(index) in ("located", "forward", "distance", "angle", "it")


_ADJECTIVE = re.compile(
    r"red|orange|yellow|green|blue|purple|pink|brown|black|white|gr[ae]y|beige|silver|gold|tall|short|big|large|small"
    r"|little|old|new|long|wide|narrow|thin|low|high|dark|light|bright|huge|round|square|modern|\w+(ed|ish|y)"
)
