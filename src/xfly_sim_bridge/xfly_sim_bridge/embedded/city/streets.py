"""Street plans. Each is a lattice of junctions around the origin, and a width for each of its lines."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

REACH = 1800.0  # metres that a plan covers each way


class Blocks(NamedTuple):
    corners: np.ndarray  # (N, 4, 2), anticlockwise, at the middle of junctions
    street: np.ndarray  # (N, 4): the width of the street from each corner to the next


def grid(random: RandomState) -> Blocks:
    """Straight streets at right angles."""
    return _blocks(*_lattice(random), random)


def skewed(random: RandomState) -> Blocks:
    """Districts of a few blocks each way, whose streets meet at their own angles."""
    x, y = _lattice(random)

    def zigzag(lines: np.ndarray) -> np.ndarray:
        slopes = np.repeat(random.uniform(-0.4, 0.4, len(lines)), 4)[: len(lines)]
        offsets = np.cumsum(slopes * np.diff(lines, prepend=lines[0]))
        return offsets - offsets[len(lines) // 2]

    return _blocks(x + zigzag(y[0])[None, :], y + zigzag(x[:, 0])[:, None], random)


def warped(random: RandomState) -> Blocks:
    """Winding streets."""
    x, y = _lattice(random)
    scale, phase = random.uniform(130, 220, 2), random.uniform(0, 2 * np.pi, 2)
    east = 0.42 * scale[0] * np.sin((y + 0.3 * x) / scale[0] + phase[0])
    north = 0.42 * scale[1] * np.sin((x - 0.3 * y) / scale[1] + phase[1])
    return _blocks(x + east, y + north, random)


def radial(random: RandomState) -> Blocks:
    """Rings and spokes around a square. The spokes double as the rings grow."""
    radii = 110 + np.cumsum(np.r_[0, random.uniform(80, 125, 15)])
    ring_widths = _street_widths(len(radii), random)
    spoke_widths = _street_widths(128, random)
    corners: list[np.ndarray] = []
    street = []
    for ring in range(len(radii) - 1):
        spokes = int(min(128, 2 ** np.ceil(np.log2(2 * np.pi * radii[ring] / 130))))
        ends = _directions(spokes)
        inner = radii[ring] * ends
        if corners and len(corners[-1]) < spokes:  # new spokes start on the ring's straight sides
            inner[1::2] = (inner[0::2] + np.roll(inner[0::2], -1, axis=0)) / 2
        outer, widths = radii[ring + 1] * ends, spoke_widths[:: 128 // spokes]
        corners.append(np.stack([inner, outer, np.roll(outer, -1, axis=0), np.roll(inner, -1, axis=0)], 1))
        sides = widths, ring_widths[ring + 1], np.roll(widths, -1), ring_widths[ring]
        street.append(np.stack(np.broadcast_arrays(*sides), axis=1))
    return Blocks(np.concatenate(corners), np.concatenate(street))


PLANS: dict[str, Callable[[RandomState], Blocks]] = {
    plan.__name__: plan for plan in (grid, skewed, warped, radial)
}


def _directions(count: int) -> np.ndarray:
    angle = np.arange(count) * 2 * np.pi / count
    return np.stack([np.cos(angle), np.sin(angle)], axis=1)


def _street_widths(count: int, random: RandomState) -> np.ndarray:
    return random.choice([10.0, 14.0, 22.0], count, p=[0.4, 0.4, 0.2])


def _lattice(random: RandomState) -> tuple[np.ndarray, np.ndarray]:
    def lines(shortest: float, longest: float) -> np.ndarray:
        positions = np.cumsum(random.uniform(shortest, longest, int(2 * REACH / shortest))) - REACH
        return positions[positions < REACH]

    x, y = np.meshgrid(lines(85, 150), lines(70, 115), indexing="ij")
    return x, y


def _blocks(x: np.ndarray, y: np.ndarray, random: RandomState) -> Blocks:
    at = np.stack([x, y], axis=-1)
    corners = np.stack([at[:-1, :-1], at[1:, :-1], at[1:, 1:], at[:-1, 1:]], axis=2)
    avenues, streets = _street_widths(len(x), random)[:, None], _street_widths(x.shape[1], random)[None, :]
    street = np.stack(np.broadcast_arrays(streets[:, :-1], avenues[1:], streets[:, 1:], avenues[:-1]), axis=2)
    return Blocks(corners.reshape(-1, 4, 2), street.reshape(-1, 4))
