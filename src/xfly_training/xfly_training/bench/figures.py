"""Every figure of `xfly bench`, the most telling first."""

import platform
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from xfly_core.errors import require
from xfly_policy.backbones.loading import Parts, load_parts
from xfly_policy.backbones.vlm import Vlm
from xfly_policy.checkpoint import folder_of, is_exported
from xfly_policy.config import POLICIES
from xfly_policy.policy import Policy
from xfly_policy.runtime.devices import find_device
from xfly_training.bench.flight import Size, differences, time_flight
from xfly_training.bench.learning import time_bc, time_grpo
from xfly_training.bench.onboard import measure_export
from xfly_training.bench.random_qwen import random_qwen
from xfly_training.bench.stock import Stock
from xfly_training.export.writing import export, source_of
from xfly_training.imitation.trainer import Fit, easy_shard

Row = dict[str, Any]
PLAIN_BATCH = 16  # windows in a step of the baseline, each with its own keyframes


def measure(preset: str = "auto", checkpoint: Path | None = None, device: str = "auto") -> Iterator[Row]:
    """Rows with a `kind`, as they are measured. A checkpoint takes the place of the preset."""
    if checkpoint and is_exported(folder_of(checkpoint)):
        yield from measure_export(folder_of(checkpoint), source_of(folder_of(checkpoint)), device)
        return
    place = find_device(device)
    gpu = place.type == "cuda"
    preset = ("paper" if gpu else "lite") if preset == "auto" else preset
    random = preset == "paper" and not checkpoint
    require(gpu or not random, "timing the paper preset needs a GPU")
    if random:
        config, parts = POLICIES[preset], partial(random_qwen, place, torch.bfloat16)
        policy = Policy(config, str(place), Vlm(config.backbone, place, parts()))
    else:
        trained = checkpoint or preset == "lite"
        policy = Policy.load(checkpoint, str(place)) if trained else Policy(POLICIES[preset], str(place))
        parts = partial(load_parts, policy.config.backbone.model, policy.backbone.dtype)
    yield {
        "kind": "setup",
        "model": policy.config.backbone.model + (" with random weights" if random else ""),
        "device": torch.cuda.get_device_name(place) if gpu else platform.machine(),
        "threads": torch.get_num_threads(),
        "trainable_parameters": sum(weight.numel() for weight in policy.network.parameters()),
        **{library: version(library) for library in ("torch", "transformers")},
    }
    yield from _warm_up(policy)
    if isinstance(policy.backbone, Vlm):
        yield from measure_vlm(policy, parts)
        return
    for batch, tokens in () if policy.searches else product((1, 64), (20, 128, 300)):
        size = Size(batch, 0, tokens)
        yield {"kind": "flight", **size._asdict(), "ours": time_flight(policy, size)}
    del policy
    if gpu and find_spec("rclpy"):
        from xfly_training.ros.latency import time_node

        yield {"kind": "node", **time_node(checkpoint, str(place))}
    with TemporaryDirectory() as scratch:
        export(folder_of(checkpoint), Path(scratch, "export"))
        for row in measure_export(Path(scratch, "export"), folder_of(checkpoint), "cpu"):
            if row["kind"] == "export_node" and not gpu:
                yield {"kind": "node", **row["stock"]}
            yield row


def measure_vlm(policy: Policy, parts: Callable[[], Parts]) -> Iterator[Row]:
    """Beside the same network on the stock model, wherever that fits in memory."""
    backbone, gpu = policy.backbone, policy.device.type == "cuda"
    assert isinstance(backbone, Vlm)
    stock = _if_it_fits(lambda: Policy(policy.config, str(policy.device), Stock(backbone, parts())))
    usual = Size(keyframes=backbone.config.keyframes)

    def flight(size: Size) -> Row:
        ours = _if_it_fits(partial(time_flight, policy, size))
        theirs = stock and _if_it_fits(partial(time_flight, stock, size))
        return {"kind": "flight", **size._asdict(), "ours": ours, "stock": theirs}

    def other_sizes(batch: int) -> Iterator[Row]:
        return (flight(Size(batch, *rest)) for rest in product(sorted({1, usual.keyframes}), (20, 300)))

    yield flight(usual)
    if stock:
        yield {"kind": "difference", **differences(policy, stock.backbone, usual)}
    yield from other_sizes(1)
    if not gpu:  # the rest would take a CPU an hour
        return
    ours = _if_it_fits(partial(time_bc, policy, Fit(batch=min(Fit.batch, easy_shard(policy)))))
    plain = stock and _if_it_fits(partial(time_bc, stock, Fit(batch=PLAIN_BATCH, run=1)))
    yield {"kind": "bc", "ours": ours, "stock": plain}
    yield {"kind": "grpo", "ours": _if_it_fits(partial(time_grpo, policy))}
    yield from other_sizes(64)


def _warm_up(policy: Policy) -> Iterator[Row]:
    gpu = policy.device.type == "cuda"
    if gpu:  # forget the layers that a random model is built with and then loses
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(policy.device)
    began = time.perf_counter()
    policy.warm_up()
    yield {"kind": "warm_up", "seconds": time.perf_counter() - began}
    if gpu:
        free, total = torch.cuda.mem_get_info(policy.device)
        yield {
            "kind": "memory",
            "peak_gb": torch.cuda.max_memory_reserved(policy.device) / 1e9,
            "card_gb": (total - free) / 1e9,
        }


def _if_it_fits(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except torch.OutOfMemoryError:
        return None
