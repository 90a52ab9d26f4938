"""How much each thing looks like the one that was named, and how the maps of a scene err.

A likeness is the logit of a match, for a thing that fills several cells.
"""

from typing import Any

import numpy as np
from numpy.random import normal, random, uniform

from xfly_core.compiled import cached_njit

STYLE = np.dtype(
    [
        ("background", "f4"),  # the likeness of plain ground
        ("blotches", "f4"),  # how far likeness varies from place to place
        ("flicker", "f4"),  # of one thing, from frame to frame
        ("speckle", "f4"),  # and from cell to cell
        ("smallness", "f4"),  # what is lost by a thing that fills only one cell
        ("spread", "f4"),  # cells over which a thing's match bleeds
        ("sky_noise", "f4"),
        ("contrast", "f4"),  # of the surfaces' colours
    ]
)


@cached_njit()
def draw_likenesses(style: Any, things: np.ndarray, absent: bool) -> None:
    style.background = uniform(-7, -4)
    style.blotches = uniform(0.3, 1.3)
    style.flicker = uniform(0.4, 1.4)
    style.speckle = uniform(0.2, 0.8)
    style.smallness = uniform(0.5, 2.5)
    style.spread = uniform(1.0, 2.0)
    style.sky_noise = 2 * random() ** 2
    style.contrast = uniform(0.1, 0.5)
    confusion = uniform(0.6, 1.8)
    for thing in things:
        thing.likeness = style.background + confusion * normal(0.2, 1)
        thing.likeness_when_near = thing.likeness + normal(-0.2, 0.8)
    if not absent:
        things[0].likeness = normal(0.3, 1.4)
        things[0].likeness_when_near = things[0].likeness + normal(0.2, 0.9)
