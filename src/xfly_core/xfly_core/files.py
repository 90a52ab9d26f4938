"""Writing files so that neither an interruption, a full disk nor a slip of the hand loses anything."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

from xfly_core.errors import require

Named = Path | str | None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write a file or a new folder at; it becomes `path` only on success.

    The writer must raise when a write fails, which OpenCV's do not.
    """
    if _is_stream(path):
        yield path
        return
    target = path.resolve() if path.is_symlink() else path
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.parent / f".{path.stem}.{os.getpid()}.partial{path.suffix}"
    try:
        yield scratch
        if scratch.is_file():
            with scratch.open("rb") as file:
                os.fsync(file)  # some file systems tell of a full disk only now
        scratch.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def require_apart(*outputs: Path | None, **inputs: Named | Iterable[Named]) -> None:
    """Refuse outputs that would replace one another, or replace or land inside one of the named inputs.

    An input is a file, a folder or several. Links are followed, and names that are no path are passed over.
    """
    files = [output for output in outputs if output and not _is_stream(output)]
    for first, second in combinations(files, 2):
        require(first.resolve() != second.resolve(), f"{first} is named for two outputs; give each its own")
    for name, named in inputs.items():
        paths = [named] if isinstance(named, Path | str | None) else named
        for path in (Path(os.path.expanduser(path)) for path in paths if path):  # noqa: PTH111 (never raises)
            for output in files:
                _require_outside(output, path, name.replace("_", " "))


def cache_folder() -> Path:
    """For what can be made again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "xfly"


def write_json(path: Path, value: object, indent: int | None = 2) -> None:
    text = json.dumps(value, indent=indent, ensure_ascii=False) + "\n"
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")  # as JSON escapes a surrogate


def _require_outside(output: Path, source: Path, name: str) -> None:
    if not source.exists():
        return
    if output.exists():
        held = (source, *source.rglob("*"))  # a folder's files may be links to elsewhere
        replaced = any(path.exists() and path.samefile(output) for path in held)
        require(not replaced, f"{output} would replace the {name} {source}; name another output")
    inside = any(folder.exists() and folder.samefile(source) for folder in output.resolve().parents)
    require(not inside, f"{output} would land inside the {name} {source}; name another output")


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout, which is written into and never replaced."""
    return path.is_fifo() or path.is_char_device()
