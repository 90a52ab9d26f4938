"""Tells "stop now" from all else. In doubt it is a stop, since holding harms nothing."""

import re
from collections.abc import Sequence
from dataclasses import replace

from xfly_policy.language.phrases import BUILDING, STOPS, TAGS, VERBS, kinds
from xfly_policy.language.quantities import read_quantity
from xfly_policy.language.spelling import words_of

LONGEST = 2000  # characters that are read

_PLAIN_STOPS = kinds("stop halt abort freeze cancel hold hover")  # these count in mid-sentence too
_RETRACTIONS = kinds("no actually oops sorry nevermind never cancel abort scratch")
_JOINTS = kinds(". , ; : ! ? and then but")
_ARTICLES = kinds("the a an that")
_MOTIONS = VERBS - {"hold"} | kinds("start home turn_by up down back forward side slight to at after before")
_LEAD_IN = re.compile(r"(?i)\b(go ahead|go on|try|slow down|ease (off|up)|pull up)(,| and) ")
_OUTCRY = re.compile(r"(oh |please )?(no|cut|right stop|do not|do not (go|fly))( please)?")
_STILLNESS = re.compile(  # "bring the aircraft to a standstill", "keep yourself stationary"
    r"""((?!(not|never|to|toward|towards|over|past|around|at|left|right|up|down|forward|back|\d+)\b)\w+\ )*
        ((to|into|in|on)\ (an?\ ((?!bus|tram|truck|rest|train|pit)\w+\ )?)?
                (stop|halt|hover|standstill|hold|pause)
            |stationary|motionless|immobile|in\ place|in\ one\ (place|spot))
        (\ (please|now|here|there|right|for|me|a|bit|moment|immediately|at|once))*""",
    re.VERBOSE,
)
_ELSEWHERE = re.compile(  # the stop is at some other place or time
    r"""(for\ (me|us)\ |yourself\ |(your\ )?position\ |still\ |steady\ )?(right\ |just\ |directly\ )?
        (at|by|near|beside|next\ to|over|above|in\ front\ of|short\ of|outside|behind|close\ to
            |on\ top\ of|alongside)\ (?!((the|this|that|your)\ )?(current|present|same|spot|position|point
            |height|altitude|location|moment|level|instant|very|place|exact|ground)
            |(once|all|you|it|there|here)\b)\w
        |(when|once|after|as\ soon\ as)\b
        |(away|clear|below|under|left|right|out|off|within|with|inside)\ (from|of|the|that|\d+)\b
        |sign\b|on\ (his|her|its|their|the\ \w+'s)\b""",
    re.VERBOSE,
)


def means_stop(text: str) -> bool:
    """A stop counts if nothing is asked for after it, and whatever came before it is taken back."""
    words = words_of(_LEAD_IN.sub("", text[:LONGEST]))
    stopped = asked = retracted = spoken = False
    for joint, part in _parts(words):
        if not (words_left := _without_chat(part)):
            retracted |= asked and not _RETRACTIONS.isdisjoint(part)
            continue
        if (
            stopped and part[0] in ("i", "we") and {"look", "see"} & set(part)
        ):  # "I need to look at something"
            continue
        continues = joint in ("and", "then")
        asked |= continues and spoken and not stopped  # "..., and stop"
        retracted |= asked and (joint == "!" or _retracts(part, words_left, continues))
        spoken, rest = True, _after_stop(words_left)
        cancels = words_left[0] in ("cancel", "abort")  # what follows is then what to cancel
        if _asks_for_motion(words_left) if rest is None else not cancels and _goes_on_after_stop(rest):
            stopped, asked, retracted = False, True, False
        elif rest is not None and (retracted or not asked):
            stopped, asked = True, False
    return stopped or bool(_OUTCRY.fullmatch(" ".join(word for word in words if word not in _JOINTS)))


def _parts(words: Sequence[str]) -> list[tuple[str, list[str]]]:
    """The words between joints, each with the joint before it."""
    parts: list[tuple[str, list[str]]] = [("", [])]
    for word in words:
        if word in _JOINTS:
            parts.append((word, []))
        else:
            parts[-1][1].append(word)
    return parts


def _without_chat(words: list[str]) -> list[str]:
    while words and not STOPS.longest(words, 0)[0]:
        tag, end = TAGS.longest(words, 0)
        telling = end == 1 and words[0] in _ARTICLES | {"do", "make", "take", "for"} and words[1:2] != ["now"]
        if not tag or tag.kind not in ("chat", "filler", "first", "correction") or telling:
            break
        words = words[end:]
    return words


def _retracts(part: list[str], words_left: list[str], continues: bool) -> bool:
    opening = part[: len(part) - len(words_left) + 1]
    outcry = words_left[0] == "wait" and set(words_left) <= {"wait", "no", "stop"} and not continues
    return outcry or not _RETRACTIONS.isdisjoint(opening)


def _after_stop(words: list[str]) -> list[str] | None:
    """What follows the word for stopping. An outcry may come before it, but no command, "not" or article."""
    if _STILLNESS.fullmatch(" ".join(words)) and not _is_a_turn(words):
        return []
    for index, word in enumerate(words):
        stop, end = STOPS.longest(words, index)
        if stop and (index == 0 or word in _PLAIN_STOPS):
            return words[end:]
        outcry = not {"is", "are", "for", "said"}.isdisjoint(words[: index + 2])
        names_a_thing = word in ("bus", "non") or (word in _ARTICLES | {"next"} and not outcry)
        if names_a_thing or word in ("not", "never") or (index == 0 and _asks_for_motion(words)):
            break
    return None


def _goes_on_after_stop(rest: list[str]) -> bool:
    """As "stop at the barn" and "stop turn left" do, and "stop turning" does not."""
    if _ELSEWHERE.match(" ".join(rest) + " "):
        return True
    while (rest := _without_chat(rest)) and STOPS.longest(rest, 0)[0]:
        rest = rest[STOPS.longest(rest, 0)[1] :]
    if not rest or rest[0].endswith("ing"):
        return False
    tag, end = TAGS.longest(rest, 0)
    return _is_measure(rest) or (tag is not None and tag.kind in VERBS - {"hold"} and end < len(rest))


def _asks_for_motion(words: list[str]) -> bool:
    tag, end = TAGS.longest(words, 0)
    if re.match(r"\w+ (?!you|that|it)(\w+ )?(is|was|are|looks)\b|.*\bthere (is|are) ", " ".join(words)):
        return False  # "left side is too close"
    if words[0] in ("do", "make", "take") and end == 1:
        return words[1:2] == ["a"]
    if words[0] in _ARTICLES:  # "the red building, stop" is a route, and "the power lines, stop" a warning
        return len(words) > 2 and bool(BUILDING.search(" ".join(words)))
    if words[0] in ("to", "at", "on"):
        return tag is None or tag.kind != "here"
    if tag and tag.kind == "hold":
        return bool(_ELSEWHERE.match(" ".join(words[end:]) + " "))
    if words[0] in ("land", "follow") or _is_measure(words):
        return True
    return (
        tag is not None
        and tag.kind in _MOTIONS
        and not replace(tag, text=words[0]).is_participle
        and words != ["right"]
    )


def _is_a_turn(words: list[str]) -> bool:
    tags = (TAGS.longest(words, start)[0] for start in range(len(words)))
    return any(tag and tag.kind in ("turn", "turn_by", "circle") for tag in tags)


def _is_measure(words: list[str]) -> bool:
    quantity = read_quantity(words, 0)[0]
    return quantity is not None and quantity.kind in ("distance", "angle")
