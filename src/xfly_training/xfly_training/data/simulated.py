"""Windows drawn by a simulator from samples, each time in another light and through another lens."""

import functools
import zlib
from collections.abc import Sequence

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from xfly_core.errors import require
from xfly_core.geometry import distance, relative
from xfly_core.tasks import Leg
from xfly_policy.model.motion import keyframe_steps
from xfly_policy.model.token_network import LEGS, WORDS
from xfly_policy.policy import Policy
from xfly_policy.runtime.devices import to_device
from xfly_sim_bridge.simulator import Frames, Simulator, Views
from xfly_training.data.augmentation import with_sensor_noise
from xfly_training.data.batches import Batch, Hints
from xfly_training.data.samples import Samples

FOV_CHANGE = (-20.0, 15.0)  # degrees about the task's own, in a third of the frames
TILT = 15.0  # degrees of pitch and of roll, at most
SAMPLES = 4  # per side of a patch, for its hints
ATTEMPTS = 3  # draws in a row that may hold no frame at all


class SimulatedSource:
    def __init__(self, samples: Samples, simulator: Simulator, policy: Policy, varied: bool = True) -> None:
        """With `varied` false, frames are taken through each task's own camera, with no sensor noise."""
        self.samples, self.simulator, self.policy, self.varied = samples, simulator, policy, varied
        newest = keyframe_steps(samples.steps, policy.config)[0][:, -1]
        self.context = samples.flights * samples.tracks.shape[1] + newest  # samples that share a slow cache

    def draw(self, seed: Sequence[int], contexts: int, windows: int) -> Batch:
        rng = np.random.default_rng(seed)
        for _ in range(ATTEMPTS):
            context = rng.choice(self.context, contexts)[:, None]
            first = np.searchsorted(self.context, context)
            end = np.searchsorted(self.context, context, "right")
            spread = (np.arange(windows) + rng.random((contexts, windows))) / windows
            drawn = self.windows(first + (spread * (end - first)).astype(int), rng)
            if drawn:
                break
        require(drawn, f"the simulator gave no frames for {ATTEMPTS} batches in a row; is it running?")
        assert drawn
        return drawn

    def windows(self, chosen: np.ndarray, rng: np.random.Generator) -> Batch | None:
        """The (G, W) chosen samples. A run with a failed frame gives way to one without, if there is any."""
        samples, config = self.samples, self.policy.config
        images, frames = self._render(samples.flights[chosen], samples.steps[chosen], rng)
        failed = frames.failed.reshape(chosen.shape).any(axis=1)
        keyframes = None
        if config.backbone.keyframes:
            taken = keyframe_steps(samples.steps[chosen[:, 0]], config)[0]
            keyframes, key = self._render(
                np.broadcast_to(samples.flights[chosen[:, :1]], taken.shape), taken, rng
            )
            failed |= key.failed.reshape(taken.shape).any(axis=1)
        if failed.all():
            return None
        if failed.any():
            good = np.resize(np.flatnonzero(~failed), len(chosen))
            chosen, images = chosen[good], images[good]
            frames = Frames(None, np.zeros(chosen.size, bool))  # so this batch has no hints from pixels
            keyframes = None if keyframes is None else keyframes[good]
        flights, steps = samples.flights[chosen.ravel()], samples.steps[chosen.ravel()]
        return Batch(
            [samples.routes.tasks[flight].instruction for flight in samples.flights[chosen[:, 0]]],
            keyframes,
            images.flatten(0, 1),
            samples.tracks[flights, : steps.max() + 1],
            steps,
            samples.controls[chosen.ravel()],
            samples.stop[chosen.ravel()],
            self._hints(flights, steps, frames, chosen.shape[1]),
        )

    def _render(
        self, flights: np.ndarray, steps: np.ndarray, rng: np.random.Generator
    ) -> tuple[Tensor, Frames]:
        """(G, W) points to their prepared (G, W, S, S, 3) images."""
        routes = self.samples.routes
        count, runs = flights.size, flights.shape
        flights, steps = flights.ravel(), steps.ravel()
        cameras = [routes.tasks[flight].camera for flight in flights]
        poses = self.samples.tracks[flights, steps]
        light = rng.integers(2**31, size=count)
        size = self.policy.frame_size(cameras[0])
        views = Views.through(cameras, routes.scenes[flights].tolist(), poses, light, size)
        if self.varied:
            tilt = TILT * rng.uniform(-1, 1, (2, count)) * rng.random(count)
            views.pitch[:] += tilt[0]
            views.roll[:] += tilt[1]
            views.fov[:] += rng.uniform(*FOV_CHANGE, count) * (rng.random(count) < 1 / 3)
        frames = self.simulator.render(views)
        images = self.policy.prepare(frames.rgb, cameras[0])
        return (with_sensor_noise(images) if self.varied else images).unflatten(0, runs), frames

    def _hints(self, flights: np.ndarray, steps: np.ndarray, frames: Frames, run: int) -> Hints:
        routes, poses = self.samples.routes, self.samples.tracks[flights, steps]
        legs, counts = routes.legs
        leg = routes.progress(self.samples.tracks, flights, steps).leg
        landmark = depth = None
        size = self.policy.config.backbone.image_size
        if frames.building is not None and frames.building.shape[1:] == (size, size):
            buildings = to_device(routes.buildings[flights, leg], self.policy.device)
            shown = self._by_patch(frames.building)
            landmark = ((shown == buildings[:, None, None]) & (shown >= 0)).float().mean(dim=-1)
            depth = self._by_patch(frames.depth)
        words = np.array([_hashed_words(routes.tasks[flight].legs) for flight in flights[::run]])
        on_device = functools.partial(to_device, device=self.policy.device)
        return Hints(
            on_device(np.column_stack([leg, counts[flights] - 1 - leg])),
            on_device(relative(poses, legs[flights, leg, :4])[:, :3]),
            on_device(distance(poses, routes.poses[flights, -1])),
            on_device(words) if words.any() else None,
            landmark,
            depth,
        )

    def _by_patch(self, pixels: np.ndarray | Tensor | None) -> Tensor:
        """(B, S, S) to (B, patches, 16) evenly spread samples."""
        assert pixels is not None
        stride = pixels.shape[1] // (SAMPLES * round(self.policy.backbone.fast_tokens**0.5))
        samples = to_device(pixels[:, None, stride // 2 :: stride, stride // 2 :: stride], self.policy.device)
        return F.pixel_unshuffle(samples, SAMPLES).flatten(2).transpose(1, 2)


def _hashed_words(legs: Sequence[Leg]) -> np.ndarray:
    words = np.zeros((LEGS, WORDS), bool)
    for row, leg in zip(words, legs, strict=False):
        row[_buckets(f"{leg.turn} {leg.climb} {leg.landmark}")] = True
    return words


@functools.lru_cache(maxsize=2**16)
def _buckets(text: str) -> list[int]:
    return [zlib.crc32(word.encode()) % WORDS for word in text.split()]
