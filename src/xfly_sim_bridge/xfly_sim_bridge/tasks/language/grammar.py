"""A small generative grammar, expanded in compiled code. `phrases` holds the English.

A rule's text is a list of alternatives:

    a | b          one of them, at random
    3* a           three times as likely
    ~ a            held out: never used in training, and always preferred in held-out phrasing
    [a | b |]      alternatives in place; this one may be empty
    {name}         another rule
    {name_$turn}   the rule whose name holds the current leg's value of a feature
    {+name}        the rule, spoken of the next leg

Every choice draws from a key derived from its place in the parse tree, so a change to one phrase leaves
the rest of the sentence as it was.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.tasks.draws import derive

MAX_CHARACTERS = 400  # a longer sentence is drawn again; this is about 100 word pieces
_END, _CALL = 0, 256  # in `code`, between them lie ASCII characters
_SPACE, _NEWLINE = b" \n"
_CLOSE_UP = tuple(b" ,.;:")  # these swallow a space before them
_RANDOM = -1


class Grammar(NamedTuple):
    rules: np.ndarray  # (R, 3): the deciding feature or _RANDOM; first option; option count. Rule 0 starts.
    options: np.ndarray  # where each alternative starts in `code`, repeated by its weight
    code: np.ndarray  # characters, _END, and _CALL + 2 * rule + (1 for the next leg)


def compile_grammar(
    texts: Mapping[str, str], features: Mapping[str, Sequence[str]], start: str, held_out: bool
) -> Grammar:
    """Tables for the rules that `start` reaches. `features` lists the values that each may take."""
    numbers: dict[str, int] = {}
    rules: list[tuple[int, int, int]] = []
    options: list[int] = []
    code: list[int] = []

    def number(call: str) -> int:
        if call not in numbers:
            numbers[call] = len(rules)
            rules.append((0, 0, 0))
            feature, alternatives = _alternatives(call, texts, features, held_out)
            starts = [offset for weight, text in alternatives for offset in [assemble(text)] * weight]
            rules[numbers[call]] = feature, len(options), len(starts)
            options.extend(starts)
        return numbers[call]

    def assemble(text: str) -> int:
        words: list[int] = []
        for part in _split(text, r"(?=[\[{])|(?<=[\]}])"):
            if part.startswith(("[", "{")):
                call = part.strip("{+}") if part[0] == "{" else part
                words.append(_CALL + 2 * number(call) + part.startswith("{+"))
            else:
                words.extend(part.encode("ascii"))
        code.extend([*words, _END])
        return len(code) - len(words) - 1

    number(start)
    return Grammar(*(np.array(table, np.int64) for table in (rules, options, code)))


def _alternatives(
    call: str, texts: Mapping[str, str], features: Mapping[str, Sequence[str]], held_out: bool
) -> tuple[int, list[tuple[int, str]]]:
    """The feature that decides a rule, and its (weight, text) alternatives."""
    if switch := re.fullmatch(r"(\w*)\$(\w+)", call):
        prefix, feature = switch.groups()
        return list(features).index(feature), [(1, f"{{{prefix}{value}}}") for value in features[feature]]
    kept: dict[bool, list[tuple[int, str]]] = {False: [], True: []}
    for alternative in _split(call[1:-1] if call[0] == "[" else texts[call], r"\|"):
        mark, weight, text = re.findall(r"(?s)^\s*(~?)\s*(?:(\d+)\*)?(.*)", alternative)[0]
        kept[mark == "~"].append((int(weight or 1), " ".join(text.split())))
    return _RANDOM, (held_out and kept[True]) or kept[False]


def _split(text: str, separator: str) -> list[str]:
    """Split wherever the pattern matches outside square brackets."""
    parts, begin = [], 0
    for match in re.finditer(separator, text):
        if text.count("[", 0, match.start()) == text.count("]", 0, match.start()):
            parts.append(text[begin : match.start()])
            begin = match.end()
    return [*parts, text[begin:]]


def expand(grammar: Grammar, features: np.ndarray, keys: np.ndarray) -> str:
    """One line of text for each of N keys, given (N, legs, features) indices of feature values."""
    return _expand_all(*grammar, features, keys).tobytes().decode("ascii")


@cached_njit(nogil=True)
def _expand_all(
    rules: np.ndarray, options: np.ndarray, code: np.ndarray, features: np.ndarray, keys: np.ndarray
) -> np.ndarray:
    text = np.empty(len(keys) * (MAX_CHARACTERS + 2), np.uint8)
    stack = np.empty((64, 3), np.int64)  # place in the code, leg, key
    begin = 0
    for task in range(len(keys)):
        key, end, depth = keys[task], begin, -1
        word = _CALL
        while True:
            if word >= _CALL:
                feature, first, count = rules[(word - _CALL) // 2]
                leg = stack[depth, 1] + word % 2 if depth >= 0 else 0
                own = derive(stack[depth, 2], stack[depth, 0]) if depth >= 0 else key
                choice = own % count if feature == _RANDOM else features[task, leg, feature]
                depth += 1
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = options[first + choice], leg, own
            elif word == _END:
                depth -= 1
                if depth < 0:
                    break
            elif end - begin > MAX_CHARACTERS:
                key, end, depth, word = derive(key, 0), begin, -1, _CALL
                continue
            else:
                if end > begin and text[end - 1] == _SPACE and word in _CLOSE_UP:
                    end -= 1
                if end > begin or word != _SPACE:
                    text[end] = word
                    end += 1
            word = code[stack[depth, 0]]
            stack[depth, 0] += 1
        text[end] = _NEWLINE
        begin = end + 1
    return text[:begin]
