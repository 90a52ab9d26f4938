"""Turns a landmark's phrase into what frames are compared with."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_policy.backbones.siglip.colours import colours_in

PROMPTS = ("a photo of {}.", "a drone photo of a {} in the distance.")
# A phrase's embedding is taken from the mean of these, which leaves what is particular to it.
ORDINARY = (
    *("trees", "grass", "farmland", "bare earth", "hill", "water", "road", "pavement"),
    *("building", "houses", "factory", "roof", "wall", "tower", "cars", "town"),
)
SKY = ("sky", "clouds")
PROMPT_TOKENS = (
    64  # the text tower reads its last position, so every prompt is padded to this, as in training
)

_RELATION = re.compile(
    r" (?:next to|beside|near|close to|by|behind|in front of|opposite|between|around|surrounded by|beyond"
    r"|across from|(?:to|on) the (?:left|right) of) (?=\S)"
)
_FEATURE = re.compile(r" with (?:the |an? )?(.+)")


class Query(NamedTuple):
    direction: Tensor  # (width,): its product with an image's unit embedding is a similarity in percent
    colours: list[str]


def subject_of(phrase: str) -> str:
    """The thing itself. The model would find the pitch as readily in "the car park next to the pitch"."""
    words = " ".join(phrase.lower().split())
    return re.sub(r"^(?:the|an?) (?=\S)", "", _RELATION.split(words)[0])


class Phrases:
    """The text tower stays on the CPU, and mapped from its file: only a few rows of its table are read."""

    def __init__(self, text_tower: Any, tokenizer: Any, device: torch.device) -> None:
        self._tower = text_tower
        self._tokenizer = tokenizer
        self._device = device
        self._ordinary = self._mean_embedding(_prompts_in_turn(ORDINARY))
        self.sky = self._direction(_prompts_in_turn(SKY))
        self.query = lru_cache(maxsize=4096)(self._query)

    def _query(self, phrase: str) -> Query:
        subject = subject_of(phrase)
        prompts = [prompt.format(subject) for prompt in PROMPTS]
        if feature := _FEATURE.search(subject):  # what tells it from its neighbours counts once more
            prompts.append(PROMPTS[-1].format(feature[1]))
        return Query(self._direction(prompts), colours_in(subject))

    def _direction(self, prompts: list[str]) -> Tensor:
        return 100 * (self._mean_embedding(prompts) - self._ordinary)

    def _mean_embedding(self, prompts: list[str]) -> Tensor:
        tokens = self._tokenizer(
            prompts,
            padding="max_length",
            max_length=PROMPT_TOKENS,
            truncation=True,
            split_special_tokens=True,
        ).input_ids
        embeddings = self._tower(torch.tensor(tokens)).pooler_output
        return F.normalize(embeddings, dim=-1).mean(dim=0).to(self._device)


def _prompts_in_turn(things: tuple[str, ...]) -> list[str]:
    """One prompt a thing is enough for a mean, and loads twice as fast as both."""
    return [PROMPTS[index % len(PROMPTS)].format(thing) for index, thing in enumerate(things)]
