"""A `Settings` dataclass as a node's described, range-checked parameters."""

from dataclasses import fields
from typing import Any, TypeVar, get_type_hints

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from xfly_core.processes import GIVEN
from xfly_core.settings import Settings, choices

Kind = TypeVar("Kind", bound=Settings)


def declare(node: Node, kind: type[Kind]) -> Kind:
    """Declare a read-only parameter for each field. `InputError` names a value that is not allowed."""
    entries = fields(kind)  # type: ignore[arg-type]
    if (sim_time := _passed(node, f"{GIVEN}use_sim_time")) is not None:
        node.set_parameters([Parameter("use_sim_time", value=sim_time)])
    settings = kind(**{entry.name: _value(node, entry.name, entry.default) for entry in entries})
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
        node.declare_parameter(entry.name, value, descriptor, ignore_override=True)
    return settings


def _value(node: Node, name: str, default: Any) -> Any:
    """A launcher's option, or else what ROS makes of the command line and the parameter files."""
    candidates = _passed(node, GIVEN + name), _passed(node, name), default
    return next(value for value in candidates if value is not None)


def _passed(node: Node, name: str) -> Any:
    """Read untyped, since rclpy would refuse `5` for a float, and report a range with a traceback."""
    value = node.declare_parameter(name, None, ParameterDescriptor(dynamic_typing=True)).value
    node.undeclare_parameter(name)
    return value
