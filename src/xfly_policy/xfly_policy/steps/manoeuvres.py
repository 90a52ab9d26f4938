"""Over, past and around a landmark at which the policy has arrived: geometry, led by depth images.

It flies one short piece at a time, looks along each before it flies it, and climbs over what is in the way.
Past and around follow a ring that keeps a gap from the landmark's outline, which grows as more of it is seen.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.polygon import orient

from xfly_core.camera import Camera
from xfly_core.geometry import CHUNK, MAX_STEP, wrap_angle
from xfly_core.reasons import Fault
from xfly_policy.language.plans import Visit
from xfly_policy.mission.decider import Proposal
from xfly_policy.steps.approach import Approach
from xfly_policy.steps.cockpit import Cockpit, Flying
from xfly_policy.steps.courses import facing, straight
from xfly_policy.steps.exact import fly_course, hover
from xfly_policy.steps.sightings import Estimate
from xfly_policy.steps.surroundings import LandmarkSurroundings, direction

GAP = 8.0  # metres from the landmark's outline, beside it and beyond it
# The same, from an outline that is only estimated. A pass must still be a close one.
WIDE_GAPS = {"go_to": GAP, "fly_past": 10.0, "fly_over": 16.0, "circle": 18.0}
LEAST_GAP = 3.0  # beyond it, where a taller neighbour stands there
LANES = (0, 3, -3, 6, -6, 8, -8, 10, -10)  # metres to the left of the approach, along which it may be crossed
CLEARANCE = 4.5  # metres from a piece of path to anything seen, sideways and below
CLIMB_MARGIN = 1.5  # metres more than that, so that one climb is enough
TALLEST_NEIGHBOUR = 30.0  # metres above the arrival; a taller one is flown around, with the landmark
HIDDEN_DEPTH = 40.0  # metres: up to this, a roof is taken to be as deep as it is wide
CONTROLS = CHUNK - 1  # in a piece
MOST_LOOKS = 400
DEPTH_PATIENCE = 3.0  # seconds
FACING = math.radians(12)  # a larger turn is made before a piece, in place
LONGEST_BEND = math.radians(45)  # of a piece; the camera could not see round more
ASTRAY = math.radians(45)  # off the approach: a centre there does not show the way across
FRAME_MARGIN = math.radians(15)  # between the path and the edge of the frame
CLOCKWISE, ANTICLOCKWISE = -1, 1


@dataclass(frozen=True, eq=False)
class Piece:
    positions: np.ndarray  # (N, 2)
    nose: float = 0.0  # radians to the left of the way flown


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


def fly_manoeuvre(cockpit: Cockpit, visit: Visit, approach: Approach, arrival: Proposal) -> Flying:
    points = np.vstack([approach.sightings.points, (yield from depth_points(cockpit))])
    pose, gap = cockpit.aim.copy(), GAP
    if estimate := approach.estimate(arrival):
        pose[3] = _way_across(estimate, approach.start, pose)
        gap = WIDE_GAPS[visit.action]
    surroundings = LandmarkSurroundings(pose, points, estimate, visit.landmark)
    yield from _Manoeuvre(cockpit, visit, surroundings, gap).fly()


def _way_across(estimate: Estimate, start: np.ndarray, arrival: np.ndarray) -> float:
    """The yaw towards the landmark's far side. From above the landmark, its centre may lie any way."""
    ahead, from_start = direction(estimate.centre - arrival[:2]), direction(estimate.centre - start[:2])
    is_above = estimate.outline.contains(shapely.Point(arrival[:2]))
    return float(from_start if is_above and abs(wrap_angle(ahead - from_start)) > ASTRAY else ahead)


