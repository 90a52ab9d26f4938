"""A graph's description in the terms of `ros2 launch`, for this project's launch files."""

import os
import sys
from collections.abc import Iterable
from dataclasses import Field, fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from launch.actions import DeclareLaunchArgument, Shutdown
from launch.launch_context import LaunchContext
from launch_ros.actions import Node

from xfly_core.errors import InputError, require
from xfly_core.options import World, WorldParameters
from xfly_core.processes import NodeProcess

WORLD_ARGUMENTS = [entry.name for entry in fields(WorldParameters)]
Kind = TypeVar("Kind", bound=World)  # whose further fields are all `setting`s


def declare_arguments(kind: type[World]) -> list[DeclareLaunchArgument]:
    return [
        DeclareLaunchArgument(
            entry.name, default_value=_as_text(entry.default), description=entry.metadata["help"]
        )
        for entry in [*_settings(kind), *fields(WorldParameters)]
    ]


def read_graph(context: LaunchContext, kind: type[Kind]) -> Kind:
    """The arguments are read as the text that was typed. None passes through YAML."""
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
            on_exit=Shutdown() if end_together else None,
        )
        for node in nodes
    ]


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
