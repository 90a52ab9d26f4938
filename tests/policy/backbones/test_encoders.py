import pytest
import torch
from transformers import ResNetModel

from xfly_policy.backbones.encoders import _fold_batch_norms, suit_tensor_cores
from xfly_policy.config import POLICIES


@pytest.mark.parametrize("size", [64, 176])
@torch.no_grad()
def test_the_resnet_as_a_gpu_runs_it_gives_the_stock_features(size):
    resnet = ResNetModel.from_pretrained(POLICIES["lite"].backbone.model)
    pixels = torch.randn(2, 3, size, size, generator=torch.Generator().manual_seed(0))
    stock = resnet(pixels).last_hidden_state
    _fold_batch_norms(resnet)
    suit_tensor_cores(resnet)
    torch.testing.assert_close(resnet(pixels).last_hidden_state, stock, atol=1e-4, rtol=1e-4)
