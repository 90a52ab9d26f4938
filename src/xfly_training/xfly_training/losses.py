"""The supervised loss of BC and DAgger."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_core.openfly import STOP, nearest_actions
from xfly_policy.devices import to_device
from xfly_policy.network import LEGS, Fused, ReadOut
from xfly_policy.policy import Policy
from xfly_training.windows import Hints, Windows

LABEL_SMOOTHING = 0.1
NEAR, FAR = 10.0, 400.0  # metres: distances are learned as log(1 + d / NEAR), and no further than FAR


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


def supervised_losses(
    policy: Policy, fused: Fused, windows: Windows, weights: LossWeights, every_flow_step: bool
) -> dict[str, Tensor]:
    """Each term, and their weighted sum as `loss`. Call it under autocast.

    A window is noised at one uniform flow time, or else once at each time that the sampler visits.
    """
    network, device = policy.network, policy.device
    target = to_device(windows.controls / policy.config.control_scale, device)
    if every_flow_step:
        steps = network.controller.steps
        time, target = (
            torch.arange(steps, device=device).repeat(len(target)) / steps,
            target.repeat_interleave(steps, 0),
        )
    else:
        time = torch.rand(len(target), device=device)
    noise = torch.randn_like(target)
    noisy = torch.lerp(noise, target, time[:, None, None])
    velocity = network.controller.velocity(noisy, time, network.controller.remember(fused.tokens))
    stop = to_device(windows.stop, device).float()
    terms = {
        "flow": F.mse_loss(velocity, target - noise),
        "stop": F.binary_cross_entropy_with_logits(network.stop_logit(fused), stop),
    }
    if weights.endpoint or weights.smoothness or weights.speed or weights.yaw:
        estimate = noisy + (1 - time[:, None, None]) * velocity
        terms |= chunk_losses(estimate, target, to_device(np.array(policy.config.control_scale), device))
    if weights.action:
        actions = to_device(np.where(windows.stop, STOP, nearest_actions(windows.controls[:, 0])), device)
        logits = network.action_head(fused.tokens[:, ReadOut.ACTION])
        terms["action"] = F.cross_entropy(logits, actions.long(), label_smoothing=LABEL_SMOOTHING)
    hints = _hint_losses(policy, fused, windows.hints) if weights.hints and windows.hints else {}
    weighted = [getattr(weights, name, 1.0) * term for name, term in terms.items()]
    return (
        terms
        | hints
        | {"loss": torch.stack(weighted + [weights.hints * term for term in hints.values()]).sum()}
    )


def chunk_losses(estimate: Tensor, target: Tensor, scale: Tensor) -> dict[str, Tensor]:
    """Compare (B, 8, 4) scaled chunks. Each term is zero at the label, so no sharp turn is smoothed away."""
    step = scale[:3].max()

    def endpoint(chunk: Tensor) -> Tensor:  # in full steps per control
        dx, dy, dz, turn = (chunk * scale).unbind(-1)
        yaw = turn.cumsum(dim=1) - turn
        return (
            torch.stack([dx * yaw.cos() - dy * yaw.sin(), dx * yaw.sin() + dy * yaw.cos(), dz], -1).mean(1)
            / step
        )

    def speed(chunk: Tensor) -> Tensor:
        return torch.linalg.vector_norm((chunk * scale)[..., :3], dim=-1) / step

    change = (estimate - target).diff(dim=1).square()
    return {
        "endpoint": F.mse_loss(endpoint(estimate), endpoint(target)),
        "smoothness": change[..., :3].mean(),
        "speed": F.mse_loss(speed(estimate), speed(target)),
        "yaw": change[..., 3].mean(),
    }


def _hint_losses(policy: Policy, fused: Fused, hints: Hints) -> dict[str, Tensor]:
    network, device = policy.network, policy.device
    waypoint = to_device(np.sign(hints.waypoint) * np.log1p(np.abs(hints.waypoint) / NEAR), device)
    to_goal = to_device(np.log1p(hints.to_goal / NEAR), device)
    leg_logits = network.leg_head(fused.tokens[:, ReadOut.DIRECTION]).view(-1, LEGS)
    terms = {
        "waypoint": 3 * F.l1_loss(network.waypoint_head(fused.tokens[:, ReadOut.WAYPOINT]), waypoint),
        "goal": F.l1_loss(network.goal_head(fused.tokens[:, ReadOut.CHUNK])[:, 0], to_goal),
        "leg": F.cross_entropy(leg_logits, to_device(hints.legs.clip(max=LEGS - 1).ravel(), device)),
    }
    if fused.words is not None and hints.words.any():
        said = to_device(hints.words, device).float()
        terms["words"] = 20 * F.binary_cross_entropy_with_logits(fused.words, said)
    if fused.patches is not None and hints.landmark is not None and hints.depth is not None:
        read = network.patch_head(fused.patches).float()
        # Which patches show the landmark, or, in a last class whose logit is 0, that none does.
        shares = F.normalize(F.pad(hints.landmark, (0, 1), value=1e-4), p=1, dim=1)
        terms["landmark"] = F.kl_div(
            F.pad(read[..., 0], (0, 1)).log_softmax(dim=1), shares, reduction="batchmean"
        )
        terms["depth"] = F.l1_loss(read[..., 1:], torch.log1p(hints.depth.clamp(max=FAR) / NEAR) - 2)
    return terms
