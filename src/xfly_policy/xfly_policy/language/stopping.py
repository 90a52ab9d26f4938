"""Tells "stop now" from all else. In doubt it is a stop, since holding harms nothing."""

import re

from xfly_policy.language import lexicon
from xfly_policy.language.phrases import TAGS, PhraseTable, expand
from xfly_policy.language.quantities import read_quantity
from xfly_policy.language.spelling import Word, words_of

LONGEST = 400  # characters that are read; what follows a stop does not undo it

_STOPS = PhraseTable(
    dict.fromkeys(
        expand(
            """stop | stopp | stahp | stp | sto | halt | hover | hold [on | up | it | everything | off |] | wait [up |] | stay
            | remain | pause | freeze | abort | cancel | cease | desist | quit | brake | brakes | whoa | woah | woh | enough
            | terminate | belay | emergency | mayday | estop | e stop | loiter | standby | stand [by | down | still | fast]
            | hang [on | tight | there | in there | out] | sit [tight | still] | [keep | be] [still | steady] | never mind
            | nevermind | nvm | forget [it | that | about it] | scratch that | scrap [that | it] | disregard | no more
            | [that is | that will be] [far | close | high |] enough | that will do | [far | close] enough | call it off
            | [cut | knock] it [out | off] | [kill | end | scrub | abandon | drop] [the | this |] [mission | flight | task]
            | kill it | [hit | slam on | slam | pump | apply | put on] the brakes | all stop | full stop | dead stop
            | come to [a | a complete | a full | a dead | an immediate |] [stop | halt | standstill | hover | rest]
            | bring [it | her | the drone] to a [stop | halt | hover] | position hold | park [it |] | time out | hands off
            | [keep | maintain] [your | the | this | that |] [current |] position | [go | fly] no [further | farther]
            | no [further | farther | moving | movement] | not another [inch | step | meter | metre | move]
            | do not [you |] [move | budge | go anywhere | continue | proceed | do that | do it | do anything]
            | do not [go | fly | move | get | come] [on | any further | any farther | further | any closer | anywhere]
            | do nothing | [look | watch] out | no no | nope | stopping | break off | hover mode"""
        ),
        True,
    )
)
_RETRACTIONS = frozenset(
    {"no", "actually", "oops", "sorry", "nevermind", "never", "cancel", "abort", "scratch"}
)
_LATER = re.compile(  # the stop is at some other place or time
    r"(right |just |directly )?(at|by|near|beside|next to|over|above|in front of|short of|before|outside|behind"
    r"|close to|on top of|alongside) (?!(the|this|that|your) (current|present|same|spot|position|point|height|altitude"
    r"|location|moment)|once|all|you|it |there|here)\w|(when|once|after|as soon as) |(away|clear|below|under|left|right) "
    r"(from|of|the|\d)|sign\b"
)
_MOTIONS = frozenset(lexicon.VERBS) - {"hold"} | {
    "start",
    "home",
    "turn_by",
    "up",
    "down",
    "back",
    "forward",
    "side",
}
_JOINTS = frozenset({".", ",", ";", ":", "!", "?", "and", "then", "but"})


def means_stop(text: str) -> bool:
    words = words_of(text[:LONGEST])
    stopped = moving = retracted = spoken = False
    for joint, part in _parts(words):
        start = _after_chat(part)
        if start == len(part):
            continue
        stop_end = _stop_end(part, start)
        moving |= spoken and not stopped and joint in ("and", "then")  # "..., and stop" follows something
        spoken = True
        outcry = (
            joint not in ("and", "then")
            and set(part[start:]) <= {"wait", "no", "stop"}
            and part[start] == "wait"
        )
        retracted = moving and (retracted or outcry or bool(_RETRACTIONS & set(part[: start + 1])))
        if stop_end and not _LATER.match(" ".join(part[stop_end:]) + " "):
            stopped, moving = stopped or retracted or not moving, moving and not retracted
            if _asks_for_motion(part, _after_stops(part, stop_end), after_stop=True):
                stopped, moving = False, True
        elif stop_end or _asks_for_motion(part, start):
            stopped, moving, retracted = False, True, False
    return stopped or (bool(words) and set(words) - _JOINTS == {"no"})


def _parts(words: list[Word]) -> list[tuple[str, list[Word]]]:
    """The words between joints, each with the joint before it."""
    parts: list[tuple[str, list[Word]]] = [("", [])]
    for word in words:
        if word in _JOINTS:
            parts.append((word, []))
        else:
            parts[-1][1].append(word)
    return parts


def _after_chat(part: list[Word], start: int = 0) -> int:
    while start < len(part) and not _STOPS.longest(part, start)[0]:
        tag, end = TAGS.longest(part, start)
        if (
            not tag
            or tag.kind not in ("chat", "filler", "first")
            or part[start:end] in (["the"], ["a"], ["an"], ["do"], ["make"], ["take"])
        ):
            break
        start = end
    return start


def _after_stops(part: list[Word], start: int) -> int:
    while (start := _after_chat(part, start)) < len(part) and _STOPS.longest(part, start)[0]:
        start = _STOPS.longest(part, start)[1]
    return start


def _stop_end(part: list[Word], start: int) -> int:
    """Where the part's word for stopping ends, or 0. It may follow an outcry, but no article or command."""
    for index in range(start, len(part)):
        stop, end = _STOPS.longest(part, index)
        if stop and (
            index == start or part[index] in ("stop", "halt", "abort", "freeze", "cancel", "hold", "hover")
        ):
            return end
        if part[index] in ("not", "never") or (_asks_for_motion(part, index) and index == start):
            break
        if part[index] in ("the", "a", "that", "bus") and not {"is", "are", "for"} & set(part[:index]):
            break
    return 0


def _asks_for_motion(part: list[Word], start: int, after_stop: bool = False) -> bool:
    """ "Stop turning" does not; "stop turn left" does."""
    if start >= len(part) or (after_stop and part[start].endswith("ing")):
        return False
    tag, end = TAGS.longest(part, start)
    if quantity := read_quantity(part, start)[0]:
        return quantity.kind in ("distance", "angle")
    if part[start] in ("do", "make", "take") and not (tag and end > start + 1):
        return part[start + 1 : start + 2] == ["a"]
    if not tag:
        return False
    if tag.kind == "unsupported":
        return tag.text == "" and part[start] in ("land", "follow", "take", "track")
    if tag.kind == "hold" and _LATER.match(" ".join(part[end:]) + " "):
        return True
    if after_stop:
        return tag.kind in lexicon.VERBS and tag.kind != "hold" and end < len(part)
    if part[start] in ("the", "a", "that", "to", "at", "on"):
        return tag.kind != "here" and not re.search(r"(?<!.that) (is|are) ", " ".join(part))
    return tag.kind in _MOTIONS | {"slight", "to", "at", "after", "before"} and part[start:] != ["right"]
