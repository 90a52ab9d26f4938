"""Opens a site: by converting it the first time, and from the cache after that."""

import fcntl
import functools
import hashlib
import json
import shutil
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from xfly_core.errors import require
from xfly_core.files import atomic, cache_folder
from xfly_core.options import SITE_SUFFIXES, UpAxis
from xfly_sim_bridge.mesh.layout import LEVEL, NODE, SKIN, Mesh
from xfly_sim_bridge.mesh.readers.parts import Sources, Stamp, stamp_of
from xfly_sim_bridge.mesh.site import Site

_FORMAT = 1  # raise it when conversion changes


def open_site(file: str | Path, up: UpAxis = "auto") -> Site:
    """The site in a tileset's JSON, or in an OBJ, glTF or GLB file."""
    path = Path(file).expanduser()
    require(path.is_file(), f"the site {path} is not a file")
    require(
        path.suffix.lower() in SITE_SUFFIXES,
        f"a site is a {', '.join(SITE_SUFFIXES)} file, and {path} is none",
    )
    return _open(path.absolute(), None if up == "auto" else up, tuple(stamp_of(path)))


@functools.lru_cache(maxsize=8)
def _open(path: Path, up: str | None, _stamp: tuple[int, ...]) -> Site:
    key = hashlib.sha256(repr((_FORMAT, str(path.parent.resolve() / path.name), up)).encode()).hexdigest()
    folder = cache_folder() / "sites" / key[:16]
    site = _load(folder) or _convert_and_store(path, up, folder)
    for line in site.cautions:
        print(line, file=sys.stderr)
    return site


def _convert_and_store(path: Path, up: str | None, folder: Path) -> Site:
    from xfly_sim_bridge.mesh.conversion import convert

    site, sources = None, Sources()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # of several processes, one converts and the others wait
            if stored := _load(folder):
                return stored
            if sys.stderr.isatty():
                print(f"Converting {path}; later runs open it from {folder}", file=sys.stderr)
            site = convert(path.parent.resolve() / path.name, up, sources)
            _store(site, sources.stamps, folder)
    except OSError as error:  # a full or read-only home is no reason not to fly
        print(f"{path} cannot be cached: {error}", file=sys.stderr)
    return site or convert(path, up, sources)


def _store(site: Site, stamps: dict[str, Stamp], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    facts = {field.name: getattr(site, field.name) for field in fields(site)}
    del facts["mesh"], facts["files"]
    with atomic(folder) as scratch:
        scratch.mkdir()
        for name, array in site.mesh._asdict().items():
            np.save(scratch / f"{name}.npy", array)
        (scratch / "site.json").write_text(json.dumps({"site": facts, "sources": stamps}))


def _load(folder: Path) -> Site | None:
    """None if the cache is missing or damaged, or if any file that the site came from has changed."""
    try:
        stored = json.loads((folder / "site.json").read_text())
        if any(stamp_of(Path(file)) != stamp for file, stamp in stored["sources"].items()):
            return None
        arrays = {name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c")) for name in Mesh._fields}
    except (OSError, ValueError, EOFError):
        return None
    for name, record in [("nodes", NODE), ("skins", SKIN), ("levels", LEVEL)]:
        arrays[name] = arrays[name].view(record)  # files forget that records are aligned
    facts: dict[str, Any] = {
        name: tuple(fact) if isinstance(fact, list) else fact for name, fact in stored["site"].items()
    }
    return Site(mesh=Mesh(**arrays), files=tuple(stored["sources"]), **facts)
