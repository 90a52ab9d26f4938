"""Windows for a policy that searches. Maps are small, so each frame is drawn and mapped once, and kept."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from xfly_core.errors import require
from xfly_core.geometry import rotate, wrap_angle
from xfly_policy.backbones.map_layout import SIDE
from xfly_policy.model.motion import keyframe_steps
from xfly_policy.policy import Policy
from xfly_policy.runtime.devices import to_device
from xfly_sim_bridge.simulator import Simulator, Views
from xfly_training.data.batches import Batch, SearchTargets
from xfly_training.data.samples import Samples
from xfly_training.experts.search import DETOURS, looked_round

# How often a sample is drawn, beside a plain one.
LOOKING_WEIGHT = 0.25  # the look round has little to teach
DETOUR_WEIGHT = 3.0  # so that, in doubt, the policy keeps clear


class MappedSource:
    """A `Source`. Every keyframe of a sample must be a sample too, as where all anchors are labelled."""

    def __init__(self, samples: Samples, simulator: Simulator, policy: Policy, seed: Sequence[int]) -> None:
        self.samples, self.simulator, self.policy = samples, simulator, policy
        flights, steps, searches = samples.flights, samples.steps, samples.routes.searches
        self.lights = np.random.default_rng(seed).integers(2**31, size=len(samples.tracks))
        size = policy.flights_at_once
        parts = [self._map(slice(first, first + size)) for first in range(0, len(steps), size)]
        self.maps = torch.cat(parts)  # (N, side, side, channels)
        self.numbers = np.zeros(samples.tracks.shape[:2], int)  # of the sample at each step of each flight
        self.numbers[flights, steps] = np.arange(len(steps))

        poses, circles = samples.tracks[flights, steps], searches.circles[flights]
        circles[:, :2] -= poses[:, :2]
        self.landmarks = rotate(circles, -poses[:, 3])
        self.absent = searches.goals.absent[flights]
        self.looked = looked_round(searches, samples.tracks)[flights, steps]
        off_course = samples.controls[..., 3].sum(axis=1) - np.arctan2(
            self.landmarks[:, 1], self.landmarks[:, 0]
        )
        detour = (np.abs(wrap_angle(off_course)) > DETOURS[0] / 2) & samples.controls.any(axis=(1, 2))
        self.bounds = np.cumsum(np.where(self.looked, np.where(detour, DETOUR_WEIGHT, 1), LOOKING_WEIGHT))

    def draw(self, seed: Sequence[int], contexts: int, windows: int) -> Batch:
        require(
            windows == 1, "each of this policy's windows has keyframes of its own, so `fit.run` must be 1"
        )
        samples, device = self.samples, self.policy.device
        chosen = np.searchsorted(self.bounds, self.bounds[-1] * np.random.default_rng(seed).random(contexts))
        flights, steps = samples.flights[chosen], samples.steps[chosen]
        taken = keyframe_steps(steps, self.policy.config)[0]
        targets = (to_device(target[chosen], device) for target in (self.absent, self.looked, self.landmarks))
        return Batch(
            [samples.routes.tasks[flight].instruction for flight in flights],
            self.maps[to_device(self.numbers[flights[:, None], taken], device)],
            self.maps[to_device(chosen, device)],
            samples.tracks[flights, : steps.max() + 1],
            steps,
            samples.controls[chosen],
            samples.stop[chosen],
            search=SearchTargets(*targets),
        )

    @torch.no_grad()
    def _map(self, some: slice) -> Tensor:
        policy, flights = self.policy, self.samples.flights[some]
        tasks = [self.samples.routes.tasks[flight] for flight in flights]
        cameras, scenes = [task.camera for task in tasks], [task.scene for task in tasks]
        poses = self.samples.tracks[flights, self.samples.steps[some]]
        views = Views.through(cameras, scenes, poses, self.lights[flights], policy.frame_size(cameras[0]))
        images = policy.prepare(self.simulator.render(views).rgb, cameras)
        tokens = policy.backbone.tokenize([task.instruction for task in tasks])
        return policy.backbone.look(images, tokens).unflatten(1, (SIDE, SIDE))
