"""Command-line options that several verbs share, and their parser."""

import contextlib
import io
import itertools
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, TypeVar

from xfly_core.errors import InputError
from xfly_core.settings import Settings, setting

Options = TypeVar("Options")
UpAxis = Literal["auto", "x", "y", "z", "-x", "-y", "-z"]
Sim = Literal["embedded", "airsim", "unrealcv", "none"]
WorldKind = Literal["city", "site", "sketch", "airsim", "unrealcv", "none"]
SITE_SUFFIXES = (".json", ".obj", ".glb", ".gltf")


@dataclass(frozen=True, kw_only=True)
class World:
    """Where to fly."""

    sim: Sim = "embedded"
    """The simulator. `none` is for `xfly fly` on a graph that has its own camera and pose."""
    endpoints: tuple[str, ...] = ()
    """AirSim or UnrealCV servers, each as [SCENE=]HOST:PORT."""
    scene: str | None = None
    """Your own site (a 3D Tiles .json, .obj, .gltf or .glb), an OpenStreetMap file, or a city's name."""
    landmarks: Path | None = None
    """A file that names things in the site and gives their outlines."""
    up: UpAxis = "auto"
    """The site's up axis, where its shape does not show it."""
    tasks: Path | None = None
    """A task file in OpenFly's annotation format."""

    @property
    def kind(self) -> WorldKind:
        """Its row in `xfly_sim_bridge.worlds`."""
        if self.sim != "embedded":
            return self.sim
        if self.scene == "sketch":
            return "sketch"
        return "site" if (self.scene or "").lower().endswith(SITE_SUFFIXES) else "city"

    @property
    def default_checkpoint(self) -> str | None:
        """The bundled checkpoint that suits it. None has seen a server's scenes."""
        return {"city": "shipped", "site": "open", "sketch": "open"}.get(self.kind)

    def world_parameters(self) -> dict[str, str]:
        """The `WorldParameters` that differ from their defaults, to pass on to a node."""
        given = {entry.name: getattr(self, entry.name) for entry in fields(World)}
        changed = {name: value for name, value in given.items() if value != getattr(World, name)}
        return {
            name: " ".join(value) if name == "endpoints" else str(value) for name, value in changed.items()
        }


@dataclass(frozen=True, kw_only=True)
class WorldParameters(Settings):
    """A `World` as ROS parameters or launch arguments, which are all text."""

    sim: Sim = setting("embedded", "The simulator")  # noqa: RUF009
    endpoints: str = setting("", "AirSim or UnrealCV servers as [SCENE=]HOST:PORT, with spaces between")
    scene: str = setting("", "A site's mesh or tileset, an OpenStreetMap file, or an embedded city's name")
    landmarks: str = setting("", "A file that names things in the site and gives their outlines")
    up: UpAxis = setting("auto", "The site's up axis, where its shape does not show it")  # noqa: RUF009
    tasks: str = setting("", "A task file in OpenFly's annotation format")

    @property
    def world(self) -> World:
        return World(
            sim=self.sim,
            endpoints=tuple(self.endpoints.split()),
            scene=self.scene or None,
            landmarks=Path(self.landmarks).expanduser() if self.landmarks else None,
            up=self.up,
            tasks=Path(self.tasks).expanduser() if self.tasks else None,
        )


def parse(options: type[Options], verb: str, arguments: list[str]) -> Options:
    """Fill a dataclass from a verb's arguments. Its docstrings are the help."""
    import tyro

    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            return tyro.cli(
                options, prog=f"xfly {verb}", args=arguments, config=(tyro.conf.FlagCreatePairsOff,)
            )
    except SystemExit as stop:
        if not stop.code:
            raise
        raise InputError(f"{_cause(stop, complaint.getvalue())}; see `xfly {verb} --help`") from None


def _cause(error: BaseException | None, complaint: str) -> str:
    """Our own message, if tyro caught one; or else the first paragraph of its own, under the title."""
    from rich.text import Text

    while error:
        if isinstance(error, InputError):
            return str(error)
        error = error.__context__
    lines = Text.from_ansi(complaint).plain.strip().splitlines()[1:]
    words = [[word for word in line.split() if any(map(str.isalnum, word))] for line in lines]
    paragraphs = [list(lines) for worded, lines in itertools.groupby(words, bool) if worded]
    return " ".join(itertools.chain(*paragraphs[0])).rstrip(".")
