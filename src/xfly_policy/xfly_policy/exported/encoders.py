"""An export of `shipped`, or of any other checkpoint on the `lite` backbone."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from xfly_core.camera import Camera
from xfly_policy.backbones.tokens import word_tokens
from xfly_policy.exported.folder import TOKENIZER, graph_file
from xfly_policy.exported.policy import ExportedPolicy, RowCache, each_row, joined, resized
from xfly_policy.model.motion import PackedMotion
from xfly_policy.runtime.preparation import crop, uncropped_size


class ExportedEncoders(ExportedPolicy):
    def __init__(self, folder: Path, device: str, threads: int | None) -> None:
        super().__init__(folder, device, threads)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._look = self.sessions.open("look", fixed_shapes=True)
        self._seen = self._frames = np.empty(0)  # the last call of `look`
        if graph_file(folder, "spot").exists():
            self._spot = self.sessions.open("spot")

    @property
    def searches(self) -> bool:
        return False

    def prepare(self, images: np.ndarray, camera: Camera | Sequence[Camera] | None = None) -> np.ndarray:
        lens = camera[0] if isinstance(camera, Sequence) else camera
        return resized(crop(np.asarray(images), lens, self.config.camera), self.config.backbone.image_size)

    def frame_size(self, camera: Camera) -> tuple[int, int]:
        return uncropped_size(self.config.backbone.image_size, camera, self.config.camera)

    def tokenize(self, instructions: Sequence[str]) -> list[list[int]]:
        return word_tokens(instructions, self._tokenizer)

    def look(self, images: np.ndarray, tokens: Sequence[list[int]]) -> np.ndarray:
        if not np.array_equal(images, self._seen):  # a look-round ends on the frame that the flight begins on
            (self._frames,) = joined(self._look(*image) for image in each_row(images))
            self._seen = images.copy()
        return self._frames

    def patch_logits(self, frame: np.ndarray, cache: RowCache, motion: PackedMotion) -> np.ndarray:
        rows = zip(each_row(frame, *motion), cache.outputs, strict=True)
        return joined(self._spot(*inputs, *kept) for inputs, kept in rows)[0]

    def _slow_inputs(self, tokens: Sequence[list[int]], keyframes: list[np.ndarray]) -> Iterable[np.ndarray]:
        return [np.array(row, np.int64) for row in tokens]
