"""Training windows from training sets. They start only where a real frame exists."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from xfly_core.errors import InputError, require
from xfly_core.geometry import CHUNK
from xfly_core.tasks import Task
from xfly_policy.model.motion import keyframe_steps
from xfly_policy.policy import Policy
from xfly_training.data.batches import Batch
from xfly_training.data.samples import Routes, expert_chunks
from xfly_training.data.threads import map_in_threads
from xfly_training.data.training_set import Episode, TrainingSet

EMBEDDED = "embedded"  # the domain of windows that a simulator draws
Run = tuple[int, np.ndarray]  # an episode, and (W,) of its steps that share their keyframes


class Recordings:
    """The episodes of several training sets, numbered through."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._sets = [TrainingSet(folder) for folder in folders]
        self._firsts = np.cumsum([0, *map(len, self._sets)])
        self.domains = np.concatenate([part.domains for part in self._sets])
        self.window_counts = np.concatenate([part.frame_counts for part in self._sets])
        for index in np.flatnonzero(~np.concatenate([part.stopped for part in self._sets])).tolist():
            self.window_counts[index] = len(self.episode(index).labelled_steps)
        require(
            self.window_counts.any(),
            f"no flight in {', '.join(map(str, folders))} reached STOP or flew {CHUNK} controls",
        )

    def __len__(self) -> int:
        return len(self.domains)

    def episode(self, index: int) -> Episode:
        part, row = self._locate(index)
        return part.episode(row)

    def tasks(self, most: int) -> list[Task]:
        """An even sample, from which a new policy can take its control scale and its camera."""
        return [self.episode(index).task for index in range(0, len(self), -(-len(self) // most))]

    def windows(self, runs: Sequence[Run], policy: Policy) -> Batch:
        """Runs of one length. Their frames are read and decoded on all cores."""
        episodes = [self.episode(index) for index, _ in runs]
        steps = np.stack([run for _, run in runs])  # (G, W)
        shown = steps
        if slots := policy.config.backbone.keyframes:
            keyframes = keyframe_steps(steps[:, 0], policy.config)[0]
            shown = np.hstack([steps, [*map(_latest_frames, episodes, keyframes)]])
        frames = map_in_threads(self._frames, zip((index for index, _ in runs), shown, strict=True))
        images = torch.stack(
            [policy.prepare(rgb, episode.task.camera) for rgb, episode in zip(frames, episodes, strict=True)]
        )
        routes, flights = Routes([e.task for e in episodes]), np.arange(len(runs)).repeat(steps.shape[1])
        stop_steps = np.where([episode.stopped for episode in episodes], routes.lengths, -1)
        return Batch(
            [episode.task.instruction for episode in episodes],
            images[:, -slots:] if slots else None,
            images[:, : steps.shape[1]].flatten(0, 1),
            routes.poses[flights, : steps.max() + 1],
            steps.ravel(),
            expert_chunks(routes.poses, flights, steps.ravel()),
            steps.ravel() == stop_steps[flights],
        )

    def _frames(self, run: Run) -> np.ndarray:
        part, row = self._locate(run[0])
        distinct, order = np.unique(run[1], return_inverse=True)
        return part.frames(row, distinct)[order]

    def _locate(self, index: int) -> tuple[TrainingSet, int]:
        part = np.searchsorted(self._firsts, index, side="right") - 1
        return self._sets[part], index - self._firsts[part]


class RecordedSource:
    """A `Source`. Every window is as likely as another, unless `shares` weighs the domains."""

    def __init__(self, recordings: Recordings, policy: Policy, shares: Mapping[str, float] | None = None):
        self.recordings, self.policy = recordings, policy
        weights = recordings.window_counts.astype(float)
        if shares:
            for domain in set(recordings.domains):
                own = recordings.domains == domain
                weights[own] *= shares.get(domain, 0.0) / max(weights[own].sum(), 1)
        self._bounds = np.cumsum(weights)

    def draw(self, seed: Sequence[int], contexts: int, windows: int) -> Batch:
        rng = np.random.default_rng(seed)
        runs = []
        for index in np.searchsorted(self._bounds, rng.random(contexts) * self._bounds[-1], side="right"):
            steps = self.recordings.episode(index).labelled_steps
            newest = keyframe_steps(steps, self.policy.config)[0][:, -1]
            steps = steps[newest == rng.choice(newest)]
            spread = (np.arange(windows) + rng.random(windows)) / windows
            runs.append((index, steps[(spread * len(steps)).astype(int)]))
        return self.recordings.windows(runs, self.policy)


def read_shares(mix: Sequence[str], recordings: Recordings) -> dict[str, float]:
    """Words such as `ue=2 bags=1 embedded=1`. Each recorded domain must be named, so that none drops out."""
    present = set(recordings.domains[recordings.window_counts > 0])
    shares = {}
    for word in " ".join(mix).replace(",", " ").split():
        domain, _, share = word.partition("=")
        try:
            shares[domain] = float(share)
        except ValueError:
            raise InputError(f"a share must read DOMAIN=NUMBER, not {word!r}") from None
        require(0 <= shares[domain] < np.inf, f"a share must be 0 or more, not {word!r}")
        known = sorted(present | {EMBEDDED})
        require(domain in known, f"there is no domain {domain!r}; the domains are {', '.join(known)}")
    if shares:
        require(
            present <= shares.keys(), f"the mix gives no share to {', '.join(sorted(present - set(shares)))}"
        )
        require(any(shares[domain] for domain in present), "the mix gives every recorded domain the share 0")
    return shares


def _latest_frames(episode: Episode, steps: np.ndarray) -> np.ndarray:
    """For each step, the nearest real frame at or before it; failing that, the first."""
    return episode.frame_steps[(np.searchsorted(episode.frame_steps, steps, side="right") - 1).clip(0)]
