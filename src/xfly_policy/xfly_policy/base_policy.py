"""What a `Pilot` asks of a policy. `Policy` answers with torch, and `ExportedPolicy` with ONNX Runtime."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_policy.checkpoint import folder_of, is_exported, read_config
from xfly_policy.config import PolicyConfig
from xfly_policy.exported.folder import require_whole
from xfly_policy.model.motion import PackedMotion

Array = Any  # a torch tensor or a NumPy array, as the policy prefers, with a row for each flight
Cache = Any  # what is kept of the slow path. Its `rows(index)` keeps only those flights
Sampler = Callable[[Any, list], Any]  # noise and the controller's memories to a scaled chunk; torch only

# The class that flies an export of each kind of backbone.
EXPORTED_KINDS = {
    "encoders": "xfly_policy.exported.encoders:ExportedEncoders",
    "maps": "xfly_policy.exported.maps:ExportedMaps",
}


class Prediction(NamedTuple):
    """A network's chunk and its `Heads`, in host memory."""

    chunk: np.ndarray  # (B, 8, 4), in units of `control_scale`
    stop_logit: np.ndarray  # (B,)
    give_up_logit: np.ndarray | None = None  # (B,)
    landmark: np.ndarray | None = None  # (B, 3): forward, left and radius, in metres
    best_match: np.ndarray | None = None  # (B,)


class BasePolicy(ABC):
    config: PolicyConfig

    @property
    @abstractmethod
    def searches(self) -> bool:
        """It reads any lens whole, looks round for a landmark, and may give up."""

    @property
    @abstractmethod
    def flights_at_once(self) -> int:
        """The batch that it flies with ease."""

    @property
    def batches_on_gpu(self) -> bool:
        return False

    @abstractmethod
    def prepare(self, images: Array, camera: Camera | Sequence[Camera] | None = None) -> Array:
        """(B, H, W, 3) uint8 RGB frames of any size, from one camera or B, as the backbone reads them."""

    @abstractmethod
    def frame_size(self, camera: Camera) -> tuple[int, int]:
        """The width and height at which this camera's frames need no resizing."""

    @abstractmethod
    def warm_up(self) -> None:
        """Pay now for all that a single flight finds slow the first time."""

    @abstractmethod
    def tokenize(self, instructions: Sequence[str]) -> list[list[int]]: ...

    @abstractmethod
    def look(self, images: Array, tokens: Sequence[list[int]]) -> Array:
        """The fast path: B prepared frames, each with its instruction, to (B, fast_tokens, fast_width)."""

    @abstractmethod
    def refresh(self, tokens: Sequence[list[int]], keyframes: list[Array]) -> tuple[Any, Cache]:
        """The slow path, on B instructions and what `look` gave at each keyframe, oldest first.

        It returns the backbone's own reading, which only training needs, and the network's cache.
        """

    @abstractmethod
    def infer(
        self, frame: Array, cache: Cache, motion: PackedMotion, noise: np.ndarray, sampler: Sampler | None
    ) -> Prediction:
        """The network. `noise` is (B, 8, 4), of unit size."""

    def patch_logits(self, frame: Array, cache: Cache, motion: PackedMotion) -> np.ndarray:
        """(B, fast_tokens) log odds that a patch shows the landmark, by a `lite` network's patch head."""
        raise NotImplementedError

    def row_index(self, rows: np.ndarray) -> Array:
        """What picks these rows of an `Array` or a `Cache`."""
        return rows


def load_policy(
    name: Path | str | None = None, device: str = "cpu", threads: int | None = None
) -> BasePolicy:
    """Open a checkpoint or an exported folder, to fly it. Only the former imports torch."""
    folder = folder_of(name)
    if is_exported(folder):
        return load_exported(folder, device, threads)
    require(
        find_spec("torch"),
        f"{name or 'shipped'} is no export, and this install has no torch; write one with `xfly export`",
    )
    import torch

    from xfly_policy.policy import Policy

    if threads:
        torch.set_num_threads(threads)
    return Policy.load(folder, device)


def load_exported(folder: Path, device: str = "cpu", threads: int | None = None) -> BasePolicy:
    require_whole(folder)
    kind = read_config(folder).backbone.kind
    require(kind in EXPORTED_KINDS, f"{folder} holds a {kind} backbone, which cannot have been exported")
    return pkgutil.resolve_name(EXPORTED_KINDS[kind])(folder, device, threads)
