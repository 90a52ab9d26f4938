"""An export of `shipped`, or of any other checkpoint on the `lite` backbone."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from xfly_core.camera import Camera
from xfly_policy.backbones.tokens import checked_tokens
from xfly_policy.exported.folder import TOKENIZER, graph_file
from xfly_policy.exported.policy import ExportedPolicy, RowCache, each_row, joined, resized
from xfly_policy.model.motion import PackedMotion
from xfly_policy.runtime.preparation import crop, uncropped_size


class ExportedEncoders(ExportedPolicy):
    def __init__(self, folder: Path, device: str, threads: int | None) -> None:
        super().__init__(folder, device, threads)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.encode_special_tokens = True  # markers typed into an instruction stay text
        self._look = self.sessions.open("look", fixed_shapes=True)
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
        def encode(texts: list[str]) -> list[list[int]]:
            return [self._tokenizer.encode(text, add_special_tokens=False).ids for text in texts]

        return checked_tokens(instructions, encode)

    def look(self, images: np.ndarray, tokens: Sequence[list[int]]) -> np.ndarray:
        return joined(self._look(*image) for image in each_row(images))[0]

    def patch_logits(self, frame: np.ndarray, cache: RowCache, motion: PackedMotion) -> np.ndarray:
        rows = zip(each_row(frame, *motion), cache.outputs, strict=True)
        return joined(self._spot(*inputs, *kept) for inputs, kept in rows)[0]

    def _slow_inputs(self, tokens: Sequence[list[int]], keyframes: list[np.ndarray]) -> Iterable[np.ndarray]:
        return [np.array(row, np.int64) for row in tokens]
