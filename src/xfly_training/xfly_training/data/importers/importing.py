"""`xfly import`: find what the paths hold, and write it part by part, so that it can resume."""

import fcntl
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from unicodedata import normalize

from rich.console import Console
from rich.progress import track

from xfly_core.errors import InputError, require
from xfly_core.files import require_apart
from xfly_core.geometry import SUCCESS_RADIUS
from xfly_core.task_files import read_annotations
from xfly_training.data.importers.bags.bag_import import import_bag
from xfly_training.data.importers.bags.files import Bag
from xfly_training.data.importers.openfly_import import frames_root, import_routes
from xfly_training.data.importers.options import ImportOptions
from xfly_training.data.importers.sources import ANNOTATION_SUFFIXES, ImportSources, find_sources
from xfly_training.data.importers.time_ranges import TimeRange, read_time_ranges
from xfly_training.data.importers.videos.video_import import LoggedVideo, import_video
from xfly_training.data.training_set import MANIFEST, PartWriter, Skip, write_manifest

ROUTES_PER_PART = 256


@dataclass(frozen=True)
class _PartJob:
    identity: object  # all that its part depends on, besides the options
    fill: Callable[[PartWriter], Iterable[Skip]]


def import_data(options: ImportOptions) -> dict:
    """Return the totals of `episodes`, `frames` and `skipped`. Without an episode, no set is made."""
    out = options.out.resolve()
    require(
        not out.exists() or (out.is_dir() and not any(out.iterdir())),
        f"{options.out} exists already; name a new folder (`xfly train --data` takes several)",
    )
    sources = find_sources(options)
    _require_apart(sources, options)
    jobs = [
        *_flight_jobs(sources, options),
        *(job for file in sources.annotations for job in _route_jobs(file, options)),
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


def _write_parts(jobs: Sequence[_PartJob], folder: Path, options: ImportOptions) -> list[str]:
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


def _require_apart(sources: ImportSources, options: ImportOptions) -> None:
    require_apart(
        options.json,
        options.out,
        bag=[path for bag in sources.bags for path in bag.inputs],
        video=[video.path for video in sources.videos],
        flight_log=[video.log for video in sources.videos],
        annotations=sources.annotations,
        table=options.table,
    )
    if options.json and options.json.resolve().parent == options.out.resolve():
        is_ours = options.json.name == MANIFEST or options.json.name.startswith("part-")
        require(not is_ours, f"{options.json} would replace a file of the new training set")


def _flight_jobs(sources: ImportSources, options: ImportOptions) -> Iterator[_PartJob]:
    flights: list[Bag | LoggedVideo] = [*sources.bags, *sources.videos]
    rows: dict[Bag | LoggedVideo, list[TimeRange]] = {flight: [] for flight in flights}
    for row in read_time_ranges(options.table) if options.table else ():
        named = [flight for flight in rows if not row.bag or _is_called(flight, row.bag)]
        require(named, f"{options.table} names the bag {row.bag!r}, which is not among the paths")
        require(
            len(named) == 1,
            f"{options.table}: the row {row.instruction!r} fits {len(named)} bags; its `bag` must name one",
        )
        rows[named[0]].append(row)
    for flight, ranges in rows.items():
        identity = (list(map(_version, flight.files)), ranges)
        if isinstance(flight, Bag):
            yield _PartJob(identity, partial(import_bag, flight, ranges, options))
        else:
            yield _PartJob(identity, partial(import_video, flight, ranges, options))
    if sources.skipped:
        yield _PartJob(sources.skipped, lambda _: sources.skipped)


def _is_called(flight: Bag | LoggedVideo, name: str) -> bool:
    """macOS may store an accent apart from its letter."""
    return normalize("NFC", name) in {normalize("NFC", alias) for alias in flight.aliases}


def _route_jobs(file: Path, options: ImportOptions) -> Iterator[_PartJob]:
    with file.open("rb") as stream:
        require(
            file.suffix in ANNOTATION_SUFFIXES or b"image_path" in stream.read(1 << 16),
            f"{file} is neither a bag (.mcap, .db3 or .bag), a video nor an OpenFly annotation file (.json)",
        )
    routes, bad = [], []
    for item in read_annotations(file):
        if isinstance(item, InputError):
            bad.append(Skip(str(file), str(item)))
        else:
            routes.append(item)
    if bad:
        yield _PartJob(_version(file), lambda _: bad)
    if routes:
        scenes = {route.task.scene for route in routes}
        root = options.frames or frames_root(file, scenes)
        require_apart(options.json, options.out, frames=[root / name for name in ("traj", "Image", *scenes)])
        require(root.is_dir(), f"--frames {root} is not a folder")
        for first in range(0, len(routes), ROUTES_PER_PART):
            share = routes[first : first + ROUTES_PER_PART]
            fill = partial(import_routes, share, root, options.radius or SUCCESS_RADIUS)
            yield _PartJob((_version(file), first), fill)


def _version(file: Path) -> tuple:
    return (file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else ()
