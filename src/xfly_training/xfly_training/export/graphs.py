"""The graphs of an export. Each is a call of the policy's own code, for a batch of one.

look   a prepared frame -> its fast tokens
read   an instruction's tokens, or the keyframes' fast tokens -> the cache
act    fast tokens, motion, noise and the cache -> a `Prediction`
spot   fast tokens, motion and the cache -> patch logits, for the look-round of a city checkpoint
text   a prompt's tokens -> its embedding, for landmark maps
"""

from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_core.geometry import CHUNK
from xfly_policy.backbones.base import SlowTokens
from xfly_policy.backbones.encoders import Encoders
from xfly_policy.backbones.maps import LandmarkMaps
from xfly_policy.backbones.siglip.phrases import Query
from xfly_policy.model.layers import KVCache
from xfly_policy.model.motion import Motion, keyframe_steps, pack_motion
from xfly_policy.model.network import SlowCache
from xfly_policy.model.token_network import TokenNetwork
from xfly_policy.policy import Policy
from xfly_training.export.tracing import Traceable

PHRASE = "red barn"


def encoder_graphs(policy: Policy, spots: bool) -> dict[str, Traceable]:
    backbone, size = cast(Encoders, policy.backbone), policy.config.backbone.image_size

    def look(image: Tensor) -> list[Tensor]:
        return [backbone.fast(image)]

    def read(tokens: Tensor) -> list[Tensor]:
        first, last = backbone.markers
        ids = F.pad(F.pad(tokens, (1, 0), value=first), (0, 1), value=last)
        mask = torch.ones_like(ids, dtype=torch.bool)  # one instruction needs no padding
        return _arrays(policy.network.read(SlowTokens(backbone.encode(ids, mask), mask)))

    def spot(frame: Tensor, features: Tensor, keyframe_poses: Tensor, *cache: Tensor) -> list[Tensor]:
        network, motion = cast(TokenNetwork, policy.network), Motion.unpack(features, keyframe_poses)
        return [network.patch_logits(frame, _cache(policy, cache), motion)]

    image = torch.zeros(1, size, size, 3, dtype=torch.uint8)
    tokens = torch.tensor(policy.tokenize([f"Fly to the {PHRASE}."]))
    act = _act(policy, look(image)[0], read(tokens))
    graphs = {
        "look": Traceable(look, {"image": image}),
        "read": Traceable(read, {"tokens": tokens}, ("tokens",)),
        "act": act,
    }
    if spots:
        inputs = {name: example for name, example in act.inputs.items() if name != "noise"}
        graphs["spot"] = Traceable(spot, inputs, act.any_length)
    return graphs


def map_graphs(policy: Policy) -> dict[str, Traceable]:
    backbone, size = cast(LandmarkMaps, policy.backbone), policy.config.backbone.image_size
    finder = backbone.finder

    def text(ids: Tensor) -> list[Tensor]:
        return [finder.text.encode(ids)]

    def look(image: Tensor, lens: Tensor, *query: Tensor) -> list[Tensor]:
        return [backbone.cells(image, lens, lens[0, 0] / lens[0, 1], Query(*query))]

    def read(keyframes: Tensor) -> list[Tensor]:
        return _arrays(policy.network.read(backbone.slow([], keyframes, np.array([]))))

    seen = {
        "image": torch.zeros(1, size, size, 3, dtype=torch.uint8),
        "lens": torch.tensor([[1.0, 1.0, 0.0]]),
        **finder.queries([PHRASE])._asdict(),
    }
    frame = torch.rand(1, backbone.fast_tokens, backbone.fast_width)
    keyframes = torch.stack([frame] * 3, dim=1)
    return {
        "text": Traceable(text, {"ids": torch.tensor(finder.text.tokenize([PHRASE]))}),
        "look": Traceable(look, seen),
        "read": Traceable(read, {"keyframes": keyframes}, ("keyframes",)),
        "act": _act(policy, frame, read(keyframes)),
    }


def _act(policy: Policy, frame: Tensor, cache: list[Tensor]) -> Traceable:
    def act(
        frame: Tensor, features: Tensor, keyframe_poses: Tensor, noise: Tensor, *cache: Tensor
    ) -> list[Tensor]:
        motion = Motion.unpack(features, keyframe_poses)
        chunk, heads = policy.sample_actions(frame, _cache(policy, cache), motion, noise)
        return [chunk, *(head for head in heads if head is not None)]

    step = np.zeros(1, int)
    motion = pack_motion(np.zeros((1, 1, 4)), step, keyframe_steps(step, policy.config)[0], policy.config)
    kept = {f"cache_{index}": array for index, array in enumerate(cache)}
    inputs = {
        "frame": frame,
        "features": torch.from_numpy(motion.features),
        "keyframe_poses": torch.from_numpy(motion.keyframes),
        "noise": torch.zeros(1, CHUNK, 4),
    }
    return Traceable(act, inputs | kept, tuple(kept))


def _arrays(cache: SlowCache) -> list[Tensor]:
    """Without the masks, which are all true."""
    observation = [] if cache.observation is None else [cache.observation]
    return [*(memory.keys_and_values for memory in cache.navigation), *observation]


def _cache(policy: Policy, arrays: tuple[Tensor, ...]) -> SlowCache:
    navigation, observation = (
        (arrays[:-1], arrays[-1]) if policy.config.backbone.keyframes else (arrays, None)
    )
    return SlowCache([KVCache(array, None) for array in navigation], observation)
