"""The processes that `torchrun` starts. Given the size of a shard, their number changes no update."""

import atexit
import os
from datetime import timedelta
from typing import TypeVar

import torch
import torch.distributed as distributed

from xfly_policy.runtime.devices import find_device

PATIENCE = timedelta(hours=12)  # for a rank whose simulators are slow; `torchrun` ends all if one dies
Value = TypeVar("Value")


def join(device: str) -> str:
    """Join the other ranks, if there are any, and return this one's device."""
    device = str(find_device(device))
    if "RANK" not in os.environ:
        return device
    if device == "cuda":
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    if not distributed.is_initialized():  # only once: a second group would read the first's addresses
        distributed.init_process_group("gloo" if device == "cpu" else "nccl", timeout=PATIENCE)
        atexit.register(distributed.destroy_process_group)
    return device


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def own(shards: int) -> range:
    """The shards that this rank works on."""
    return range(rank(), shards, world_size())


def batches(items: int, most: int) -> list[slice]:
    """This rank's stretch of some items, cut into batches. The ranks' stretches follow one another."""
    first, end = (items * number // world_size() for number in (rank(), rank() + 1))
    return [slice(start, min(start + most, end)) for start in range(first, end, most)]


def chained(values: list[Value]) -> list[Value]:
    """Every rank's list, end to end."""
    return [value for some in gather(values) for value in some]


def gather(value: Value) -> list[Value]:
    """Every rank's value, in the order of the ranks."""
    values = [value] * world_size()
    if world_size() > 1:
        distributed.all_gather_object(values, value)
    return values


def all_reduce(values: torch.Tensor) -> None:
    """Sum over the ranks, in place."""
    if world_size() > 1:
        distributed.all_reduce(values)
