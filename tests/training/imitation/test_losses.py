import math

import pytest
import torch

from training.evaluation.steady import steady_policy
from xfly_policy.model.map_network import USUAL_RADIUS, grid_places
from xfly_policy.model.network import Fused
from xfly_training.data.batches import SearchTargets
from xfly_training.imitation.losses import (
    LossWeights,
    Targets,
    chunk_losses,
    search_losses,
    steerable,
    supervised_losses,
)

SCALE = torch.tensor([3.0, 1, 1, 0.5])
AHEAD = torch.tensor([1.0, 0, 0, 0]).repeat(1, 8, 1)


def floats(terms):
    return {name: float(term) for name, term in terms.items()}


def test_a_sharp_turn_that_is_the_label_costs_nothing():
    chunk = torch.randn(3, 8, 4, generator=torch.Generator().manual_seed(0))
    assert set(floats(chunk_losses(chunk, chunk, SCALE)).values()) == {0}


def test_flying_at_half_speed():
    expected = {"endpoint": 0.25 / 3, "smoothness": 0, "speed": 0.25, "yaw": 0}
    assert floats(chunk_losses(AHEAD / 2, AHEAD, SCALE)) == pytest.approx(expected)


def test_a_quarter_turn_after_the_fourth_control():
    turned = AHEAD.clone()
    turned[0, 3, 3] = math.pi  # scaled
    expected = {"endpoint": 0.5 / 3, "smoothness": 0, "speed": 0, "yaw": 2 * math.pi**2 / 7}
    assert floats(chunk_losses(turned, AHEAD, SCALE)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("every_flow_step", [False, True])
def test_the_loss_of_a_network_whose_outputs_are_known(every_flow_step):
    torch.manual_seed(0)
    network, count = steady_policy([0.0] * 4, stop_logit=math.log(3)).network, 512
    network.action_head.weight.zero_(), network.action_head.bias.zero_()
    targets = Targets(
        2 * AHEAD.expand(count, -1, -1), SCALE, torch.ones(count), torch.zeros(count).long(), None, None
    )
    weights = LossWeights(endpoint=0, smoothness=0, speed=0, yaw=0)
    terms = floats(
        supervised_losses(network, Fused(torch.zeros(count, 5, 16)), targets, weights, every_flow_step)
    )
    assert terms["flow"] == pytest.approx(1 + 4 / 4, abs=0.06)  # the noise's variance, and the label's square
    assert (terms["stop"], terms["action"]) == pytest.approx((math.log(4 / 3), math.log(8)))
    assert terms["loss"] == pytest.approx(terms["flow"] + 0.1 * terms["stop"] + 0.2 * terms["action"])


def test_whereabouts_are_taught_only_where_the_thing_is_there():
    places = grid_places(torch.device("cpu"))
    whereabouts = torch.zeros(2, 2, len(places))
    whereabouts[:, 0] = -(((places - torch.tensor([50.0, 0])).norm(dim=1) / 6) ** 2) / 2
    absent = torch.tensor([False, True])
    landmarks = torch.tensor([[50, 0, math.e * USUAL_RADIUS], [-99, 0, 1]])
    terms = search_losses(torch.zeros(2), whereabouts[..., None], SearchTargets(absent, absent, landmarks))
    assert floats(terms) == pytest.approx({"give_up": math.log(2), "whereabouts": 0, "radius": 0.5}, abs=1e-5)


def test_controls_are_taught_in_the_look_round_and_where_the_estimate_is_about_right():
    absent, looked = torch.tensor([[False, False, False, True, True], [True, True, False, True, False]])
    estimates = torch.tensor([[70.0, 20, 5], [0, 100, 5], [0, 100, 5], [100, 0, 5], [0, 100, 5]])
    targets = SearchTargets(absent, looked, torch.tensor([100.0, 0, 10]).expand(5, -1))
    assert steerable(estimates, targets).tolist() == [True, False, True, False, True]
