"""A training set: a folder of parts, each an Arrow table of episodes beside a tar of their JPEG frames.

The tables are memory-mapped and hold each frame's byte offset, so any number of workers share one copy
of the index, and a frame costs one read.
"""

import json
import os
import tarfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xfly_core.camera import Camera
from xfly_core.errors import InputError, require
from xfly_core.files import atomic, write_json
from xfly_core.geometry import CHUNK, SUCCESS_RADIUS
from xfly_core.tasks import Task

FORMAT_VERSION = 1
MANIFEST = "training_set.json"
FRAME_SIDE = 448  # pixels on a stored frame's shorter side, at most: what the largest backbone reads
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 92, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
_SCHEMA = pa.schema(
    {
        "name": pa.string(),
        "domain": pa.string(),
        "instruction": pa.string(),
        "poses": pa.list_(pa.list_(pa.float64(), 4)),
        "stopped": pa.bool_(),
        "radius": pa.float64(),
        "camera": pa.struct(dict.fromkeys(("aspect", "fov", "pitch"), pa.float64())),
        "frame_steps": pa.list_(pa.int32()),
        "frame_offsets": pa.list_(pa.int64()),
        "frame_sizes": pa.list_(pa.int32()),
    }
)


@dataclass(frozen=True, eq=False)
class Episode:
    task: Task
    frame_steps: np.ndarray  # sorted indices into `task.poses` that have a real frame
    domain: str
    stopped: bool = True  # the last pose is a STOP label; otherwise the flight was cut there
    radius: float = SUCCESS_RADIUS

    @property
    def labelled_steps(self) -> np.ndarray:
        """The frames whose whole chunk is known. Near the end of a flight that was cut, it is not."""
        return self.frame_steps[self.stopped | (self.frame_steps + CHUNK < len(self.task.poses))]


@dataclass(frozen=True)
class Skip:
    """Something that an import left out."""

    name: str
    reason: str


def encode_frame(bgr: np.ndarray) -> bytes:
    """A frame as it is stored: shrunk to `FRAME_SIDE`, never cropped or enlarged."""
    height, width = bgr.shape[:2]
    scale = FRAME_SIDE / min(height, width)
    if scale < 1:
        while min(bgr.shape[:2]) >= 2 * FRAME_SIDE:  # halving averages, and is far quicker than other ratios
            bgr = cv2.resize(bgr, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        bgr = cv2.resize(bgr, (round(width * scale), round(height * scale)))
    return cv2.imencode(".jpg", bgr, _JPEG)[1].tobytes()


class PartWriter:
    """Writes one part. Frames go to disk as they come; the table appears last, and marks the part whole."""

    def __init__(self, stem: Path) -> None:
        self._stem = stem
        self._tar = stem.with_suffix(".tar").open("wb")
        self._rows: list[dict[str, object]] = []
        self._frames = 0

    def __enter__(self) -> "PartWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self._tar.close()

    def add_frame(self, jpeg: bytes) -> tuple[int, int]:
        """Store a frame, and return its offset and size for `add_episode`."""
        member = tarfile.TarInfo(f"{self._frames:08d}.jpg")
        member.size = len(jpeg)
        self._frames += 1
        self._tar.write(member.tobuf())
        offset = self._tar.tell()
        self._tar.write(jpeg + bytes(-len(jpeg) % tarfile.BLOCKSIZE))
        return offset, len(jpeg)

    def add_episode(self, episode: Episode, frames: Sequence[tuple[int, int]]) -> None:
        task = episode.task
        self._rows.append(
            {
                "name": task.name,
                "domain": episode.domain,
                "instruction": task.instruction,
                "poses": task.poses.tolist(),
                "stopped": episode.stopped,
                "radius": episode.radius,
                "camera": asdict(task.camera),
                "frame_steps": episode.frame_steps.tolist(),
                "frame_offsets": [offset for offset, _ in frames],
                "frame_sizes": [size for _, size in frames],
            }
        )

    def finish(self, skipped: Iterable[Skip] = ()) -> None:
        self._tar.write(bytes(2 * tarfile.BLOCKSIZE))
        self._tar.close()
        schema = _SCHEMA.with_metadata({"skipped": json.dumps([asdict(skip) for skip in skipped])})
        with atomic(self._stem.with_suffix(".arrow")) as scratch, pa.ipc.new_file(scratch, schema) as file:
            file.write_table(pa.Table.from_pylist(self._rows, schema))


def read_part(stem: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(stem.with_suffix(".arrow")))).read_all()


