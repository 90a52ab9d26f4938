"""Stores maps and cues of the tune sites: python benchmarks/landmark_maps/collect.py SITES OUT [SEED]

SITES holds a checkout of each site, named as in frames.py. OUT is an .npz file with a row for each pair of
a frame and a phrase, and no pixels. It takes about five minutes of one core.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from frames import GRID, Frame, tune_frames

from xfly_policy.backbones.siglip.finder import LandmarkFinder, match_chance
from xfly_sim_bridge.mesh.tasks import DISTANCES

MODEL = "google/siglip2-base-patch16-224"
STARTS_PER_LANDMARK = 2


def asked_of(frames: list[Frame], random: np.random.RandomState) -> list[int]:
    """A start's phrases: its landmark, two absent things, and another landmark in range and in sight."""
    first = frames[0]
    target = first.phrases.index(frames[-1].approaching)
    absent = random.choice(np.flatnonzero(np.isinf(first.distance)), 2, replace=False)
    cells = sum(frame.coverage.sum(axis=(1, 2)) for frame in frames if not frame.approaching)
    others = (first.distance >= DISTANCES[0]) & (first.distance <= DISTANCES[1]) & (cells >= 1)
    others[target] = False
    return [target, *absent, *random.permutation(np.flatnonzero(others))[:1]]


def rows_of(finder: LandmarkFinder, frames: Iterable[Frame], seed: int) -> Iterator[dict]:
    random = np.random.RandomState(seed)
    for _, group in groupby(frames, key=lambda frame: frame.look_round):
        from_start = list(group)
        asked = asked_of(from_start, random)
        for frame in from_start:
            seen = finder.survey(torch.from_numpy(frame.image[None]))
            for index in asked[:2] if frame.approaching else asked:
                cues = finder.cues(seen, frame.camera.aspect, finder.queries([frame.phrases[index]]))
                maps = {"match": match_chance(cues, seen.sky), "sky": seen.sky}
                maps |= {f"cue_{name}": cue for name, cue in cues.items()}
                yield {name: cells.view(GRID, GRID).numpy() for name, cells in maps.items()} | {
                    "site": frame.site,
                    "look_round": frame.look_round,
                    "approach": bool(frame.approaching),
                    "pose": frame.pose,
                    "pitch": frame.camera.pitch,
                    "phrase": frame.phrases[index],
                    "distance": frame.distance[index],
                    "coverage": frame.coverage[index],
                    "near": frame.near[index],
                    "true_sky": frame.sky,
                }


def save(rows: list[dict], out: str) -> None:
    np.savez(out, **{name: np.array([row[name] for row in rows]) for name in rows[0]})


def main(sites: str, out: str, seed: str = "1") -> None:
    finder = LandmarkFinder(MODEL, torch.device("cpu"))
    frames = tune_frames(Path(sites), STARTS_PER_LANDMARK, int(seed))
    save(list(rows_of(finder, frames, int(seed))), out)


if __name__ == "__main__":
    main(*sys.argv[1:])
