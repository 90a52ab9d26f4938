"""`xfly export`"""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import xfly_policy
from xfly_core.errors import require
from xfly_core.files import require_apart
from xfly_core.options import parse
from xfly_policy.checkpoint import folder_of, is_exported, read_config


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    """Write a checkpoint as one folder of ONNX graphs, which flies without torch or a network."""

    checkpoint: Path = Path("shipped")
    """`shipped`, `open`, or the folder of a checkpoint that was trained from the `lite` or `open` preset."""
    out: Path
    """The folder to write, which must be new or empty. `--checkpoint` takes it in `fly` and `eval`."""
    precision: Literal["int8", "float32"] = "int8"
    """`int8` rounds the frozen table of words, and SigLIP's layers. Trained weights are never rounded."""


def main(arguments: list[str]) -> int:
    options = parse(ExportOptions, "export", arguments)
    source, out = folder_of(options.checkpoint), options.out.expanduser()
    read_config(source)
    require(not is_exported(source), f"{source} is an export already")
    require_apart(out, checkpoint=source, installed_package=Path(xfly_policy.__file__).parent)
    vacant = not out.exists() or (out.is_dir() and not any(out.iterdir()))
    require(vacant, f"{out} exists already, and an export overwrites nothing")
    parent = next(folder for folder in out.absolute().parents if folder.exists())
    require(parent.is_dir() and os.access(parent, os.W_OK), f"cannot write {out}")
    from xfly_training.export.writing import export

    differences = export(source, out, options.precision == "int8", lambda line: print(line, file=sys.stderr))
    megabytes = sum(file.stat().st_size for file in out.iterdir()) / 1e6
    print(f"Wrote {out}, {megabytes:.0f} MB. Its greatest differences from torch in float32:")
    print(", ".join(f"{name.replace('_', ' ')} {value:.2g}" for name, value in differences.items()))
    return 0
