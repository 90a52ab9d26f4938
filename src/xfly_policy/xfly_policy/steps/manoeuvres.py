"""Over, past and around a landmark at which the policy has arrived: geometry, led by depth images.

It flies one short piece at a time, looks along each before it flies it, and climbs over what is in the way.
"""

import math
from collections.abc import Callable, Generator

import cv2
import numpy as np

from xfly_core.camera import Camera
from xfly_core.geometry import CHUNK, MAX_STEP, rotate, wrap_angle
from xfly_core.reasons import Fault
from xfly_policy.language.plans import Visit
from xfly_policy.mission.decider import Proposal
from xfly_policy.steps.cockpit import Cockpit, Flying
from xfly_policy.steps.courses import facing, straight
from xfly_policy.steps.exact import fly_course, hover
from xfly_policy.steps.height_map import HeightMap

GAP = 8.0  # metres from the landmark's outline, beside it and beyond it
CLEARANCE = 4.5  # metres from a piece of path to anything seen, sideways and below
CLIMB_MARGIN = 1.5  # metres more than that, so that one climb is enough
PIECE = (CHUNK - 1) * MAX_STEP  # metres flown between looks
ARRIVED = 35.0  # metres within which the landmark must stand ahead
BELOW = 6.0  # metres under the vehicle that a thing may end, and still be the one ahead
HIDDEN_DEPTH = 40.0  # metres: up to this, a thing is taken to be as deep as it is wide
TALLEST_NEIGHBOUR = 40.0  # metres above the arrival that it climbs for; the default fence allows 60
DEPTH_PATIENCE = 3.0  # seconds
MOST_LOOKS = 300
FACING = math.radians(10)  # a larger turn is made before a piece, in place
FRAME_MARGIN = math.radians(12)  # between the path and the edge of the frame
LONGEST_ARC = math.radians(40)  # of a piece

Estimate = tuple[float, float, float]  # a landmark's x, y and radius
Piece = tuple[np.ndarray, float]  # (N, 2) positions, and the radians from their direction to the nose


def needs_depth(visit: Visit) -> bool:
    return visit.action != "go_to" or visit.side is not None


def depth_points(cockpit: Cockpit) -> Generator[Proposal, None, np.ndarray]:
    """Hover until there is a depth image."""
    end = cockpit.clock() + DEPTH_PATIENCE
    while (points := cockpit.look()) is None:
        if cockpit.clock() > end:
            raise Fault("depth_silent", "flying over, past or around something needs camera/depth")
        yield hover(cockpit.aim)
    return points


