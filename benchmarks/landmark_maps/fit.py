"""Fits the finder's weights to stored cues, and scores its maps: python benchmarks/landmark_maps/fit.py BANK

BANK comes from collect.py. The blobs that were cropped follow the finder's RANKING, so collect again after
changing that.
"""

import sys
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F

from xfly_policy.backbones.siglip.finder import MATCHING, RANKING, match_chance

Bank = dict[str, np.ndarray]

SHOWN = 0.1  # a cell shows a thing that covers this share of it
CONTENDERS = 40  # only a map's strongest cells are fitted: the rest are easy, and would swamp them
QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
SIZES = (0, 2, 6, 20, 784)  # cells that a thing covers


def fitted(bank: Bank, names: list[str], rows: np.ndarray) -> dict[str, float]:
    """Logistic regression. Cells beside a landmark count neither way, nor do those of the sky."""
    shown = bank["coverage"] >= SHOWN
    rank = np.where(bank["sky"] < 0.5, bank["cue_rank"], -np.inf)
    weakest = np.sort(rank.reshape(len(rank), -1))[:, -CONTENDERS]
    used = (rank >= weakest[:, None, None]) & (shown | ~bank["near"]) & rows[:, None, None]
    cues = torch.tensor(np.stack([bank[f"cue_{name}"][used] for name in names], axis=1))
    labels = torch.tensor(shown[used]).float()
    weights = torch.zeros(len(names), requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = F.binary_cross_entropy_with_logits(cues @ weights, labels)
        value.backward()
        return value

    optimiser.step(loss)
    return {name: round(weight, 2) for name, weight in zip(names, weights.tolist(), strict=True)}


def maps_with(bank: Bank, weights: dict[str, float]) -> np.ndarray:
    cues = {name: torch.from_numpy(bank[f"cue_{name}"]) for name in weights}
    return match_chance(cues, torch.from_numpy(bank["sky"]), weights).numpy()


def cross_validated(bank: Bank, names: list[str]) -> np.ndarray:
    """Each site's maps, with weights that were fitted on the others."""
    maps = np.zeros_like(bank["sky"])
    for site in np.unique(bank["site"]):
        held_out = bank["site"] == site
        maps[held_out] = maps_with(bank, fitted(bank, names, ~held_out))[held_out]
    return maps


def peaks(bank: Bank, match: np.ndarray, approach: bool) -> np.ndarray:
    """For each look-round and phrase, or each frame of an approach: present, cells, its peak, the decoys'."""
    found: dict[tuple, np.ndarray] = {}
    for row in np.flatnonzero(bank["approach"] == approach):
        near = bank["near"][row]
        present = np.isfinite(bank["distance"][row])
        seen = present, bank["coverage"][row].sum(), (match[row] * near).max(), (match[row] * ~near).max()
        key = (row,) if approach else (bank["look_round"][row], bank["phrase"][row])
        found[key] = np.maximum(found.get(key, 0), seen)
    return np.array(list(found.values())).T


def report(title: str, bank: Bank, match: np.ndarray, in_full: bool = False) -> None:
    print(title)
    for name, approach in ("look-round", False), ("approach", True):
        present, cells, target, decoy = peaks(bank, match, approach)
        absent = decoy[present == 0]
        in_sight = cells > 0
        cells, target, decoy = cells[in_sight], target[in_sight], decoy[in_sight]
        auc = (target[:, None] > absent).mean()
        found = (target > np.quantile(absent, 0.9)).mean()
        print(
            f"  {name}: top-1 {(target > decoy).mean():.2f}, AUC {auc:.2f}, found at 10% false {found:.2f} "
            f"({len(target)} present, {len(absent)} absent)"
        )
        if in_full:
            groups = {"absent": absent, "strongest decoy": decoy}
            for low, high in pairwise(SIZES):
                groups[f"target of {low} to {high} cells"] = target[(low < cells) & (cells <= high)]
            for group, values in groups.items():
                if len(values):
                    print(f"    {group}, {len(values)}: {np.quantile(values, QUANTILES).round(2)}")


def main(file: str) -> None:
    bank = dict(np.load(file))
    every = np.ones(len(bank["site"]), bool)
    print("RANKING =", fitted(bank, list(RANKING), every))
    print("MATCHING =", fitted(bank, list(MATCHING), every))
    report("Similarity alone", bank, maps_with(bank, {"similarity": 0.1}))
    report("With colours", bank, maps_with(bank, RANKING))
    report("With crops, each site fitted on the others", bank, cross_validated(bank, list(MATCHING)))
    match = maps_with(bank, MATCHING)
    report(f"As shipped, with the peaks' quantiles {QUANTILES}", bank, match, in_full=True)
    for low, high in (0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 1.0):
        shown = bank["coverage"][(low < match) & (match <= high)] >= SHOWN
        print(f"Cells with a match of {low} to {high} that show the thing: {shown.mean():.2f}")
    sky, true_sky = bank["sky"] > 0.5, bank["true_sky"]
    print(f"Sky missed: {1 - sky[true_sky == 1].mean():.3f}; false sky: {sky[true_sky == 0].mean():.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
