"""The backbones against the stock models and their processors."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from transformers import Idefics3Processor

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_policy.backbones.loading import load_parts
from xfly_policy.backbones.vlm import AT_ONCE, Vlm
from xfly_policy.config import MAX_INSTRUCTION_TOKENS, POLICIES
from xfly_policy.model.token_network import TokenNetwork
from xfly_policy.runtime.preparation import crop
from xfly_policy.runtime.resizing import resize
from xfly_training.bench.flight import random_frames, relative_error
from xfly_training.bench.stock import Stock

INSTRUCTIONS = ["Climb.", "Pass the grey tower , turn left at the café and stop over the red roof."]


def keyframes_of(vlm, rows, count):
    frames = random_frames(rows, count, *[vlm.config.image_size] * 2)
    return frames, vlm.fast(torch.from_numpy(frames).flatten(0, 1)).unflatten(0, (rows, count))


@pytest.mark.parametrize(("name", "count"), [("qwen", 1), ("qwen", 4), ("smol", 2)])
def test_features_equal_the_whole_stock_models(name, count, request):
    vlm = request.getfixturevalue(name)
    stock = Stock(vlm, load_parts(vlm.config.model, torch.float32))
    frames, fast = keyframes_of(vlm, 2, count)
    tokens, counts = vlm.tokenize(INSTRUCTIONS), np.full(2, count)
    stock.show(frames[:, -1], frames)
    found, expected = vlm.slow(tokens, fast, counts), stock.slow(tokens, None, counts)

    assert len(vlm.layers) == len(stock.model.get_decoder().layers) - 3
    assert relative_error(fast[:, -1], stock.fast(frames[:, -1])) < 1e-4
    assert relative_error(found.images, expected.images) < 1e-4
    assert relative_error(found.text[found.text_mask], expected.text[expected.text_mask]) < 1e-4


def test_a_batch_of_unequal_prompts_equals_one_at_a_time(qwen):
    rng = np.random.default_rng(0)
    counts = rng.permutation([1, 3, 4, *[2] * (AT_ONCE + 1)])
    tokens = [rng.integers(256, size=length).tolist() for length in rng.integers(1, 100, len(counts))]
    fast = keyframes_of(qwen, len(counts), 4)[1]
    together = qwen.slow(tokens, fast, counts)
    for row, count in enumerate(counts):
        alone = qwen.slow([tokens[row]], fast[row : row + 1, :count], count[None])
        text, images = (
            together.text[row, together.text_mask[row]],
            together.images[row, together.image_mask[row]],
        )
        assert (len(text), len(images)) == (len(tokens[row]), 9 * count)
        assert relative_error(text, alone.text[alone.text_mask]) < 1e-4
        assert relative_error(images, alone.images[0]) < 1e-4


def test_spare_keyframe_slots_are_not_computed(qwen, monkeypatch):
    frames, expected = keyframes_of(qwen, 2, 4)
    seen, fast = [], qwen.fast
    monkeypatch.setattr(qwen, "_fast", lambda images: seen.append(len(images)) or fast(images))
    found = qwen.keyframe_tokens(torch.from_numpy(frames), np.array([1, 3]), [[], []])
    assert seen == [4]
    assert relative_error(found[0, :1], expected[0, :1]) < 1e-5
    assert relative_error(found[1, :3], expected[1, :3]) < 1e-5


def test_the_prompt_is_the_one_that_smolvlms_processor_writes(smol):
    images = smol.family.processor.from_pretrained(
        smol.config.model, do_image_splitting=False, do_resize=False, max_image_size={"longest_edge": 128}
    )
    processor = Idefics3Processor(images, smol.tokenizer, image_seq_len=4)
    written = processor(text="<image><image>" + INSTRUCTIONS[1], images=list(random_frames(2, 128, 128)))
    assert list(written.input_ids[0]) == smol.family.frame * 2 + smol.tokenize(INSTRUCTIONS)[1]


def test_qwens_frames_lie_between_its_markers(qwen):
    assert qwen.tokenizer.decode(qwen.family.frame) == f"<|vision_start|>{'<|image_pad|>' * 9}<|vision_end|>"


def test_markers_typed_in_an_instruction_stay_text(vlm):
    typed = vlm.tokenizer.decode(vlm.family.frame)
    assert not set(vlm.tokenize([typed])[0]) & set(vlm.family.frame)


@pytest.mark.parametrize("source", [720, 300])
def test_frames_are_resized_as_the_models_processor_does(vlm, source):
    size, processor = (
        POLICIES["paper"].backbone.image_size,
        vlm.family.processor.from_pretrained(vlm.config.model),
    )
    frame = np.array(
        Image.fromarray(random_frames(60, 60)).resize((source, source), Image.Resampling.NEAREST)
    )
    plain = {"do_rescale": False, "do_normalize": False, "return_tensors": "pt"}
    found = resize(crop(torch.from_numpy(frame)[None], None, Camera()), size, vlm.resample)[0].numpy()
    if "Qwen" in type(processor).__name__:
        options = {"size": {"shortest_edge": size**2, "longest_edge": size**2}}
    else:
        options = {"size": {"longest_edge": size}, "max_image_size": {"longest_edge": size}}
    theirs, ours = (processor(image, **plain, **options).pixel_values.float() for image in (frame, found))
    assert (theirs - ours).abs().max() <= 2
    assert (theirs - ours).abs().mean() < 0.02


def test_the_longest_instruction_is_read_whole_and_a_longer_one_refused(qwen):
    tokens = qwen.tokenize(["a" * MAX_INSTRUCTION_TOKENS])
    assert (
        qwen.slow(tokens, keyframes_of(qwen, 1, 4)[1], np.array([4])).text_mask.sum()
        == MAX_INSTRUCTION_TOKENS
    )
    with pytest.raises(InputError, match="401 tokens; the limit is 400"):
        qwen.tokenize(["a" * (MAX_INSTRUCTION_TOKENS + 1)])


def test_the_papers_network_has_about_45m_parameters():
    paper = POLICIES["paper"]
    backbone = SimpleNamespace(config=paper.backbone, fast_tokens=784, fast_width=1024, slow_width=2560)
    network = TokenNetwork(paper.network, backbone)
    assert sum(map(torch.numel, network.parameters())) == pytest.approx(45e6, abs=0.5e6)
    assert sum(map(torch.numel, network.controller.parameters())) == pytest.approx(3.9e6, abs=0.05e6)


def lose_a_weight(folder):
    name = "model.visual.merger.linear_fc1.weight"
    shard = folder / json.loads((folder / "model.safetensors.index.json").read_text())["weight_map"][name]
    save_file({key: value.clone() for key, value in load_file(shard).items() if key != name}, shard)


def cut_a_shard(folder):
    shard = min(folder.glob("*.safetensors"))
    shard.write_bytes(shard.read_bytes()[:5000])


@pytest.mark.parametrize(
    ("spoil", "changes", "message"),
    [
        (lose_a_weight, {}, "lacks 1 weights, such as visual.merger"),
        (cut_a_shard, {}, "cannot be the backbone"),
        (lambda folder: (folder / "tokenizer.json").unlink(), {}, "tokenizer"),
        (lambda folder: (folder / "preprocessor_config.json").unlink(), {}, "image processor"),
        (
            lambda folder: (folder / "config.json").write_text('{"model_type": "bert"}'),
            {},
            "its type is bert",
        ),
        (shutil.rmtree, {}, "is not on this machine"),
        (None, {"layer": -9}, "no layer -9 in a decoder of 8"),
        (None, {"image_size": 112}, "112 is no multiple of 32"),
    ],
)
def test_a_model_that_cannot_serve_is_refused_by_name(qwen, qwen_folder, tmp_path, spoil, changes, message):
    folder = shutil.copytree(qwen_folder, tmp_path / "model")
    if spoil:
        spoil(folder)
    with pytest.raises(InputError, match=message):
        Vlm(replace(qwen.config, model=str(folder), **changes), qwen.device)
