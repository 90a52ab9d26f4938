"""Nested dataclasses from JSON values, with their types and ranges checked: checkpoints, and `--set`."""

import json
from typing import Annotated, Any, TypeVar

from annotated_types import Ge, Gt, Interval
from pydantic import ConfigDict, TypeAdapter, ValidationError

from xfly_core.errors import InputError

Count = Annotated[int, Gt(0)]
Whole = Annotated[int, Ge(0)]
Positive = Annotated[float, Gt(0)]
Size = Annotated[float, Ge(0)]
Share = Annotated[float, Interval(ge=0, le=1)]
PositiveShare = Annotated[float, Interval(gt=0, le=1)]

Kind = TypeVar("Kind")
_STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


def validated(kind: type[Kind], values: dict[str, Any]) -> Kind:
    """The first thing wrong is an `InputError` that names its field."""
    # In a list, because only then does the config reach every dataclass inside.
    adapter = TypeAdapter(list[kind], config=_STRICT)  # type: ignore[valid-type]
    try:
        return adapter.validate_json(json.dumps([values]))[0]
    except ValidationError as errors:
        error = errors.errors()[0]
    name = ".".join(map(str, error["loc"][1:]))
    if error["type"] == "value_error":  # from a `__post_init__`, in its own words
        raise InputError(str(error["ctx"]["error"]))
    if error["type"] == "missing":
        raise InputError(f"it lacks `{name}`")
    if error["type"] == "unexpected_keyword_argument":
        raise InputError(f"it has the unknown field `{name}`")
    raise InputError(f"`{name}` {error['msg'].removeprefix('Input ')}, not {error['input']!r:.40}")
