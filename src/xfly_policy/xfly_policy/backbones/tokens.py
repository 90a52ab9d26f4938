"""From instructions to tokens. An export runs this without torch."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from xfly_core.errors import require
from xfly_policy.config import MAX_INSTRUCTION_TOKENS

if TYPE_CHECKING:
    from tokenizers import Tokenizer

MAX_INSTRUCTION_CHARACTERS = 20 * MAX_INSTRUCTION_TOKENS  # refused without tokenising


def checked_tokens(
    instructions: Sequence[str], encode: Callable[[list[str]], list[list[int]]]
) -> list[list[int]]:
    """An instruction that is empty or too long is refused, never cut."""
    limit = f"the limit is {MAX_INSTRUCTION_TOKENS} tokens"
    for text in instructions:
        require(text.strip(), "the instruction is empty")
        require(
            len(text) <= MAX_INSTRUCTION_CHARACTERS, f"the instruction has {len(text)} characters; {limit}"
        )
    tokens = encode(list(instructions))
    longest = max(map(len, tokens))
    require(longest <= MAX_INSTRUCTION_TOKENS, f"the instruction has {longest} tokens; {limit}")
    return tokens


def word_tokens(instructions: Sequence[str], tokenizer: "Tokenizer") -> list[list[int]]:
    def encode(texts: list[str]) -> list[list[int]]:
        return [each.ids for each in tokenizer.encode_batch(texts, add_special_tokens=False)]

    tokenizer.encode_special_tokens = True  # markers typed into an instruction stay text
    return checked_tokens(instructions, encode)


def phrase_tokens(instructions: Sequence[str]) -> list[list[int]]:
    """The bytes of each landmark's phrase, which the finder reads in its own way."""
    return [list(_phrase(instruction).encode()) for instruction in instructions]


def phrase_from(tokens: list[int]) -> str:
    return bytes(tokens).decode()


@functools.lru_cache(maxsize=4096)
def _phrase(instruction: str) -> str:
    from xfly_policy.language.planner import landmark_of  # its dictionary takes a while to load

    return landmark_of(instruction)
