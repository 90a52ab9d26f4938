"""Node processes: how one is described, and how several are started and ended without `ros2 launch`."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import yaml

from xfly_core.errors import InputError

PARENT_VARIABLE = "XFLY_PARENT"  # the process id of the launcher; a node ends when that process does
SHUTDOWN_TIMEOUT = 5.0  # seconds between SIGINT and SIGKILL


@dataclass(frozen=True)
class NodeProcess:
    module: str  # run as `python -m`
    parameters: Mapping[str, bool | int | float | str] = field(default_factory=dict)
    remappings: Mapping[str, str] = field(default_factory=dict)
    namespace: str = ""
    params_file: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.module.rpartition(".")[2].removesuffix("_node")

    def arguments(self) -> list[str]:
        remappings = dict(self.remappings)
        if namespace := self.namespace.strip("/"):
            remappings["__ns"] = f"/{namespace}"
        arguments = ["--ros-args"]
        if self.params_file:
            arguments += ["--params-file", str(self.params_file)]
        for name, value in self.parameters.items():
            arguments += ["-p", f"{name}:={_as_yaml(value)}"]
        for name, target in remappings.items():
            arguments += ["-r", f"{name}:={target}"]
        return arguments

    def added_environment(self) -> dict[str, str]:
        """What the process that starts this one adds to its own environment."""
        return {PARENT_VARIABLE: str(os.getpid()), **self.environment}


def _as_yaml(value: bool | int | float | str) -> str:
    """ROS reads a parameter as YAML, in which only double quotes keep any text letter for letter."""
    if isinstance(value, str):
        return yaml.safe_dump(value, default_style='"', width=sys.maxsize).rstrip("\n")
    return str(value).lower()


def read_parameter_file(path: Path) -> dict[str, dict]:
    """Each node pattern's parameters. `InputError` says why ROS would not take the file."""

    def sections(tree: object, pattern: str) -> Iterator[tuple[str, dict]]:
        if not isinstance(tree, dict):
            raise InputError(f"{path} must hold `NODE: {{ros__parameters: {{NAME: VALUE}}}}`")
        for key, branch in tree.items():
            if key == "ros__parameters" and pattern and isinstance(branch, dict):
                yield pattern, branch
            else:
                yield from sections(branch, f"{pattern}/{str(key).strip('/')}")

    try:
        return dict(sections(yaml.safe_load(path.read_bytes()), ""))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from None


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
