"""A checked parameter file. ROS ignores a misspelt name or a stray section, even if it sets the fence."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path

import yaml

from xfly_core.errors import InputError, require
from xfly_core.settings import Settings

# Each node's parameters are the `Settings` of these modules, whose packages need not all be installed.
NODES = {
    "policy": ["xfly_policy.mission.settings"],
    "follower": ["xfly_policy.follower.settings"],
    "link": ["xfly_policy.autopilot.settings"],
    "bridge": ["xfly_sim_bridge.bridge.settings"],
    "expert": ["xfly_policy.mission.settings", "xfly_training.collection"],
}
OF_ANY_NODE = {"use_sim_time", "qos_overrides", "start_type_description_service"}
OTHER_NAMES = {"mavlink": "link"}  # a node's executable
FILE_PARAMETERS = ("checkpoint", "tasks", "scene", "landmarks")


class ParameterFile:
    def __init__(self, path: Path | None, namespace: str = "") -> None:
        """`InputError` says why ROS would not take the file."""
        self.path, self._namespace = path, namespace.strip("/")
        self.sections: dict[str, dict] = {}
        if path is None:
            return
        try:
            self._require_unique_keys(yaml.compose(path.read_bytes(), yaml.SafeLoader))
            tree = yaml.safe_load(path.read_bytes())
        except yaml.YAMLError as error:
            raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
        for pattern, section in self._read(tree, ""):
            self.sections.setdefault(pattern, {}).update(section)

    def sets(self, node: str, name: str) -> bool:
        return any(
            section.get(name) for pattern, section in self.sections.items() if self._reaches(pattern, node)
        )

    def inputs(self) -> list[str]:
        """The files that it names for the nodes to read."""
        values = (section.get(name) for section in self.sections.values() for name in FILE_PARAMETERS)
        return [value for value in values if isinstance(value, str)]

    def check(self) -> None:
        """Refuse whatever was meant for one of X-Fly's nodes, and would not reach it."""
        for pattern, section in self.sections.items():
            names = {str(name).partition(".")[0] for name in section} - OF_ANY_NODE
            if nodes := [node for node in NODES if self._reaches(pattern, node)]:
                self._check_names(names, nodes)
                for name, value in section.items():
                    require(value is not None, f"{self.path} gives {name} no value")
            else:
                self._check_stray(pattern, names)

    def _check_names(self, names: set[str], nodes: list[str]) -> None:
        known = set().union(*map(parameters_of, nodes))
        owner = f"the {nodes[0]} does not have" if len(nodes) == 1 else "none of X-Fly's nodes has"
        for name in sorted(names - known if known else ()):
            hint = "".join(f"; did you mean {close}?" for close in get_close_matches(name, known, 1))
            raise InputError(f"{self.path} sets {name}, which {owner}{hint}")

    def _check_stray(self, pattern: str, names: set[str]) -> None:
        """A section may be another program's, or another drone's if this one has its own."""
        name = pattern.rpartition("/")[2]
        if self._full_name(name) in self.sections:
            return
        stem = name.removeprefix("xfly_").removesuffix("_node")
        meant = [node for node in NODES if node == OTHER_NAMES.get(stem, stem)]
        meant += get_close_matches(name.lower(), NODES, 1, cutoff=0.8)
        if names & (parameters_of("follower") - {"enabled"}):
            meant.append("follower")
        for node in meant:
            raise InputError(
                f"the section `{pattern}` of {self.path} does not reach {self._full_name(node)}; "
                f"it must be named `/**/{node}`"
            )

    def _reaches(self, pattern: str, node: str) -> bool:
        wildcards = {"**": r"(/\w+)*", "*": r"/\w+"}
        parts = [wildcards.get(part, re.escape(f"/{part}")) for part in pattern.split("/")[1:]]
        return bool(re.fullmatch("".join(parts), self._full_name(node)))

    def _full_name(self, node: str) -> str:
        return f"/{self._namespace}/{node}" if self._namespace else f"/{node}"

    def _require_unique_keys(self, node: yaml.Node | None) -> None:
        """The second of two equal keys would hide the first, or overrule it."""
        seen = []
        for key, branch in node.value if isinstance(node, yaml.MappingNode) else ():
            require(
                key.value not in seen,
                f"{self.path} has `{key.value}` again on line {key.start_mark.line + 1}",
            )
            seen.append(key.value)
            self._require_unique_keys(branch)

    def _read(self, tree: object, pattern: str) -> Iterator[tuple[str, dict]]:
        require(isinstance(tree, dict), f"{self.path} must hold `NODE: {{ros__parameters: {{NAME: VALUE}}}}`")
        for key, branch in tree.items():  # type: ignore[attr-defined]
            if key == "ros__parameters" and pattern and isinstance(branch, dict):
                yield pattern, branch
            else:
                yield from self._read(branch, f"{pattern}/{str(key).strip('/')}")


def parameters_of(node: str) -> set[str]:
    names = set()
    for module in NODES[node]:
        with suppress(ModuleNotFoundError):
            for kind in vars(import_module(module)).values():
                if isinstance(kind, type) and issubclass(kind, Settings) and kind.__module__ == module:
                    names |= {entry.name for entry in fields(kind)}  # type: ignore[arg-type]
    return names
