"""Takes out what people say around a command: call signs, statements and reasons.

A remark goes only if it asks for nothing, forbids nothing, and takes nothing back.
"""

import re
from collections.abc import Iterator
from itertools import count

from xfly_policy.language.phrases import DETERMINERS, VERBS, Tag, kinds
from xfly_policy.language.spelling import Word, is_english, is_verb
from xfly_policy.language.tagging import read_tag, tags_of
from xfly_policy.language.text import Text

_PUNCTUATION = kinds(". , ; : ! ?")
_STATEMENT = re.compile(
    r"""(i|we|he|she|they|hope|thanks\ for|thank\ you\ for|sorry\ (to|for|about)|sounds|let\ me
            |someone|somebody|nobody|everyone|looks|seems|too|wrong|almost|nearly|not\ quite)\b
        |not\ \w+\ enough|you\ (are|were|look|seem|did|went|overshot|\w+[^eh]ed)\b
        |(?!(is|are|with|that\ has|what|where|which|who|how|why|do|does|did|can|will)\b)
            ((?!(which|who|where|to)\b)\w+('s)?\ )((?!(that|which|who|where|whose|you|i|we|it)\b)\w+\ ){0,4}
            (is|are|was|were|has|looks|seems|wants|needs|says|said|keeps|will|should|\w+s\ (me|us))\b""",
    re.VERBOSE,
)
_REASON = re.compile(
    r"""(because|cause|cos|cuz|since|so\ that|(so|as)\ (i|we|it|they|there|you\ (are|can|do|get|have)))\b
        |so\ the\ \w+\ (is|can|has|gets)\b
        |(in\ order\ |just\ )?to\ (see|check|look|view|verify|confirm|inspect|clear|avoid|dodge|line\ up|frame
            |show|let|give|find\ out|make\ (sure|room|space)|be\ safe|(get|have|take)\ (a|some|out|clear))\b
        |for\ (a|an|the|some|my|our)\ (\w+\ ){0,2}(look|view|shot|angle|inspection|survey|video|client)\b
        |for\ (safety|clearance|inspection)\b
        |(i|we)\ (want|need|would\ like|think|can|am|are|will|have)\b|(it|that)\ is\ too\b""",
    re.VERBOSE,
)
_OPENS_A_STATEMENT = kinds("unknown landmark filler chat it see find reach unsupported altitude correction")
_WISH = re.compile(r"(i|we) (want|need|would like)\b")  # "... to see the roof"
_BINDING = re.compile(
    r"""\b(land|landing|follow|clear\ of|limits?|bounds|forbid\w*|prohibit\w*|restrict\w*|banned|allow\w*
        |permi\w+|illegal|private|closed|danger\w*|unsafe|hazard\w*|zone|airspace|must|ceiling|max\w*|unless
        |until|never|rather|prefer|tomorrow|later|(?<!see\ )(?<!check\ )if|keep\ out|stay|no\ (fly|go)
        |(make|take|do|hang|execute)\ a\ (\w+\ )?(left|right)|to\ slightly
        |(want|need|like)s?\ (you|it|her|the\ drone)
        |(?<!so\ you\ do\ )(?<!so\ we\ do\ )not
            (?!\ (quite|really|see|tell|read|make\ out|sure|know|get\ a|enough|\w+\ enough|great|good)))\b""",
    re.VERBOSE,
)
_TAKING_BACK = re.compile(r"\b(mean|meant|wrong|kidding|joking|joke|mind|mistake|bad|lied|ignore|back)\b")
_LEADS_A_VERB = DETERMINERS | kinds(
    "to not you i we can could should would will must may us me your its better good closer clear quick too"
)
_OPENING = re.compile(
    r"""((right\ then|(right|look)\ [,.!:]
        |(drone|uav|unit|xfly|copter|quad|bird|eagle|hawk|falcon|osprey|kestrel|raven
                |alpha|bravo|charlie|delta|echo|sierra)
            (\ (\d|one|two|three|four|five|six|seven|eight|nine|alpha|bravo)){1,2}
            (?=\ ([,.:]|fly|go|climb|descend|turn|move|proceed|return|orbit|circle))
        |(two|three|a\ few|a\ couple\ of)\ (things|steps|jobs|tasks)\ [,.:]
        |(\w+\ ,\ )?moving\ on\ [,.:]
        |(never\ mind|forget|stop|quit|cancel|scrap|skip|ignore|disregard|abort)
            \ (that|it|the(\ \w+){1,3}?|what\ you\ are\ doing|\w+ing)\ (,|\.|and)
    )\ )+(?=\S)""",
    re.VERBOSE,
)
_TERSE_TURN = re.compile(r"right , (the|an?|that|\d+|(up|down|climb|descend|ascend|higher|lower|drop) to) ")
_REQUEST = re.compile(  # "I was hoping you could", "would it be possible to"
    r"""(i|we|it|would|could|can|may|is|any)\b
        (\ (i|we|you|it|is|be|would|could|can|may|if|to|for|of|me|us|really|just|maybe|perhaps|please|ask
            |get|have|like|love|appreciate|help|helpful|great|nice|good|better|best|ideal|lovely|awesome|okay
            |possible|possibly|able|chance|way|there|trouble|bother|suggest|recommend|propose|hope|wonder|wish
            |grateful|(am|was|were|are)\ (hoping|wondering|thinking)|whether|think))*
        \ (you|we|i|to|of|could|can|would|get)(?=\ )""",
    re.VERBOSE,
)
_SIGN_OFF = re.compile(r"(?<=[.,;] )(over and out|over|out|how copy|acknowledge|confirm)( [.!?])?$")


