"""How much each thing looks like the one that was named, and how the maps of a scene err.

A likeness is the logit of a match, for a thing that fills the middle of a frame. The ranges cover the
statistics of real maps on the benchmark's `tune` sites, and reach somewhat beyond them.
"""

from typing import Any

import numpy as np
from numpy.random import normal, random, uniform

from xfly_core.compiled import cached_njit

LOOKALIKES = 4  # the first things: the landmark, and decoys
STYLE = np.dtype(
    [
        ("background", "f4"),  # the likeness of plain ground
        ("blotches", "f4"),  # how far likeness varies from place to place
        ("flicker", "f4"),  # of one thing, from frame to frame
        ("speckle", "f4"),  # and from cell to cell
        ("smallness", "f4"),  # the share of its likeness that a thing loses by filling only one cell
        ("patchiness", "f4"),  # how much of it is missed, in some parts of a thing
        ("halo", "f4"),  # the share of it that is lent to what shows around it
        ("spread", "f4"),  # cells over which a thing's match bleeds
        ("sky_noise", "f4"),
        ("haze", "f4"),  # metres from where the ground passes for sky
        ("contrast", "f4"),  # of the surfaces' colours
    ]
)


@cached_njit()
def draw_likenesses(style: Any, things: np.ndarray, absent: bool) -> None:
    style.background = normal(-5.3 if absent else -5.1, 1.4)
    style.blotches = uniform(0.2, 0.8)
    style.flicker = uniform(0.5, 1.3)
    style.speckle = uniform(0.25, 0.8)
    style.smallness = uniform(0.05, 0.65)
    style.patchiness = uniform(0.1, 0.5)
    style.halo = uniform(0.05, 0.5)
    style.spread = uniform(1.0, 1.8)
    style.sky_noise = 2 * random() ** 2
    style.haze = 400 * 3 ** random()
    style.contrast = uniform(0.1, 0.5)
    # Where a thing is, there are more often others of its kind.
    confusion = uniform(0.3, 1.2)
    decoys = 1.2 if absent else 2.5
    for index, thing in enumerate(things):
        lead = confusion * normal(0.2, 1)
        if 0 < index < LOOKALIKES:
            lead += decoys * np.random.exponential()
        thing.likeness = min(style.background + lead, normal(2.5, 1.3))
        thing.likeness_when_near = thing.likeness + normal(-0.2, 0.6)
    if not absent:
        things[0].likeness = max(normal(1.5, 2.0) + 0.25 * (style.background + 5.1), style.background + 1)
        things[0].likeness_when_near = things[0].likeness + normal(0.2, 0.8)
