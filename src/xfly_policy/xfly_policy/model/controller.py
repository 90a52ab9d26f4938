"""The flow controller: a small DiT that turns noise into a chunk of scaled controls.

Flow time runs from 0 (noise) to 1 (controls).
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from xfly_core.geometry import CHUNK
from xfly_policy.config import NetworkConfig
from xfly_policy.model.layers import CrossAttention, KVCache, SelfAttention, embedding, mlp, sinusoids
from xfly_policy.runtime.acceleration import Accelerator


def _zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _norm(tokens: Tensor) -> Tensor:
    return F.layer_norm(tokens, tokens.shape[-1:])


class DitBlock(nn.Module):
    """AdaLN-Zero on flow time; the cross-attention to the fused tokens has no gate."""

    def __init__(self, width: int, heads: int, fused_width: int) -> None:
        super().__init__()
        self.modulation = _zeroed(nn.Linear(width, 6 * width))
        self.self_attention = SelfAttention(width, heads)
        self.cross_attention = CrossAttention(width, heads, fused_width)
        self.mlp = mlp(width, 4 * width, width)

    def forward(self, tokens: Tensor, time: Tensor, memory: KVCache) -> Tensor:
        shift, scale, gate, mlp_shift, mlp_scale, mlp_gate = self.modulation(time).chunk(6, dim=-1)
        tokens = tokens + gate * self.self_attention(_norm(tokens) * (1 + scale) + shift)
        tokens = tokens + self.cross_attention(_norm(tokens), memory)
        return tokens + mlp_gate * self.mlp(_norm(tokens) * (1 + mlp_scale) + mlp_shift)


class Controller(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.width, self.steps = config.controller_width, config.flow_steps
        self.embed = nn.Linear(4, self.width)
        self.order = embedding(CHUNK, self.width, std=1.0)
        hidden = config.controller_time_ratio * self.width
        self.time = nn.Sequential(mlp(self.width, hidden, self.width), nn.SiLU())
        self.blocks = nn.ModuleList(
            DitBlock(self.width, config.controller_heads, config.width)
            for _ in range(config.controller_blocks)
        )
        self.out = _zeroed(nn.Linear(self.width, 4))
        self._sampling_velocity = self.velocity

    def accelerate(self, accelerator: Accelerator) -> None:
        """A flow step is a hundred tiny kernels. Its backward pass would not repay the time to compile it."""
        self._sampling_velocity = accelerator.compiled(self.velocity, any_length=True)

    def key_values(self, fused: Tensor) -> list[KVCache]:
        """Project (B, S, width) fused tokens once for all flow steps."""
        return [block.get_submodule("cross_attention").key_values(fused) for block in self.blocks]  # type: ignore[operator]

    def velocity(self, chunk: Tensor, time: Tensor, memories: list[KVCache]) -> Tensor:
        """At (B D, 8, 4) noisy chunks and their (B D,) or (1,) times: D in a run share an observation."""
        tokens = self.embed(chunk) + self.order
        condition = self.time(sinusoids(30 * time, self.width, longest=100))[:, None]
        for block, memory in zip(self.blocks, memories, strict=True):
            tokens = block(tokens, condition, memory)
        with torch.autocast(chunk.device.type, enabled=False):
            return self.out(tokens.float())

    def sample(
        self,
        noise: Tensor,
        memories: list[KVCache],
        step: Callable[[int, Tensor, Tensor], Tensor] | None = None,
    ) -> Tensor:
        """Euler steps from (B, 8, 4) noise. `step(number, chunk, velocity)` takes each in their place."""
        chunk = noise
        for number, time in enumerate(torch.arange(self.steps, device=noise.device)[:, None] / self.steps):
            velocity = self._sampling_velocity(chunk, time, memories)
            chunk = step(number, chunk, velocity) if step else chunk + velocity / self.steps
        return chunk