def without_remarks(words: list[Word]) -> list[Word]:
    words = _without_formalities(words)
    dropped = {index for start, end in _remarks(Text(words)) for index in range(start, end)}
    kept = [word for index, word in enumerate(words) if index not in dropped]
    commands = any(tag.kind not in kinds("chat filler sentence comma and then") for tag in tags_of(kept))
    return kept if commands else words  # alone, "I want to see the barn" is the command


def _without_formalities(words: list[Word]) -> list[Word]:
    text = " ".join(words)
    opening = None if _TERSE_TURN.match(text) else _OPENING.match(text)
    sign_off = _SIGN_OFF.search(text)
    start = len(opening[0].split()) if opening else 0
    start = _end_of_request(Text(words), start)
    end = len(words) - len(sign_off[0].split()) if sign_off else len(words)
    return words[start:end]


def _end_of_request(text: Text, start: int) -> int:
    """Where the command begins, after a polite opening that the lexicon lacks. Else `start`."""
    first = next(index for index in count(start) if text.kind(index) not in ("filler", "comma"))
    if not (request := _REQUEST.match(text.between(first, len(text.words)))):
        return start
    end = first + len(request[0].split())
    known = text.phrase(first)[1] >= end or request[0].endswith("get to")
    return end if text.kind(end) in VERBS | {"distance"} and not known else start


def _remarks(text: Text) -> Iterator[tuple[int, int]]:
    """Where each begins and ends."""
    start, tag = 0, Tag("")
    at_a_break, commanded = True, False
    while start < len(text.words):
        tag, phrase_end = read_tag(text, start, tag.kind)
        end = _end_of_remark(text, start)
        said = text.between(start, end)
        commanding = tag.kind in VERBS and not _WISH.match(said)
        stated = at_a_break and not commanding and _is_a_statement(tag, said)
        greeting = at_a_break and not commanded and _is_a_greeting(text, start, end)
        if (stated or greeting or ((commanded or text.word(end) == ",") and _REASON.match(said))) and _may_go(
            text, start, end, commanded
        ):
            yield from _all_but_an_antecedent(text, start, end)
            start, at_a_break = end, True
            continue
        idle = tag.kind in ("chat", "filler") and text.word(start) not in DETERMINERS
        at_a_break = tag.kind in kinds("sentence comma and then correction") or (at_a_break and idle)
        commanded |= commanding or tag.kind in ("distance", "angle")
        start = phrase_end


