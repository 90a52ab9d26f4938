"""A graph's description in the terms of `ros2 launch`, for this project's launch files."""

import os
import sys
from collections.abc import Iterable
from dataclasses import Field, fields, replace
from difflib import get_close_matches
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from launch.actions import DeclareLaunchArgument, Shutdown
from launch.events.process import ProcessExited
from launch.launch_context import LaunchContext
from launch_ros.actions import Node

from xfly_core.errors import InputError, require
from xfly_core.options import World, WorldParameters
from xfly_core.processes import NodeProcess
from xfly_policy.parameter_file import NODES, parameters_of

WORLD_ARGUMENTS = [entry.name for entry in fields(WorldParameters)]
OF_ANY_LAUNCH = {"launch-prefix", "launch-prefix-filter", "sigterm_timeout", "sigkill_timeout", "emulate_tty"}
Kind = TypeVar("Kind", bound=World)  # whose further fields are all `setting`s


def declare_arguments(kind: type[World]) -> list[DeclareLaunchArgument]:
    return [
        DeclareLaunchArgument(
            entry.name, default_value=_as_text(entry.default), description=entry.metadata["help"]
        )
        for entry in [*_settings(kind), *fields(WorldParameters)]
    ]


def read_graph(context: LaunchContext, kind: type[Kind], others: Iterable[str] = ()) -> Kind:
    """The arguments are read as the text that was typed. None passes through YAML.

    `others` are the launch file's further arguments.
    """
    if not _is_included(context):
        _refuse_unknown(context.argv, {*(argument.name for argument in declare_arguments(kind)), *others})
    given = context.launch_configurations
    return kind(
        **{
            entry.name: _convert(entry.name, given[entry.name], entry.metadata["type"])
            for entry in _settings(kind)
            if given[entry.name] or entry.default is not None
        },
        **vars(WorldParameters(**{name: given[name] for name in WORLD_ARGUMENTS}).world),
    )


def node_actions(nodes: Iterable[NodeProcess], end_together: bool) -> list[Node]:
    python = _python_with_torch()
    return [
        Node(
            executable=python,
            exec_name=node.name,
            namespace=node.namespace or None,  # beneath any that an including file has pushed
            arguments=["-m", node.module, *replace(node, namespace="").arguments()],
            additional_env=node.added_environment(),
            output="screen",
            on_exit=_end_all if end_together else None,
        )
        for node in nodes
    ]


def _end_all(event: ProcessExited, context: LaunchContext) -> list[Shutdown]:
    if event.returncode > 0 and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} has failed, as it says above")  # so `ros2 launch` fails too
    return [Shutdown()]


def _is_included(context: LaunchContext) -> bool:
    """By another launch file, whose own arguments may be anything."""
    file = Path(context.locals.current_launch_file_path)
    return not any(
        os.path.realpath(word) == os.path.realpath(file)
        or (word == file.name and package.startswith("xfly_"))
        for package, word in pairwise(sys.argv)
    )


def _refuse_unknown(arguments: Iterable[str], known: set[str]) -> None:
    """`ros2 launch` would ignore them, even `fence_radius:=30`."""
    for name in sorted({argument.partition(":=")[0] for argument in arguments} - known - OF_ANY_LAUNCH):
        hints = [
            f"set it under `/**/{node}` in a params_file" for node in NODES if name in parameters_of(node)
        ]
        hints += [f"did you mean {close}?" for close in get_close_matches(name, known, 1)]
        raise InputError("; ".join([f"{name} is no launch argument", *hints[:1]]))


def _settings(kind: type[World]) -> list[Field]:
    return [entry for entry in fields(kind) if entry.name not in WORLD_ARGUMENTS]


def _as_text(default: object) -> str:
    return "" if default is None else str(default).lower()


def _convert(name: str, text: str, kind: type) -> Any:
    if name == "use_sim_time":  # launch files that include this one often pass `True`
        return text.lower()
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise InputError(f"{name} must be of type {kind.__name__}, not {text!r}") from None


def _python_with_torch() -> str:
    """`ros2 launch` runs under the system's Python, while torch is usually in a virtual environment."""
    if sys.prefix == sys.base_prefix and "VIRTUAL_ENV" in os.environ:
        return str(Path(os.environ["VIRTUAL_ENV"], "bin", "python"))
    require(
        find_spec("torch"),
        f"{sys.executable} has no torch; in X-Fly's folder run `make setup` and `source .venv/bin/activate`",
    )
    return sys.executable
