"""From words to tags: phrases of the lexicon, quantities, and the landmarks between them."""

from xfly_policy.language.landmarks import begins_landmark, read_landmark
from xfly_policy.language.phrases import Tag
from xfly_policy.language.spelling import Word
from xfly_policy.language.text import Text


def tags_of(words: list[Word]) -> list[Tag]:
    text, start = Text(words), 0
    tags: list[Tag] = []
    while start < len(words):
        named = begins_landmark(text, start, tags[-1].kind if tags else "")
        tag, start = read_landmark(text, start) if named else text.phrase(start)
        tags.append(tag)
    return tags
