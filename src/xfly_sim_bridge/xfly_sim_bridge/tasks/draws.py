"""Random draws that are pure functions of an integer key.

Nothing has state, so a task depends only on its own key: not on the machine, the NumPy version, the
number of threads, or how many other tasks were asked for.
"""

import numpy as np

from xfly_core.compiled import cached_njit


@cached_njit()
def derive(key: int, branch: int) -> int:
    """A new non-negative key for each branch of a key (SplitMix64)."""
    bits = np.uint64(key) + (np.uint64(branch) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1)))


@cached_njit()
def uniform(key: int, branch: int) -> float:
    """A number in [0, 1)."""
    return (derive(key, branch) >> 10) / 2.0**53


@cached_njit()
def weighted(weights: np.ndarray, draw: float) -> int:
    """The index that a uniform draw picks, in proportion to the weights; -1 if all are zero."""
    total = 0.0
    for weight in weights:
        total += weight
    left = draw * total
    for index in range(len(weights)):
        left -= weights[index]
        if left < 0:
            return index
    return -1


@cached_njit()
def derive_each(key: int, branches: np.ndarray) -> np.ndarray:
    keys = np.empty_like(branches)
    for index, branch in enumerate(branches):
        keys[index] = derive(key, branch)
    return keys


@cached_njit()
def uniforms(keys: np.ndarray, count: int) -> np.ndarray:
    """(N, count) numbers in [0, 1) for N keys."""
    draws = np.empty((len(keys), count))
    for row, key in enumerate(keys):
        for column in range(count):
            draws[row, column] = uniform(key, column)
    return draws
