"""The export of landmark maps, on the `open` network and a SigLIP that is small and random."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from transformers import AutoTokenizer, SiglipConfig, SiglipModel
from transformers.utils import cached_file

from xfly_policy import checkpoint
from xfly_policy.backbones.hub import from_disk_first, pretrained
from xfly_policy.backbones.siglip.text_tower import TextTower
from xfly_policy.base_policy import load_policy
from xfly_policy.exported.folder import SENTENCEPIECE
from xfly_policy.exported.sessions import CPU, Session, multiplies_bytes
from xfly_policy.policy import Policy
from xfly_sim_bridge.sketch.simulator import SketchSimulator
from xfly_sim_bridge.sketch.tasks import sketch_tasks
from xfly_training.evaluation import evaluate
from xfly_training.export import quantising
from xfly_training.export.tracing import Traceable, save, trace
from xfly_training.export.writing import export

OPEN = checkpoint.BUNDLED["open"]
SIGLIP = checkpoint.read_config(OPEN).backbone.model
SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
CORRECTION = torch.linspace(-1, 2, SMALL["hidden_size"] + 1)


@pytest.fixture(scope="module")
def tokenizer():
    return pretrained(AutoTokenizer, SIGLIP)


@pytest.fixture(scope="module")
def exported(tmp_path_factory, tokenizer):
    """Its export has checked the maps and the decisions against torch."""
    folder = tmp_path_factory.mktemp("maps")
    (folder / SENTENCEPIECE).symlink_to(from_disk_first(cached_file, SIGLIP, filename=SENTENCEPIECE))
    config = checkpoint.read_config(OPEN)
    config = replace(config, backbone=replace(config.backbone, model=str(folder)))
    learned = {checkpoint.LANDMARK + "café tower": CORRECTION}  # one of the phrases that are checked
    checkpoint.write_checkpoint(folder / "source", config, checkpoint.read_weights(OPEN) | learned)
    torch.manual_seed(0)
    text = {**SMALL, "num_hidden_layers": 1, "vocab_size": len(tokenizer), "projection_size": 32}
    siglip = SiglipModel(SiglipConfig(text_config=text, vision_config={**SMALL, "num_hidden_layers": 6}))
    loaded = siglip.requires_grad_(False).eval(), tokenizer
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("xfly_policy.backbones.siglip.finder.load_siglip", lambda name: loaded)
        patch.setattr(quantising, "LARGE", 32 * 32)
        export(folder / "source", folder / "export")
    return load_policy(folder / "export")


def test_it_searches_the_sketch_world_as_torch_does(exported):
    tasks, world = sketch_tasks("val", 2, 0), SketchSimulator()
    flights = [evaluate(policy, world, tasks) for policy in (exported, Policy.load("open"))]
    for ours, theirs in zip(*flights, strict=True):
        assert ours.gave_up == theirs.gave_up
        np.testing.assert_allclose(ours.track[:25], theirs.track[:25], atol=0.2)


def test_a_learned_landmark_is_carried_over(exported):
    np.testing.assert_array_equal(exported.phrases.query("the Café tower").correction, CORRECTION)
    assert not exported.phrases.query("tower").correction.any()


def test_prompts_get_the_tokens_of_the_models_own_tokenizer(exported, tokenizer):
    prompts = ["a photo of red barn.", "a photo of st mary's café no. 12.", "红色 " * 50, "a <eos> mast"]
    assert list(map(exported.text.tokenize, prompts)) == TextTower(None, tokenizer).tokenize(prompts)


@pytest.mark.skipif(not multiplies_bytes(), reason="this CPU is never given integers")
def test_integers_match_floats_despite_huge_tokens_and_activations(tmp_path, monkeypatch):
    random = torch.Generator().manual_seed(0)
    wide, narrow, tokens = (
        torch.randn(shape, generator=random) for shape in [(96, 64), (64, 96), (1, 9, 64)]
    )
    wide, narrow = wide / 8, narrow / 8
    bias = torch.zeros(96).index_fill(0, torch.tensor([7, 8]), 40)  # far above the limit that is rounded to
    sizes = torch.tensor([1.0] * 8 + [300])[:, None]

    def block(tokens):
        widened = F.linear(F.layer_norm(tokens, (64,)) * sizes, wide) / sizes
        return [F.linear(F.gelu(widened + bias), narrow)]

    monkeypatch.setattr(quantising, "LARGE", 64 * 96)
    model = trace(Traceable(block, {"tokens": tokens}))
    quantising.store_matrices_in_8_bits(model)
    quantising.multiply_in_8_bits(model)
    assert onnx.TensorProto.INT8 in {weight.data_type for weight in model.graph.initializer}
    save(model, tmp_path / "block.onnx")
    (found,) = Session(tmp_path / "block.onnx", [(CPU, {})], 1)(tokens.numpy())
    assert np.abs(found - block(tokens)[0].numpy()).max() < 0.15  # clipping would be wrong by about 10
