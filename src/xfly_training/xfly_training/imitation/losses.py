"""The supervised loss of BC and DAgger."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_core.openfly import STOP, nearest_actions
from xfly_policy.model.map_network import USUAL_RADIUS, grid_places
from xfly_policy.model.network import Fused, Network, ReadOut
from xfly_policy.model.token_network import LEGS, TokenNetwork
from xfly_policy.policy import Policy
from xfly_policy.runtime.devices import to_device
from xfly_training.data.batches import Batch, Hints, SearchTargets

LABEL_SMOOTHING = 0.1
NEAR, FAR = 10.0, 400.0  # metres: distances are learned as log(1 + d / NEAR), and no further than FAR
TYPICAL_DEPTH = 2.0  # so compressed; the depth head starts from there
WAYPOINT_WEIGHT, WORDS_WEIGHT = 3.0, 20.0  # within the hints, to bring each to about the others' size
UNSEEN_SHARE = 1e-4  # of a patch: a landmark that fills less counts as out of view
BLUR, BLUR_PER_METRE = 2.5, 0.07  # metres around a landmark's centre that count as being there
SLACK, SLACK_PER_METRE = 12.0, 0.3  # metres by which an estimate of it may be off and still be steered by


@dataclass(frozen=True)
class LossWeights:
    """Each relative to the flow loss. The defaults are the paper's."""

    stop: float = 0.1
    endpoint: float = 0.1
    smoothness: float = 0.1
    speed: float = 0.1
    yaw: float = 0.05
    action: float = 0.2
    hints: float = 0.0  # ours: landmark, depth, words, leg, waypoint and goal
    # For a policy that searches.
    give_up: float = 0.3
    whereabouts: float = 0.2
    radius: float = 0.1


class Targets(NamedTuple):
    chunk: Tensor  # (B, 8, 4), scaled
    scale: Tensor  # (4,)
    stop: Tensor  # (B,)
    action: Tensor  # (B,): the discrete action nearest to the first control
    hints: Hints | None
    search: SearchTargets | None


def targets_of(policy: Policy, windows: Batch) -> Targets:
    scale = np.array(policy.config.control_scale)
    action = np.where(windows.stop, STOP, nearest_actions(windows.controls[:, 0]))
    arrays = windows.controls / scale, scale, windows.stop.astype(float), action
    chunk, scales, stop, actions = (to_device(array, policy.device) for array in arrays)
    return Targets(chunk, scales, stop, actions, windows.hints, windows.search)


def supervised_losses(
    network: Network, fused: Fused, targets: Targets, weights: LossWeights, every_flow_step: bool
) -> dict[str, Tensor]:
    """Each term, and their weighted sum as `loss`. Call it under autocast.

    A window is noised at one uniform flow time, or else once at each time that the sampler visits.
    """
    chunk, controller = targets.chunk, network.controller
    if every_flow_step:
        time = torch.arange(controller.steps, device=chunk.device).repeat(len(chunk)) / controller.steps
        chunk = chunk.repeat_interleave(controller.steps, dim=0)
    else:
        time = torch.rand(len(chunk), device=chunk.device)
    noise = torch.randn_like(chunk)
    noisy = torch.lerp(noise, chunk, time[:, None, None])
    velocity = controller.velocity(noisy, time, controller.key_values(fused.tokens))
    heads = network.heads(fused)
    flow_error = (velocity - (chunk - noise)).square().view(len(targets.stop), -1).mean(dim=1)
    terms = {
        "flow": flow_error.mean(),
        "stop": F.binary_cross_entropy_with_logits(heads.stop_logit, targets.stop),
    }
    if targets.search:
        terms["flow"] = (flow_error * steerable(cast(Tensor, heads.landmark), targets.search)).mean()
        terms |= search_losses(
            cast(Tensor, heads.give_up_logit), cast(Tensor, fused.whereabouts), targets.search
        )
    if weights.endpoint or weights.smoothness or weights.speed or weights.yaw:
        terms |= chunk_losses(noisy + (1 - time[:, None, None]) * velocity, chunk, targets.scale)
    if weights.action and isinstance(network, TokenNetwork):
        logits = network.action_head(fused.tokens[:, ReadOut.ACTION])
        terms["action"] = F.cross_entropy(logits, targets.action, label_smoothing=LABEL_SMOOTHING)
    hints = {}
    if weights.hints and targets.hints and isinstance(network, TokenNetwork):
        hints = _hint_losses(network, fused, targets.hints)
    weighted = [getattr(weights, name, 1.0) * term for name, term in terms.items()]
    weighted += [weights.hints * term for term in hints.values()]
    return terms | hints | {"loss": torch.stack(weighted).sum()}


