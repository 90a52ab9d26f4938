"""Dataclass fields that carry a description and a range, so that each can become a ROS parameter."""

from dataclasses import field, fields
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from xfly_core.errors import require

Value = TypeVar("Value", bool, int, float, str)


def setting(default: Value, description: str, low: float | None = None, high: float | None = None) -> Any:
    """A field of type bool, int, float, str or a Literal of strings. Numbers need both bounds."""
    metadata = {"help": description, "low": low, "high": high, "type": type(default)}
    return field(default=default, metadata=metadata)


def option(kind: type, description: str, low: float | None = None, high: float | None = None) -> Any:
    """A `setting` that is None unless someone gives it."""
    return field(default=None, metadata={"help": description, "low": low, "high": high, "type": kind})


def option_for(settings: type, name: str) -> Any:
    """An `option` that stands for a node's own setting, which keeps the default."""
    (entry,) = (entry for entry in fields(settings) if entry.name == name)
    description = f"{entry.metadata['help'].rstrip('.')}; by default {str(entry.default).lower()}"
    return field(default=None, metadata={**entry.metadata, "help": description})


def choices(annotation: object) -> tuple[str, ...]:
    """Of a Literal, which may be optional."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for part in get_args(annotation) for choice in choices(part))


class Settings:
    """The base of a dataclass made of `setting` fields. It refuses a wrong type or a value out of range."""

    def __post_init__(self) -> None:
        annotations = get_type_hints(type(self))
        for entry in fields(self):  # type: ignore[arg-type]
            name = entry.name
            kind = entry.metadata.get("type")
            value = getattr(self, entry.name)
            if kind is None or (value is None and entry.default is None):
                continue
            if kind is float and type(value) is int:  # people write `cruise_speed: 5`
                value = float(value)
                object.__setattr__(self, name, value)
            require(isinstance(value, kind), f"{name} must be of type {kind.__name__}, not {value!r}")
            if allowed := choices(annotations[name]):
                require(value in allowed, f"{name} must be one of {', '.join(allowed)}, not {value!r}")
            low, high = entry.metadata["low"], entry.metadata["high"]
            if low is not None:
                require(low <= value <= high, f"{name} must be from {low:g} to {high:g}, not {value:g}")
