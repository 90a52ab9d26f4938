"""A visual step for a checkpoint that can neither look round nor give up, such as `shipped`.

Its patch head tells where, and how surely, a building shows. That is least reliable from afar, and fails
within about 30 m. So a doubtful sighting is flown to, but is an arrival only if a later look bears it out.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from xfly_core.camera import Camera
from xfly_core.geometry import wrap_angle
from xfly_core.reasons import Fault
from xfly_policy.language.plans import Visit
from xfly_policy.mission.decider import Decider, Proposal
from xfly_policy.steps.cockpit import Cockpit
from xfly_policy.steps.courses import facing, turning
from xfly_policy.steps.exact import fly_course
from xfly_policy.steps.learned import Arriving, fly_learned, not_found
from xfly_policy.steps.vocabulary import TURNS, Vocabulary

VIEWS = (0, 1, -1, -2, 3, 2)  # in a look round, in sixths of a turn to the left; the nearest come first
CENTRED = math.radians(8)  # a landmark further off the nose is faced, and looked at again
EDGE = math.radians(35)  # further off, the frame cuts a building, and the rest of it could be anything
MARGIN = 1.5  # log odds: a score so near to a threshold deserves a second look
IN_PLACE = 2.0  # metres
CLOSER = 15.0  # metres flown, after which a look is a new one
SHORT_FLIGHT = 45.0  # metres; a shorter one has no look on the way that is far enough from the building


@dataclass(frozen=True)
class CityGuide:
    vocabulary: Vocabulary
    spot: Callable[[str, np.ndarray, Camera | None], tuple[float, float]]  # `Spotter.spot`


class Sighting(NamedTuple):
    score: float  # log odds
    yaw: float
    needed: float  # the score that makes it the landmark, in this direction


class GuidedFlight:
    def __init__(self, cockpit: Cockpit, learned: Decider, guide: CityGuide, visit: Visit) -> None:
        self._cockpit, self._learned, self._guide, self._visit = cockpit, learned, guide, visit
        self._vocabulary, self._start = guide.vocabulary, cockpit.pose

    def fly(self, turned: bool) -> Arriving:
        cockpit, visit = self._cockpit, self._visit
        if visit.bearing in TURNS or (visit.climb and not visit.bearing):
            arrival = yield from self._fly_as_told()
            if not arrival.gave_up:
                return arrival
            directed = False
        else:
            yield from fly_course(cockpit, turning(cockpit.aim, math.radians(visit.bearing or 0)))
            directed = turned or bool(visit.bearing)
        sighting = yield from self._look_round(directed)
        return (yield from self._fly_to(sighting))

    def _fly_as_told(self) -> Arriving:
        """The policy makes the turn itself, as in training. It gives up in place if nothing shows there."""
        vocabulary, best = self._vocabulary, -math.inf

        def allows(proposal: Proposal) -> bool:
            nonlocal best
            if best <= vocabulary.directed:
                best = max(best, self._spot()[1])
            if self._from_start(self._cockpit.pose) > IN_PLACE:
                return True
            leaves = self._from_start(proposal.poses[-1]) > IN_PLACE
            return not proposal.stop and (best > vocabulary.faint or not leaves)

        instruction = vocabulary.instruction(self._visit)
        arrival = yield from fly_learned(self._cockpit, self._learned, instruction, allows)
        if arrival.stop and best <= vocabulary.directed:
            raise self._mistaken()
        return arrival

    def _fly_to(self, sighting: Sighting) -> Arriving:
        cockpit, confirmed = self._cockpit, sighting.score > sighting.needed + MARGIN

        def look_again(_: Proposal) -> bool:
            nonlocal confirmed
            if not confirmed and self._from_start(cockpit.pose) > CLOSER:
                bearing, score = self._spot()
                confirmed = score > sighting.needed and abs(bearing) < EDGE
            return True

        has_climbed = abs(cockpit.pose[2] - self._start[2]) > IN_PLACE
        rest = replace(self._visit, bearing=None, climb=None if has_climbed else self._visit.climb)
        arrival = yield from fly_learned(
            cockpit, self._learned, self._vocabulary.instruction(rest), look_again
        )
        seen_from_close = self._from_start(cockpit.pose) < SHORT_FLIGHT and sighting.score > sighting.needed
        if not (confirmed or seen_from_close):
            raise self._mistaken()
        return arrival

    def _look_round(self, directed: bool) -> Generator[Proposal, None, Sighting]:
        """Turn until the landmark is straight ahead."""
        cockpit, first_yaw, sightings = self._cockpit, self._cockpit.aim[3], []
        for view in VIEWS:
            least, needed = self._thresholds(view, directed)
            yield from fly_course(cockpit, facing(cockpit.aim, first_yaw + view * math.pi / 3))
            score, yaw = yield from self._best_in_view(least)
            if score > least:
                sightings.append(Sighting(score, yaw, needed))
                if score > needed + MARGIN or (directed and view == 0):
                    break
        if not sightings:
            yield from fly_course(cockpit, facing(cockpit.aim, first_yaw))
            raise not_found(self._visit.landmark)
        best = max(sightings)
        if abs(wrap_angle(best.yaw - cockpit.aim[3])) > CENTRED:
            yield from fly_course(cockpit, facing(cockpit.aim, best.yaw))
        return best

    def _thresholds(self, view: int, directed: bool) -> tuple[float, float]:
        """The log odds that are worth a flight, and those that make an arrival."""
        vocabulary = self._vocabulary
        if view != 0:
            return vocabulary.seen, vocabulary.seen
        return (
            (vocabulary.faint, vocabulary.directed) if directed else (vocabulary.directed, vocabulary.ahead)
        )

    def _best_in_view(self, least: float) -> Generator[Proposal, None, tuple[float, float]]:
        """The log odds of the likeliest building, and its yaw. It faces one that may reach `least`."""
        cockpit = self._cockpit
        bearing, score = self._spot()
        if score > least - MARGIN and abs(bearing) > CENTRED:
            first_score = score if abs(bearing) < EDGE else -math.inf
            yield from fly_course(cockpit, facing(cockpit.aim, cockpit.pose[3] + bearing))
            bearing, score = self._spot()
            score = max(first_score, score if abs(bearing) < EDGE else -math.inf)
        return score, float(cockpit.pose[3] + bearing)

    def _spot(self) -> tuple[float, float]:
        name = self._vocabulary.familiar(self._visit.landmark)
        return self._guide.spot(name, self._cockpit.rgb, self._cockpit.camera)

    def _from_start(self, pose: np.ndarray) -> float:
        """Metres, seen from above."""
        return math.dist(pose[:2], self._start[:2])

    def _mistaken(self) -> Fault:
        return Fault(
            "not_found", f"from closer by, what the policy flew to is not the {self._visit.landmark}"
        )
