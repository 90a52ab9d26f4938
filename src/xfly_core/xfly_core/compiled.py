"""Numba's `njit(cache=True)`, with a cache that cannot go stale."""

import ast
import functools
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit


def cached_njit(**options: Any) -> Callable[[Any], Any]:
    """Numba compiles again when a function's own file changes, but not the files that it calls into.

    This also watches every module of the project that the file imports, however indirectly.
    """

    def decorate(function: Any) -> Any:
        dispatcher: Any = njit(cache=True, **options)(function)
        if dispatcher is not function:  # NUMBA_DISABLE_JIT hands the function back
            dispatcher._cache._cache_file._source_stamp = _revision(function.__module__)
        return dispatcher

    return decorate


@functools.cache
def _revision(module: str) -> int:
    """A checksum of a module and all that it imports from its own package or from `xfly_core`."""
    packages = (module.partition(".")[0], "xfly_core")
    found, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name not in found and name.partition(".")[0] in packages and name in sys.modules:
            found.add(name)
            waiting += _imports(name)
    return zlib.crc32(b"".join(_source(name) for name in sorted(found)))


def _source(module: str) -> bytes:
    file = getattr(sys.modules[module], "__file__", None)
    return Path(file).read_bytes() if file else b""


@functools.cache
def _imports(module: str) -> list[str]:
    """Names that a module imports at its top. Some are of modules, and some of things in them."""
    names = []
    for statement in ast.parse(_source(module)).body:
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            names += [statement.module, *(f"{statement.module}.{alias.name}" for alias in statement.names)]
    return names
