"""Puts planned routes into words: what is said of each landmark, in which style, and how it is typed."""

import re
from collections.abc import Callable
from functools import cache
from typing import Literal

import numpy as np

from xfly_sim_bridge.embedded.city import appearance
from xfly_sim_bridge.embedded.city.scene import Scene
from xfly_sim_bridge.tasks.draws import uniforms
from xfly_sim_bridge.tasks.language import phrases
from xfly_sim_bridge.tasks.language.grammar import Grammar, compile_grammar, expand
from xfly_sim_bridge.tasks.planning.landmarks import COLOUR, DESCRIPTIONS, FACADE, ROOF, SIZE
from xfly_sim_bridge.tasks.planning.legs import CLIMBS
from xfly_sim_bridge.tasks.planning.routes import MAX_LEGS

Phrasing = Literal["train", "held_out"]


def _names(*words: str) -> tuple[str, ...]:
    return tuple(word.replace(" ", "_") for word in words)


FEATURES = {
    "style": ("terse", "plain", "wordy"),
    "length": ("one", "two", "many"),
    "rest": ("last", "more"),
    "move": ("ahead", "turning", "climbing", "both"),
    "next": ("other", "turning"),  # the next leg's move
    "bend": ("straight", "slight", "full"),
    "side": ("left", "right"),
    "climb": CLIMBS,
    "details": ("none", "facade", "roof", "both"),
    "paint": ("unsaid", "said"),
    # A tower and a skyscraper carry their size in the noun; tall and giant say the same by an adjective.
    "size": ("unsaid", "low", "medium", "tall", "giant", "tower", "skyscraper"),
    "colour": _names("unsaid", *appearance.COLOURS),
    "facade": _names("unsaid", *appearance.FACADES),
    "roof": _names(*appearance.ROOFS),
}
STYLE_SHARES = (0.2, 0.55, 0.25)
_BENDS = np.array([0, 1, 2, 1, 2])  # by turn
_SIZES = np.array([(1, 1), (2, 2), (3, 5), (4, 6)])  # by appearance.SIZES, two ways to say it

# (style, description): people nearly always give the colour, and terse ones little else.
_DESCRIPTION_WEIGHTS = np.array(
    [
        [detail ** bits.bit_count() * (40 if bits & COLOUR else 1) for bits in range(DESCRIPTIONS)]
        for detail in (0.125, 0.75, 2.5)
    ]
)


def _tidy(text: str) -> str:
    return ". ".join([sentence[0].upper() + sentence[1:] for sentence in text.split(". ")])


_TYPINGS: tuple[tuple[float, Callable[[str], str]], ...] = (
    (0.55, _tidy),
    (0.13, lambda text: _tidy(text)[:-1]),
    (0.14, lambda text: text[:-1]),
    (0.07, lambda text: _tidy(text).replace(",", " ,").replace(".", " .").replace("-", " - ")),  # as OpenFly
    (0.07, lambda text: text[:-1].replace(",", "").replace("-", " ")),
    (0.03, lambda text: _tidy(text)[:-1] + "!"),
    (0.01, str.upper),
)


def instructions_for(
    scene: Scene, legs: np.ndarray, keys: np.ndarray, phrasing: Phrasing = "train", neat: bool = False
) -> list[str]:
    """A sentence for each of N planned routes. `neat` ones are in plain style, and typed with care."""
    style_draw, typing_draw, *leg_draws = uniforms(keys, 2 + 2 * MAX_LEGS).T
    style = np.ones(len(keys), int) if neat else _pick(np.array(STYLE_SHARES), style_draw)
    typing = _pick(np.array([share for share, _ in _TYPINGS]), typing_draw * (not neat))
    features = _features(
        scene, legs, style[:, None], *np.reshape(leg_draws, (2, MAX_LEGS, len(keys))).swapaxes(1, 2)
    )
    text = re.sub(r"a(?<!\Sa) (?=[aeiou])", "an ", expand(_grammar(phrasing), features, keys))
    return [_TYPINGS[way][1](line) for way, line in zip(typing.tolist(), text.splitlines(), strict=True)]


@cache
def plain_phrase(size: int, colour: int, facade: int, roof: int) -> str:
    """Such as "tall red building with vertical stripes and a dome"."""
    adjective, noun = phrases.PLAIN_SIZES[size]
    details = " and ".join(filter(None, (phrases.PLAIN_FACADES[facade], phrases.PLAIN_ROOFS[roof])))
    return f"{adjective} {appearance.COLOURS[colour]} {noun} with {details}".lstrip()


@cache
def _grammar(phrasing: Phrasing) -> Grammar:
    return compile_grammar(phrases.RULES, FEATURES, "instruction", held_out=phrasing == "held_out")


def _pick(weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The index along the weights' last axis that each uniform draw picks."""
    reached = np.cumsum(weights, axis=-1)
    return (reached > draws[..., None] * reached[..., -1:]).argmax(axis=-1)


def _features(
    scene: Scene, legs: np.ndarray, style: np.ndarray, description_draw: np.ndarray, size_draw: np.ndarray
) -> np.ndarray:
    """(N, MAX_LEGS, features) indices into the values of FEATURES."""
    bits = np.arange(DESCRIPTIONS)
    allowed = (legs["unambiguous"][..., None] >> bits) & (bits & ~legs["evident"][..., None] == 0)
    said = _pick(_DESCRIPTION_WEIGHTS[style] * allowed, description_draw)
    size, colour, facade, roof = (said & bit > 0 for bit in (SIZE, COLOUR, FACADE, ROOF))
    building = legs["building"]
    count = (legs["run"] > 0).sum(axis=1, keepdims=True)
    move = (legs["turn"] > 0) + 2 * (legs["climb"] > 0)
    values = {
        "style": style,
        "length": np.minimum(count - 1, 2),
        "rest": np.arange(MAX_LEGS) < count - 1,
        "move": move,
        "next": np.roll(move, -1, axis=1) == 1,
        "bend": _BENDS[legs["turn"]],
        "side": legs["bearing"] < 0,
        "climb": legs["climb"],
        "details": facade + 2 * roof,
        "paint": colour,
        "size": size * _SIZES[scene.size[building], (size_draw < 0.45).astype(int)],
        "colour": colour * (1 + scene.colour[building]),
        "facade": facade * (1 + scene.facade[building]),
        "roof": scene.roof[building],
    }
    return np.stack(np.broadcast_arrays(*(values[name] for name in FEATURES)), axis=-1).astype(np.int8)
