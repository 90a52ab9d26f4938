"""Flies to a landmark by the policy."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np

from xfly_core.camera import Camera
from xfly_core.geometry import wrap_angle
from xfly_core.reasons import Fault
from xfly_policy.language.plans import Move, Visit
from xfly_policy.mission.decider import Decider, Proposal
from xfly_policy.steps.cockpit import Cockpit, Flying
from xfly_policy.steps.courses import facing, moving, turning
from xfly_policy.steps.exact import fly_course
from xfly_policy.steps.manoeuvres import fly_manoeuvre, needs_depth
from xfly_policy.steps.vocabulary import Vocabulary

CLIMBS = {"up": 9.0, "down": -9.0}  # metres, where no height is stated
VIEWS = (0, 1, -1, -2, 3, 2)  # in a look round, in sixths of a turn to the left; the nearest come first
CENTRED = math.radians(8)  # a landmark further off the nose is faced, and looked at again
EDGE = math.radians(35)  # further off, the frame cuts a building, and the rest of it could be anything
GLIMPSE = 1.5  # log odds under a threshold at which a second look is still worth it


@dataclass(frozen=True)
class CityGuide:
    """Looks round for a checkpoint that cannot, and words its steps."""

    vocabulary: Vocabulary
    spot: Callable[[str, np.ndarray, Camera | None], tuple[float, float]]  # `Spotter.spot`


def fly_visit(
    cockpit: Cockpit, learned: Decider, guide: CityGuide | None, visit: Visit, turned: bool
) -> Flying:
    """`turned` tells that the step before was a turn."""
    yield from fly_course(cockpit, turning(cockpit.aim, math.radians(visit.bearing or 0)))
    if guide:
        yield from _look_for(cockpit, guide, visit.landmark, directed=turned or bool(visit.bearing))
        instruction = guide.vocabulary.instruction(visit)
    else:
        if visit.climb:
            yield from fly_course(cockpit, moving(cockpit.aim, Move(up=CLIMBS[visit.climb])))
        instruction = f"Fly to the {visit.landmark}."
    arrival = yield from fly_learned(cockpit, learned, instruction)
    if arrival.gave_up:
        raise _not_found(visit.landmark)
    if needs_depth(visit):
        yield from fly_manoeuvre(cockpit, visit, arrival.landmark)


def fly_learned(cockpit: Cockpit, learned: Decider, instruction: str) -> Generator[Proposal, None, Proposal]:
    """Pass on the policy's chunks, and return the proposal with which it stops or gives up."""
    learned.begin(instruction, cockpit.pose)
    while True:
        proposal = learned.decide(cockpit.rgb, cockpit.camera)
        if proposal.stop or proposal.gave_up:
            cockpit.aim = cockpit.pose
            return proposal
        yield proposal
        if len(cockpit.executed):
            learned.advance(cockpit.executed)


def _look_for(cockpit: Cockpit, guide: CityGuide, landmark: str, directed: bool) -> Flying:
    """Turn until the landmark is straight ahead. Where it was said to be, a faint sighting is enough."""
    vocabulary, first_yaw = guide.vocabulary, cockpit.aim[3]
    name, sightings = vocabulary.familiar(landmark), []
    for view in VIEWS:
        expected = directed and view == 0
        least = vocabulary.faint if expected else vocabulary.seen
        yield from fly_course(cockpit, facing(cockpit.aim, first_yaw + view * math.pi / 3))
        score, yaw = yield from _sighting(cockpit, guide, name, least)
        if score > least:
            sightings.append((score, yaw))
            if expected or score > vocabulary.sure:
                break
    if not sightings:
        yield from fly_course(cockpit, facing(cockpit.aim, first_yaw))
        raise _not_found(landmark)
    _, yaw = max(sightings)
    if abs(wrap_angle(yaw - cockpit.aim[3])) > CENTRED:
        yield from fly_course(cockpit, facing(cockpit.aim, yaw))


def _sighting(
    cockpit: Cockpit, guide: CityGuide, name: str, least: float
) -> Generator[Proposal, None, tuple[float, float]]:
    """The log odds of the likeliest building in view, and its yaw. It faces one that may reach `least`."""
    bearing, score = guide.spot(name, cockpit.rgb, cockpit.camera)
    if score > least - GLIMPSE and abs(bearing) > CENTRED:
        first_score = score if abs(bearing) < EDGE else -math.inf
        yield from fly_course(cockpit, facing(cockpit.aim, cockpit.pose[3] + bearing))
        bearing, score = guide.spot(name, cockpit.rgb, cockpit.camera)
        score = max(first_score, score if abs(bearing) < EDGE else -math.inf)
    return score, float(cockpit.pose[3] + bearing)


def _not_found(landmark: str) -> Fault:
    return Fault("not_found", f"the policy has looked round, and does not see the {landmark}")
