"""Where a flight to a landmark may start: in clear air over the site, with the landmark not hidden."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely
from numpy.random import RandomState

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_core.geometry import CONTROL_BUDGET, MAX_STEP, SUCCESS_RADIUS, relative, wrap_angle
from xfly_core.goals import outline_distance
from xfly_sim_bridge.mesh.landmarks import Landmark
from xfly_sim_bridge.mesh.site import Site
from xfly_sim_bridge.mesh.terrain import terrain_of

# ahead: in the first frame. aside: in it too, but flying straight on would miss. unseen: beside or behind.
Facing = Literal["ahead", "aside", "unseen"]

HEIGHTS = (25.0, 60.0)  # metres above the ground
CLEARANCE = 8.0  # metres above whatever is under or next to a start
_SAMPLES = 24  # points on a landmark, from which it is judged to be in sight
_LEAST_SEEN = 1 / 3  # share of them that nothing may hide
_IN_FRAME = 0.5  # share of those that must be in the frame
_ON_IT = 1.0  # metres; a ray that stops this near to the outline, or to its point, has met the landmark
_OFF_THE_NOSE = {"ahead": (0, 40), "aside": (10, 42), "unseen": (60, 180)}  # degrees
_CENTRAL = 50.0  # metres around a site's middle, from where the most of it is within a short flight
_HEADINGS = 12  # tried at each place


@dataclass(frozen=True, eq=False)
class Destination:
    outline: np.ndarray  # (M, 2)
    polygon: shapely.Polygon
    points: np.ndarray  # (N, 3), on its top
    surroundings: np.ndarray  # (K, 3): ground within the distances from which flights start


@functools.lru_cache(maxsize=1024)
def target_of(site: Site, landmark: Landmark, distances: tuple[float, float]) -> Destination:
    assert landmark.outline is not None
    terrain, outline = terrain_of(site), landmark.outline
    cell = terrain.frame.metres_per_pixel
    reach = distances[1] + cell
    corners = np.array([outline.min(axis=0) - reach, outline.max(axis=0) + reach])
    (left, bottom), (right, top) = terrain.frame.pixels(corners).astype(int).clip(0)
    window = np.s_[top : bottom + 1, left : right + 1]
    peaks = terrain.peaks[window].reshape(-1, 3)
    ground = np.column_stack([terrain.frame.centres()[window].reshape(-1, 2), terrain.ground[window].ravel()])

    gaps = np.where(np.isfinite(peaks[:, 2]), outline_distance(outline, peaks), np.inf)
    require(
        gaps.min(initial=np.inf) <= 2 * cell,
        f"the outline of the {landmark.phrase} lies on no part of the site",
    )
    on_it = peaks[gaps <= gaps.min()]
    spread = np.linspace(0, len(on_it) - 1, min(_SAMPLES, len(on_it))).astype(int)

    away = outline_distance(outline, ground)
    allowed = (away >= distances[0]) & (away <= distances[1]) & np.isfinite(ground[:, 2])
    return Destination(outline, shapely.Polygon(outline), on_it[spread], ground[allowed])


def draw_start(
    site: Site, target: Destination, facing: Facing, camera: Camera, random: RandomState
) -> np.ndarray | None:
    """One try at an (x, y, z, yaw) start. None if the place that was drawn will not do."""
    if not len(target.surroundings):
        return None
    terrain = terrain_of(site)
    position = target.surroundings[random.randint(len(target.surroundings))] + (
        0,
        0,
        random.uniform(*HEIGHTS),
    )
    if position[2] < terrain.at(terrain.overhead, position) + CLEARANCE:
        return None
    seen = _in_sight(site, target, position)
    if len(seen) < _LEAST_SEEN * len(target.points):
        return None

    east, north, _ = seen.mean(axis=0) - position
    offsets = np.radians(random.uniform(*_OFF_THE_NOSE[facing], _HEADINGS)) * random.choice(
        [-1, 1], _HEADINGS
    )
    poses = np.column_stack(
        [np.tile(position, (_HEADINGS, 1)), wrap_angle(np.arctan2(north, east) + offsets)]
    )
    if facing == "unseen":
        corners = np.column_stack([target.outline, np.full(len(target.outline), seen[:, 2].min())])
        fits = ~in_frame(poses, camera, np.vstack([target.points, corners])).any(axis=1)
    else:
        fits = in_frame(poses, camera, seen).mean(axis=1) >= _IN_FRAME
    if facing != "ahead":
        fits &= _straight_misses(poses, target)
    return poses[fits.argmax()] if fits.any() else None


def in_frame(poses: np.ndarray, camera: Camera, points: np.ndarray) -> np.ndarray:
    """For (B, 4) poses and (N, 3) points, the (B, N) that the camera's frame holds."""
    forward, left, up, _ = relative(poses[:, None], np.column_stack([points, np.zeros(len(points))])).T
    cos, sin = np.cos(np.radians(camera.pitch)), np.sin(np.radians(camera.pitch))
    depth, up = cos * forward + sin * up, cos * up - sin * forward
    half_width, half_height = camera.half_extent
    return ((np.abs(left) < half_width * depth) & (np.abs(up) < half_height * depth)).T


def _in_sight(site: Site, target: Destination, position: np.ndarray) -> np.ndarray:
    """Those of the target's points that nothing else hides."""
    rays = target.points - position
    reached = position + rays * np.minimum(site.distances(position, rays), 1)[:, None]
    gaps = shapely.distance(target.polygon, shapely.points(reached[:, :2]))
    arrived = np.linalg.norm(reached - target.points, axis=1) < _ON_IT
    return target.points[arrived | (gaps < _ON_IT)]


def _straight_misses(poses: np.ndarray, target: Destination) -> np.ndarray:
    ahead = CONTROL_BUDGET * MAX_STEP * np.column_stack([np.cos(poses[:, 3]), np.sin(poses[:, 3])])
    lines = shapely.linestrings(np.stack([poses[:, :2], poses[:, :2] + ahead], axis=1))
    return shapely.distance(target.polygon, lines) > SUCCESS_RADIUS


def overlook(site: Site) -> np.ndarray:
    """With no landmark to fly to: a clear pose near the site's middle that has much of the site in view."""
    terrain, random = terrain_of(site), RandomState(0)
    inside = np.isfinite(terrain.ground)
    require(inside.any(), "the site has no level surface to fly over; is its up axis right?")
    ground = np.column_stack([terrain.frame.centres()[inside], terrain.ground[inside]])
    from_middle = np.linalg.norm(ground[:, :2] - ground[:, :2].mean(axis=0), axis=1)
    central = np.flatnonzero(from_middle <= from_middle.min() + _CENTRAL)
    places = ground[random.choice(central, 64)]
    wanted = places[:, 2] + np.mean(HEIGHTS)
    places[:, 2] = np.maximum(wanted, terrain.at(terrain.overhead, places) + CLEARANCE)

    east, north = (ground[:, :2].mean(axis=0) - places[:, :2]).T
    poses = np.column_stack([places, np.arctan2(north, east)])
    points = terrain.peaks[inside][random.randint(len(ground), size=256)]
    unhidden = site.distances(places[:, None], points - places[:, None]) > 0.95
    shown = (unhidden & in_frame(poses, Camera(), points)).mean(axis=1)
    return poses[np.argmax(shown - (places[:, 2] > wanted))]  # a place above a tower is the last resort
