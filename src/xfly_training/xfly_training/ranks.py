"""The processes that `torchrun` starts. Given the size of a shard, their number changes no update."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
import torch.distributed as distributed
from torch import nn

from xfly_policy.devices import find_device

Value = TypeVar("Value")


@contextmanager
def joined(device: str) -> Iterator[str]:
    """Join the other ranks, if there are any, and yield this one's device."""
    device = str(find_device(device))
    if "RANK" not in os.environ:
        yield device
        return
    if device == "cuda":
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    distributed.init_process_group("gloo" if device == "cpu" else "nccl")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def own(shards: int) -> range:
    """The shards that this rank works on."""
    return range(rank(), shards, count())


def batches(items: int, most: int) -> list[slice]:
    """This rank's stretch of some items, cut into batches. The ranks' stretches follow one another."""
    first, end = (items * number // count() for number in (rank(), rank() + 1))
    return [slice(start, min(start + most, end)) for start in range(first, end, most)]


def chained(values: list[Value]) -> list[Value]:
    """Every rank's list, end to end."""
    return [value for some in gather(values) for value in some]


def gather(value: Value) -> list[Value]:
    """Every rank's value, in the order of the ranks."""
    values = [value] * count()
    if count() > 1:
        distributed.all_gather_object(values, value)
    return values


def sum_gradients(parameters: Iterable[nn.Parameter]) -> None:
    """Sum over ranks. A parameter that no rank used is left without a gradient, as it is on one rank."""
    if count() == 1:
        return
    parameters = list(parameters)
    gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
    used = gradients[0].new_tensor([p.grad is not None for p in parameters])
    flat = torch.cat([*(gradient.ravel() for gradient in gradients), used])
    distributed.all_reduce(flat)
    *sums, used = flat.split([*(p.numel() for p in parameters), len(parameters)])
    for parameter, total, users in zip(parameters, sums, used.tolist(), strict=True):
        parameter.grad = total.view_as(parameter) if users else None
