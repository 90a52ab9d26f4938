"""The stochastic flow steps, against torch's own Gaussians."""

import numpy as np
import pytest
import torch
from torch.distributions import Bernoulli, MultivariateNormal, kl_divergence

from xfly_training.grpo.replay import stop_divergence
from xfly_training.grpo.settings import Exploration
from xfly_training.grpo.transitions import Transitions

NU = 0.05103, 0.04082, 0.03062
PAPER = Transitions(Exploration(), 6, torch.device("cpu"))


def covariance(step, waypoints=8):
    """Of a flattened chunk, as Eq. 6 writes it."""
    nu = (0.20 - 0.15 * (3 + step) / 6) / 6**0.5
    assert nu == pytest.approx(NU[step], abs=1e-5)
    slow = np.array(
        [[np.cos(np.pi * m * (2 * j + 1) / 16) / (2 if m else 8**0.5) for m in range(4)] for j in range(8)]
    )
    along = nu**2 * (slow @ slow.T + 0.1**2 * (np.eye(8) - slow @ slow.T))
    return torch.tensor(np.kron(along[:waypoints, :waypoints], np.eye(4)))


def gaussian(mean, step, waypoints=8):
    return MultivariateNormal(mean[:, step, :waypoints].flatten(1).double(), covariance(step, waypoints))


@pytest.fixture
def draws():
    return torch.randn(2, 5, 3, 8, 4, generator=torch.Generator().manual_seed(0))


def test_the_density_is_that_of_the_whole_chunk(draws):
    mean, reached = draws[0], draws[0] + PAPER.exploration_noise(draws[1])
    expected = sum(gaussian(mean, step).log_prob(reached[:, step].flatten(1).double()) for step in range(3))
    np.testing.assert_allclose(PAPER.log_density(reached, mean), expected, rtol=1e-4)


@pytest.mark.parametrize("executed", [8, 5, 1])
def test_the_divergence_covers_the_executed_waypoints(draws, executed):
    mean, reference = 0.01 * draws
    expected = sum(
        kl_divergence(gaussian(mean, step, executed), gaussian(reference, step, executed))
        for step in range(3)
    )
    np.testing.assert_allclose(
        PAPER.divergence(mean, reference, torch.full((5,), executed)), expected, rtol=1e-4
    )
    assert not PAPER.divergence(mean, reference, torch.zeros(5, dtype=int)).any()


def test_the_sampler_has_the_covariance_that_the_density_assumes():
    exploration = PAPER.exploration_noise(
        torch.randn(40_000, 3, 8, 4, generator=torch.Generator().manual_seed(0))
    )
    for step in range(3):
        # Whitened, so that the faint fast modes are held to the same standard.
        white = torch.linalg.solve(
            torch.linalg.cholesky(covariance(step)), exploration[:, step].flatten(1).T.double()
        )
        np.testing.assert_allclose(white.cov(), np.eye(32), atol=0.03)


def test_the_mean_is_an_euler_step_that_restores(draws):
    chunk, velocity = draws
    for step, time in enumerate([3 / 6, 4 / 6, 5 / 6]):
        x, v = chunk[:, step].flatten(1).double(), velocity[:, step].flatten(1).double()
        expected = x + v / 6 - (x - time * v) @ covariance(step) / (2 * (1 - time))
        np.testing.assert_allclose(PAPER.mean(chunk, velocity)[:, step].flatten(1), expected, atol=1e-6)
        np.testing.assert_allclose(
            PAPER.mean(chunk[:, step], velocity[:, step], step).flatten(1), expected, atol=1e-6
        )


def test_the_stop_divergence_is_bernoullis():
    logit, reference = torch.tensor([[0.0, 3, -2, 9], [0, -1, 4, 8]], dtype=float)
    expected = kl_divergence(Bernoulli(logits=logit), Bernoulli(logits=reference))
    np.testing.assert_allclose(stop_divergence(logit, reference), expected, atol=1e-9)