class _Manoeuvre:
    def __init__(
        self, cockpit: Cockpit, visit: Visit, surroundings: LandmarkSurroundings, gap: float
    ) -> None:
        self._cockpit, self._visit, self._surroundings = cockpit, visit, surroundings
        self._gap = gap
        self._arrival = surroundings.arrival
        self._track = self._arrival[None, :2]  # (N, 2) positions flown
        self._lane = 0.0
        self._sense = CLOCKWISE if visit.clockwise or visit.side == "left" else ANTICLOCKWISE
        if visit.action == "fly_past" and not visit.side:
            self._sense = min(ANTICLOCKWISE, CLOCKWISE, key=self._cost_of_passing)

    def fly(self) -> Flying:
        cockpit, action = self._cockpit, self._visit.action
        yield from self._follow({"fly_over": self._over, "fly_past": self._past}.get(action, self._around))
        onwards = action in ("fly_over", "fly_past")
        yaw = self._arrival[3] if onwards else direction(self._surroundings.centre() - cockpit.aim[:2])
        yield from fly_course(cockpit, facing(cockpit.aim, float(yaw)))

    def _follow(self, next_piece: Callable[[], Piece | None]) -> Flying:
        cockpit = self._cockpit
        for _ in range(MOST_LOOKS):
            if (piece := next_piece()) is None:
                return
            if not self._surroundings.covers(piece.positions):
                raise Fault("blocked", f"the {self._visit.landmark} reaches too far to be mapped")
            here = cockpit.aim
            yaws = wrap_angle(direction(np.diff(np.vstack([here[:2], piece.positions]), axis=0)) + piece.nose)
            top = self._surroundings.highest_near(piece.positions, CLEARANCE, here[2] - CLEARANCE)
            if top is not None and self._goes_round(top):
                self._surroundings.include(top)
                continue
            if abs(wrap_angle(yaws[0] - here[3])) > FACING:
                course = facing(here, yaws[0])
            elif top is not None:
                course = straight(here, np.append(here[:2], top[2] + CLEARANCE + CLIMB_MARGIN))
            else:
                course = np.column_stack([piece.positions, np.full(len(yaws), here[2]), yaws])
                self._track = np.vstack([self._track, piece.positions])
            yield from fly_course(cockpit, course)
            self._surroundings.add((yield from depth_points(cockpit)))
        raise Fault("blocked", f"no way was found to {self._visit}")

    def _goes_round(self, top: np.ndarray) -> bool:
        too_tall = top[2] > self._arrival[2] + TALLEST_NEIGHBOUR
        return too_tall and self._visit.action != "fly_over" and not self._surroundings.includes(top)

    def _over(self) -> Piece | None:
        along, across = self._surroundings.on_approach(self._surroundings.outline()).T
        crossed = along[np.abs(across) <= np.abs(across).min() + CLEARANCE]
        far_side = max(crossed.max(), crossed.min() + min(np.ptp(across), HIDDEN_DEPTH))
        if self._visit.stay:
            end = (crossed.min() + far_side) / 2
        else:
            if self._along() < crossed.min():
                self._lane = self._lowest_lane(across, far_side)
            in_the_way = self._climb_along(self._lane, far_side + self._gap) - self._climb_along(
                self._lane, far_side + LEAST_GAP
            )
            end = far_side + (LEAST_GAP if in_the_way > GAP else self._gap)
        if self._along() > end - 1:
            return None
        here = self._cockpit.aim
        in_lane = abs(self._surroundings.on_approach(here[None])[0, 1] - self._lane) < 1
        target = self._surroundings.from_approach(end if in_lane else self._along(), self._lane)
        return Piece(straight(here, np.append(target, here[2]))[:CONTROLS, :2])

    def _lowest_lane(self, across: np.ndarray, far_side: float) -> float:
        """To pass beside a mast on the roof. `across` is where the landmark lies, in metres to the left."""
        lanes = [lane for lane in LANES if across.min() + 1 < lane < across.max() - 1]
        return min(
            [self._lane, *lanes],
            key=lambda lane: self._climb_along(lane, far_side + LEAST_GAP) + abs(lane - self._lane) / 2,
        )

    def _climb_along(self, lane: float, end: float) -> float:
        """The metres that it would have to climb, from here to so far along the approach."""
        first, last = (self._surroundings.from_approach(along, lane) for along in (self._along(), end))
        path = np.linspace(first, last)
        level = self._cockpit.aim[2] - CLEARANCE
        top = self._surroundings.highest_near(path, CLEARANCE, level)
        return 0.0 if top is None else top[2] - level

    def _past(self) -> Piece | None:
        end = self._surroundings.on_approach(self._surroundings.outline())[:, 0].max() + GAP / 2
        if self._along() > end:
            return None
        piece = self._along_ring()
        return _until(piece, self._surroundings.on_approach(piece.positions)[:, 0] > end)

    def _around(self) -> Piece | None:
        visit = self._visit
        laps = visit.laps if visit.action == "circle" else 0.5 if visit.side == "far" else 0.25
        piece = self._along_ring()
        path = np.vstack([self._track, piece.positions])
        swept = self._swept(path, self._surroundings.centre())
        if laps >= 1:  # the centre may be a neighbour's
            swept = np.minimum(swept, self._swept(path, self._surroundings.first_point))
        done = swept[len(self._track) - 1 :] >= 2 * math.pi * laps
        return None if done[0] else _until(piece, done[1:])

    def _swept(self, path: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """The radians flown around a centre, at each of (N, 2) positions."""
        angles = np.unwrap(direction(path - centre))
        return self._sense * (angles - angles[0])

    def _along_ring(self) -> Piece:
        here, ring = self._cockpit.aim, self._ring(self._sense)
        nearest = ring.project(shapely.Point(here[:2]))
        off_ring = ring.distance(shapely.Point(here[:2]))
        lengths = nearest + min(off_ring, GAP) + (MAX_STEP - 0.1) * np.arange(1, CHUNK)
        on_ring = shapely.get_coordinates(shapely.line_interpolate_point(ring, lengths % ring.length))
        way_in = straight(here, np.append(on_ring[0], here[2]))[:, :2]
        positions = np.vstack([way_in, on_ring[1:]])[:CONTROLS]
        headings = direction(np.diff(np.vstack([here[:2], positions]), axis=0))
        bends = np.abs(wrap_angle(headings - headings[0])) > LONGEST_BEND
        # The nose turns inwards only so far that the depth brake still sees the path.
        half_view = math.radians((self._cockpit.camera or Camera()).fov) / 2
        inwards = float(np.clip(half_view - FRAME_MARGIN, 0, math.pi / 2))
        return _until(Piece(positions, self._sense * inwards), np.roll(bends, -1))

    def _ring(self, sense: int) -> shapely.LinearRing:
        hull = shapely.multipoints(self._surroundings.outline()).convex_hull
        area = hull.buffer(self._gap)
        if radius := self._visit.radius:
            area = hull.centroid.buffer(radius)
            if not area.contains(hull.buffer(CLEARANCE)):
                raise Fault("blocked", f"a circle of {radius:g} m would not clear the {self._visit.landmark}")
        return orient(area, sense).exterior

    def _cost_of_passing(self, sense: int) -> float:
        """Metres to one side, and three for each that would have to be climbed there."""
        ring = shapely.get_coordinates(shapely.segmentize(self._ring(sense), MAX_STEP))
        aside = -sense * self._surroundings.on_approach(ring)[:, 1]
        level = self._arrival[2] - CLEARANCE
        top = self._surroundings.highest_near(ring[aside >= min(aside.max(), 0)], CLEARANCE, level)
        return aside.max() + (0 if top is None else 3 * (top[2] - level))

    def _along(self) -> float:
        return float(self._surroundings.on_approach(self._cockpit.aim[None])[0, 0])


def _until(piece: Piece, ends: np.ndarray) -> Piece:
    """The piece up to and with its first position at which `ends` is true."""
    return Piece(piece.positions[: ends.argmax() + 1], piece.nose) if ends.any() else piece
