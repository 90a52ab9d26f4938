"""An exported folder: `config.json` as in a checkpoint, ONNX graphs, a tokenizer, and `export.json`.

`export.json` holds the folder's format, and a checksum of each file that must not change.
"""

import json
import zlib
from pathlib import Path
from typing import Any

from xfly_core.errors import InputError, require
from xfly_core.files import write_json
from xfly_policy.checkpoint import CONFIG, MANIFEST

FORMAT = 1  # goes up whenever a graph's inputs or outputs change
TOKENIZER, SENTENCEPIECE, KNOWN_PROMPTS = "tokenizer.json", "tokenizer.model", "prompts.npz"
KNOWN_LANDMARKS = "landmarks.npz"
EXPORT_AGAIN = "export the checkpoint again"


def graph_file(folder: Path, name: str, integer: bool = False) -> Path:
    """A graph may have an `integer` twin, which shares its weights and is faster on a CPU."""
    return folder / (f"{name}.int8.onnx" if integer else f"{name}.onnx")


def write_manifest(folder: Path, **notes: Any) -> None:
    """The config is left out of the checksums, so that its thresholds can be edited."""
    files = sorted(file for file in folder.iterdir() if file.name not in (CONFIG, MANIFEST))
    checksums = {file.name: _checksum(file) for file in files}
    write_json(folder / MANIFEST, {"format": FORMAT, **notes, "files": checksums})


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except ValueError as error:
        raise InputError(f"{folder / MANIFEST} cannot be read: {error}") from None
    require(
        isinstance(manifest, dict) and "format" in manifest,
        f"{folder / MANIFEST} has no `format`, so X-Fly did not write it",
    )
    require(
        manifest["format"] == FORMAT,
        f"{folder} has export format {manifest['format']!r}, and this X-Fly flies {FORMAT}; {EXPORT_AGAIN}",
    )
    require(isinstance(manifest.get("files"), dict), f"{folder / MANIFEST} lists no files; {EXPORT_AGAIN}")
    return manifest


def require_whole(folder: Path) -> None:
    """Weights that were damaged on their way to the vehicle would still load, and fly wrongly."""
    for name, checksum in read_manifest(folder)["files"].items():
        file = folder / name
        require(file.is_file(), f"{folder} lacks {name}; copy the whole folder")
        require(_checksum(file) == checksum, f"{file} has changed since it was exported; copy it again")


def _checksum(file: Path) -> str:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"
