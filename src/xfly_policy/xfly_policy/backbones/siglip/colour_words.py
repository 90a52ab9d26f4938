"""The colours that a phrase can name."""

import re

import numpy as np

# Each colour's middle hue and how far to each side it reaches, in degrees, then its least and greatest
# chroma and brightness. They are wide, for light, haze and weathering, and they overlap as the words do.
_RANGES = {
    "red": (0, 28, 0.14, 1, 0.2, 1),
    "orange": (24, 18, 0.22, 1, 0.45, 1),
    "brown": (22, 28, 0.05, 0.45, 0.12, 0.7),
    "beige": (38, 25, 0.05, 0.3, 0.5, 1),
    "yellow": (52, 16, 0.2, 1, 0.5, 1),
    "green": (120, 62, 0.06, 1, 0.12, 1),
    "turquoise": (180, 28, 0.12, 1, 0.35, 1),
    "blue": (212, 35, 0.14, 1, 0.22, 1),
    "purple": (280, 38, 0.1, 1, 0.2, 1),
    "pink": (340, 35, 0.1, 1, 0.5, 1),
    "white": (0, 180, 0, 0.13, 0.68, 1),
    "grey": (0, 180, 0, 0.11, 0.25, 0.8),
    "black": (0, 180, 0, 0.14, 0, 0.4),
}
_ALIASES = {
    "gray": "grey",
    "silver": "grey",
    "dark": "black",
    "gold": "yellow",
    "golden": "yellow",
    "cream": "beige",
    "tan": "beige",
    "violet": "purple",
    "teal": "turquoise",
    "cyan": "turquoise",
}


def colours_in(phrase: str) -> list[str]:
    """ "Dark" is a colour in "dark roof", but not in "dark red roof"."""
    words = [_ALIASES.get(word, word) for word in re.findall(r"[a-z]+", phrase.lower())]
    shaded = [
        word == "black" and after in _RANGES for word, after in zip(words, [*words[1:], ""], strict=False)
    ]
    return [word for word, skip in zip(words, shaded, strict=True) if word in _RANGES and not skip]


def colour_ranges(colours: list[str]) -> np.ndarray:
    """(colours, 6)."""
    return np.array([_RANGES[colour] for colour in colours], np.float32)
