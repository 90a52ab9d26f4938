"""One stage's place in a run's folder: its settings, the state that it resumes from, and its progress.

OUT/config.json, weights.safetensors   the checkpoint of the last finished stage
OUT/bc, dagger, grpo                   each finished stage's own checkpoint
OUT/work/STAGE                         settings, state to resume from, TensorBoard curves
"""

import fcntl
import json
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import load_file, save
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch import Tensor

from xfly_core.errors import InputError, require
from xfly_core.files import atomic, write_json
from xfly_policy import checkpoint
from xfly_policy.policy import Policy
from xfly_training.engine import ranks

SAVE_PERIOD = 30.0  # seconds: the most work that a kill loses, besides the round in progress

Listener = Callable[[str, int, int, dict[str, float]], None]  # a part's name, its step and steps, and metrics


class RunDir:
    def __init__(
        self, out: Path, name: str, settings: dict[str, Any], listener: Listener | None = None
    ) -> None:
        self.out, self.name, self.listener = out, name, listener
        self.settings = json.loads(json.dumps(settings, default=str))
        self.checkpoint, self.work = out / name, out / "work" / name
        self.began = self.saved = time.monotonic()
        self.earlier_seconds = 0.0
        self.writes = ranks.rank() == 0
        self.opened = ExitStack()
        self.curves: RecordWriter | None = None
        self.results: dict[str, Any] = {}  # for the checkpoint's record

    def __enter__(self) -> "RunDir":
        refusal = ""
        if self.writes:
            try:
                self._claim_folder()
                self._keep_settings()
            except InputError as error:
                refusal = str(error)
                self.opened.close()
        refusal = ranks.gather(refusal)[0]  # the other ranks wait for the folder, or end with the same line
        require(not refusal, refusal)
        return self

    def __exit__(self, *error: object) -> None:
        self.opened.close()

    @property
    def seconds(self) -> float:
        return self.earlier_seconds + time.monotonic() - self.began

    def report(self, part: str, step: int, steps: int, metrics: dict[str, float]) -> None:
        if not self.writes:
            return
        # Written on this thread, so that a full disk is an error here and not a traceback in another.
        if self.curves is None:
            file = (self.work / f"events.out.tfevents.{time.time_ns()}").open("wb", buffering=0)
            self.curves = RecordWriter(self.opened.enter_context(file))
        values = [Summary.Value(tag=f"{part}/{name}", simple_value=value) for name, value in metrics.items()]
        event = Event(wall_time=time.time(), step=step, summary=Summary(value=values))
        self.curves.write(event.SerializeToString())
        if self.listener:
            self.listener(part, step, steps, metrics)

    def save_due(self) -> bool:
        return time.monotonic() - self.saved >= SAVE_PERIOD

    def save(self, part: str, groups: dict[str, dict[str, Tensor]], facts: dict[str, Any]) -> None:
        """Store groups of tensors and some JSON facts, all or nothing."""
        if not self.writes:
            return
        tensors = {
            f"{group}/{name}": value.contiguous()
            for group, own in groups.items()
            for name, value in own.items()
        }
        if not checkpoint.all_finite(tensors):
            raise FloatingPointError(f"{part} reached values that are not finite; nothing of them was saved")
        with atomic(self.work / f"{part}.safetensors") as scratch:
            scratch.write_bytes(save(tensors, {"facts": json.dumps(facts), "seconds": str(self.seconds)}))
        self.saved = time.monotonic()

    def load(self, part: str) -> tuple[dict[str, dict[str, Tensor]], dict[str, Any]] | None:
        path = self.work / f"{part}.safetensors"
        if not path.exists():
            return None
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
        self.earlier_seconds = max(self.earlier_seconds, float(metadata["seconds"]))
        groups: dict[str, dict[str, Tensor]] = {}
        for key, value in load_file(path).items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = value
        return groups, json.loads(metadata["facts"])

    def finish(self, policy: Policy) -> None:
        """Write the stage's checkpoint, with a record of how it was trained."""
        record = {
            "stage": self.name,
            "seconds": round(self.seconds),
            "device": policy.device.type,
            **self.settings,
            **self.results,
        }
        policy.config = replace(policy.config, training=[*policy.config.training, record])
        if self.writes:
            policy.save(self.checkpoint)
        ranks.gather(None)

    def publish(self) -> None:
        """Make this stage's checkpoint the run's own, and drop the state that is no longer needed."""
        if not self.writes:
            return
        for name in checkpoint.WEIGHTS, checkpoint.CONFIG:
            with atomic(self.out / name) as scratch:
                shutil.copyfile(self.checkpoint / name, scratch)
        for state in self.work.glob("*.safetensors"):
            state.unlink()

    def _claim_folder(self) -> None:
        lock = self.work.parent / "lock"
        require(not self.out.is_file(), f"--out {self.out} is a file, and a run needs a folder")
        ours = lock.exists() or not any(path.is_file() for path in self.out.rglob("*"))
        require(ours, f"{self.out} holds files that are not a training run; choose another --out")
        self.work.mkdir(parents=True, exist_ok=True)
        try:
            fcntl.flock(self.opened.enter_context(lock.open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another process is training in {self.out}") from None
        for half_written in *self.out.glob(f".{self.name}.*.partial"), *self.work.glob(".*.partial.*"):
            if half_written.is_dir():
                shutil.rmtree(half_written)
            else:
                half_written.unlink()

    def _keep_settings(self) -> None:
        path = self.work / "settings.json"
        if path.exists() and (self.checkpoint.exists() or any(self.work.glob("*.safetensors"))):
            change = _first_change(json.loads(path.read_bytes()), self.settings, [])
            change = change.replace("settings.", f"{self.name}.", 1)  # as --set names it
            require(
                not change, f"{self.out} holds a run with other settings ({change}); choose another --out"
            )
        write_json(path, self.settings)


def _first_change(old: Any, new: Any, path: list[str]) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        changes = (_first_change(old.get(key), new.get(key), [*path, key]) for key in old | new)
        return next(filter(None, changes), "")
    return "" if old == new else f"{'.'.join(path)} was {old}, and is now {new}"
