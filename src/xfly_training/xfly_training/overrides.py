"""`--set NAME=VALUE`: changes to a plan's settings."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TypeVar

from xfly_core.errors import require
from xfly_core.validation import validated

Settings = TypeVar("Settings")


def overridden(settings: Settings, assignments: Sequence[str]) -> Settings:
    """Apply assignments such as `bc.fit.rate=3e-4`. Values are JSON, or plain text."""
    values = asdict(settings)  # type: ignore[call-overload]
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        require(equals, f"--set {assignment}: expected NAME=VALUE, such as bc.fit.rate=3e-4")
        group, value = values, values
        for name in path.split("."):
            require(
                isinstance(value, dict), f"--set {path}: what comes before {name} is a value, with no fields"
            )
            require(name in value, f"--set {path}: no such setting; there are {', '.join(value)}")
            group, value = value, value[name]
        require(not isinstance(value, dict), f"--set {path} is a group of settings; name one of them")
        group[name] = text if isinstance(value, str) else _json_or_text(text)
    return validated(type(settings), values)


def names_in(assignments: Sequence[str]) -> list[str]:
    return [assignment.partition("=")[0] for assignment in assignments]


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
