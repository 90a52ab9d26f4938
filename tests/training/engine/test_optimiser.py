import pytest
import torch
from torch import nn

from xfly_training.engine.optimiser import Optimiser


@pytest.mark.parametrize("shape", [(64, 96), (96, 64)])
def test_muon_steps_as_torchs_own_does(shape):
    torch.manual_seed(0)
    ours, theirs = nn.Linear(*shape), nn.Linear(*shape)
    theirs.load_state_dict(ours.state_dict())
    first = ours.weight.detach().clone()
    optimiser = Optimiser(ours, {"": 0.01}, weight_decay=0.1, muon=True)
    reference = torch.optim.Muon([theirs.weight], 0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        theirs.weight.grad = torch.randn_like(first)
        ours.weight.grad.copy_(theirs.weight.grad)
        optimiser.step(1.0, clip=1e9)
        reference.step()
    assert (ours.weight - theirs.weight).norm() < 0.03 * (theirs.weight - first).norm()  # torch's is in bf16


def test_the_gradient_is_clipped_and_cleared_and_a_bias_is_not_decayed():
    layer = nn.Linear(2, 1)
    nn.init.ones_(layer.weight), nn.init.ones_(layer.bias)
    optimiser = Optimiser(layer, {"bias": 0.2, "": 0.1}, weight_decay=0.5)
    optimiser.gradient.copy_(torch.tensor([3.0, 0, -4]))
    assert optimiser.step(0.5, clip=1.0) == 5
    # Adam's first step is its rate, whatever the gradient's size.
    assert [*layer.weight[0].tolist(), layer.bias.item()] == pytest.approx([0.925, 0.975, 1.1])
    assert not optimiser.gradient.any()
