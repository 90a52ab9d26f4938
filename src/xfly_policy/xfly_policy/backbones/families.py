"""What differs between VLMs: where their parts are, how a frame is marked in a prompt, and its positions.

The layers are those of `transformers`, called directly. A whole model's `forward` derives positions and
masks from its inputs and waits for the GPU to do so; here they depend only on the number of frames.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.models.idefics3.image_processing_pil_idefics3 import Idefics3ImageProcessorPil
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import Qwen2VLImageProcessorPil

from xfly_core.errors import require

# Qwen's tower hands packed frames to an attention with "flash" in its name, and splits them for any other.
EQUAL_FRAMES = "xfly_flash_equal_frames"


class Family(ABC):
    processor: type  # the image processor that needs no torchvision
    projection: nn.Conv2d | nn.Conv3d  # the convolution that embeds patches
    blocks: nn.ModuleList  # the tower's
    connector: nn.Module  # from patch tokens to the decoder's image tokens
    decoder: Any
    places: Tensor  # (patches, width), row by row: what a frame of zeros enters the first block as
    frame: list[int]  # one frame's tokens in a prompt

    def __init__(self, config: Any, size: int, merge: int) -> None:
        """Frames are `size` pixels wide, and each `merge` x `merge` patches become one image token."""
        self.patch, self.merge = config.vision_config.patch_size, merge
        square = self.patch * merge
        require(size > 0 and size % square == 0, f"image size {size} is no multiple of {square} pixels")
        self.side, self.image_tokens = size // self.patch, (size // square) ** 2
        self.image_token = config.image_token_id

    def tower(self, pixels: Tensor) -> Tensor:
        """(B, S, S, 3) normalised pixels to (B, patches, width)."""
        # A convolution whose stride is its size is one matrix product, which cuDNN does not see.
        weight = self.projection.weight.flatten(1)
        patches = pixels.reshape(-1, self.side, self.patch, self.side, self.patch, 3, 1)
        stills = weight.shape[1] // (3 * self.patch**2)  # Qwen embeds video: a frame is shown twice
        patches = patches.expand(*patches.shape[:-1], stills).permute(0, 1, 3, 5, 6, 2, 4)
        return self.encode(F.linear(patches.reshape(len(pixels), self.side**2, -1), weight) + self.places)

    @abstractmethod
    def encode(self, states: Tensor) -> Tensor:
        """(B, patches, width) embedded patches through the tower."""

    @abstractmethod
    def connect(self, fast: Tensor) -> Tensor:
        """(B, patches, width) to (B, image_tokens, the decoder's width)."""

    def positions(self, frames: int, words: int) -> Tensor:
        """The rotary positions of one prompt."""
        return torch.arange(frames * len(self.frame) + words)[None]


class Qwen(Family):
    processor = Qwen2VLImageProcessorPil

    def __init__(self, model: Any, tokenizer: Any, size: int, device: torch.device) -> None:
        config, tower = model.config, model.visual.to(device)
        super().__init__(config, size, tower.spatial_merge_size)
        self.projection, self.blocks, self.connector = tower.patch_embed.proj, tower.blocks, tower.merger
        self.decoder, self._rope_index = model.language_model, model.get_rope_index
        image = [self.image_token] * self.image_tokens
        self.frame = [config.vision_start_token_id, *image, config.vision_end_token_id]

        self._grid = torch.tensor([[1, self.side, self.side]])
        zeros = self.projection.weight.new_zeros(self.side**2, self.projection.weight[0].numel())
        places, options = _first_call(self.blocks[0], lambda: tower(zeros, self._grid.to(device)))
        # The tower's own order keeps each square that is merged together.
        rows = self._by_square(torch.arange(self.side**2, device=device)[None, :, None]).flatten().argsort()
        self.places, self._rotation = places[rows], [part[rows] for part in options["position_embeddings"]]
        AttentionInterface.register(EQUAL_FRAMES, _attend_within_frames)
        tower.config._attn_implementation = EQUAL_FRAMES

    def encode(self, states: Tensor) -> Tensor:
        packed, rotation = states.flatten(0, 1), tuple(part.repeat(len(states), 1) for part in self._rotation)
        for block in self.blocks:
            packed = block(packed, cu_seqlens=None, position_embeddings=rotation, max_seqlen=self.side**2)
        return packed.view_as(states)

    def connect(self, fast: Tensor) -> Tensor:
        return self.connector(self._by_square(fast)).unflatten(0, (len(fast), -1))

    def positions(self, frames: int, words: int) -> Tensor:
        ids = torch.tensor([self.frame * frames + self.frame[:1] * words])
        kinds = (ids == self.image_token).int()
        return self._rope_index(ids, kinds, image_grid_thw=self._grid.repeat(frames, 1))[0]

    def _by_square(self, patches: Tensor) -> Tensor:
        squares = self.side // self.merge
        return patches.unflatten(1, (squares, self.merge, squares, self.merge)).transpose(2, 3).flatten(0, 4)


class SmolVlm(Family):
    processor = Idefics3ImageProcessorPil

    def __init__(self, model: Any, tokenizer: Any, size: int, device: torch.device) -> None:
        tower = model.vision_model.to(device)
        super().__init__(model.config, size, model.config.scale_factor)
        self.projection, self.blocks = tower.embeddings.patch_embedding, tower.encoder.layers
        self.connector, self.decoder = model.connector.to(device), model.text_model
        around, whole = tokenizer.convert_tokens_to_ids(["<fake_token_around_image>", "<global-img>"])
        self.frame = [around, whole, *[self.image_token] * self.image_tokens, around]

        zeros = self.projection.weight.new_zeros(1, 3, size, size)
        self.places, self._norm = (
            _first_call(self.blocks[0], lambda: tower(zeros))[0][0],
            tower.post_layernorm,
        )

    def encode(self, states: Tensor) -> Tensor:
        for block in self.blocks:
            states = block(states, None)
        return self._norm(states)

    def connect(self, fast: Tensor) -> Tensor:
        return self.connector(fast)


FAMILIES: dict[str, type[Qwen | SmolVlm]] = {"qwen3_5": Qwen, "idefics3": SmolVlm}  # by `model_type`


class _Reached(Exception):
    pass


def _first_call(layer: nn.Module, run: Callable[[], object]) -> tuple[Tensor, dict[str, Any]]:
    """The states and options that `run` would pass to the layer. Nothing later is computed."""

    def interrupt(_: nn.Module, arguments: tuple, options: dict[str, Any]) -> None:
        raise _Reached(arguments[0], options)

    try:
        with layer.register_forward_pre_hook(interrupt, with_kwargs=True):
            run()
    except _Reached as reached:
        return reached.args
    raise AssertionError("the layer was never called")


def _attend_within_frames(
    _: nn.Module, query: Tensor, key: Tensor, value: Tensor, scaling: float, max_length_q: int, **unused: Any
) -> tuple[Tensor, None]:
    """Frames of one size, packed as (1, heads, frames x patches, width), are a plain batch."""
    query, key, value = (
        part[0].unflatten(1, (-1, max_length_q)).transpose(0, 1) for part in (query, key, value)
    )
    return F.scaled_dot_product_attention(query, key, value, scale=scaling).transpose(1, 2), None
