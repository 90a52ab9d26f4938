"""A frozen backbone and a trainable network, on one device. `Pilot` flies one."""

import math
import pkgutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.geometry import CHUNK
from xfly_policy import checkpoint
from xfly_policy.backbones import load_backbone
from xfly_policy.backbones.base import Backbone
from xfly_policy.config import BACKBONES, MAX_INSTRUCTION_TOKENS, PolicyConfig
from xfly_policy.model.layers import KVCache
from xfly_policy.model.motion import Motion
from xfly_policy.model.network import Heads, Network, SlowCache
from xfly_policy.pilot import Pilot, Sampler
from xfly_policy.runtime.cuda_graphs import CudaGraphed
from xfly_policy.runtime.devices import find_device, to_device


class Policy:
    def __init__(self, config: PolicyConfig, device: str = "cpu", backbone: Backbone | None = None) -> None:
        """A policy with untrained weights, on the backbone that the config names unless one is given."""
        self.config = config
        self.device = find_device(device)
        self.backbone = backbone or load_backbone(config.backbone, self.device)
        network = pkgutil.resolve_name(BACKBONES[config.backbone.kind].network)
        self.network: Network = network(config.network, self.backbone).to(self.device).eval()

    @classmethod
    def load(
        cls, folder: Path | str | None = None, device: str = "cpu", config: PolicyConfig | None = None
    ) -> "Policy":
        """Open a checkpoint; by default, the one shipped in this package. A `config` replaces its own."""
        folder = checkpoint.folder_of(folder)
        config, weights = config or checkpoint.read_config(folder), checkpoint.read_weights(folder)
        policy = cls(config, device)
        try:
            policy.network.load_state_dict(weights)
        except RuntimeError as error:
            mismatch = str(error).splitlines()[1].strip()[:200]
            raise InputError(f"the weights in {folder} do not fit its config: {mismatch}") from None
        return policy

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        weights = {name: weight.to("cpu", dtype) for name, weight in self.network.state_dict().items()}
        checkpoint.write_checkpoint(folder, self.config, weights)

    def prepare(self, images: np.ndarray | Tensor, camera: Camera | Sequence[Camera] | None = None) -> Tensor:
        """(B, H, W, 3) uint8 RGB frames of any size, from one camera or B, as the backbone reads them."""
        cameras = [camera] if isinstance(camera, Camera) else camera
        return self.backbone.prepare(to_device(images, self.device), cameras, self.config.camera)

    def frame_size(self, camera: Camera) -> tuple[int, int]:
        """The width and height at which this camera's frames need no resizing."""
        return self.backbone.frame_size(camera, self.config.camera)

    def autocast(self) -> torch.autocast:
        """bf16 on a GPU; full precision on a CPU. A CUDA graph must not hold a cached cast of a weight."""
        on_gpu = self.device.type == "cuda"
        return torch.autocast(self.device.type, torch.bfloat16, enabled=on_gpu, cache_enabled=False)

    def sample_actions(
        self, frame: Tensor, cache: SlowCache, motion: Motion, noise: Tensor, sampler: Sampler | None = None
    ) -> tuple[Tensor, Heads]:
        """The (B, 8, 4) scaled chunk, and the heads. Call it under autocast."""
        memories, heads = self.condition(frame, cache, motion)
        return (sampler or self.network.controller.sample)(noise, memories), heads

    def condition(self, frame: Tensor, cache: SlowCache, motion: Motion) -> tuple[list[KVCache], Heads]:
        """All of a decision that needs no noise: what the controller attends to, and the heads."""
        fused = self.network.encode(frame, cache, motion)
        return self.network.controller.key_values(fused.tokens), self.network.heads(fused)

    def warm_up(self) -> None:
        """Pay now for all that a single flight finds slow the first time. On a GPU, this ends training."""
        if self.device.type == "cpu" or self.backbone.searches:
            self._rehearse(8, decisions=2)
        else:
            self._record_graphs()

    def _record_graphs(self) -> None:
        """For each count of keyframes and padded length. The longest goes first: its memory serves all."""
        self._settle_precision()
        self.backbone.replay_single_flights()
        self.sample_actions = CudaGraphed(self.sample_actions, compiled=self.backbone.large)  # type: ignore[method-assign, assignment]
        for length in *range(MAX_INSTRUCTION_TOKENS, 0, -self.backbone.length_step), 1:
            self._rehearse(length, decisions=max(self.config.backbone.keyframes, 1))

    def _settle_precision(self) -> None:
        """Keep each matrix in the precision that it is used in; autocast would convert it at every use."""

        def settle(layer: nn.Module, inputs: object, output: Tensor) -> None:
            layer.to(output.dtype)

        with ExitStack() as hooks:
            for layer in self.network.requires_grad_(False).modules():
                if isinstance(layer, nn.Linear):
                    hooks.enter_context(layer.register_forward_hook(settle))
            self._rehearse(MAX_INSTRUCTION_TOKENS, decisions=1)

    def _rehearse(self, tokens: int, decisions: int) -> None:
        """Hover with an instruction of this length, taking a keyframe at each decision."""
        pilot = Pilot(self, ["Fly to the barn."], np.zeros((1, 4)), [0])
        pilot.tokens = [pilot.tokens[0][:1] * tokens]
        for _ in range(decisions):
            pilot.decide(self.prepare(np.zeros((1, 480, 640, 3), np.uint8)))
            pilot.advance(np.zeros((1, CHUNK * math.ceil(self.config.backbone.keyframe_period / CHUNK), 4)))
