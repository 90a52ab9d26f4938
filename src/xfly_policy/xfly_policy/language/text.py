"""An instruction's words, and the phrase that begins at each."""

from dataclasses import replace

from xfly_policy.language.phrases import COMPOUNDS, TAGS, Tag
from xfly_policy.language.quantities import read_quantity
from xfly_policy.language.spelling import Word

_PLACING = {"to": "to", "toward": "to", "towards": "to", "at": "at", "on": "filler", "in": "filler"}
_SIDES = ("left", "right", "front", "back", "rear", "hand", "side")


class Text:
    """Beyond its ends there are empty words, and the end of a sentence."""

    def __init__(self, words: list[Word]) -> None:
        self.words = words
        self._phrases = [self._longest(start) for start in range(len(words))]
        for start, (tag, end) in enumerate(self._phrases):
            placing = tag.kind in ("located", "forward", "back") and words[start] in _PLACING
            if placing and words[end - 1] in _SIDES and self.kind(end) == "unknown":  # "to the front door"
                self._phrases[start] = Tag(_PLACING[words[start]], text=words[start]), start + 1

    def word(self, index: int) -> Word:
        return self.words[index] if 0 <= index < len(self.words) else Word("")

    def between(self, start: int, end: int) -> str:
        return " ".join(self.words[max(start, 0) : end])

    def ahead(self, start: int) -> str:
        """The next few words."""
        return self.between(start, start + 6)

    def phrase(self, start: int) -> tuple[Tag, int]:
        """The longest phrase or quantity, and where it ends. Any other word has the kind `unknown`."""
        return self._phrases[start] if start < len(self.words) else (Tag("sentence"), start)

    def kind(self, start: int) -> str:
        return self.phrase(start)[0].kind

    def compound_end(self, start: int) -> int:
        """Where a noun such as "bus stop" ends, or 0 if none begins here."""
        compound, end = COMPOUNDS.longest(self.words, start)
        return end if compound else 0

    def _is_a_place(self, index: int) -> bool:
        """As the yard is in "huts around a yard.", and is not in "forward a yard" or "around a yard back"."""
        placed = self.word(index - 2) in ("around", "in", "with", "near", "beside", "behind")
        last = self.word(index + 1) in ("", ".", ",")
        return self.between(index - 1, index + 1) == "a yard" and placed and last

    def _longest(self, start: int) -> tuple[Tag, int]:
        if self._is_a_place(start):
            return Tag("unknown", text=self.words[start]), start + 1
        tag, end = TAGS.longest(self.words, start)
        quantity, quantity_end = read_quantity(self.words, start)
        if quantity and not self._is_a_place(start + 1) and (quantity_end > end or not tag):
            tag, end = quantity, quantity_end
        return replace(tag or Tag("unknown"), text=self.between(start, end)), end
