from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import transformers
from safetensors.torch import load_file, save_file

from xfly_core.errors import InputError
from xfly_policy.backbones.encoders import Encoders
from xfly_policy.backbones.resnet import ResNetStages
from xfly_policy.config import ENCODERS

CPU = torch.device("cpu")
TINY = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}


def saved(folder, kind, **sizes):
    """A tiny model of a real kind, in the hub's layout, with `lite`'s tokenizer."""
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes)).eval()
    model.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(ENCODERS.text_model).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_mean": [0.5, 0.5, 0.5], "image_std": [1, 1, 1]}'
    )
    return model


@pytest.mark.parametrize("for_tensor_cores", [False, True])
@pytest.mark.parametrize("layers", ["real", "bottleneck"])
@torch.no_grad()
def test_the_resnet_gives_the_stock_features_also_as_a_gpu_runs_it(tmp_path, layers, for_tensor_cores):
    name = ENCODERS.model if layers == "real" else str(tmp_path)
    if layers != "real":
        saved(tmp_path, "resnet", embedding_size=8, hidden_sizes=[16] * 4, depths=[1, 2, 1, 1])
    pixels = torch.randn(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    stages = transformers.ResNetModel.from_pretrained(name)(pixels, output_hidden_states=True).hidden_states
    stock = 4 * torch.cat([stages[3], F.avg_pool2d(stages[2], 2)], dim=1)
    torch.testing.assert_close(ResNetStages(name, for_tensor_cores)(pixels), stock, atol=1e-4, rtol=1e-4)


def test_a_bert_that_lacks_a_weight_is_refused(tmp_path):
    saved(tmp_path, "bert", **TINY)
    weights = load_file(tmp_path / "model.safetensors")
    del weights["embeddings.LayerNorm.bias"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="it lacks 1 weights"):
        Encoders(replace(ENCODERS, text_model=str(tmp_path)), CPU)


@pytest.mark.parametrize(
    ("kind", "sizes", "side"),
    [
        ("vit", TINY | {"image_size": 32}, 64),
        ("dinov2", TINY | {"patch_size": 14}, 56),
        ("siglip", {"vision_config": TINY, "text_config": TINY}, 64),
    ],
)
@torch.no_grad()
def test_a_vision_transformer_gives_its_own_patch_tokens(tmp_path, kind, sizes, side):
    model = saved(tmp_path, kind, **sizes)
    backbone = Encoders(replace(ENCODERS, model=str(tmp_path), image_size=64), CPU)
    found = backbone.fast(torch.full((1, 64, 64, 3), 255, dtype=torch.uint8))
    tower = getattr(model, "vision_model", model)
    stock = tower(torch.full((1, 3, side, side), 0.5), interpolate_pos_encoding=True).last_hidden_state
    assert found.shape == (1, backbone.fast_tokens, backbone.fast_width)
    torch.testing.assert_close(found[..., :16], torch.layer_norm(stock[:, -16:], [16]), atol=1e-3, rtol=0)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "mpnet"])
@torch.no_grad()
def test_a_text_encoder_gives_its_own_states_whatever_the_padding(tmp_path, kind):
    model = saved(tmp_path, kind, **TINY, vocab_size=30522)
    backbone = Encoders(replace(ENCODERS, text_model=str(tmp_path), layer=0), CPU)
    ids = torch.tensor([transformers.AutoTokenizer.from_pretrained(tmp_path)("Fly to the barn.").input_ids])
    found = backbone.slow(backbone.tokenize(["Fly to the barn."]), None, np.zeros(1)).text
    stock = model(ids, output_hidden_states=True).hidden_states[1]
    torch.testing.assert_close(found[:, : ids.shape[1]], stock, atol=1e-4, rtol=0)


def test_a_model_of_another_kind_or_with_weights_missing_is_refused(tmp_path):
    saved(tmp_path, "vit", **TINY)
    with pytest.raises(InputError, match="is a vit model; the text encoder must be"):
        Encoders(replace(ENCODERS, text_model=str(tmp_path)), CPU)
    with pytest.raises(InputError, match="is a bert model; the image encoder must be"):
        Encoders(replace(ENCODERS, model=ENCODERS.text_model), CPU)
    weights = load_file(tmp_path / "model.safetensors")
    del weights["layernorm.weight"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=r"it lacks 1 weights, such as layernorm\.weight"):
        Encoders(replace(ENCODERS, model=str(tmp_path)), CPU)
