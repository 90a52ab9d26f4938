"""Transformer parts that the network and the controller share."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from xfly_policy.runtime.acceleration import Accelerator

FEW_KEYS = 8  # fused GPU attention would pad so few to a whole tile, at several times the cost


def embedding(*shape: int, std: float = 0.2) -> nn.Parameter:
    return nn.Parameter(std * torch.randn(shape))


def mlp(width: int, hidden: int, out: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, out))


def sinusoids(values: Tensor, width: int, longest: float) -> Tensor:
    """(...) to (..., width): waves of 1 down to 1 / longest radians per unit."""
    angles = values[..., None] * torch.linspace(0, -math.log(longest), width // 2, device=values.device).exp()
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int, mask: Tensor | None) -> Tensor:
    """(B, N, D) queries over (B, M, D) keys and values, of which a (B, M) mask marks the real ones."""
    query, key, value = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in (query, key, value))
    if mask is None and key.is_cuda and key.shape[2] <= FEW_KEYS and len(key) > 1:
        mixed = (query @ key.mT * key.shape[3] ** -0.5).softmax(dim=-1) @ value
    else:
        mixed = F.scaled_dot_product_attention(
            query, key, value, None if mask is None else mask[:, None, None]
        )
    return mixed.transpose(1, 2).flatten(2)


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)

    def forward(self, tokens: Tensor, mask: Tensor | None = None, wanted: int | None = None) -> Tensor:
        query, key, value = self.project(tokens).chunk(3, dim=-1)
        query = query[:, :wanted]
        return self.out(attend(query, key, value, self.heads, mask))


class KVCache(NamedTuple):
    """Projected once, attended to many times."""

    keys_and_values: Tensor  # (G, M, 2 width)
    mask: Tensor | None  # (G, M)


class CrossAttention(nn.Module):
    def __init__(self, width: int, heads: int, memory_width: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(memory_width, 2 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)

    def key_values(self, tokens: Tensor, mask: Tensor | None = None) -> KVCache:
        return KVCache(self.key_value(tokens), mask)

    def forward(self, tokens: Tensor, memory: KVCache) -> Tensor:
        """(G W, N, D) tokens: each W rows in a run share one of the G memories."""
        key, value = memory.keys_and_values.chunk(2, dim=-1)
        query = self.query(tokens).reshape(key.shape[0], -1, key.shape[2])
        return self.out(attend(query, key, value, self.heads, memory.mask)).view_as(tokens)


class Block(nn.Module):
    """Pre-LN: self-attention, cross-attention if it has a memory, and an MLP."""

    def __init__(self, width: int, heads: int, mlp_ratio: int, dropout: float, cross: bool) -> None:
        super().__init__()
        self.self_norm, self.self_attention = nn.LayerNorm(width), SelfAttention(width, heads)
        if cross:
            self.cross_norm, self.cross_attention = nn.LayerNorm(width), CrossAttention(width, heads, width)
        self.mlp_norm, self.mlp = nn.LayerNorm(width), mlp(width, mlp_ratio * width, width)
        self.dropout = nn.Dropout(dropout) if dropout else nn.Identity()  # which compiles alike in both modes
        self._update = self.update

    def accelerate(self, accelerator: Accelerator) -> None:
        self._update = accelerator.compiled(self.update, any_length=True)

    def forward(
        self,
        tokens: Tensor,
        mask: Tensor | None = None,
        memory: KVCache | None = None,
        wanted: int | None = None,
    ) -> Tensor:
        """Given `wanted`, only so many of the first tokens are worked out, though they attend to all."""
        return self._update(tokens, mask, memory, wanted)

    def update(
        self, tokens: Tensor, mask: Tensor | None, memory: KVCache | None, wanted: int | None
    ) -> Tensor:
        tokens = tokens[:, :wanted] + self.dropout(self.self_attention(self.self_norm(tokens), mask, wanted))
        if memory is not None:
            tokens = tokens + self.dropout(self.cross_attention(self.cross_norm(tokens), memory))
        return tokens + self.dropout(self.mlp(self.mlp_norm(tokens)))


class QueryBank(nn.Module):
    """Learned queries that pool any number of frozen tokens into a fixed few."""

    def __init__(self, queries: int, width: int, heads: int) -> None:
        super().__init__()
        self.queries = embedding(1, queries, width, std=1.0)
        self.token_norm, self.norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = CrossAttention(width, heads, width)

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        queries = self.queries.expand(len(tokens), -1, -1)
        pooled = self.attention(queries, self.attention.key_values(self.token_norm(tokens), mask))
        return self.norm(queries + pooled)