def chunk_losses(estimate: Tensor, target: Tensor, scale: Tensor) -> dict[str, Tensor]:
    """Compare (B, 8, 4) scaled chunks. Each term is zero at the label, so no sharp turn is smoothed away."""
    step = scale[:3].max()

    def endpoint(chunk: Tensor) -> Tensor:  # in full steps per control
        dx, dy, dz, turn = (chunk * scale).unbind(-1)
        yaw = turn.cumsum(dim=1) - turn
        steps = dx * yaw.cos() - dy * yaw.sin(), dx * yaw.sin() + dy * yaw.cos(), dz
        return torch.stack(steps, dim=-1).mean(dim=1) / step

    def speed(chunk: Tensor) -> Tensor:
        return torch.linalg.vector_norm((chunk * scale)[..., :3], dim=-1) / step

    change = (estimate - target).diff(dim=1).square()
    return {
        "endpoint": F.mse_loss(endpoint(estimate), endpoint(target)),
        "smoothness": change[..., :3].mean(),
        "speed": F.mse_loss(speed(estimate), speed(target)),
        "yaw": change[..., 3].mean(),
    }


def steerable(estimate: Tensor, targets: SearchTargets) -> Tensor:
    """The (B,) windows whose controls are taught: in the look round, and where the estimate is about right.

    The controller then flies firmly at the likeliest place. Taught on every window, it would hedge between
    that and the places where the landmark turned out to be, and dither.
    """
    centre, radius = targets.landmark[:, :2], targets.landmark[:, 2]
    error = (estimate[:, :2] - centre).norm(dim=1)
    about_right = error < radius + SLACK + SLACK_PER_METRE * centre.norm(dim=1)
    return ~targets.looked | (about_right & ~targets.absent)


def search_losses(give_up_logit: Tensor, whereabouts: Tensor, targets: SearchTargets) -> dict[str, Tensor]:
    centre = targets.landmark[:, None, :2]
    radius = targets.landmark[:, 2:].clamp(min=1)
    blur = BLUR + BLUR_PER_METRE * centre.norm(dim=-1)
    metres_off = (grid_places(centre.device) - centre).norm(dim=-1)
    there = (-((metres_off / blur) ** 2) / 2).softmax(dim=1) * ~targets.absent[:, None]  # (B, places)
    logits, log_radius = whereabouts.flatten(2).unbind(1)
    return {
        "give_up": F.binary_cross_entropy_with_logits(
            give_up_logit, (targets.absent & targets.looked).float()
        ),
        "whereabouts": F.kl_div(logits.log_softmax(dim=1), there, reduction="batchmean"),
        "radius": (there * (log_radius - (radius / USUAL_RADIUS).log()).abs()).sum(dim=1).mean(),
    }


def _hint_losses(network: TokenNetwork, fused: Fused, hints: Hints) -> dict[str, Tensor]:
    waypoint = network.waypoint_head(fused.tokens[:, ReadOut.WAYPOINT])
    to_goal = network.goal_head(fused.tokens[:, ReadOut.CHUNK])[:, 0]
    legs = network.leg_head(fused.tokens[:, ReadOut.DIRECTION]).view(-1, LEGS)
    terms = {
        "waypoint": WAYPOINT_WEIGHT * F.l1_loss(waypoint, _compressed(hints.waypoint)),
        "goal": F.l1_loss(to_goal, _compressed(hints.to_goal)),
        "leg": F.cross_entropy(legs, hints.legs.clamp(max=LEGS - 1).ravel()),
    }
    if fused.words is not None and hints.words is not None:
        terms["words"] = WORDS_WEIGHT * F.binary_cross_entropy_with_logits(fused.words, hints.words.float())
    if fused.patches is not None and hints.landmark is not None and hints.depth is not None:
        read = network.patch_head(fused.patches).float()
        # Which patches show the landmark, or, in a last class whose logit is 0, that none does.
        shares = F.normalize(F.pad(hints.landmark, (0, 1), value=UNSEEN_SHARE), p=1, dim=1)
        looks = F.pad(read[..., 0], (0, 1)).log_softmax(dim=1)
        terms["landmark"] = F.kl_div(looks, shares, reduction="batchmean")
        terms["depth"] = F.l1_loss(read[..., 1:], _compressed(hints.depth) - TYPICAL_DEPTH)
    return terms


def _compressed(metres: Tensor) -> Tensor:
    return metres.sign() * torch.log1p(metres.abs().clamp(max=FAR) / NEAR)
