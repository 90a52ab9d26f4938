"""A frozen backbone and a trainable network, on one device. `Pilot` flies one."""

import math
import pkgutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.geometry import CHUNK
from xfly_policy import checkpoint
from xfly_policy.backbones import load_backbone
from xfly_policy.backbones.base import Backbone, SlowTokens
from xfly_policy.base_policy import BasePolicy, Prediction, Sampler
from xfly_policy.config import BACKBONES, MAX_INSTRUCTION_TOKENS, PolicyConfig
from xfly_policy.model.layers import KVCache
from xfly_policy.model.motion import Motion, PackedMotion, keyframe_steps, pack_motion
from xfly_policy.model.network import Heads, Network, SlowCache, motion_on
from xfly_policy.model.token_network import TokenNetwork
from xfly_policy.runtime.acceleration import Accelerator
from xfly_policy.runtime.cuda_graphs import CudaGraphed
from xfly_policy.runtime.devices import find_device, to_device


class Policy(BasePolicy):
    def __init__(self, config: PolicyConfig, device: str = "cpu", backbone: Backbone | None = None) -> None:
        """A policy with untrained weights, on the backbone that the config names unless one is given."""
        self.config = config
        self.device = find_device(device)
        self.backbone = backbone or load_backbone(config.backbone, self.device)
        network = pkgutil.resolve_name(BACKBONES[config.backbone.kind].network)
        self.network: Network = network(config.network, self.backbone).to(self.device).eval()
        # A pilot calls these, which a GPU may replay as CUDA graphs.
        self.read = self.network.read
        self.sample_actions: Callable[..., tuple[Tensor, Heads]] = self._sample_actions
        self._condition = self.condition
        self._sample: Sampler = self.network.controller.sample

    @classmethod
    def load(
        cls, folder: Path | str | None = None, device: str = "cpu", config: PolicyConfig | None = None
    ) -> "Policy":
        """Open a checkpoint; by default, the one shipped in this package. A `config` replaces its own."""
        folder = checkpoint.folder_of(folder)
        config, weights = config or checkpoint.read_config(folder), checkpoint.read_weights(folder)
        policy = cls(config, device)
        for key in [key for key in weights if key.startswith(checkpoint.LANDMARK)]:
            name = key.removeprefix(checkpoint.LANDMARK)
            policy.backbone.known_landmarks[name] = weights.pop(key).float().numpy()
        try:
            policy.network.load_state_dict(weights)
        except RuntimeError as error:
            mismatch = str(error).splitlines()[1].strip()[:200]
            raise InputError(f"the weights in {folder} do not fit its config: {mismatch}") from None
        return policy

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        weights = {name: weight.to("cpu", dtype) for name, weight in self.network.state_dict().items()}
        for name, correction in self.backbone.known_landmarks.items():
            weights[checkpoint.LANDMARK + name] = torch.tensor(correction)
        checkpoint.write_checkpoint(folder, self.config, weights)

    @property
    def searches(self) -> bool:
        return self.backbone.searches

    @property
    def flights_at_once(self) -> int:
        return self.backbone.flights_at_once[self.device.type]

    @property
    def batches_on_gpu(self) -> bool:
        return self.device.type == "cuda"

    def prepare(self, images: np.ndarray | Tensor, camera: Camera | Sequence[Camera] | None = None) -> Tensor:
        cameras = [camera] if isinstance(camera, Camera) else camera
        return self.backbone.prepare(to_device(images, self.device), cameras, self.config.camera)

    def frame_size(self, camera: Camera) -> tuple[int, int]:
        return self.backbone.frame_size(camera, self.config.camera)

    def tokenize(self, instructions: Sequence[str]) -> list[list[int]]:
        return self.backbone.tokenize(instructions)

    @torch.no_grad()
    def look(self, images: Tensor, tokens: Sequence[list[int]]) -> Tensor:
        with self.autocast():
            return self.backbone.look(images, tokens)

    @torch.no_grad()
    def refresh(self, tokens: Sequence[list[int]], keyframes: list[Tensor]) -> tuple[SlowTokens, SlowCache]:
        stacked = torch.stack(keyframes, dim=1) if keyframes else None
        counts = np.full(len(tokens), max(len(keyframes), 1))
        with self.autocast():
            slow = self.backbone.slow(tokens, stacked, counts)
            return slow, self.read(slow)

    @torch.no_grad()
    def infer(
        self,
        frame: Tensor,
        cache: SlowCache,
        motion: PackedMotion,
        noise: np.ndarray,
        sampler: Sampler | None,
    ) -> Prediction:
        start, own_motion = self.scaled_noise(noise), motion_on(self.device, motion)
        with self.autocast():
            chunk, heads = self.sample_actions(frame, cache, own_motion, start, sampler)
        on_host: list[Any] = [None if head is None else head.float().cpu().numpy() for head in heads]
        return Prediction(chunk.cpu().numpy(), *on_host)

    @torch.no_grad()
    def patch_logits(self, frame: Tensor, cache: SlowCache, motion: PackedMotion) -> np.ndarray:
        network = cast(TokenNetwork, self.network)
        with self.autocast():
            return network.patch_logits(frame, cache, motion_on(self.device, motion)).cpu().numpy()

    def row_index(self, rows: np.ndarray) -> Tensor:
        return to_device(rows, self.device)

    def autocast(self) -> torch.autocast:
        """bf16 on a GPU; full precision on a CPU. A CUDA graph must not hold a cached cast of a weight."""
        on_gpu = self.device.type == "cuda"
        return torch.autocast(self.device.type, torch.bfloat16, enabled=on_gpu, cache_enabled=False)

    def scaled_noise(self, noise: np.ndarray) -> Tensor:
        """Where the flow starts in flight, from (B, 8, 4) unit noise."""
        return to_device(self.config.noise_scale * noise, self.device)

    def controls(self, chunk: Tensor) -> np.ndarray:
        """A scaled chunk in metres and radians."""
        return chunk.cpu().numpy() * np.array(self.config.control_scale)

    def _sample_actions(
        self, frame: Tensor, cache: SlowCache, motion: Motion, noise: Tensor, sampler: Sampler | None = None
    ) -> tuple[Tensor, Heads]:
        """The (B, 8, 4) scaled chunk, and the heads. Call it under autocast."""
        memories, heads = self._condition(frame, cache, motion)
        return (sampler or self._sample)(noise, memories), heads

    def condition(self, frame: Tensor, cache: SlowCache, motion: Motion) -> tuple[list[KVCache], Heads]:
        """All of a decision that needs no noise: what the controller attends to, and the heads."""
        fused = self.network.encode(frame, cache, motion)
        return self.network.controller.key_values(fused.tokens), self.network.heads(fused)

    def accelerate(self, accelerator: Accelerator) -> None:
        """For training, which flies large batches and may put its own sampler between the two halves."""
        self.backbone.accelerate(accelerator)
        self.network.accelerate(accelerator)
        self.read = accelerator.replayed(self.network.read)
        self._condition = accelerator.replayed(self.condition)
        self._sample = accelerator.replayed(self.network.controller.sample)

    def warm_up(self) -> None:
        """On a GPU, this ends training."""
        if self.device.type == "cpu" or self.backbone.searches:
            self._rehearse(8, decisions=2)
        else:
            self._record_graphs()

    def _record_graphs(self) -> None:
        """For each count of keyframes and padded length. The longest goes first: its memory serves all."""
        self._settle_precision()
        self.backbone.accelerate(Accelerator(replayed=CudaGraphed))
        self.sample_actions = CudaGraphed(self._sample_actions, compiled=self.backbone.large)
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

    def _rehearse(self, length: int, decisions: int) -> None:
        """Hover with an instruction of this many tokens, taking a keyframe at each decision."""
        backbone, period = self.backbone, self.config.backbone.keyframe_period
        tokens = [backbone.tokenize(["Fly to the barn."])[0][:1] * length]
        images = self.prepare(np.zeros((1, 480, 640, 3), np.uint8))
        noise = np.zeros((1, CHUNK, 4), np.float32)
        for decision in range(decisions):
            steps = np.array([decision * CHUNK * math.ceil(period / CHUNK)])
            taken, counts = keyframe_steps(steps, self.config)
            motion = pack_motion(np.zeros((1, steps[0] + 1, 4)), steps, taken, self.config)
            frame = self.look(images, tokens)
            _, cache = self.refresh(tokens, [frame] * (counts[0] if backbone.config.keyframes else 0))
            self.infer(frame, cache, motion, noise, None)
