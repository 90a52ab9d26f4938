"""How a GPU is asked to run a model's parts. Each part has an `accelerate`, which says where these apply."""

from collections.abc import Callable
from typing import Any, NamedTuple

Function = Callable[..., Any]


def unchanged(function: Function, **_: Any) -> Function:
    return function


class Accelerator(NamedTuple):
    """Each wraps a function of tensors, of which the first is the batch."""

    compiled: Callable[..., Function] = unchanged  # into fused kernels; takes `any_length`
    replayed: Callable[[Function], Function] = unchanged  # as CUDA graphs
