"""Writing files so that an interruption loses nothing."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from xfly_core.errors import require


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write a file or a new folder at; it becomes `path` only on success."""
    if path.is_fifo() or path.is_char_device():  # such as /dev/stdout, which must not be replaced
        yield path
        return
    target = path.resolve() if path.is_symlink() else path
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.parent / f".{path.stem}.{os.getpid()}.partial{path.suffix}"
    try:
        yield scratch
        scratch.replace(target)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def require_apart(output: Path | None, **inputs: Path | None) -> None:
    """Refuse to write a result over one of the named inputs."""
    for name, path in inputs.items():
        same = output and path and output.resolve() == path.resolve()
        require(not same, f"{output} would replace the {name}")


def write_json(path: Path, value: object, indent: int | None = 2) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(value, indent=indent, ensure_ascii=False) + "\n", encoding="utf-8")