class Manoeuvre:
    """`along` and `across` are in the frame of the approach, which points at the landmark."""

    def __init__(self, cockpit: Cockpit, visit: Visit, estimate: Estimate | None) -> None:
        self._cockpit, self._visit, self._estimate = cockpit, visit, estimate
        self._map = HeightMap(cockpit.aim)
        self._origin = cockpit.aim.copy()
        if estimate:
            self._origin[3] = _direction(np.array(estimate[:2]) - self._origin[:2])
        self._anchors = np.empty((0, 2))  # a point of each thing that the depth images outline
        self._side = {"left": 1, "right": -1}.get(visit.side or "", 0)
        self._track = self._origin[None, :2]  # (N, 2) positions flown

    def fly(self) -> Flying:
        visit = self._visit
        self._map.add((yield from depth_points(self._cockpit)))
        if not self._estimate:
            self._anchors = self._thing_ahead()[None]
        if visit.action == "fly_over":
            yield from self._follow(self._over)
        elif visit.action == "fly_past":
            self._side = self._side or self._freer_side()
            yield from self._follow(self._past)
        else:
            yield from self._follow(self._around)
            here = self._cockpit.aim
            yield from fly_course(self._cockpit, facing(here, _direction(self._circle()[0] - here[:2])))

    def _follow(self, next_piece: Callable[[], Piece | None]) -> Flying:
        cockpit = self._cockpit
        for _ in range(MOST_LOOKS):
            if (piece := next_piece()) is None:
                return
            here, (positions, nose) = cockpit.aim, piece
            headings = _direction(np.diff(np.vstack([here[:2], positions]), axis=0)) + nose
            top = self._map.highest_near(positions, CLEARANCE, here[2] - CLEARANCE)
            if top is not None and self._goes_round(top):
                self._anchors = np.vstack([self._anchors, top[:2]])
                continue
            if abs(wrap_angle(headings[0] - here[3])) > FACING:
                course = facing(here, headings[0])
            elif top is not None:
                course = straight(here, np.append(here[:2], top[2] + CLEARANCE + CLIMB_MARGIN))
            else:
                course = np.column_stack([positions, np.full(len(positions), here[2]), wrap_angle(headings)])
                self._track = np.vstack([self._track, positions])
            yield from fly_course(cockpit, course)
            self._map.add((yield from depth_points(cockpit)))
        raise Fault("blocked", f"no way was found to {self._visit}")

    def _goes_round(self, top: np.ndarray) -> bool:
        """A neighbour that is too tall to climb over is passed, or circled, together with the landmark."""
        too_tall = top[2] > self._origin[2] + TALLEST_NEIGHBOUR and self._visit.action != "fly_over"
        return too_tall and np.linalg.norm(self._outline() - top[:2], axis=1).min() > 0

    def _over(self) -> Piece | None:
        along, across = self._outline_on_approach().T
        crossed = along[np.abs(across) <= np.abs(across).min() + CLEARANCE]
        far_side = max(crossed.max(), crossed.min() + min(np.ptp(across), HIDDEN_DEPTH))
        end = (crossed.min() + far_side) / 2 if self._visit.stay else far_side + GAP
        return self._line_to(end, 0.0) if self._place()[0] < end - 1 else None

    def _past(self) -> Piece | None:
        along, across = self._outline_on_approach().T
        lane = self._side * ((self._side * across).max() + GAP)
        end = max(along.max(), along.min() + min(np.ptp(across), HIDDEN_DEPTH)) + GAP
        here_along, here_across = self._place()
        if here_along > end - 1:
            return None
        if self._side * (lane - here_across) > GAP - CLEARANCE - 1:
            return self._line_to(max(here_along, along.min() - GAP), lane)
        return self._line_to(end, here_across)

    def _around(self) -> Piece | None:
        visit, here = self._visit, self._cockpit.aim[:2]
        clockwise = visit.side == "left" if visit.action == "go_to" else bool(visit.clockwise)
        laps = visit.laps if visit.action == "circle" else 0.5 if visit.side == "far" else 0.25
        sense = -1 if clockwise else 1
        centre, radius = self._circle()
        swept = sense * wrap_angle(np.diff(_direction(self._track - centre))).sum()
        left_to_fly = 2 * math.pi * laps - swept
        if left_to_fly < 0.02:
            return None
        if visit.radius and visit.radius < radius + CLEARANCE:
            raise Fault("blocked", f"a circle of {visit.radius:g} m would not clear the {visit.landmark}")
        orbit, now = visit.radius or radius + GAP, math.dist(here, centre)
        arc = min(left_to_fly, LONGEST_ARC, PIECE / max(orbit, now))
        count = math.ceil(math.hypot(arc * max(orbit, now), orbit - now) / MAX_STEP)
        angles = _direction(here - centre) + sense * np.linspace(0, arc, count + 1)[1:]
        radii = np.linspace(now, orbit, count + 1)[1:]
        positions = centre + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        # The nose turns inwards only so far that the depth brake still sees the path.
        inwards = max(math.radians((self._cockpit.camera or Camera()).fov) / 2 - FRAME_MARGIN, 0)
        return positions[: CHUNK - 1], sense * min(inwards, math.pi / 2)

    def _line_to(self, along: float, across: float) -> Piece:
        here = self._cockpit.aim
        target = self._origin[:3] + rotate(np.array([along, across, 0.0]), self._origin[3])
        return straight(here, np.append(target[:2], here[2]))[: CHUNK - 1, :2], 0.0

    def _thing_ahead(self) -> np.ndarray:
        tops = self._map.above(self._origin[2] - BELOW)
        along, across = self._on_approach(tops).T
        gaps = np.where(along > np.abs(across), np.hypot(along, 3 * across), np.inf)
        if gaps.min(initial=np.inf) > ARRIVED:
            raise Fault(
                "not_found", f"the policy stopped for the {self._visit.landmark}, but nothing stands there"
            )
        return tops[gaps.argmin(), :2]

    def _freer_side(self) -> int:
        """The side on which less would have to be climbed over, or else the nearer."""
        along, across = self._outline_on_approach().T
        costs = {}
        for side in 1, -1:
            lane = side * ((side * across).max() + GAP)
            path = np.linspace([0, lane, 0], [along.max() + GAP, lane, 0], 30)
            path = self._origin[:3] + rotate(path, self._origin[3])
            top = self._map.highest_near(path, CLEARANCE, self._origin[2] - CLEARANCE)
            costs[side] = abs(lane) + (0 if top is None else 3 * (top[2] + CLEARANCE - self._origin[2]))
        return min(costs, key=costs.__getitem__)

    def _outline(self) -> np.ndarray:
        """(N, 2) points of the landmark, as far as it is known."""
        seen = self._map.things_at(self._anchors, self._origin[2] - BELOW)
        if not self._estimate:
            return seen
        x, y, radius = self._estimate
        angles = np.linspace(0, 2 * math.pi, 72, endpoint=False)
        return np.vstack([seen, np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])])

    def _circle(self) -> tuple[np.ndarray, float]:
        centre, radius = cv2.minEnclosingCircle((self._outline() - self._origin[:2]).astype(np.float32))
        return self._origin[:2] + centre, radius

    def _outline_on_approach(self) -> np.ndarray:
        return self._on_approach(self._outline())

    def _place(self) -> np.ndarray:
        return self._on_approach(self._cockpit.aim[None])[0]

    def _on_approach(self, positions: np.ndarray) -> np.ndarray:
        offsets = np.pad(positions[:, :2] - self._origin[:2], ((0, 0), (0, 1)))
        return rotate(offsets, -self._origin[3])[:, :2]


def _direction(offsets: np.ndarray) -> np.ndarray:
    return np.arctan2(offsets[..., 1], offsets[..., 0])
