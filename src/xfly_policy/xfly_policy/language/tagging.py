"""From words to tags: phrases of the lexicon, quantities, and the landmarks between them."""

from xfly_policy.language.landmarks import begins_landmark, read_landmark
from xfly_policy.language.phrases import Tag
from xfly_policy.language.spelling import Word
from xfly_policy.language.text import Text


def tags_of(words: list[Word]) -> list[Tag]:
    text, start = Text(words), 0
    tags = [Tag("")]
    while start < len(words):
        tag, start = read_tag(text, start, tags[-1].kind)
        tags.append(tag)
    return tags[1:]


def read_tag(text: Text, start: int, previous_kind: str) -> tuple[Tag, int]:
    """The tag that begins at a word, and where it ends."""
    return read_landmark(text, start) if begins_landmark(text, start, previous_kind) else text.phrase(start)
