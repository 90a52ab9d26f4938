"""The `paper` and `small` backbones: a VLM's tower is the fast path, and its decoder the slow one.

A prompt is the keyframes in time order, each between the model's own markers, then the instruction, then
padding. Every decoder layer is causal, the linear-attention ones too, so padding at the end needs no mask.
"""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_policy.backbones.base import Backbone, SlowTokens
from xfly_policy.backbones.compiling import any_attention, compile_layers
from xfly_policy.backbones.families import FAMILIES
from xfly_policy.backbones.hub import layers_needed
from xfly_policy.backbones.loading import Parts, load_parts
from xfly_policy.config import MAX_INSTRUCTION_TOKENS, BackboneConfig
from xfly_policy.runtime.acceleration import Accelerator
from xfly_policy.runtime.devices import to_device
from xfly_policy.runtime.kernel_cache import keep_kernels

AT_ONCE = 16  # frames or prompts in one pass: enough to fill a GPU, in 1.5 GB at the paper's size


class Vlm(Backbone):
    length_step = 32
    large = True
    flights_at_once = {"cpu": 4, "cuda": 64}  # noqa: RUF012
    windows_per_gigabyte = 2

    def __init__(self, config: BackboneConfig, device: torch.device, parts: Parts | None = None) -> None:
        """Given `parts`, take those over in place of loading the model that the config names."""
        super().__init__(config, device)
        if device.type == "cuda":
            keep_kernels()
        if parts:
            decoder = parts.model.get_decoder()
            del decoder.layers[layers_needed(config.layer, len(decoder.layers)) :]
        model, self.tokenizer, processor = parts or load_parts(config.model, self.dtype, config.layer)
        model.eval().requires_grad_(False)

        self.family = family = FAMILIES[model.config.model_type](
            model, self.tokenizer, config.image_size, device
        )
        self.fast_tokens, self.fast_width = family.places.shape
        self.resample = int(processor.resample)
        statistics = torch.tensor([processor.image_mean, processor.image_std], device=device)
        self.mean, self.std = statistics / processor.rescale_factor

        # A prompt reads a few rows of this table, so its 1.3 GB stay in host memory.
        self.vocabulary = family.decoder.embed_tokens.cpu().weight
        self.slow_width = self.vocabulary.shape[1]
        self.layers = family.decoder.layers.to(device)
        self.frame = self.vocabulary[family.frame].to(device)
        first = family.frame.index(family.image_token)
        self.image_span = slice(first, first + family.image_tokens)
        self.rotations = {count: self._rotation(count) for count in range(1, config.keyframes + 1)}
        self._decode = self.decode
        if device.type == "cuda":
            compile_layers(family.blocks, self.layers)

    @torch.no_grad()
    def fast(self, images: Tensor) -> Tensor:
        pixels = (((some - self.mean) / self.std).to(self.dtype) for some in images.split(AT_ONCE))
        with torch.autocast(self.device.type, enabled=False), any_attention():
            return torch.cat([self.family.tower(some) for some in pixels])

    @torch.no_grad()
    def slow(self, tokens: Sequence[list[int]], keyframes: Tensor | None, counts: np.ndarray) -> SlowTokens:
        assert keyframes is not None
        lengths, image_lengths = np.array([len(row) for row in tokens]), counts * self.family.image_tokens
        text_mask = np.arange(self.padded(lengths.max())) < lengths[:, None]
        image_mask = np.arange(image_lengths.max()) < image_lengths[:, None]
        ids = np.zeros(text_mask.shape, np.int64)
        ids[text_mask] = [token for row in tokens for token in row]
        text, images = (
            self.frame.new_zeros(*mask.shape, self.slow_width) for mask in (text_mask, image_mask)
        )

        by_length = np.argsort(lengths, kind="stable")
        for count in np.unique(counts).tolist():
            alike = by_length[counts[by_length] == count]
            for rows in np.array_split(alike, -(-len(alike) // AT_ONCE)):
                length, index = self.padded(lengths[rows].max()), to_device(rows, self.device)
                words = to_device(
                    F.embedding(torch.from_numpy(ids[rows, :length]), self.vocabulary), self.device
                )
                with torch.autocast(self.device.type, enabled=False):
                    said, seen = self._decode(words, keyframes[index, :count])
                text[index, :length], images[index, : seen.shape[1]] = said, seen
        return SlowTokens(text, to_device(text_mask, self.device), images, to_device(image_mask, self.device))

    def decode(self, words: Tensor, keyframes: Tensor) -> tuple[Tensor, Tensor]:
        """The states at (G, L, slow_width) embedded words, and at the (G, K, ...) keyframes before them."""
        rows, count = keyframes.shape[:2]
        frames = self.frame.repeat(rows * count, 1, 1)
        frames[:, self.image_span] = self.family.connect(keyframes.flatten(0, 1))
        states = torch.cat([frames.view(rows, -1, self.slow_width), words], dim=1)
        rotation = tuple(part[: states.shape[1]][None] for part in self.rotations[count])
        for layer in self.layers:
            states = layer(states, position_embeddings=rotation)
        seen, said = states.split([count * len(self.frame), words.shape[1]], dim=1)
        return said, seen.unflatten(1, (count, -1))[:, :, self.image_span].flatten(1, 2)

    def accelerate(self, accelerator: Accelerator) -> None:
        super().accelerate(accelerator)
        self._decode = accelerator.replayed(self.decode)

    def _rotation(self, count: int) -> list[Tensor]:
        """The (length, width) cosines and sines of the longest prompt with this many keyframes."""
        positions = self.family.positions(count, self.padded(MAX_INSTRUCTION_TOKENS)).to(self.device)
        return [part[0] for part in self.family.decoder.rotary_emb.to(self.device)(self.frame, positions)]
