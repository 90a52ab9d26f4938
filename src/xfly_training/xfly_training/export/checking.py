"""Compares an export with the policy that it came from, on a few decisions in the embedded city."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_core.geometry import CHUNK
from xfly_core.options import World
from xfly_policy.backbones.map_layout import MATCH
from xfly_policy.base_policy import BasePolicy, Prediction
from xfly_policy.model.motion import PackedMotion, pack_motion
from xfly_policy.pilot import Pilot
from xfly_policy.policy import Policy
from xfly_sim_bridge.simulator import Views
from xfly_sim_bridge.worlds import open_world

# Each flight's instruction, camera and count of decisions. No length or lens is that of the trace.
FLIGHTS = (
    ("Fly to the tall blue building with the flat grey roof.", Camera(4 / 3, 100, -15), 4),
    ("Go to the Café tower.", Camera(1, 80, 0), 1),
)
FAINTEST = 1e-3  # a match below this is none
# The most that each may differ, in float32 and in 8 bits.
TOLERANCES = {
    "frame": (0.002, 0.05),  # the norm of the difference, over the norm
    "match": (0.02, 0.25),  # the mean over a map, in logits
    "chunk": (0.002, 0.05),  # the greatest, in the network's units, as are the rest
    "stop_logit": (0.01, 0.25),
    "give_up_logit": (0.01, 0.25),
    "landmark": (0.1, 0.5),
    "best_match": (0.001, 0.001),
    "patch_logits": (0.01, 0.25),
}


class Example(NamedTuple):
    """One decision of the torch policy."""

    instruction: str
    rgb: np.ndarray
    camera: Camera
    motion: PackedMotion
    noise: np.ndarray
    tokens: list[list[int]]
    frame: np.ndarray
    keyframes: list[np.ndarray]
    prediction: Prediction
    patch_logits: np.ndarray | None


def fly_examples(policy: Policy, spots: bool) -> list[Example]:
    world, random = open_world(World()), np.random.default_rng(0)
    city, task = world.simulator(), world.first_task("")
    examples = []
    for instruction, camera, decisions in FLIGHTS:
        pilot = Pilot(policy, [instruction], task.start[None], [0])
        for _ in range(decisions):
            size = policy.frame_size(camera)
            drawn = city.render(
                Views.through([camera], [task.scene], pilot.tracks[:, -1], np.zeros(1, int), size)
            )
            # Grain, as from a sensor. Flat walls would make ties, which either side may break its own way.
            rgb = (drawn.rgb + random.normal(0, 2, drawn.rgb.shape)).clip(0, 255).astype(np.uint8)
            decision = pilot.decide(policy.prepare(rgb, camera))
            motion = pack_motion(
                pilot.tracks, np.array([pilot.step]), np.array([pilot.keyframe_slots]), policy.config
            )
            noise = random.standard_normal((1, CHUNK, 4), np.float32)
            example = Example(
                instruction,
                rgb,
                camera,
                motion,
                noise,
                pilot.tokens,
                pilot.frame.float().numpy(),
                [keyframe.float().numpy() for keyframe in pilot.keyframes],
                policy.infer(pilot.frame, pilot.cache, motion, noise, None),
                policy.patch_logits(pilot.frame, pilot.cache, motion) if spots else None,
            )
            examples.append(example)
            pilot.advance(decision.poses)
    return examples


def check(exported: BasePolicy, examples: list[Example], quantised: bool) -> dict[str, float]:
    """The greatest differences. One beyond its tolerance is an `InputError`."""
    found = defaultdict(list)
    for example in examples:
        for name, difference in _differences(exported, example):
            found[name].append(difference)
    greatest = {name: float(np.max(differences)) for name, differences in found.items()}
    if "match" in found:  # now and then the least change picks another crop, and shifts a whole map
        greatest["match"] = float(np.median(found["match"]))
    advice = "; try --precision float32" if quantised else ""
    for name, difference in greatest.items():
        limit = TOLERANCES[name][quantised]
        require(
            difference <= limit,
            f"the export's `{name}` differs from torch's by {difference:.3g}, and the limit is {limit}, "
            f"so nothing was written{advice}",
        )
    return greatest


def _differences(exported: BasePolicy, example: Example) -> Iterator[tuple[str, float]]:
    """The network is given torch's frames, so that the backbone's rounding hides no fault of its own."""
    tokens = exported.tokenize([example.instruction])
    require(tokens == example.tokens, f"the exported tokenizer reads {example.instruction!r} in another way")
    frame = exported.look(exported.prepare(example.rgb, example.camera), tokens)
    yield "frame", float(np.linalg.norm(frame - example.frame) / np.linalg.norm(example.frame))
    if exported.searches:
        yield "match", np.abs(_match_logits(frame) - _match_logits(example.frame)).mean()

    _, cache = exported.refresh(tokens, example.keyframes)
    prediction = exported.infer(example.frame, cache, example.motion, example.noise, None)
    for name, ours, theirs in zip(Prediction._fields, prediction, example.prediction, strict=True):
        if ours is not None and theirs is not None:
            yield name, np.abs(ours - theirs).max()
    if example.patch_logits is not None:
        logits = exported.patch_logits(example.frame, cache, example.motion)
        yield "patch_logits", np.abs(logits - example.patch_logits).max()


def _match_logits(frame: np.ndarray) -> np.ndarray:
    match = frame[..., MATCH].clip(FAINTEST, 1 - FAINTEST)
    return np.log(match / (1 - match))
