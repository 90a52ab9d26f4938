"""OpenFly's routes into a training set, with frames from its parquet files or from its PNG folders."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from xfly_core import openfly
from xfly_core.errors import InputError, require
from xfly_core.geometry import distance
from xfly_core.task_files import Annotation
from xfly_training.data.threads import map_in_threads
from xfly_training.data.training_set import Episode, PartWriter, Skip, encode_frame

_Image = tuple[int, bytes | None]  # a step of the route, and its image file if there is one


def frames_root(annotation_file: Path, scenes: set[str]) -> Path:
    """The folder at or above an annotation file that holds `traj`, `Image` or the scenes themselves."""
    for folder in annotation_file.absolute().parents[:3]:
        if any((folder / name).is_dir() for name in ("traj", "Image", *scenes)):
            return folder
    raise InputError(
        f"no frames lie beside {annotation_file}; name the folder that holds traj/ or Image/ with --frames"
    )


def import_routes(
    routes: Sequence[Annotation], root: Path, radius: float, part: PartWriter
) -> Iterator[Skip]:
    """Add routes to a part, yielding what had to be left out."""
    loaded = map_in_threads(lambda route: _frames(route, root), routes)
    for route, (frames, loss) in zip(routes, loaded, strict=True):
        if loss:
            yield Skip(route.task.name, loss)
        if frames:
            steps = sorted(frames)
            task = replace(route.task, camera=openfly.recording_camera(route.task.name, route.task.camera))
            episode = Episode(task, np.array(steps), openfly.domain_of(task.name), radius=radius)
            part.add_episode(episode, [part.add_frame(frames[step]) for step in steps])


def _frames(route: Annotation, root: Path) -> tuple[dict[int, bytes], str]:
    """A route's stored frames by step, and what was lost, if anything."""
    frames, unusable, shape = {}, 0, None
    try:
        for step, image in _images(route, root):
            bgr = cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR) if image else None
            if bgr is None or bgr.shape != (shape := shape or bgr.shape):
                unusable += 1
            else:
                frames[step] = encode_frame(bgr)
    except (InputError, OSError, pa.ArrowException) as error:
        return {}, " ".join(str(error).split())
    if frames and not unusable:
        return frames, ""
    share = f"{unusable} of its {unusable + len(frames)}" if frames else "all its"
    return frames, f"{share} frames are missing, unreadable or off the route"


def _images(route: Annotation, root: Path) -> Iterator[_Image]:
    name = route.task.name
    parquet = [root / "traj" / f"{name}.parquet", root / f"{name}.parquet"]
    folders = [root / "Image" / name, root / name]
    if file := next(filter(Path.is_file, parquet), None):
        return _parquet_images(route, file)
    if folder := next(filter(Path.is_dir, folders), None):
        return _png_images(route, folder)
    raise InputError(f"it has no frames: neither {parquet[0]} nor {folders[0]} exists")


def _png_images(route: Annotation, folder: Path) -> Iterator[_Image]:
    require(route.stems, "`index_list` is missing")
    for step, stem in zip(route.steps.tolist(), route.stems, strict=True):
        file = folder / f"{stem.removesuffix('.png')}.png"
        yield step, file.read_bytes() if file.is_file() else None


def _parquet_images(route: Annotation, file: Path) -> Iterator[_Image]:
    """One row is one dense frame. Its own position must confirm the step that its index gives."""
    poses, columns = route.task.poses, ["frame_index", "pos", "image"]
    with pq.ParquetFile(file) as table:
        for column in columns:
            require(column in table.schema_arrow.names, f"{file} has no column `{column}`")
        for batch in table.iter_batches(batch_size=16, columns=columns, use_threads=False):
            for row in batch.to_pylist():
                try:
                    step = int(row["frame_index"]) - route.earlier_frames
                    if 0 <= step < len(poses):
                        on_route = distance(np.array(row["pos"]), poses[step]) <= openfly.REPLAY_TOLERANCE
                        yield step, row["image"]["bytes"] if on_route else None
                except (TypeError, ValueError, LookupError):
                    yield -1, None
