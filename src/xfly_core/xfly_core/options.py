"""Command-line options that several verbs share, and their parser."""

import contextlib
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from xfly_core.errors import InputError

Options = TypeVar("Options")
UpAxis = Literal["auto", "x", "y", "z", "-x", "-y", "-z"]


@dataclass(frozen=True, kw_only=True)
class World:
    """Where to fly."""

    sim: Literal["embedded", "airsim", "unrealcv", "none"] = "embedded"
    """The simulator. `none` is for `xfly fly` on a graph that has its own camera and pose."""
    endpoints: tuple[str, ...] = ()
    """AirSim or UnrealCV servers, each as [SCENE=]HOST:PORT."""
    scene: str | None = None
    """An OpenStreetMap file (.osm.pbf or .osm) to build the embedded world from, or a city's name."""
    tasks: Path | None = None
    """A task file in OpenFly's annotation format."""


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
        # tyro draws a box, in Unicode or ASCII, whose rules part a title, the cause and help.
        text = re.sub(r"\x1b\[[\d;]*m|\u2502", "", complaint.getvalue())
        cause = re.split(r"(?m)^(?:[\u256d\u2570].*| *[-\u2500]+ *)$", text)[:2][-1]
        cause = " ".join(cause.split()).removeprefix(f"Error parsing {options.__name__}: ")
        raise InputError(f"{cause.rstrip('.')}; see `xfly {verb} --help`") from None
