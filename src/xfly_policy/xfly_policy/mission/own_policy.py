"""A user's own policy: any class with the methods of a `Decider`, named as `package.module:Name`."""

import pkgutil
import re
import sys

from xfly_core.errors import InputError, require
from xfly_policy.mission.decider import Decider


def names_a_class(name: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+:\w+", name))


def load_own_policy(name: str) -> Decider:
    """It is made with no arguments. Its module may lie in the working folder."""
    sys.path.append("")
    try:
        kind = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"the policy {name} cannot be imported: {error}") from None
    lacking = [method for method in ("begin", "decide", "advance") if not hasattr(kind, method)]
    require(not lacking, f"the policy {name} has no method {' or '.join(lacking)}; see docs/evaluation.md")
    return kind()
