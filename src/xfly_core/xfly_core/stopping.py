"""From each decision's chance of STOP to where a flight ends."""

import numpy as np


def sigmoid(logit: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logit))


def first_stop(stop_probability: np.ndarray) -> np.ndarray:
    """(..., D) chances of STOP to (..., D + 1) chances of first stopping there, or last, of never."""
    ones = np.ones((*stop_probability.shape[:-1], 1))
    still_flying = np.concatenate([ones, np.cumprod(1 - stop_probability, axis=-1)], axis=-1)
    return still_flying * np.concatenate([stop_probability, ones], axis=-1)


def has_stopped(chance_so_far: np.ndarray) -> np.ndarray:
    """The deployed rule: a flight stops once the chances of having first stopped add up to one half."""
    return chance_so_far >= 0.5


def deployed_stop(stop_probability: np.ndarray) -> np.ndarray:
    """The (...) decision at which the deployed rule stops, or D if it never does."""
    return has_stopped(first_stop(stop_probability).cumsum(axis=-1)).argmax(axis=-1)