def write_manifest(folder: Path, parts: Sequence[str]) -> dict:
    """Make a folder of parts a training set, and return the totals of `episodes`, `frames` and `skipped`."""
    tables = [read_part(folder / part) for part in parts]
    summary = {
        "episodes": sum(map(len, tables)),
        "frames": sum(len(pc.list_flatten(table["frame_steps"])) for table in tables),
        "skipped": [skip for table in tables for skip in json.loads(table.schema.metadata[b"skipped"])],
    }
    write_json(folder / MANIFEST, {"format_version": FORMAT_VERSION, "parts": list(parts), **summary})
    return summary


class TrainingSet:
    """Reads a training set lazily. It pickles as its path, so workers can be handed one."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        manifest = self.folder / MANIFEST
        require(
            manifest.is_file(), f"{folder} is not a training set (no {MANIFEST}); `xfly import` makes one"
        )
        try:
            header = json.loads(manifest.read_bytes())
            version = header["format_version"]
            self._parts: list[str] = header["parts"] if version == FORMAT_VERSION else []
            self._tables = [read_part(self.folder / part) for part in self._parts]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"the training set {folder} is damaged: {error!r}") from None
        require(
            version == FORMAT_VERSION,
            f"the training set {folder} has format version {version}; this X-Fly reads {FORMAT_VERSION}",
        )
        self._starts = np.cumsum([0, *map(len, self._tables)])
        table = pa.concat_tables([_SCHEMA.empty_table(), *self._tables])
        self.frame_counts: np.ndarray = pc.list_value_length(table["frame_steps"]).to_numpy()  # (episodes,)
        self.stopped: np.ndarray = table["stopped"].to_numpy()
        self.domains: np.ndarray = table["domain"].to_numpy()  # (episodes,) str

    def __len__(self) -> int:
        return len(self.frame_counts)

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return TrainingSet, (self.folder,)

    def episode(self, index: int) -> Episode:
        part, row = self._locate(index)
        cell = {name: self._tables[part][name][row] for name in _SCHEMA.names}
        poses = cell["poses"].values.flatten().to_numpy().reshape(-1, 4)
        camera = Camera(**cell["camera"].as_py())
        return Episode(
            Task(cell["name"].as_py(), cell["instruction"].as_py(), poses, camera=camera),
            cell["frame_steps"].values.to_numpy(),
            cell["domain"].as_py(),
            cell["stopped"].as_py(),
            cell["radius"].as_py(),
        )

    def frames(self, index: int, steps: Iterable[int]) -> np.ndarray:
        """An episode's (n, height, width, 3) uint8 RGB frames at some of its `frame_steps`."""
        part, row = self._locate(index)
        stored, offsets, sizes = (
            self._tables[part][name][row].as_py() for name in ("frame_steps", "frame_offsets", "frame_sizes")
        )
        path = (self.folder / self._parts[part]).with_suffix(".tar")
        frames = []
        with path.open("rb", buffering=0) as tar:
            for at in map(stored.index, steps):
                jpeg = np.frombuffer(os.pread(tar.fileno(), sizes[at], offsets[at]), np.uint8)
                bgr = cv2.imdecode(jpeg, cv2.IMREAD_COLOR) if len(jpeg) == sizes[at] else None
                if bgr is None:
                    raise InputError(f"{path} is damaged at byte {offsets[at]}; import the set again")
                frames.append(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
        return np.stack(frames)

    def _locate(self, index: int) -> tuple[int, int]:
        index = range(len(self))[index]
        part = int(np.searchsorted(self._starts, index, side="right")) - 1
        return part, index - int(self._starts[part])
