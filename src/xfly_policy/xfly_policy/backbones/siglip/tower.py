"""SigLIP's vision tower, for any set of patches: in 8 bits on a CPU with VNNI, and in bf16 on a GPU."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from xfly_policy.backbones.siglip.int8 import Int8Linear

PATCH = 16  # pixels along each side of a token's patch
# A few of an MLP's activations reach the hundreds, while most of its output comes from those below 1.
ACTIVATION_LIMIT = 6.0

Layer = Callable[[Tensor], Tensor]


class Layers:
    """Makes layers from stock modules, in one device's fastest arithmetic."""

    def __init__(self, device: torch.device, int8: bool) -> None:
        self.device = device
        self.int8 = int8
        self.dtype = torch.bfloat16 if device.type == "cuda" else torch.float32

    def floats(self, weight: Tensor, bias: Tensor) -> Layer:
        weight, bias = weight.to(self.device, self.dtype), bias.to(self.device, self.dtype)
        return lambda tokens: F.linear(tokens.to(self.dtype), weight, bias)

    def linear(self, weight: Tensor, bias: Tensor) -> Layer:
        return Int8Linear(weight, bias) if self.int8 else self.floats(weight, bias)

    def mlp(self, mlp: Any) -> Layer:
        if self.int8:
            activate = Int8Linear(mlp.fc1.weight, mlp.fc1.bias, gelu=True)
            project = Int8Linear(mlp.fc2.weight, mlp.fc2.bias, limit=ACTIVATION_LIMIT)
            return lambda tokens: project(activate(tokens))
        widen = self.floats(mlp.fc1.weight, mlp.fc1.bias)
        narrow = self.floats(mlp.fc2.weight, mlp.fc2.bias)
        return lambda tokens: narrow(F.gelu(widen(tokens), approximate="tanh"))

    def norm(self, norm: nn.LayerNorm) -> Layer:
        return norm.to(self.device)


class TowerBlock:
    def __init__(self, block: Any, layers: Layers) -> None:
        attention = block.self_attn
        parts = attention.q_proj, attention.k_proj, attention.v_proj
        self.heads = attention.num_heads
        self.attention_norm = layers.norm(block.layer_norm1)
        self.qkv = layers.linear(
            torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])
        )
        self.out = layers.linear(attention.out_proj.weight, attention.out_proj.bias)
        self.mlp_norm = layers.norm(block.layer_norm2)
        self.mlp = layers.mlp(block.mlp)

    def __call__(self, tokens: Tensor) -> Tensor:
        """(B, N, width) float32, in and out."""
        qkv = self.qkv(self.attention_norm(tokens)).unflatten(-1, (3, self.heads, -1))
        attended = F.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4))
        tokens = tokens + self.out(attended.transpose(1, 2).flatten(2))
        return tokens + self.mlp(self.mlp_norm(tokens))


class Head:
    """The model's attention pooling, which turns tokens into an embedding like a phrase's."""

    def __init__(self, vision: Any, layers: Layers) -> None:
        head = vision.head
        attention = head.attention
        query_weight, key_weight, value_weight = attention.in_proj_weight.chunk(3)
        query_bias, _, value_bias = attention.in_proj_bias.chunk(3)
        by_head = attention.num_heads, attention.head_dim
        query = F.linear(head.probe[0, 0], query_weight, query_bias).view(by_head) / attention.head_dim**0.5
        # The query is fixed, so it folds into the keys' weights.
        self.probes = torch.einsum("hd,hdw->hw", query, key_weight.unflatten(0, by_head)).to(layers.device)
        self.norm = layers.norm(vision.post_layernorm)
        self.values = layers.linear(value_weight, value_bias)
        self.out = layers.linear(attention.out_proj.weight, attention.out_proj.bias)
        self.mlp_norm = layers.norm(head.layernorm)
        self.mlp = layers.mlp(head.mlp)

    def each(self, tokens: Tensor) -> Tensor:
        """(B, N, width) tokens to a unit embedding each, as if it were the whole image."""
        return self._embedding(self.values(self.norm(tokens)))

    def pooled(self, tokens: Tensor, focus: Tensor) -> Tensor:
        """(B, N, width) tokens to (B, width): each image's unit embedding. `focus` adds (B, N) logits."""
        tokens = self.norm(tokens)
        attention = (tokens @ self.probes.T + focus[..., None]).softmax(dim=1)  # (B, N, heads)
        values = self.values(tokens).unflatten(-1, (len(self.probes), -1))
        return self._embedding((attention[..., None] * values).sum(dim=1).flatten(1))

    def _embedding(self, values: Tensor) -> Tensor:
        attended = self.out(values).float()
        return F.normalize(attended + self.mlp(self.mlp_norm(attended)), dim=-1)


class Tower:
    def __init__(self, vision: Any, layers: Layers) -> None:
        convolution = vision.embeddings.patch_embedding
        self.project = layers.floats(convolution.weight.flatten(1), convolution.bias)
        self.blocks = [TowerBlock(block, layers) for block in vision.encoder.layers]
        self.head = Head(vision, layers)
        table = vision.embeddings.position_embedding.weight.to(layers.device)
        self._table = table.T.unflatten(1, (round(len(table) ** 0.5), -1))[None]
        self.positions = cache(self._positions)

    def _positions(self, side: int) -> Tensor:
        """(side * side, width) position embeddings for a square of patches."""
        resized = F.interpolate(self._table, (side, side), mode="bicubic", antialias=True)
        return resized[0].flatten(1).T.contiguous()


def patches_of(pixels: Tensor) -> Tensor:
    """(B, 3, H, W) to (B, patches, 3 * PATCH * PATCH), row by row."""
    split = pixels.unflatten(3, (-1, PATCH)).unflatten(2, (-1, PATCH))
    return split.permute(0, 2, 4, 1, 3, 5).flatten(3).flatten(1, 2)
