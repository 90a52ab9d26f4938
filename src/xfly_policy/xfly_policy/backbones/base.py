"""What every backbone offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL.Image import Resampling
from torch import Tensor

from xfly_core.camera import Camera
from xfly_policy.backbones.tokens import checked_tokens
from xfly_policy.config import BackboneConfig
from xfly_policy.runtime.acceleration import Accelerator
from xfly_policy.runtime.devices import to_device
from xfly_policy.runtime.preparation import crop, uncropped_size
from xfly_policy.runtime.resizing import resize


class SlowTokens(NamedTuple):
    text: Tensor  # (G, L, slow_width)
    text_mask: Tensor  # (G, L) bool; false for padding
    images: Tensor | None = None  # (G, I, slow_width): the keyframes' positions
    image_mask: Tensor | None = None


class Backbone(ABC):
    fast_tokens: int  # patches in a frame; they form a square
    fast_width: int
    slow_width: int
    tokenizer: Any
    length_step = 16  # instructions are padded to a multiple of this, so that a GPU meets few shapes
    resample: int = Resampling.BICUBIC  # how the model's own processor resizes
    searches = False  # it reads any lens whole, and its network looks round for a landmark and may give up
    large = False  # it, not the network, is the cost of training
    launch_bound = False  # a GPU would wait for the launches of its kernels, and they can be replayed
    # What a device holds with ease.
    flights_at_once = {"cpu": 16, "cuda": 2048}  # noqa: RUF012
    windows_per_gigabyte = 32  # of a GPU's memory, in a backward pass

    def __init__(self, config: BackboneConfig, device: torch.device) -> None:
        self.config = config
        self.device = device
        self.known_landmarks: dict[str, np.ndarray] = {}  # by name; see `siglip.phrases.Query.correction`
        self._fast = self.fast
        self.dtype = torch.bfloat16 if device.type == "cuda" else torch.float32
        if device.type == "cuda":  # cuDNN's attention plans for a good part of a second at each new shape
            torch.backends.cuda.enable_cudnn_sdp(False)

    def prepare(self, images: Tensor, cameras: Sequence[Camera] | None, trained: Camera) -> Tensor:
        """(B, H, W, 3) uint8 RGB to (B, S, S, 3), cropped to the trained view. They share one lens."""
        cropped = crop(images, cameras[0] if cameras else None, trained)
        return resize(cropped, self.config.image_size, self.resample)

    def frame_size(self, camera: Camera, trained: Camera) -> tuple[int, int]:
        """The width and height at which this camera's frames need no resizing."""
        return uncropped_size(self.config.image_size, camera, trained)

    def look(self, images: Tensor, tokens: Sequence[list[int]]) -> Tensor:
        """The fast path: B prepared frames, each with its instruction, to (B, fast_tokens, fast_width)."""
        return self._fast(images)

    def fast(self, images: Tensor) -> Tensor:
        """`look`, for a backbone whose fast path does not read the instruction."""
        raise NotImplementedError

    @abstractmethod
    def slow(self, tokens: Sequence[list[int]], keyframes: Tensor | None, counts: np.ndarray) -> SlowTokens:
        """Read G instructions, each with (K, fast_tokens, fast_width) keyframes, `count` of them real."""

    def keyframe_tokens(self, images: Tensor, counts: np.ndarray, tokens: Sequence[list[int]]) -> Tensor:
        """`look` at (G, K, S, S, 3) keyframes. Slots beyond each row's count are not computed."""
        rows, slots_used = np.nonzero(np.arange(images.shape[1]) < counts[:, None])
        real = to_device(rows * images.shape[1] + slots_used, self.device)
        computed = self.look(images.flatten(0, 1)[real], [tokens[row] for row in rows.tolist()])
        slots = computed.new_zeros(images.shape[:2].numel(), *computed.shape[1:])
        return slots.index_copy_(0, real, computed).unflatten(0, images.shape[:2])

    def padded(self, length: int) -> int:
        return -(-int(length) // self.length_step) * self.length_step

    def accelerate(self, accelerator: Accelerator) -> None:
        self._fast = accelerator.replayed(accelerator.compiled(self.fast))

    def tokenize(self, instructions: Sequence[str]) -> list[list[int]]:
        def encode(texts: list[str]) -> list[list[int]]:
            return self.tokenizer(texts, add_special_tokens=False, split_special_tokens=True).input_ids

        return checked_tokens(instructions, encode)
