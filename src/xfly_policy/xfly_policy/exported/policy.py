"""A policy whose networks are ONNX graphs. Each graph takes one flight, so a batch is flown row by row."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from xfly_policy.base_policy import BasePolicy, Prediction, Sampler
from xfly_policy.checkpoint import read_config
from xfly_policy.exported.sessions import Sessions
from xfly_policy.model.motion import PackedMotion
from xfly_policy.pilot import Pilot


class RowCache(NamedTuple):
    outputs: list[list[np.ndarray]]  # of the `read` graph, for each flight

    def rows(self, index: np.ndarray) -> "RowCache":
        return RowCache([self.outputs[row] for row in index])


class ExportedPolicy(BasePolicy):
    """What the kinds share. `xfly_training/export/graphs.py` says what each graph takes and gives."""

    def __init__(self, folder: Path, device: str, threads: int | None) -> None:
        self.config = read_config(folder)
        self.sessions = Sessions(folder, device, threads)
        self._read = self.sessions.open("read")
        self._act = self.sessions.open("act")

    @property
    def flights_at_once(self) -> int:
        return 16

    def warm_up(self) -> None:
        pilot = Pilot(self, ["Fly to the barn."], np.zeros((1, 4)), [0])
        pilot.decide(self.prepare(np.zeros((1, 480, 640, 3), np.uint8)))

    def refresh(self, tokens: Sequence[list[int]], keyframes: list[np.ndarray]) -> tuple[None, RowCache]:
        inputs = self._slow_inputs(tokens, keyframes)
        return None, RowCache([self._read(row[None]) for row in inputs])

    def infer(
        self,
        frame: np.ndarray,
        cache: RowCache,
        motion: PackedMotion,
        noise: np.ndarray,
        sampler: Sampler | None,
    ) -> Prediction:
        assert sampler is None, "only a checkpoint can be trained"
        start = (self.config.noise_scale * noise).astype(np.float32)
        rows = zip(each_row(frame, *motion, start), cache.outputs, strict=True)
        return Prediction(*joined(self._act(*inputs, *kept) for inputs, kept in rows))

    @abstractmethod
    def _slow_inputs(self, tokens: Sequence[list[int]], keyframes: list[np.ndarray]) -> Iterable[np.ndarray]:
        """What `read` takes, for each flight."""


def each_row(*batches: np.ndarray) -> Iterable[tuple[np.ndarray, ...]]:
    """Batches of B, as B sets of batches of one."""
    return zip(*(batch[:, None] for batch in batches), strict=True)


def joined(outputs: Iterable[list[np.ndarray]]) -> list[np.ndarray]:
    """The outputs of B runs, as batches of B."""
    return [np.concatenate(rows) for rows in zip(*outputs, strict=True)]


def resized(images: np.ndarray, size: int) -> np.ndarray:
    """(B, H, W, 3) uint8 frames to (B, size, size, 3), by the filter that `runtime/resizing.py` imitates."""
    if images.shape[1:3] == (size, size):
        return images
    squares = (Image.fromarray(image).resize((size, size), Image.Resampling.BICUBIC) for image in images)
    return np.stack([np.asarray(square) for square in squares])