def _is_a_statement(first: Tag, said: str) -> bool:
    """One that opens with a direction is a step, as in "left to the barn that has a dome"."""
    requesting = first.kind == "chat" and first.text.endswith(" to") and not _WISH.match(said)
    return first.kind in _OPENS_A_STATEMENT and not requesting and bool(_STATEMENT.match(said))


def _end_of_remark(text: Text, start: int) -> int:
    """At punctuation or, in dictation that has none, at the next command."""
    for index in range(start + 1, len(text.words)):
        tag = text.phrase(index)[0]
        if text.word(index) in _PUNCTUATION or text.word(index) == "then":
            return index
        asking = tag.kind == "chat" and re.match(r"(can|could|would) you|please|let us", tag.text)
        governed = (
            text.word(index - 1) in _LEADS_A_VERB or text.word(index).joined or text.compound_end(index - 1)
        )
        if asking or (_is_imperative(tag) and not governed):
            return index - (text.word(index - 1) in ("and", "but"))
    return len(text.words)


def _is_imperative(tag: Tag) -> bool:
    return (
        tag.kind in VERBS and not tag.is_participle and not re.match(r"\w+[^e]ed\b|got|gone|found", tag.text)
    )


def _is_a_greeting(text: Text, start: int, end: int) -> bool:
    """A few words before the command that are none themselves: "Morning sunshine, ...", "Quick job: ..."."""
    tags = tags_of(text.words[start:end])
    unknown = [tag.text for tag in tags if tag.kind == "unknown"]
    plain = all(tag.kind in ("unknown", "chat", "filler") for tag in tags) and all(map(is_english, unknown))
    set_apart = text.word(end) in _PUNCTUATION and text.kind(end + 1) != "then"
    return (
        plain
        and set_apart
        and 0 < len(unknown) <= 3
        and not is_verb(tags[0].text * (tags[0].kind == "unknown"))
    )


def _may_go(text: Text, start: int, end: int, commanded: bool) -> bool:
    said, tags = text.between(start, end), tags_of(text.words[start:end])
    if _BINDING.search(said) or text.word(start - 1) == "but" or (commanded and _TAKING_BACK.search(said)):
        return False
    if any(tag.kind in kinds("distance angle correction") for tag in tags):
        return False
    landmarks = sum(tag.kind == "landmark" for tag in tags)
    if landmarks and text.between(end, end + 3) == ", the one":  # the landmark goes on
        return False
    if landmarks and _is_referred_to(text, end) and (landmarks > 1 or any(tag.kind == "see" for tag in tags)):
        return False
    if commanded and re.match(r"(it|that|the \w+) (is|should|will)\b", said) and _places(tags):
        return False  # "it is on your left"
    return not any(_asks_for_motion(tag, said) for tag in tags)


def _all_but_an_antecedent(text: Text, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Of "I like that tower on your left, circle it", the landmark and its place must stay."""
    remark, index, tag = Text(text.words[:end]), start, Tag("")
    staying = ("landmark", "located") if _is_referred_to(text, end) else ()
    while index < end:
        tag, tag_end = read_tag(remark, index, tag.kind)
        if tag.kind not in staying:
            yield index, tag_end
        index = tag_end


def _is_referred_to(text: Text, end: int) -> bool:
    """Whether a pronoun comes before any other landmark."""
    later = (tag for tag in tags_of(text.words[end:]) if tag.kind in ("it", "landmark"))
    return next(later, Tag("")).kind == "it"


def _places(tags: list[Tag]) -> bool:
    return any(tag.kind in ("located", "forward") for tag in tags)


def _asks_for_motion(tag: Tag, said: str) -> bool:
    """As "we should climb" and "we are going to the barn" do, and "you are drifting" does not."""
    if tag.kind not in VERBS or re.search(
        r"\b(look|see|view)\b|^(get|getting|got|run|running|angle|be)$", tag.text
    ):
        return False
    return _is_imperative(tag) or (tag.is_participle and bool(re.match(r"(i|we) .*ing (to|over) the", said)))
