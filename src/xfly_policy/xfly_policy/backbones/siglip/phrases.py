"""Turns a landmark's phrase into what frames are compared with. An export runs this without torch."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from xfly_policy.backbones.siglip.colour_words import colour_ranges, colours_in

PROMPTS = ("a photo of {}.", "a drone photo of a {} in the distance.")
# A phrase's embedding is taken from the mean of these, which leaves what is particular to it.
ORDINARY = (
    *("trees", "grass", "farmland", "bare earth", "hill", "water", "road", "pavement"),
    *("building", "houses", "factory", "roof", "wall", "tower", "cars", "town"),
)
SKY = ("sky", "clouds")
PROMPT_TOKENS = 64  # the text tower reads its last position, so each prompt is padded to this, as in training
MOST_COLOURS = 4  # that are checked

_RELATION = re.compile(
    r" (?:next to|beside|near|close to|by|behind|in front of|opposite|between|around|surrounded by|beyond"
    r"|across from|(?:to|on) the (?:left|right) of) (?=\S)"
)
_FEATURE = re.compile(r" with (?:the |an? )?(.+)")


class Query(NamedTuple):
    """Float32 arrays whose shapes are the same for every phrase. The finder stacks them into tensors.

    The first three have a row for the thing itself, and one for its neighbour.
    """

    directions: Any  # (2, width): a product with an image's unit embedding is a similarity in percent
    colours: Any  # (2, MOST_COLOURS, 6) ranges; spare rows repeat the others
    colour_named: Any  # (2, 1): 1, or 0 if `colours` means nothing
    neighbour_named: Any  # (1,): 1, or 0 if the second rows mean nothing
    correction: Any  # (width + 1,): weights and a bias that were learned for this landmark, or zeros


def name_of(phrase: str) -> str:
    """What a landmark that was learned is known by. Case, spacing and articles make no difference."""
    return " ".join(word for word in phrase.lower().split() if word not in ("the", "a", "an"))


def things_in(phrase: str) -> list[str]:
    """The thing itself, and any that it is said to be near.

    Asked for "the car park next to the pitch" whole, the model would find the pitch as readily.
    """
    words = " ".join(phrase.lower().split())
    return [re.sub(r"^(?:the|an?) (?=\S)", "", part) for part in _RELATION.split(words)]


class Phrases:
    def __init__(self, embed: Callable[[list[str]], np.ndarray], known: Mapping[str, np.ndarray]) -> None:
        """`embed` gives the (prompts, width) unit embeddings of prompts. `known` has corrections, by name."""
        self._embed, self._known = embed, known
        self._ordinary = self._mean_embedding(_prompts_in_turn(ORDINARY))
        self.sky = self._direction(_prompts_in_turn(SKY))
        self._described = lru_cache(maxsize=4096)(self._describe)

    def query(self, phrase: str) -> Query:
        nothing = np.zeros(len(self._ordinary) + 1, np.float32)
        return Query(*self._described(phrase), self._known.get(name_of(phrase), nothing))

    def _describe(self, phrase: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        subject, *neighbours = things_in(phrase)
        itself = self._appearance(subject)
        neighbour = self._appearance(neighbours[0]) if neighbours else itself
        directions, colours, colour_named = map(np.stack, zip(itself, neighbour, strict=True))
        return directions, colours, colour_named, np.array([bool(neighbours)], np.float32)

    def _appearance(self, thing: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        prompts = [prompt.format(thing) for prompt in PROMPTS]
        if feature := _FEATURE.search(thing):  # what tells it from others of its kind counts once more
            prompts.append(PROMPTS[-1].format(feature[1]))
        colours = colours_in(thing)
        ranges = np.resize(colour_ranges(colours), (MOST_COLOURS, 6))
        return self._direction(prompts), ranges, np.array([bool(colours)], np.float32)

    def _direction(self, prompts: list[str]) -> np.ndarray:
        return 100 * (self._mean_embedding(prompts) - self._ordinary)

    def _mean_embedding(self, prompts: list[str]) -> np.ndarray:
        return self._embed(prompts).mean(axis=0)


def _prompts_in_turn(things: tuple[str, ...]) -> list[str]:
    """One prompt a thing is enough for a mean, and loads twice as fast as both."""
    return [PROMPTS[index % len(PROMPTS)].format(thing) for index, thing in enumerate(things)]
