"""What every reader returns, and the files that it read on the way."""

import gzip
import io
import os
import warnings
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from xfly_core.errors import InputError, require

MAX_TRIANGLES = 20_000_000  # in a mesh without levels of detail
MAX_FILE_BYTES = 4 * 2**30
MAX_IMAGE_SIDE = 16384
GREY = np.array([0.7, 0.7, 0.7])  # of a surface that states no colour

Stamp = list[int]  # a file's size and time of change; empty if it is missing


@dataclass(frozen=True, eq=False)
class Part:
    """Triangles of one material."""

    vertices: np.ndarray  # (V, 3) float64
    faces: np.ndarray  # (F, 3) indices of vertices
    colours: np.ndarray  # (V, 3) or (3,), from 0 to 1; shown where there is no image
    image: bytes | None = None  # as stored: JPEG, PNG, WebP or TIFF
    uv: np.ndarray | None = None  # (V, 2), from the image's top left corner

    def __post_init__(self) -> None:
        inside = not len(self.faces) or (self.faces.min() >= 0 and self.faces.max() < len(self.vertices))
        require(inside, "a face names a vertex that is not there")
        require(np.isfinite(self.vertices).all(), "some vertices are not numbers")
        require(self.uv is None or len(self.uv) == len(self.vertices), "some vertices have no texture point")

    def moved(self, matrix: np.ndarray) -> "Part":
        """Through a (4, 4) transform."""
        return replace(self, vertices=self.vertices @ matrix[:3, :3].T + matrix[:3, 3])


def triangles_in(parts: list[Part]) -> int:
    return sum(len(part.faces) for part in parts)


def require_few_enough(triangles: int) -> None:
    require(
        triangles <= MAX_TRIANGLES,
        f"it has {triangles:,} triangles, and the limit is {MAX_TRIANGLES:,}; "
        "simplify it, or export it as 3D Tiles, whose detail is chosen to fit",
    )


def translation(offset: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def stamp_of(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


@dataclass
class Sources:
    """Reads files, and notes each one, so that the cache can tell when any has changed or turned up."""

    stamps: dict[str, Stamp] = field(default_factory=dict)

    def read(self, path: Path, what: str = "file") -> bytes:
        path = Path(os.path.normpath(path))
        stamp = self.stamps[str(path)] = stamp_of(path)
        require(stamp and path.is_file(), f"the {what} {path} is missing")
        require(stamp[0] <= MAX_FILE_BYTES, f"the {what} {path} is over {MAX_FILE_BYTES >> 30} GiB")
        try:
            data = path.read_bytes()
            if data.startswith(b"\x1f\x8b"):  # tiles are often stored as a web server would send them
                data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"the {what} {path} cannot be read: {error}") from None
        pointer = data.startswith(b"version https://git-lfs")
        require(not pointer, f"the {what} {path} is only a Git LFS pointer; run `git lfs pull`")
        return data


def open_image(data: bytes) -> Image.Image:
    """Surveys' atlases are larger than Pillow's guard expects, so `checked_image` has its own limit."""
    guard, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of damaged EXIF, which some tools write and nothing here reads
            return Image.open(io.BytesIO(data))
    finally:
        Image.MAX_IMAGE_PIXELS = guard


def checked_image(data: bytes, name: str) -> bytes:
    """The same bytes, once they are known to hold a whole image."""
    require(not data.startswith(b"\xabKTX"), f"the texture {name} is KTX; export JPEG, PNG or WebP")
    try:
        image = open_image(data)
        require(
            max(image.size) <= MAX_IMAGE_SIDE,
            f"the texture {name} is {image.width} x {image.height}, and the limit is {MAX_IMAGE_SIDE} a side",
        )
        image.draft("RGB", (1, 1))  # a JPEG then decodes quickly, at an eighth of its size
        image.load()
    except (OSError, SyntaxError):
        raise InputError(f"the texture {name} is cut short, or is not an image") from None
    return data
