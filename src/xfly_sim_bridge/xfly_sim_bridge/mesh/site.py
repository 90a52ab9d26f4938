"""A site: a mesh in metres with z up, ready to be drawn and flown through."""

from dataclasses import dataclass

import numpy as np

from xfly_sim_bridge.mesh import rays
from xfly_sim_bridge.mesh.layout import Mesh

PREFIX = "site_"  # of every site's name
_NAMED = 5  # tiles that a caution lists


@dataclass(frozen=True, eq=False)
class Site:
    name: str  # from its file's contents, so the same wherever the file lies
    mesh: Mesh
    triangles: int
    floor: float  # the height of the plain that surrounds it
    colour: tuple[float, float, float]  # its mean, from 0 to 255
    origin: tuple[float, float] | None = None  # the longitude and latitude of x = y = 0, if known
    shift: tuple[float, float, float] = (0, 0, 0)  # taken off a file's far-away coordinates, such as UTM
    left_out: tuple[str, ...] = ()  # a line for each tile that could not be read
    files: tuple[str, ...] = ()  # all that it was read from

    @property
    def bounds(self) -> np.ndarray:
        """(2, 3): its least and greatest coordinates."""
        return np.array(self.mesh.nodes[0].tolist()[:6]).reshape(2, 3)

    @property
    def cautions(self) -> list[str]:
        """A few lines that name the tiles that were left out."""
        lines = [f"Left out {line}" for line in self.left_out[:_NAMED]]
        more = len(self.left_out) - _NAMED
        return [*lines, f"Left out {more} more tiles, which `xfly site` lists"] if more > 0 else lines

    def distances(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How far (..., 3) rays go before they meet the mesh, in their own lengths; inf if they never do."""
        starts, ways = np.broadcast_arrays(origins, directions)
        flat = [np.array(array, np.float32).reshape(-1, 3) for array in (starts, ways)]
        return rays.cast(self.mesh, *flat).reshape(starts.shape[:-1])

    def heights(self, points: np.ndarray) -> np.ndarray:
        """The z of the topmost surface at (..., 2 or more) points; NaN beyond the site's edge."""
        above = np.full((*points.shape[:-1], 3), self.bounds[1, 2] + 1)
        above[..., :2] = points[..., :2]
        drop = self.distances(above, np.array([0, 0, -1]))
        return np.where(np.isfinite(drop), above[..., 2] - drop, np.nan)

    def blocked(self, paths: np.ndarray, radius: float) -> np.ndarray:
        """For (B, N + 1, 3) paths, the (B, N) segments that come within `radius` of the mesh or the plain."""
        paths = np.array(paths[..., :3], float, order="C")
        bad = ~np.isfinite(paths).all(axis=-1) | (paths[..., 2] < self.floor + radius)
        paths[bad] = 0
        return rays.sweep(self.mesh, paths, float(radius)) | bad[:, :-1] | bad[:, 1:]
