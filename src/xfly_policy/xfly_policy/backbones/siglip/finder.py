"""Where in a frame is the thing that a phrase names, and where is the sky?"""

from collections.abc import Sequence
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_policy.backbones.siglip.loading import load_siglip

GRID = 28  # cells along each side of a map
PATCH = 16  # pixels along each side of a cell
BACKGROUND = ("building", "trees", "road", "grass", "sky", "ground", "roof", "cars", "town", "water")


class LandmarkFinder:
    def __init__(self, model: str, device: torch.device) -> None:
        siglip, self.tokenizer = load_siglip(model)
        self.device = device
        self.text = siglip.text_model
        self.vision = siglip.vision_model.to(device, torch.bfloat16)
        self.embed = cache(self._embed)
        self.background = torch.stack([self.embed(phrase) for phrase in BACKGROUND]).mean(0)

    def _embed(self, phrase: str) -> Tensor:
        prompt = f"an aerial photo of {phrase.lower()}."
        tokens = self.tokenizer([prompt], padding="max_length", max_length=64, truncation=True).input_ids
        return F.normalize(self.text(torch.tensor(tokens)).pooler_output[0], dim=0).to(self.device)

    @torch.no_grad()
    def maps(self, images: Tensor, aspect: float, phrases: Sequence[str]) -> Tensor:
        """(B, 448, 448, 3) uint8 frames, and a phrase each, to (B, 2, 28, 28) chances: match, then sky."""
        pixels = images.to(self.device).permute(0, 3, 1, 2) / 127.5 - 1
        hidden = self.vision(pixels.bfloat16(), interpolate_pos_encoding=True).last_hidden_state
        cells = self.vision.head(hidden.flatten(0, 1)[:, None]).float().unflatten(0, hidden.shape[:2])
        cells = F.normalize(cells, dim=-1)
        cells = F.normalize(cells - cells.mean(1, keepdim=True), dim=-1)
        wanted = F.normalize(torch.stack([self.embed(phrase) for phrase in phrases]) - self.background)
        cosine = (cells @ wanted[:, :, None]).view(-1, 1, GRID, GRID)
        texture = F.avg_pool2d(F.pad(pixels.diff(dim=3).abs(), (0, 1)), PATCH).mean(1, keepdim=True)
        sky = (texture < 0.008).float()
        return torch.cat([torch.sigmoid(25 * (cosine - 0.18)) * (1 - sky), sky], dim=1)
