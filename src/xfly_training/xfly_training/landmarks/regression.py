"""Fits each landmark's correction to the frozen model's opinion of a cell, by logistic regression."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

LEAST_VARIANCE = 1e-4  # along any direction of the unit embeddings: what varies less is rounding
ITERATIONS = 40


class Cells(NamedTuple):
    """N cells, each labelled for K landmarks."""

    embeddings: Tensor  # (N, width)
    ranks: Tensor  # (N, K): the logit that the frozen model gives
    shown: Tensor  # (N, K) bool
    importance: Tensor  # (N, K): how much each label counts; zero where it is in doubt


def fit_corrections(cells: Cells, decay: float) -> tuple[Tensor, float]:
    """(K, width + 1) weights and a bias, whose product with a cell adds to its rank; and the mean loss."""
    mean, whitening = _whitening(cells.embeddings)
    white = (cells.embeddings @ whitening).sub_(mean @ whitening)  # the decay then holds all directions alike
    labels = cells.shown.float()
    weights = white.new_zeros(labels.shape[1], white.shape[1], requires_grad=True)
    biases = white.new_zeros(labels.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weights, biases], max_iter=ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        logits = cells.ranks + F.linear(white, weights, biases)
        errors = F.binary_cross_entropy_with_logits(logits, labels, cells.importance, reduction="sum")
        total = errors + decay * weights.square().sum()
        total.backward()
        return total.detach()

    optimiser.step(loss)
    directions = weights.detach() @ whitening.T
    corrections = torch.column_stack([directions, biases.detach() - directions @ mean])
    return corrections, float(loss() / cells.importance.sum())


def _whitening(embeddings: Tensor) -> tuple[Tensor, Tensor]:
    """The mean, and the matrix after which every direction varies alike."""
    variances, axes = torch.linalg.eigh(embeddings.T.cov())
    return embeddings.mean(dim=0), axes / (variances + LEAST_VARIANCE).sqrt()
