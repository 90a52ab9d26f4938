"""Builds a bounding volume hierarchy over triangles, by the surface area heuristic."""

import numpy as np
from numba import njit

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.mesh.layout import DEPTH, LEAF, NODE

_BINS = 16  # places at which a split is tried
_FREE_DEPTH = DEPTH - 26  # below it ranges are simply halved, which ends within DEPTH for 2^26 triangles


def build_tree(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (T, 3, 3) triangles, the NODE records, and the order in which their leaves hold the triangles."""
    boxes = np.hstack([triangles.min(axis=1), triangles.max(axis=1)]).astype(np.float32)
    order = np.arange(len(boxes))
    bounds, links = np.empty((2 * len(boxes), 6), np.float32), np.empty((2 * len(boxes), 2), np.uint32)
    count = _build(boxes, order, bounds, links)
    return np.hstack([bounds[:count].view(np.uint32), links[:count]]).view(NODE)[:, 0], order


@cached_njit(nogil=True)
def _build(boxes: np.ndarray, order: np.ndarray, bounds: np.ndarray, links: np.ndarray) -> int:
    """Fill `bounds` and `links`, sort `boxes` and `order` to match, and return the number of nodes."""
    bins = np.empty((_BINS + 1, 6), np.float32)
    costs = np.empty((2, _BINS))
    waiting, count = [(0, 0, len(boxes), 1)], 1
    while waiting:
        node, first, end, depth = waiting.pop()
        _empty(bounds, node)
        for index in range(first, end):
            _grow(bounds, node, boxes, index)
        if end - first <= LEAF:
            links[node, 0], links[node, 1] = first, end - first
            continue
        middle = _split(boxes, order, first, end, bins, costs) if depth < _FREE_DEPTH else first
        if middle == first:
            middle = (first + end) // 2
        links[node, 0], links[node, 1] = count, 0
        waiting.append((count + 1, middle, end, depth + 1))
        waiting.append((count, first, middle, depth + 1))
        count += 2
    return count


@njit
def _split(
    boxes: np.ndarray, order: np.ndarray, first: int, end: int, bins: np.ndarray, costs: np.ndarray
) -> int:
    """Part a range of boxes where rays will pay least. Return where the second part starts, or `first`."""
    axis, least, spread = _widest_spread(boxes, first, end)
    if spread <= 0:
        return first
    per_metre = (_BINS - 0.01) / spread
    counts, cost_below = costs[0], costs[1]
    for slot in range(_BINS):
        counts[slot] = 0
        _empty(bins, slot)
    for index in range(first, end):
        slot = int((_middle(boxes, index, axis) - least) * per_metre)
        counts[slot] += 1
        _grow(bins, slot, boxes, index)

    # The last row of `bins` gathers the others: upwards, and then downwards.
    _empty(bins, _BINS)
    gathered = 0.0
    for slot in range(_BINS):
        gathered += counts[slot]
        _grow(bins, _BINS, bins, slot)
        cost_below[slot] = gathered * _area(bins, _BINS)
    _empty(bins, _BINS)
    gathered, best_slot, best_cost = 0.0, 1, np.inf
    for slot in range(_BINS - 1, 0, -1):
        gathered += counts[slot]
        _grow(bins, _BINS, bins, slot)
        cost = cost_below[slot - 1] + gathered * _area(bins, _BINS)
        if cost < best_cost:
            best_slot, best_cost = slot, cost

    middle = first
    for index in range(first, end):
        if int((_middle(boxes, index, axis) - least) * per_metre) < best_slot:
            order[index], order[middle] = order[middle], order[index]
            for side in range(6):
                boxes[index, side], boxes[middle, side] = boxes[middle, side], boxes[index, side]
            middle += 1
    return middle


@njit
def _widest_spread(boxes: np.ndarray, first: int, end: int) -> tuple[int, float, float]:
    """The axis along which the boxes' middles spread most, where they start on it, and how far they go."""
    widest = (0, 0.0, 0.0)
    for axis in range(3):
        least, most = np.inf, -np.inf
        for index in range(first, end):
            least = min(least, _middle(boxes, index, axis))
            most = max(most, _middle(boxes, index, axis))
        if most - least > widest[2]:
            widest = (axis, least, most - least)
    return widest


@njit(inline="always")
def _middle(boxes: np.ndarray, index: int, axis: int) -> float:
    return 0.5 * (boxes[index, axis] + boxes[index, axis + 3])


@njit(_nrt=False)  # type: ignore[call-overload]
def _empty(boxes: np.ndarray, index: int) -> None:
    for axis in range(3):
        boxes[index, axis], boxes[index, axis + 3] = np.inf, -np.inf


@njit(_nrt=False)  # type: ignore[call-overload]
def _grow(boxes: np.ndarray, index: int, others: np.ndarray, other: int) -> None:
    for axis in range(3):
        boxes[index, axis] = min(boxes[index, axis], others[other, axis])
        boxes[index, axis + 3] = max(boxes[index, axis + 3], others[other, axis + 3])


@njit(_nrt=False)  # type: ignore[call-overload]
def _area(boxes: np.ndarray, index: int) -> float:
    x, y, z = (
        boxes[index, 3] - boxes[index, 0],
        boxes[index, 4] - boxes[index, 1],
        boxes[index, 5] - boxes[index, 2],
    )
    return x * y + y * z + z * x
