"""Where in a frame is the thing that a phrase names, and where is the sky? See docs/landmark_maps.md."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_core.errors import require
from xfly_policy.backbones.siglip.candidates import strongest_blobs
from xfly_policy.backbones.siglip.colours import colour_shares
from xfly_policy.backbones.siglip.loading import load_siglip
from xfly_policy.backbones.siglip.looks import inspect, survey
from xfly_policy.backbones.siglip.phrases import Phrases, Query
from xfly_policy.backbones.siglip.quadtree import GRID, fine_detail
from xfly_policy.backbones.siglip.sky import sky_chance
from xfly_policy.backbones.siglip.text_tower import TextTower
from xfly_policy.backbones.siglip.tower import PATCH, Layers, Tower

FRAME = (GRID * PATCH, GRID * PATCH, 3)
FULL_COLOUR = 0.4  # a cell has a colour fully when this share of it has
LEAST_DETAIL = 0.004  # half a grey level, in a frame's most detailed cell

# The weights of a cell's cues. The first set ranks blobs; the second gives the logit of a match.
# benchmarks/landmark_maps/fit.py fits and scores both. The `open` checkpoint is trained on this scale.
RANKING = {"similarity": 0.68, "colour_lacking": -2.97, "colour_named": 0.83, "one": -3.45}
MATCHING = {"rank": 0.8, "crop": 0.2, "uncropped": -0.5, "one": 0.2}

# "The car park next to the pitch": a cell loses rank unless the pitch shows within a few cells of it.
SUBJECT, NEIGHBOUR = 0, 1  # rows of a query
NEIGHBOUR_REACH = 2  # cells
NEIGHBOUR_SEEN = -1.0  # the rank from which the neighbour counts as shown
NEIGHBOUR_WEIGHT = 0.6

Cues = dict[str, Tensor]  # each (B, cells)


class Survey(NamedTuple):
    """What is known of frames before any phrase."""

    pixels: Tensor  # (B, 3, 448, 448) from -1 to 1
    cells: Tensor  # (B, cells, width) unit embeddings
    sky: Tensor  # (B, cells) chances


class LandmarkFinder:
    def __init__(
        self, model: str, device: torch.device, int8: bool = True, known: Mapping[str, np.ndarray] = {}
    ) -> None:
        """`known` has the corrections of the landmarks that were learned, by name."""
        siglip, tokenizer = load_siglip(model)
        self.device = device
        self.text = TextTower(siglip.text_model, tokenizer)
        self.phrases = Phrases(self.text.embed, known)
        self.sky = torch.from_numpy(self.phrases.sky).to(device)
        self.tower = Tower(
            siglip.vision_model, Layers(device, int8=int8 and device.type == "cpu" and _has_vnni())
        )

    def maps(self, images: Tensor, aspect: float, phrases: Sequence[str]) -> Tensor:
        """(B, 2, 28, 28): the chances that each cell shows the thing named, and that it is open sky.

        `images` are (B, 448, 448, 3) uint8 frames of a scene `aspect` wide for 1 high, with a phrase each.
        """
        require(len(phrases) == len(images), f"there are {len(images)} frames but {len(phrases)} phrases")
        return self.find(images, aspect, self.queries(phrases))

    def queries(self, phrases: Sequence[str]) -> Query:
        """With B rows in each field."""
        fields = zip(*map(self.phrases.query, phrases), strict=True)
        return Query(*(torch.from_numpy(np.stack(rows)).to(self.device) for rows in fields))

    def find(self, images: Tensor, aspect: float | Tensor, queries: Query) -> Tensor:
        """`maps`, from tensors alone. `xfly export` traces this, so nothing in it may branch on a value."""
        seen = self.survey(images)
        match = match_chance(self.cues(seen, aspect, queries), seen.sky)
        match = match * _shows_something(seen.pixels)[:, None]
        return torch.stack([match, seen.sky], dim=1).unflatten(-1, (GRID, GRID))

    def survey(self, images: Tensor) -> Survey:
        require(
            images.shape[1:] == FRAME and images.dtype == torch.uint8,
            f"frames must be uint8 of shape (B, *{FRAME}), not {images.dtype} of {tuple(images.shape)}",
        )
        pixels = images.to(self.device).permute(0, 3, 1, 2).contiguous() / 127.5 - 1
        cells = survey(self.tower, pixels)
        likeness = (cells @ self.sky).view(-1, GRID, GRID)
        return Survey(pixels, cells, sky_chance(pixels, likeness).flatten(1))

    def rank(self, seen: Survey, queries: Query) -> Tensor:
        """(B, cells) logits of a match, before the closer look."""
        return _rank(seen, queries, _appearance_cues(seen, queries, SUBJECT))

    def cues(self, seen: Survey, aspect: float | Tensor, queries: Query) -> Cues:
        """All that the two sets of weights name."""
        cues = _appearance_cues(seen, queries, SUBJECT)
        rank = _rank(seen, queries, cues)
        candidates = strongest_blobs(rank + _not_sky(seen), aspect)
        crop_similarity = (
            inspect(self.tower, seen.pixels, candidates) @ queries.directions[:, SUBJECT, :, None]
        )

        # A cell goes by the best crop that covers it, or else by the worst of all.
        worst = crop_similarity.amin(dim=1, keepdim=True)
        crop = crop_similarity.where(candidates.covers, worst).amax(dim=1)
        return cues | {"rank": rank, "crop": crop, "uncropped": (~candidates.covers.any(dim=1)).float()}


def match_chance(cues: Cues, sky: Tensor, weights: dict[str, float] = MATCHING) -> Tensor:
    return weighted(cues, weights).sigmoid() * (1 - sky)


def weighted(cues: Cues, weights: dict[str, float]) -> Tensor:
    return torch.stack([weight * cues[name] for name, weight in weights.items()]).sum(dim=0)


def _rank(seen: Survey, queries: Query, appearance: Cues) -> Tensor:
    neighbour = weighted(_appearance_cues(seen, queries, NEIGHBOUR), RANKING) + _not_sky(seen)
    weights, bias = queries.correction[:, :-1], queries.correction[:, -1:]
    correction = (seen.cells @ weights[..., None])[..., 0] + bias
    return weighted(appearance, RANKING) + queries.neighbour_named * _nearness(neighbour) + correction


def _not_sky(seen: Survey) -> Tensor:
    """The log of the chance."""
    return torch.log(1 - seen.sky + 1e-6)


def _appearance_cues(seen: Survey, queries: Query, thing: int) -> Cues:
    """Those of RANKING, for the SUBJECT or its NEIGHBOUR."""
    similarity = (seen.cells @ queries.directions[:, thing, :, None])[..., 0]
    lacking = torch.stack(list(map(_colour_lacking, seen.pixels, seen.sky, queries.colours[:, thing])))
    colour_named = queries.colour_named[:, thing]
    return {
        "one": torch.ones_like(similarity),
        "similarity": similarity,
        "colour_lacking": lacking * colour_named,
        "colour_named": colour_named.expand_as(similarity),
    }


def _nearness(neighbour: Tensor) -> Tensor:
    """From the neighbour's (B, cells) ranks: about 0 for a cell beside it, and less for any other."""
    window = 2 * NEIGHBOUR_REACH + 1
    beside = F.max_pool2d(neighbour.unflatten(1, (GRID, GRID)), window, stride=1, padding=NEIGHBOUR_REACH)
    return -NEIGHBOUR_WEIGHT * F.softplus(NEIGHBOUR_SEEN - beside.flatten(1))


def _colour_lacking(pixels: Tensor, sky: Tensor, colours: Tensor) -> Tensor:
    """For one frame: 0 where every colour is in the cell or beside it, and 1 where one is not."""
    shares = colour_shares(pixels, colours) * (1 - sky.view(GRID, GRID))
    around = (shares + F.max_pool2d(shares, 3, stride=1, padding=1)) / 2
    return 1 - (around.amin(dim=0).flatten() / FULL_COLOUR).clamp(max=1).sqrt()


def _shows_something(pixels: Tensor) -> Tensor:
    """(B,) bool. The model reads things into a blank frame, as from a covered lens."""
    return F.avg_pool2d(fine_detail(pixels), PATCH).amax(dim=(1, 2)) > LEAST_DETAIL


def _has_vnni() -> bool:
    """Without it, torch multiplies integers more slowly than floats."""
    return torch.cpu._is_vnni_supported()
