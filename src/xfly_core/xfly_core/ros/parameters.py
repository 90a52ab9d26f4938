"""A `Settings` dataclass as a node's described, range-checked parameters."""

from dataclasses import fields
from typing import TypeVar, get_type_hints

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from xfly_core.settings import Settings, choices

Kind = TypeVar("Kind", bound=Settings)


def declare(node: Node, kind: type[Kind]) -> Kind:
    """Declare a read-only parameter for each field. `InputError` names a value that is not allowed."""
    entries = fields(kind)  # type: ignore[arg-type]
    # Read untyped first: rclpy would refuse `5` for a float, and report a range with a traceback.
    untyped = [(entry.name, entry.default, ParameterDescriptor(dynamic_typing=True)) for entry in entries]
    settings = kind(**{given.name: given.value for given in node.declare_parameters("", untyped)})
    annotations = get_type_hints(kind)
    for entry in entries:
        low, high, value = entry.metadata["low"], entry.metadata["high"], getattr(settings, entry.name)
        descriptor = ParameterDescriptor(
            description=entry.metadata["help"],
            additional_constraints=" | ".join(choices(annotations[entry.name])),
            read_only=True,
        )
        if low is not None and isinstance(value, float):
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=float(low), to_value=float(high))
            ]
        elif low is not None:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        node.undeclare_parameter(entry.name)
        node.declare_parameter(entry.name, value, descriptor, ignore_override=True)
    return settings
