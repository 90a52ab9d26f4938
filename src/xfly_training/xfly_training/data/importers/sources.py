"""What the paths of an import hold: bags, videos with their logs, and OpenFly's annotation files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from xfly_core.errors import InputError, require
from xfly_training.data.importers.bags.files import STORAGE_NAME, Bag, group_into_bags
from xfly_training.data.importers.options import ImportOptions
from xfly_training.data.importers.videos.flight_logs import LOG_SUFFIXES
from xfly_training.data.importers.videos.video_import import VIDEO_SUFFIXES, LoggedVideo
from xfly_training.data.training_set import Skip

ANNOTATION_SUFFIXES = (".json", ".jsonl", ".ndjson")


@dataclass
class ImportSources:
    bags: list[Bag] = field(default_factory=list)
    videos: list[LoggedVideo] = field(default_factory=list)
    annotations: list[Path] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)


def find_sources(options: ImportOptions) -> ImportSources:
    """Each source once, however many paths and links lead to it."""
    sources = ImportSources()
    found: dict[Path, Path] = {}
    for path in options.paths:
        require(path.exists(), f"{path} does not exist")
        path = path.parent if path.name == "metadata.yaml" else path
        for file in _files_in(path, sources.skipped) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)

    videos, logs, storage = [], [options.log] if options.log else [], []
    for file in found.values():
        if STORAGE_NAME.fullmatch(file.name):
            storage.append(file)
        elif file.suffix.lower() in VIDEO_SUFFIXES:
            videos.append(file)
        elif file.suffix.lower() in LOG_SUFFIXES:
            logs.append(file)
        else:
            sources.annotations.append(file)
    sources.bags = group_into_bags(storage)
    sources.videos = _with_logs(videos, logs, options)
    return sources


def _with_logs(videos: list[Path], logs: list[Path], options: ImportOptions) -> list[LoggedVideo]:
    for log in logs:
        require(log.is_file(), f"the flight log {log} does not exist")
    require(
        options.video_start is None or len(videos) == 1,
        f"--video-start is for one video, but there are {len(videos)}",
    )
    if len(videos) == len(logs) == 1:
        return [LoggedVideo(videos[0], logs[0])]
    paired = []
    for video in videos:
        own = [log for log in logs if log.stem == video.stem] or _logs_beside(video, options.table)
        require(own, f"{video} has no flight log of the same name; name its log with --log")
        paired.append(LoggedVideo(video, own[0]))
    for log in set(logs) - {video.log for video in paired}:
        raise InputError(
            f"{log} is neither a bag, an OpenFly annotation file nor the log of one of the videos"
        )
    return paired


def _logs_beside(video: Path, table: Path | None = None) -> list[Path]:
    """An autopilot's own log comes first."""
    files = [video.with_suffix(form) for suffix in LOG_SUFFIXES for form in (suffix, suffix.upper())]
    return [file for file in files if file.is_file() and not (table and file.resolve() == table.resolve())]


def _files_in(folder: Path, skipped: list[Skip]) -> list[Path]:
    # Only the training split is taken unasked: the others are for tests.
    for annotations in (folder / "Annotation" / "train.json", folder / "train.json"):
        if annotations.is_file():
            return [annotations]
    files = []
    for file in _walk(folder, set()):
        if STORAGE_NAME.fullmatch(file.name):
            files.append(file)
        elif not file.exists():
            skipped.append(Skip(str(file), f"it links to {file.readlink()}, which is missing"))
        elif file.suffix.lower() in VIDEO_SUFFIXES and _logs_beside(file):
            files.append(file)
        elif file.suffix.lower() in VIDEO_SUFFIXES:
            skipped.append(Skip(str(file), "no flight log of the same name lies beside it"))
    if files:
        return files
    near = sorted(
        file for file in [*folder.glob("*"), *folder.glob("*/*")] if file.suffix in ANNOTATION_SUFFIXES
    )
    hint = f"; name the annotation file to import, such as {near[0]}" if near else ""
    raise InputError(
        f"{folder} holds no bag (.mcap, .db3 or .bag), no video with a log of the same name, "
        f"and no OpenFly train.json{hint}"
    )


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Every file under a folder. Unlike `rglob`, this follows links to folders, each once."""
    seen.add(folder.resolve())
    for path in sorted(folder.glob("*")):
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen and not folder.resolve().is_relative_to(path.resolve()):
            yield from _walk(path, seen)
