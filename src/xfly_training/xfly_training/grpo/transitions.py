"""The last flow steps as Gaussian transitions, whose noise is smooth along a chunk (Eq. 6, 8 and 9).

Chunks are (..., 8, 4). Each control axis has the same 8 x 8 covariance. All is fp32: call outside autocast.
"""

import numpy as np
import torch
from torch import Tensor

from xfly_core.errors import require
from xfly_core.geometry import CHUNK
from xfly_policy.runtime.devices import to_device
from xfly_training.grpo.settings import Exploration


def cosine_basis() -> np.ndarray:
    """Orthonormal DCT-II modes as columns, the slowest first."""
    modes = np.cos(np.pi * np.outer(np.arange(CHUNK) + 0.5, np.arange(CHUNK)) / CHUNK)
    return modes / np.linalg.norm(modes, axis=0)


class Transitions:
    """The S stochastic steps."""

    def __init__(self, settings: Exploration, flow_steps: int, device: torch.device) -> None:
        require(
            settings.steps <= flow_steps,
            f"grpo.exploration.steps {settings.steps} is more than the controller's {flow_steps}",
        )
        self.flow_steps, self.first = flow_steps, flow_steps - settings.steps
        times = np.arange(self.first, flow_steps) / flow_steps
        nu = (settings.sigma_max + (settings.sigma_min - settings.sigma_max) * times) / flow_steps**0.5
        spread = np.outer(nu, np.where(np.arange(CHUNK) < settings.modes, 1, settings.rho))
        root = cosine_basis() * spread[:, None]
        covariance = root @ root.swapaxes(1, 2)
        precisions = np.zeros((CHUNK + 1, *covariance.shape))  # of the first n waypoints alone
        for n in range(1, CHUNK + 1):
            precisions[n, :, :n, :n] = np.linalg.inv(covariance[:, :n, :n])
        self.log_normaliser = float(2 * np.log(2 * np.pi * spread**2).sum())
        self.times, self.root, self.covariance, self.precisions = (
            to_device(array, device) for array in (times, root, covariance, precisions)
        )

    def exploration_noise(self, white: Tensor) -> Tensor:
        """(..., S, 8, 4) standard normal draws to the noise of each step."""
        return self.root @ white

    def mean(self, chunk: Tensor, velocity: Tensor, step: int | slice = slice(None)) -> Tensor:
        """Where one step leads from (B, 8, 4) chunks before its noise, or every step from (B, S, 8, 4)."""
        time = self.times[step][..., None, None]
        score = (time * velocity - chunk) / (1 - time)
        return chunk + velocity / self.flow_steps + self.covariance[step] @ score / 2

    def log_density(self, reached: Tensor, mean: Tensor) -> Tensor:
        """(B,), summed over the steps."""
        return -_half_square(reached - mean, self.precisions[CHUNK]) - self.log_normaliser

    def divergence(self, mean: Tensor, reference: Tensor, executed: Tensor) -> Tensor:
        """(B,) KL divergences of the (B,) executed waypoints, summed over the steps."""
        return _half_square(mean - reference, self.precisions[executed])


def _half_square(difference: Tensor, precision: Tensor) -> Tensor:
    return (difference * (precision @ difference)).sum(dim=(1, 2, 3)) / 2
