"""An export of `open`, or of any other checkpoint on landmark maps."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sentencepiece import SentencePieceProcessor

from xfly_core.camera import Camera
from xfly_policy.backbones.siglip.phrases import PROMPT_TOKENS, Phrases
from xfly_policy.backbones.tokens import phrase_from, phrase_tokens
from xfly_policy.exported.folder import KNOWN_LANDMARKS, KNOWN_PROMPTS, SENTENCEPIECE
from xfly_policy.exported.policy import ExportedPolicy, each_row, joined, resized
from xfly_policy.exported.sessions import Sessions
from xfly_policy.runtime.preparation import lenses_of


class LensFrames(NamedTuple):
    pixels: np.ndarray  # (B, S, S, 3) uint8; or the sketch world's ready-made maps, with more channels
    lenses: np.ndarray  # (B, 3)


class ExportedTextTower:
    """On the CPU, where its table of words stays on the disk but for the rows that are read."""

    def __init__(self, folder: Path, sessions: Sessions) -> None:
        # The same vocabulary as a `tokenizer.json` would take seconds to load, and 400 MB.
        self._pieces = SentencePieceProcessor(model_file=str(folder / SENTENCEPIECE))
        self._encode = sessions.open_on_cpu("text")
        # The prompts that `Phrases` begins with were embedded by the export.
        self.known = dict(np.load(folder / KNOWN_PROMPTS)) if (folder / KNOWN_PROMPTS).exists() else {}

    def embed(self, prompts: list[str]) -> np.ndarray:
        """(prompts, width) unit embeddings."""
        return np.stack([self.known[text] if text in self.known else self._embed(text) for text in prompts])

    def tokenize(self, prompt: str) -> list[int]:
        ids = [*self._pieces.encode(prompt)[: PROMPT_TOKENS - 1], self._pieces.eos_id()]
        return ids + [self._pieces.pad_id()] * (PROMPT_TOKENS - len(ids))

    def _embed(self, prompt: str) -> np.ndarray:
        (embeddings,) = self._encode(np.array([self.tokenize(prompt)], np.int64))
        return embeddings[0]


class ExportedMaps(ExportedPolicy):
    def __init__(self, folder: Path, device: str, threads: int | None) -> None:
        super().__init__(folder, device, threads)
        self.text = ExportedTextTower(folder, self.sessions)
        with np.load(folder / KNOWN_LANDMARKS) as known:
            corrections = dict(zip(known["names"].tolist(), known["corrections"], strict=True))
        self.phrases = Phrases(self.text.embed, corrections)
        self._look = self.sessions.open("look", fixed_shapes=True)

    @property
    def searches(self) -> bool:
        return True

    def prepare(self, images: np.ndarray, camera: Camera | Sequence[Camera] | None = None) -> LensFrames:
        images = np.asarray(images)
        lenses = lenses_of(images, [camera] if isinstance(camera, Camera) else camera, self.config.camera)
        pixels = resized(images, self.config.backbone.image_size) if images.shape[-1] == 3 else images
        return LensFrames(pixels, np.broadcast_to(lenses.astype(np.float32), (len(images), 3)))

    def frame_size(self, camera: Camera) -> tuple[int, int]:
        return self.config.backbone.image_size, self.config.backbone.image_size

    def tokenize(self, instructions: Sequence[str]) -> list[list[int]]:
        return phrase_tokens(instructions)

    def look(self, images: LensFrames, tokens: Sequence[list[int]]) -> np.ndarray:
        if images.pixels.shape[-1] != 3:
            cells = images.pixels.reshape(len(tokens), -1, images.pixels.shape[-1])
            lenses = images.lenses[:, None].repeat(cells.shape[1], axis=1)
            return np.concatenate([lenses, cells], axis=-1, dtype=np.float32)
        queries = [self.phrases.query(phrase_from(row)) for row in tokens]
        fields = map(np.stack, zip(*queries, strict=True))
        return joined(self._look(*inputs) for inputs in each_row(*images, *fields))[0]

    def _slow_inputs(self, tokens: Sequence[list[int]], keyframes: list[np.ndarray]) -> Iterable[np.ndarray]:
        return np.stack(keyframes, axis=1)
