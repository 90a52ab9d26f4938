"""Training windows from training sets. They start only where a real frame exists."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from xfly_core.errors import InputError, require
from xfly_core.geometry import CHUNK
from xfly_core.tasks import Task
from xfly_policy.config import PolicyConfig
from xfly_policy.model.motion import keyframe_steps
from xfly_policy.policy import Policy
from xfly_training.data.augmentation import (
    Augmentation,
    first_stop_step,
    steered_back,
    turned_view,
    with_sensor_noise,
)
from xfly_training.data.batches import Batch
from xfly_training.data.samples import Routes, expert_chunks
from xfly_training.data.threads import map_in_threads
from xfly_training.data.training_set import Episode, TrainingSet

EMBEDDED = "embedded"  # the domain of windows that a simulator draws
PLAIN = Augmentation()


class Run(NamedTuple):
    """W windows of one episode that share their keyframes."""

    episode: int
    steps: np.ndarray  # (W,)
    turns: np.ndarray | None = None  # (W,) radians to the left, by which each view is turned


class DecodedRun(NamedTuple):
    run: Run
    episode: Episode
    rgb: np.ndarray  # (W + K, height, width, 3): the windows' frames, and then their keyframes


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
        return [self.episode(index).task for index in range(0, len(self), math.ceil(len(self) / most))]

    def windows(self, runs: Sequence[Run], policy: Policy) -> Batch:
        """Runs of one length."""
        return batch_of(self.decode(runs, policy.config), policy)

    def decode(self, runs: Sequence[Run], config: PolicyConfig) -> list[DecodedRun]:
        """Read the frames, on all cores. It touches no device, so any thread may call it."""
        return list(map_in_threads(lambda run: self._decode(run, config), runs))

    def _decode(self, run: Run, config: PolicyConfig) -> DecodedRun:
        part, row = self._locate(run.episode)
        episode, shown = part.episode(row), run.steps
        if config.backbone.keyframes:
            taken, _ = keyframe_steps(run.steps[:1], config)
            shown = np.append(run.steps, _latest_frames(episode, taken[0]))
        distinct, order = np.unique(shown, return_inverse=True)
        rgb = part.frames(row, distinct)[order]
        if run.turns is not None:
            for window in np.flatnonzero(run.turns):
                rgb[window] = turned_view(rgb[window], episode.task.camera, run.turns[window])
        return DecodedRun(run, episode, rgb)

    def _locate(self, index: int) -> tuple[TrainingSet, int]:
        part = np.searchsorted(self._firsts, index, side="right") - 1
        return self._sets[part], index - self._firsts[part]


class RecordedSource:
    """A `Source`. Every window is as likely as another, unless `shares` weighs the domains."""

    def __init__(
        self,
        recordings: Recordings,
        policy: Policy,
        shares: Mapping[str, float] | None = None,
        augmentation: Augmentation = PLAIN,
    ) -> None:
        self.recordings, self.policy, self.augmentation = recordings, policy, augmentation
        weights = recordings.window_counts.astype(float)
        if shares:
            for domain in set(recordings.domains):
                own = recordings.domains == domain
                weights[own] *= shares.get(domain, 0.0) / max(weights[own].sum(), 1)
        self._bounds = np.cumsum(weights)

    def draw(self, seed: Sequence[int], contexts: int, windows: int) -> Batch:
        return self.batch(self.load(seed, contexts, windows))

    def load(self, seed: Sequence[int], contexts: int, windows: int) -> list[DecodedRun]:
        """The first half of `draw`, which may run beside a training step."""
        rng = np.random.default_rng(seed)
        episodes = np.searchsorted(self._bounds, rng.random(contexts) * self._bounds[-1], side="right")
        runs = [self._run(episode, windows, rng) for episode in episodes]
        return self.recordings.decode(runs, self.policy.config)

    def batch(self, decoded: Sequence[DecodedRun]) -> Batch:
        batch = batch_of(decoded, self.policy, self.augmentation.stop_within)
        if self.augmentation.sensor_noise:
            return replace(batch, images=with_sensor_noise(batch.images))
        return batch

    def _run(self, episode: int, windows: int, rng: np.random.Generator) -> Run:
        """Windows that are spread evenly over the steps between two keyframes."""
        steps = self.recordings.episode(episode).labelled_steps
        newest = keyframe_steps(steps, self.policy.config)[0][:, -1]
        steps = steps[newest == rng.choice(newest)]
        spread = (np.arange(windows) + rng.random(windows)) / windows
        if self.augmentation.starts:
            spread[rng.random(windows) < self.augmentation.starts] = 0
        turns = None
        if self.augmentation.turn:
            turns = np.radians(self.augmentation.turn) * rng.triangular(-1, 0, 1, windows)
        return Run(episode, steps[(spread * len(steps)).astype(int)], turns)


def batch_of(decoded: Sequence[DecodedRun], policy: Policy, stop_within: float = 0.0) -> Batch:
    """Windows within this share of the success radius of a STOP are labelled STOP too."""
    runs, episodes, frames = zip(*decoded, strict=True)
    cameras = [episode.task.camera for episode in episodes]
    images = torch.stack(list(map(policy.prepare, frames, cameras)))  # (G, W + K, S, S, 3)
    windows = len(runs[0].steps)
    flights = np.arange(len(runs)).repeat(windows)
    steps = np.concatenate([run.steps for run in runs])
    tracks = Routes([episode.task for episode in episodes]).poses
    controls = expert_chunks(tracks, flights, steps)
    if runs[0].turns is not None:
        controls = steered_back(controls, np.concatenate([run.turns for run in runs]))
    stops_from = [
        first_stop_step(episode.task.poses, stop_within * episode.radius) if episode.stopped else np.inf
        for episode in episodes
    ]
    return Batch(
        [episode.task.instruction for episode in episodes],
        images[:, windows:] if policy.config.backbone.keyframes else None,
        images[:, :windows].flatten(0, 1),
        tracks[flights, : steps.max() + 1],
        steps,
        controls,
        steps >= np.repeat(stops_from, windows),
    )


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
