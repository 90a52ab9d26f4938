"""What can be said about a building. A scene stores indices into these tuples."""

import numpy as np

PAINTS = {
    "grey": (134, 136, 140),
    "white": (246, 246, 244),
    "beige": (222, 196, 150),
    "brown": (122, 76, 44),
    "black": (30, 30, 34),
    "red": (208, 34, 34),
    "orange": (250, 128, 20),
    "yellow": (250, 222, 36),
    "green": (40, 160, 72),
    "blue": (40, 98, 220),
    "purple": (130, 56, 188),
    "pink": (252, 140, 190),
}
COLOURS = tuple(PAINTS)
COLOUR_SHARES = (0.12, 0.12, 0.12, 0.10, 0.08, 0.08, 0.06, 0.06, 0.06, 0.08, 0.06, 0.06)

FACADES = ("plain", "window grid", "vertical stripes", "horizontal bands", "glass", "arched windows")
FACADE_SHARES = (0.10, 0.24, 0.17, 0.17, 0.16, 0.16)
PLAIN, WINDOW_GRID, VERTICAL_STRIPES, HORIZONTAL_BANDS, GLASS, ARCHED_WINDOWS = range(len(FACADES))

ROOFS = ("none", "antenna", "water tank", "dome")
ROOF_SHARES = (0.46, 0.18, 0.18, 0.18)
BARE, ANTENNA, WATER_TANK, DOME = range(len(ROOFS))

SIZES = ("low", "medium", "tall", "skyscraper")
SIZE_LIMITS = (22.0, 45.0, 80.0)  # metres of height at which the next size begins


def size_of(height: np.ndarray) -> np.ndarray:
    return np.searchsorted(SIZE_LIMITS, height, side="right")


def shades_of(colour: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """(B, 3) RGB: each building's own shade, near enough to its colour to keep the name."""
    paint = np.array(list(PAINTS.values()))[colour]
    brightness = random.uniform(0.93, 1.05, (len(colour), 1))
    return np.clip(paint * brightness + random.uniform(-4, 4, paint.shape), 0, 255)
