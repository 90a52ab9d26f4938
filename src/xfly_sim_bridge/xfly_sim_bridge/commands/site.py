"""`xfly site`: converts a site, describes it, and draws it from above."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xfly_core.errors import require
from xfly_core.files import atomic, require_apart
from xfly_core.maps import MapFrame
from xfly_core.options import UpAxis, parse

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")


@dataclass(frozen=True, kw_only=True)
class SiteOptions:
    """Draw a site from above, with the coordinates in which to write its landmarks."""

    scene: str
    """A 3D Tiles tileset (.json), or an .obj, .gltf or .glb mesh."""
    landmarks: Path | None = None
    """A landmarks file whose outlines to draw, so that they can be checked."""
    up: UpAxis = "auto"
    """The mesh's up axis, where its shape does not show it."""
    out: Path = Path("top-view.png")
    """The picture to write."""
    size: int = 1600
    """Pixels along the map's side."""
    around: tuple[float, float, float] | None = None
    """A closer look: the x and y of its middle, and how many metres it spans."""


def main(arguments: list[str]) -> int:
    options = parse(SiteOptions, "site", arguments)
    require(options.out.suffix.lower() in _SUFFIXES, f"--out must end in {', '.join(_SUFFIXES)}")
    require(not options.out.is_dir(), f"--out {options.out} is a folder; name a file")
    require(128 <= options.size <= 8192, f"--size must be from 128 to 8192, not {options.size}")
    if options.around:
        sane = math.isfinite(sum(options.around)) and options.around[2] >= 1
        require(sane, "--around takes x, y, and a span of 1 m or more")

    from xfly_sim_bridge.mesh.cache import open_site
    from xfly_sim_bridge.mesh.chart import draw_chart
    from xfly_sim_bridge.mesh.landmarks import read_landmarks

    site = open_site(options.scene, options.up)
    require_apart(options.out, scene=site.files, landmarks=options.landmarks)
    landmarks = read_landmarks(options.landmarks, site) if options.landmarks else []
    if options.around:
        frame = MapFrame.around(np.array([options.around]), options.size, options.around[2] / 2)
    else:
        frame = MapFrame.around(site.bounds, options.size, margin=0)
    chart = draw_chart(site, frame, landmarks)
    with atomic(options.out) as scratch:
        chart.save(scratch)

    ranges = (
        f"{axis} from {low:.0f} to {high:.0f}" for axis, (low, high) in zip("xyz", site.bounds.T, strict=True)
    )
    print(f"{site.name}: {site.triangles:,} triangles; {', '.join(ranges)} m")
    if site.origin:
        print(f"x = y = 0 is at longitude {site.origin[0]:.7f}, latitude {site.origin[1]:.7f}")
    if any(site.shift):
        print(f"Its coordinates are the file's, less {', '.join(f'{part:.0f}' for part in site.shift)}")
    for line in site.left_out:
        print(f"Left out: {line}")
    print(f"Wrote the top view to {options.out}")
    return 0
