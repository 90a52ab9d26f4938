"""Takes out what people say around a command: "I need a better view", "so we can see it"."""

import re

from xfly_policy.language.phrases import kinds
from xfly_policy.language.spelling import Word
from xfly_policy.language.tagging import tags_of

_SENTENCE_START = r"(?:^|(?<=[.,;:!?] ))"
_REST = r"[^.,;:!?]*"  # up to the next punctuation
_REMARK = re.compile(
    rf"""{_SENTENCE_START}(i|we|it\ is|that\ is|this\ is|that\ was|my|battery
            |the\ \w+\ (is|looks)\ (low|getting|nice|great|good|bad|fine|clear|picking))\b{_REST}
        |(?<=\ )(so\ (that\ )?(i|we)|because
            |(to|for)\ (get\ |have\ )?a\ (better|closer|good|quick)\ (look|view|shot|angle)){_REST}
        |{_SENTENCE_START}(hey|hi|hello|yo|ok|okay|alright|good|nice|great|thanks|cheers)
            (\ [a-z]+){{1,2}}(?=\ [,!]|$)""",
    re.VERBOSE,
)
_HARMLESS = kinds("unknown chat filler landmark see it here altitude at by to over slight")
_HARMLESS_WORDS = kinds("so get getting look running")
_TAKING_BACK = re.compile(r"\b(mean|meant|wrong|kidding|joking|mind|mistake|bad)\b")
_OPENING = re.compile(
    r"""((right\ then|actually|(no|nope|right|look|anyway|new\ plan|change\ of\ plans?)\ [,.!:]
        |(never\ mind|forget|stop|quit)\ (that|it|the\ \w+|what\ you\ are\ doing|\w+ing)\ (,|\.|and)
    )\ )+(?=\w)""",
    re.VERBOSE,
)
_TERSE_TURN = re.compile(r"right , (the|a|that|(up|down|climb|descend|ascend|higher|lower|drop) to) ")


def without_remarks(words: list[Word]) -> list[Word]:
    text = " ".join(words)
    remarks = [found for found in _REMARK.finditer(text) if _asks_for_nothing(found[0])]
    if (opening := _OPENING.match(text)) and not _TERSE_TURN.match(text):
        remarks.append(opening)
    kept, place = [], 0
    for word in words:
        if not any(remark.start() <= place < remark.end() for remark in remarks):
            kept.append(word)
        place += len(word) + 1
    return kept


def _asks_for_nothing(remark: str) -> bool:
    tags = tags_of([Word(word) for word in remark.split()])
    order = " ".join(tag.kind for tag in tags)
    harmless = all(tag.kind in _HARMLESS or tag.text in _HARMLESS_WORDS for tag in tags)
    return harmless and not re.search("(to|over) landmark", order) and not _TAKING_BACK.search(remark)
