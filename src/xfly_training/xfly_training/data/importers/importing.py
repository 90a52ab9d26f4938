"""`xfly import`: find what the paths hold, and write it part by part, so that it can resume."""

import fcntl
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import track

from xfly_core.errors import InputError, require
from xfly_core.files import require_apart
from xfly_core.geometry import SUCCESS_RADIUS
from xfly_core.task_files import read_annotations
from xfly_training.data.importers.bag_files import STORAGE_NAME, Bag, group_into_bags
from xfly_training.data.importers.bag_import import import_bag
from xfly_training.data.importers.openfly_import import frames_root, import_routes
from xfly_training.data.importers.options import ImportOptions
from xfly_training.data.importers.time_ranges import TimeRange, read_time_ranges
from xfly_training.data.training_set import MANIFEST, PartWriter, Skip, write_manifest

ROUTES_PER_PART = 256
_ANNOTATION_SUFFIXES = (".json", ".jsonl", ".ndjson")


@dataclass(frozen=True)
class _Job:
    identity: object  # all that its part depends on, besides the options
    fill: Callable[[PartWriter], Iterable[Skip]]


def import_data(options: ImportOptions) -> dict:
    """Return the totals of `episodes`, `frames` and `skipped`. Without an episode, no set is made."""
    out = options.out.resolve()
    require(
        not out.exists() or (out.is_dir() and not any(out.iterdir())),
        f"{options.out} exists already; name a new folder (`xfly train --data` takes several)",
    )
    bags, annotation_files = _sources(options.paths)
    require_apart(options.json, table=options.table)
    for file in annotation_files:
        require_apart(options.json, annotations=file)
    jobs = [
        *_bag_jobs(bags, options),
        *(job for file in annotation_files for job in _route_jobs(file, options)),
    ]
    scratch = out.with_name(f"{out.name}.partial")
    scratch.mkdir(parents=True, exist_ok=True)
    lock = os.open(scratch, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        summary = write_manifest(scratch, _write_parts(jobs, scratch, options))
        if summary["episodes"]:
            scratch.replace(out)
        else:
            _remove_parts(scratch, keep=())
            (scratch / MANIFEST).unlink()
            scratch.rmdir()
    except BlockingIOError:
        raise InputError(f"another import is writing {options.out}") from None
    finally:
        os.close(lock)
    return summary


def _write_parts(jobs: Sequence[_Job], folder: Path, options: ImportOptions) -> list[str]:
    parts: list[str] = []
    console = Console(stderr=True)
    for job in track(jobs, "Importing", console=console, transient=True, disable=not console.is_terminal):
        identity = repr((job.identity, replace(options, paths=(Path(),), out=Path(), json=None)))
        parts.append(f"part-{len(parts):05d}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}")
        if not (folder / f"{parts[-1]}.arrow").exists():
            with PartWriter(folder / parts[-1]) as part:
                part.finish(list(job.fill(part)))
    _remove_parts(folder, keep=parts)
    return parts


def _remove_parts(folder: Path, keep: Sequence[str]) -> None:
    for file in [*folder.glob("part-*"), *folder.glob(".part-*")]:
        if file.stem not in keep:
            file.unlink()


def _sources(paths: Sequence[Path]) -> tuple[list[Bag], list[Path]]:
    """The bags and the annotation files at some paths, each once."""
    storage: dict[Path, Path] = {}
    annotations: dict[Path, Path] = {}
    for path in paths:
        require(path.exists(), f"{path} does not exist")
        files = _files_in(path.parent if path.name == "metadata.yaml" else path)
        for file in files:
            require(file.suffix != ".bag", f"{file} is a ROS 1 bag; convert it with `rosbags-convert`")
            (storage if STORAGE_NAME.fullmatch(file.name) else annotations).setdefault(file.resolve(), file)
    return group_into_bags(storage.values()), list(annotations.values())


def _files_in(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    # Only the training split is taken unasked: the others are for tests.
    for annotations in (path / "Annotation" / "train.json", path / "train.json"):
        if annotations.is_file():
            return [annotations]
    if storage := [file for file in path.rglob("*") if STORAGE_NAME.fullmatch(file.name) and file.is_file()]:
        return storage
    near = sorted(
        file for file in [*path.glob("*"), *path.glob("*/*")] if file.suffix in _ANNOTATION_SUFFIXES
    )
    hint = f"; name the annotation file to import, such as {near[0]}" if near else ""
    raise InputError(f"{path} holds no bag (.mcap or .db3) and no OpenFly train.json{hint}")


def _bag_jobs(bags: Sequence[Bag], options: ImportOptions) -> Iterator[_Job]:
    rows: dict[Bag, list[TimeRange]] = {bag: [] for bag in bags}
    for row in read_time_ranges(options.table) if options.table else ():
        named = [bag for bag in bags if not row.bag or row.bag in bag.aliases]
        require(named, f"{options.table} names the bag {row.bag!r}, which is not among the paths")
        require(
            len(named) == 1,
            f"{options.table}: the row {row.instruction!r} fits {len(named)} bags; its `bag` must name one",
        )
        rows[named[0]].append(row)
    for bag, ranges in rows.items():
        yield _Job((list(map(_version, bag.files)), ranges), partial(import_bag, bag, ranges, options))


def _route_jobs(file: Path, options: ImportOptions) -> Iterator[_Job]:
    with file.open("rb") as stream:
        require(
            file.suffix in _ANNOTATION_SUFFIXES or b"image_path" in stream.read(1 << 16),
            f"{file} is neither a bag (.mcap or .db3) nor an OpenFly annotation file (.json)",
        )
    routes, bad = [], []
    for item in read_annotations(file):
        if isinstance(item, InputError):
            bad.append(Skip(str(file), str(item)))
        else:
            routes.append(item)
    if bad:
        yield _Job(_version(file), lambda _: bad)
    if routes:
        root = options.frames or frames_root(file, {route.task.scene for route in routes})
        require(root.is_dir(), f"--frames {root} is not a folder")
        for first in range(0, len(routes), ROUTES_PER_PART):
            share = routes[first : first + ROUTES_PER_PART]
            fill = partial(import_routes, share, root, options.radius or SUCCESS_RADIUS)
            yield _Job((_version(file), first), fill)


def _version(file: Path) -> tuple:
    return (file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else ()
