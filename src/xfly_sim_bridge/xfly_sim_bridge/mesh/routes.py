"""The expert's route in a site: turn to the landmark, fly to it, and climb over what is in the way."""

import math

import numpy as np
import shapely

from xfly_core.geometry import CONTROL_BUDGET, MAX_STEP, MAX_TURN, SUCCESS_RADIUS, step_lengths, wrap_angle
from xfly_sim_bridge.mesh.site import Site
from xfly_sim_bridge.mesh.starts import Destination
from xfly_sim_bridge.mesh.terrain import terrain_of
from xfly_sim_bridge.simulator import VEHICLE_RADIUS

STAND_OFF = SUCCESS_RADIUS / 2  # metres short of the outline at which a route ends
_HEADROOM = 6.0  # metres above what it flies over
_STEEPEST = 1.0  # metres climbed in a metre forward
_ROOM = 2 * VEHICLE_RADIUS  # that the whole route keeps from the mesh
_JUST_UNDER = 0.995  # share of a control's limits that is used, so that rounding stays within them


def route_to(site: Site, target: Destination, start: np.ndarray) -> np.ndarray | None:
    """(N, 4) poses, or None if the way is blocked."""
    nearest = shapely.get_coordinates(shapely.shortest_line(target.polygon, shapely.Point(start[:2])))[0]
    offset = nearest - start[:2]
    gap = math.hypot(*offset)
    along = np.linspace(0, gap - STAND_OFF, math.ceil(gap))
    track = start[:2] + along[:, None] * offset / gap

    terrain = terrain_of(site)
    needed = np.maximum(terrain.at(terrain.overhead, track) + _HEADROOM, start[2])
    ramps = np.maximum.accumulate((needed - _STEEPEST * along)[::-1])[::-1] + _STEEPEST * along
    if ramps[0] > start[2]:
        return None
    path = _in_steps(np.column_stack([track, np.maximum.accumulate(ramps)]))

    turning = turn_on_the_spot(start, float(wrap_angle(math.atan2(offset[1], offset[0]) - start[3])))
    poses = np.vstack([turning, np.column_stack([path[1:], np.full(len(path) - 1, turning[-1, 3])])])
    clear = not site.blocked(path[None], _ROOM).any()
    return poses if clear and len(poses) <= CONTROL_BUDGET else None


def turn_on_the_spot(start: np.ndarray, angle: float) -> np.ndarray:
    """(N, 4) poses, from the start itself."""
    controls = math.ceil(abs(angle) / (_JUST_UNDER * MAX_TURN))
    poses = np.tile(start, (controls + 1, 1))
    poses[:, 3] = wrap_angle(start[3] + np.linspace(0, angle, controls + 1))
    return poses


def _in_steps(path: np.ndarray) -> np.ndarray:
    """An (N, 3) path again, in equal steps of a control's length or less."""
    flown = np.concatenate([[0], step_lengths(path).cumsum()])
    marks = np.linspace(0, flown[-1], math.ceil(flown[-1] / (_JUST_UNDER * MAX_STEP)) + 1)
    return np.column_stack([np.interp(marks, flown, coordinate) for coordinate in path.T])
