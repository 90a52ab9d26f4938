"""Runs a folder's graphs on the best of ONNX Runtime's providers."""

import os
import platform
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from xfly_core.errors import InputError, require
from xfly_core.files import cache_folder
from xfly_policy.exported.folder import graph_file

CPU, CUDA, TENSORRT = "CPUExecutionProvider", "CUDAExecutionProvider", "TensorrtExecutionProvider"
Provider = tuple[str, dict[str, Any]]  # its name and options


def providers_for(device: str, available: list[str]) -> list[Provider]:
    """The best first. Each takes what those before it cannot run."""
    known = re.fullmatch(r"auto|cpu|cuda(?::(0|[1-9][0-9]*))?", device)
    if not known:
        raise InputError(f"unknown device {device!r}; use auto, cpu, cuda or cuda:N")
    if device == "cpu" or (device == "auto" and CUDA not in available):
        return [(CPU, {})]
    require(CUDA in available, f"device {device} was asked for, but this ONNX Runtime was built without CUDA")
    gpu = {"device_id": int(known[1] or 0)}
    engines = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache_folder() / "tensorrt")}
    tensorrt: list[Provider] = [(TENSORRT, gpu | engines)] if TENSORRT in available else []
    return [*tensorrt, (CUDA, gpu), (CPU, {})]


class Session:
    """One graph, for a batch of one: arrays in, and arrays out, in order."""

    def __init__(self, file: Path, providers: list[Provider], threads: int | None) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3  # errors only
        options.intra_op_num_threads = threads or _usual_threads()
        options.add_session_config_entry(
            "session.intra_op.allow_spinning", "0"
        )  # other nodes share the cores
        try:
            self._session = onnxruntime.InferenceSession(file, options, providers)
        except Exception as error:  # its errors share no other base
            raise InputError(f"ONNX Runtime {onnxruntime.__version__} cannot load {file}: {error}") from None
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.providers: list[str] = self._session.get_providers()  # those that could be started

    def __call__(self, *arrays: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, dict(zip(self._inputs, arrays, strict=True)))


class Sessions:
    """Opens the graphs of one folder."""

    def __init__(self, folder: Path, device: str, threads: int | None) -> None:
        self._folder, self._device, self._threads = folder, device, threads
        self._providers = providers_for(device, onnxruntime.get_available_providers())

    def open(self, name: str, fixed_shapes: bool = False) -> Session:
        """TensorRT gets only graphs of `fixed_shapes`: a new shape would start a build, in flight."""
        providers = [provider for provider in self._providers if fixed_shapes or provider[0] != TENSORRT]
        if len(providers) > 1:
            if providers[0][0] == TENSORRT:
                Path(providers[0][1]["trt_engine_cache_path"]).mkdir(parents=True, exist_ok=True)
            session = Session(graph_file(self._folder, name), providers, self._threads)
            if CUDA in session.providers:
                return session
            require(self._device == "auto", f"device {self._device} was asked for, but CUDA does not start")
        return self.open_on_cpu(name)

    def open_on_cpu(self, name: str) -> Session:
        integer = graph_file(self._folder, name, integer=True)
        file = integer if integer.exists() and multiplies_bytes() else graph_file(self._folder, name)
        return Session(file, [(CPU, {})], self._threads)


def multiplies_bytes() -> bool:
    """On an x86 CPU without VNNI, sums of products overflow their 16 bits."""
    return platform.machine() != "x86_64" or "vnni" in Path("/proc/cpuinfo").read_text()


def _usual_threads() -> int:
    """As torch would choose. ONNX Runtime counts cores that the process may not use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdigit() else min(len(os.sched_getaffinity(0)), 8)
