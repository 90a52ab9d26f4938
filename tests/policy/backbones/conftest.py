import pytest
import torch
from transformers import Qwen3_5ForConditionalGeneration

from xfly_policy.backbones.vlm import Vlm
from xfly_policy.config import POLICIES, BackboneConfig
from xfly_training.bench.random_qwen import random_qwen

CPU = torch.device("cpu")
DECODER = {
    "vocab_size": 300,
    "hidden_size": 48,
    "intermediate_size": 64,
    "num_hidden_layers": 8,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 1,
    "linear_num_value_heads": 2,
    "initializer_range": 0.2,  # large enough that positions and earlier tokens matter
}
TOWER = {"depth": 2, "hidden_size": 32, "intermediate_size": 48, "num_heads": 2, "initializer_range": 0.2}


@pytest.fixture(scope="session")
def qwen_folder(tmp_path_factory):
    """A small random Qwen3.5 in the hub's layout: with its LM head, in shards."""
    folder = tmp_path_factory.mktemp("qwen")
    model, tokenizer, processor = random_qwen(CPU, torch.float32, DECODER, TOWER)
    for name, weight in model.named_parameters():
        if name.endswith("A_log"):
            weight.data.fill_(-4)  # a long memory in the linear-attention layers
    whole = Qwen3_5ForConditionalGeneration(model.config)
    whole.model = model
    whole.save_pretrained(folder, max_shard_size="1MB")
    tokenizer.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def qwen(qwen_folder):
    return Vlm(BackboneConfig(model=str(qwen_folder), image_size=96), CPU)


@pytest.fixture(scope="session")
def smol():
    """The real weights, on smaller frames."""
    return Vlm(BackboneConfig(model=POLICIES["small"].backbone.model, image_size=128), CPU)


@pytest.fixture(params=["qwen", "smol"])
def vlm(request):
    return request.getfixturevalue(request.param)
