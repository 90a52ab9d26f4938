"""Divides blocks into lots, and puts a building on most of them."""

import numpy as np
from numpy.random import RandomState

from xfly_sim_bridge.embedded.city.outlines import Outlines, walls_of

HEIGHTS = np.array([(8, 18), (26, 40), (50, 72), (88, 125)])  # metres, by appearance.SIZES


def _shape(*rings: list[tuple[float, float]]) -> np.ndarray:
    return walls_of(*map(np.array, rings))


_SQUARE: list[tuple[float, float]] = [(0, 0), (1, 0), (1, 1), (0, 1)]
# Footprints in the unit square, with how often each fills a lot and a whole block.
SHAPES = (
    (_shape(_SQUARE), 0.58, 0.15),
    (_shape([(0, 0), (1, 0), (1, 0.55), (0.55, 0.55), (0.55, 1), (0, 1)]), 0.13, 0.15),
    (_shape([(0, 0), (1, 0), (1, 1), (0.7, 1), (0.7, 0.5), (0.3, 0.5), (0.3, 1), (0, 1)]), 0.06, 0.2),
    (
        _shape([(0, 0), (1, 0), (1, 0.5), (0.75, 0.5), (0.75, 1), (0.25, 1), (0.25, 0.5), (0, 0.5)]),
        0.05,
        0.05,
    ),
    (_shape([(0.3, 0), (0.7, 0), (1, 0.3), (1, 0.7), (0.7, 1), (0.3, 1), (0, 0.7), (0, 0.3)]), 0.08, 0),
    (_shape([(0, 0), (1, 0), (1, 0.55), (0.55, 1), (0, 1)]), 0.06, 0.05),
    (_shape([(0, 0), (1, 0), (0.75, 1), (0.25, 1)]), 0.04, 0),
    (_shape(_SQUARE, [(0.25, 0.28), (0.25, 0.72), (0.75, 0.72), (0.75, 0.28)]), 0, 0.4),
)


def within(quads: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The (N, K, 2) points at unit coordinates (N or 1, K) of (N, 4, 2) quadrilaterals."""
    a, b, c, d = np.moveaxis(quads[:, :, None], 1, 0)
    u, v = u[..., None], v[..., None]
    return (a + (b - a) * u) * (1 - v) + (d + (c - d) * u) * v


def sides_of(quads: np.ndarray) -> np.ndarray:
    """(N, 4, 2) quadrilaterals to their (N * 4, 4) walls."""
    return np.concatenate([quads, np.roll(quads, -1, axis=1)], axis=2).reshape(-1, 4)


def inset(quads: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """Move each side of (N, 4, 2) anticlockwise quadrilaterals inward by its (N, 4) margin."""
    after = np.roll(quads, -1, axis=1) - quads
    after /= np.linalg.norm(after, axis=2, keepdims=True)
    before = np.roll(after, 1, axis=1)
    sine = before[..., :1] * after[..., 1:] - before[..., 1:] * after[..., :1]
    return quads + (after * np.roll(margin, 1, axis=1)[..., None] - before * margin[..., None]) / sine


def build_on(blocks: np.ndarray, random: RandomState) -> tuple[Outlines, np.ndarray]:
    """Footprints and heights for (N, 4, 2) blocks."""
    plots, whole = _plots(blocks, random)
    shapes, on_lot, on_block = zip(*SHAPES, strict=True)
    choices = (random.choice(len(shapes), len(plots), p=shares) for shares in (on_block, on_lot))
    shape = np.where(whole, *choices)
    quarter_turns = random.randint(4, size=(len(plots), 1), dtype=np.int32)
    plots = np.take_along_axis(plots, ((np.arange(4) + quarter_turns) % 4)[..., None], axis=1)
    polygons: list[np.ndarray] = []
    for index, walls in enumerate(shapes):
        u, v = walls.reshape(1, -1, 2).transpose(2, 0, 1)
        polygons.extend(within(plots[shape == index], u, v).reshape(-1, len(walls), 4))
    height = heights(plots.mean(axis=1), whole, random)
    return Outlines.of(polygons), height[np.argsort(shape, kind="stable")]


def _plots(blocks: np.ndarray, random: RandomState) -> tuple[np.ndarray, np.ndarray]:
    """The (B, 4, 2) quadrilaterals that buildings fill, and which of them take a whole block."""
    side = np.linalg.norm(np.roll(blocks, -1, axis=1) - blocks, axis=2)
    span = np.minimum(side[:, :2], side[:, 2:])  # (N, 2) metres along u and v
    whole = (random.random_sample(len(blocks)) < 0.14) & (span.min(axis=1) > 40) & (span.max(axis=1) < 105)
    divisions = np.maximum(np.rint(span / random.uniform(32, 50, span.shape)).astype(int), 1)
    divisions[whole] = 1
    count = divisions.prod(axis=1)
    block = np.repeat(np.arange(len(blocks)), count)
    number = np.arange(len(block)) - (np.cumsum(count) - count)[block]
    span, divisions, whole = span[block], divisions[block], whole[block]
    position = np.stack(np.divmod(number, divisions[:, 1]), axis=1)
    terraced = (random.random_sample(len(blocks)) < 0.2)[block, None]  # neighbours almost touch
    setbacks = np.where(terraced, 0.1, 1) * random.uniform(1.5, 7, (2, len(block), 2))
    low, high = position / divisions + setbacks[0] / span, (position + 1) / divisions - setbacks[1] / span
    u = np.stack([low[:, 0], high[:, 0], high[:, 0], low[:, 0]], axis=1)
    v = np.stack([low[:, 1], low[:, 1], high[:, 1], high[:, 1]], axis=1)
    built = (((high - low) * span).min(axis=1) > 13) & (whole | (random.random_sample(len(block)) < 0.93))
    return within(blocks[block], u, v)[built], whole[built]


def heights(position: np.ndarray, whole: np.ndarray, random: RandomState) -> np.ndarray:
    """Towers stand everywhere but on whole blocks, and more thickly in some quarters."""
    waves = random.uniform(-1 / 220, 1 / 220, (3, 2))
    phase = random.uniform(0, 2 * np.pi, 3)
    downtown = 1 + 0.2 * np.sin((position[:, None] * waves).sum(axis=2) + phase).sum(axis=1)
    share_above = downtown[:, None] * (0.42, 0.22, 0.055)  # of each size but the last
    size = (random.random_sample((len(position), 1)) < share_above).sum(axis=1)
    size[whole] = np.minimum(size[whole], 1)
    return np.round(random.uniform(*HEIGHTS[size].T), 1)
