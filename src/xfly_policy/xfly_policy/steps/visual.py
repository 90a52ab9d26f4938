"""Flies to a landmark by the policy."""

import math

from xfly_policy.language.plans import Move, Visit
from xfly_policy.mission.decider import Decider
from xfly_policy.steps.approach import Approach
from xfly_policy.steps.cockpit import Cockpit, Flying
from xfly_policy.steps.courses import moving, turning
from xfly_policy.steps.exact import fly_course
from xfly_policy.steps.guided import CityGuide, GuidedFlight
from xfly_policy.steps.learned import fly_learned, not_found
from xfly_policy.steps.manoeuvres import fly_manoeuvre, needs_depth

CLIMBS = {"up": 9.0, "down": -9.0}  # metres, where no height is stated


def fly_visit(
    cockpit: Cockpit, learned: Decider, guide: CityGuide | None, visit: Visit, turned: bool
) -> Flying:
    """`turned` tells that the step before was a turn."""
    approach = Approach(cockpit, visit)
    if guide:
        arrival = yield from GuidedFlight(cockpit, learned, guide, visit).fly(turned)
    else:
        yield from fly_course(cockpit, turning(cockpit.aim, math.radians(visit.bearing or 0)))
        if visit.climb:
            yield from fly_course(cockpit, moving(cockpit.aim, Move(up=CLIMBS[visit.climb])))
        ends = approach.watch if needs_depth(visit) else None
        arrival = yield from fly_learned(cockpit, learned, f"Fly to the {visit.landmark}.", ends=ends)
    if arrival.gave_up:
        raise not_found(visit.landmark)
    if needs_depth(visit):
        yield from fly_manoeuvre(cockpit, visit, approach, arrival)
