"""Node processes: how one is described, and how several are started and ended without `ros2 launch`."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import IO

import yaml

from xfly_core.errors import require

PARENT_VARIABLE = "XFLY_PARENT"  # the process id of the launcher; a node ends when that process does
LAUNCH_VARIABLE = "XFLY_LAUNCHED"  # when the launcher started a node, in nanoseconds on the wall clock
VEHICLE_VARIABLE = "XFLY_VEHICLE"  # `real` or `simulated`: what the launcher's graph flies
GIVEN = "given."  # before the name of a parameter that no parameter file may replace
SHUTDOWN_TIMEOUT = 5.0  # seconds between SIGINT and SIGKILL
_IMPORTED = time.time_ns()

Parameters = Mapping[str, bool | int | float | str]


@dataclass(frozen=True)
class NodeProcess:
    module: str  # run as `python -m`
    parameters: Parameters = field(default_factory=dict)  # these win over the parameter file
    remappings: Mapping[str, str] = field(default_factory=dict)
    namespace: str = ""
    params_file: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    defaults: Parameters = field(default_factory=dict)  # and the file wins over these

    @property
    def name(self) -> str:
        return self.module.rpartition(".")[2].removesuffix("_node")

    def arguments(self) -> list[str]:
        remappings = dict(self.remappings)
        if namespace := self.namespace.strip("/"):
            remappings["__ns"] = f"/{namespace}"
        arguments = ["--ros-args", *_parameter_arguments(self.defaults)]
        if self.params_file:
            arguments += ["--params-file", str(self.params_file)]
            arguments += _parameter_arguments(self.parameters, GIVEN)
        arguments += _parameter_arguments(self.parameters)
        for name, target in remappings.items():
            arguments += ["-r", f"{name}:={target}"]
        return arguments

    def added_environment(self) -> dict[str, str]:
        """What the process that starts this one adds to its own environment."""
        return {PARENT_VARIABLE: str(os.getpid()), LAUNCH_VARIABLE: str(time.time_ns()), **self.environment}


def launch_time() -> int:
    """When this process was asked for, on the wall clock."""
    return int(os.environ.get(LAUNCH_VARIABLE, _IMPORTED))


def _parameter_arguments(parameters: Parameters, prefix: str = "") -> list[str]:
    rules = [f"{prefix}{name}:={_as_yaml(value)}" for name, value in parameters.items()]
    return [word for rule in rules for word in ("-p", rule)]


def _as_yaml(value: bool | int | float | str) -> str:
    """ROS reads a parameter as YAML, in which only double quotes keep any text letter for letter."""
    if isinstance(value, str):
        return yaml.safe_dump(value, default_style='"', width=sys.maxsize).rstrip("\n")
    return str(value).lower()


@contextmanager
def started(node: NodeProcess, log: IO | None = None) -> Iterator[subprocess.Popen]:
    """Run a node for the length of a `with` block. Ctrl-C reaches only the caller, which then ends it."""
    process = subprocess.Popen(
        [sys.executable, "-m", node.module, *node.arguments()],
        env=os.environ | node.added_environment(),
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(SHUTDOWN_TIMEOUT)
        finally:
            process.kill()
            process.wait()


def require_ros() -> None:
    require(find_spec("rclpy"), "there is no rclpy: source a ROS 2 distribution, or install `xfly[ros]`")
