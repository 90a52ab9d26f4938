"""AdamW, and optionally Muon for the large matrices, with state that can be stored as plain tensors."""

from collections import defaultdict
from typing import cast

import torch
from torch import Tensor, nn

from xfly_policy.runtime.cuda_graphs import CudaGraphed
from xfly_training.engine import ranks

MUON_MOMENTUM = 0.95
MUON_SMALLEST_SIDE = 64
ADAMW_UPDATE_SIZE = 0.2  # its usual root mean square, to which Muon's is scaled so that one rate suits both
NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # a, b, c in x <- a x + (b g + c g g) x, where g = x x'


class Optimiser:
    def __init__(
        self, network: nn.Module, rates: dict[str, float], weight_decay: float, muon: bool = False
    ) -> None:
        """A parameter's peak rate is that of the first key in `rates` that begins its name."""
        self.parameters = list(network.parameters())
        self.weight_decay = weight_decay
        linear = {id(layer.weight) for layer in network.modules() if isinstance(layer, nn.Linear)}
        groups = defaultdict(list)
        self.matrices: dict[tuple[float, torch.Size], list[Tensor]] = defaultdict(list)
        for name, parameter in network.named_parameters():
            rate = next(rate for prefix, rate in rates.items() if name.startswith(prefix))
            if muon and id(parameter) in linear and min(parameter.shape) >= MUON_SMALLEST_SIDE:
                self.matrices[rate, parameter.shape].append(parameter)
            else:
                groups[rate, weight_decay * (id(parameter) in linear)].append(parameter)
        self.adamw = torch.optim.AdamW(
            [
                {"params": group, "peak": rate, "weight_decay": decay}
                for (rate, decay), group in groups.items()
            ],
            betas=(0.9, 0.99 if muon else 0.999),
            fused=True,
        )
        self.momenta = [torch.zeros_like(torch.stack(group)) for group in self.matrices.values()]
        # Gradients are views of one buffer: it is summed and clipped at once, and CUDA graphs can find it.
        sizes = [parameter.numel() for parameter in self.parameters]
        self.gradient = self.parameters[0].new_zeros(sum(sizes))
        for parameter, own in zip(self.parameters, self.gradient.split(sizes), strict=True):
            parameter.grad = own.view_as(parameter)
        self.step_muon = CudaGraphed(self._step_muon) if muon and self.gradient.is_cuda else self._step_muon

    @torch.no_grad()
    def step(self, share: float, clip: float) -> Tensor:
        """Step all ranks' gradient at a share of the peak rates, and clear it. Returns its unclipped norm."""
        ranks.all_reduce(self.gradient)
        norm = torch.linalg.vector_norm(self.gradient)
        self.gradient *= (clip / (norm + 1e-6)).clamp(max=1)
        for group in self.adamw.param_groups:
            group["lr"] = share * group["peak"]
        self.adamw.step()
        self.step_muon(self.gradient.new_full((1,), share))
        self.gradient.zero_()
        return norm

    def _step_muon(self, share: Tensor) -> None:
        """Unlike torch's Muon, this steps matrices of one shape together."""
        for ((rate, shape), matrices), momentum in zip(self.matrices.items(), self.momenta, strict=True):
            gradient = torch.stack([cast(Tensor, matrix.grad) for matrix in matrices])
            momentum.lerp_(gradient, 1 - MUON_MOMENTUM)
            direction = _orthogonalise(gradient.lerp_(momentum, MUON_MOMENTUM))
            update = ADAMW_UPDATE_SIZE * max(shape) ** 0.5 * direction
            change = rate * share * (self.weight_decay * torch.stack(matrices) + update)
            torch._foreach_sub_(matrices, change.contiguous().unbind())

    def state(self) -> dict[str, Tensor]:
        adamw = self.adamw.state_dict()["state"]
        return {
            f"adamw.{index}.{name}": value for index, own in adamw.items() for name, value in own.items()
        } | {f"muon.{index}": momentum for index, momentum in enumerate(self.momenta)}

    def load_state(self, state: dict[str, Tensor]) -> None:
        adamw: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in state.items():
            kind, index, *name = key.split(".")
            if kind == "muon":
                self.momenta[int(index)].copy_(value)
            else:
                adamw[int(index)][name[0]] = value
        self.adamw.load_state_dict(self.adamw.state_dict() | {"state": adamw})


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps push the singular values of (n, rows, columns) matrices toward 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    x = x.bfloat16() if x.is_cuda else x
    a, b, c = NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
