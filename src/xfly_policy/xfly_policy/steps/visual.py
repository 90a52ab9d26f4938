"""Flies to a landmark by the policy."""

import math
from collections.abc import Generator

from xfly_core.reasons import Fault
from xfly_policy.language.plans import Move, Visit
from xfly_policy.mission.decider import Decider, Proposal
from xfly_policy.steps.cockpit import Cockpit, Flying
from xfly_policy.steps.courses import moving, turning
from xfly_policy.steps.exact import fly_course
from xfly_policy.steps.manoeuvres import fly_manoeuvre, needs_depth
from xfly_policy.steps.vocabulary import WIDEST, Vocabulary

CLIMBS = {"up": 9.0, "down": -9.0}  # metres, where no height is stated


def fly_visit(cockpit: Cockpit, learned: Decider, vocabulary: Vocabulary | None, visit: Visit) -> Flying:
    bearing = visit.bearing or 0.0
    if not vocabulary or abs(bearing) > WIDEST:
        yield from fly_course(cockpit, turning(cockpit.aim, math.radians(bearing)))
        bearing = 0.0
    if visit.climb and not vocabulary:
        yield from fly_course(cockpit, moving(cockpit.aim, Move(up=CLIMBS[visit.climb])))
    instruction = vocabulary.instruction(visit, bearing) if vocabulary else f"Fly to the {visit.landmark}."
    arrival = yield from fly_learned(cockpit, learned, instruction)
    if arrival.gave_up:
        raise Fault("not_found", f"the policy has looked, and does not see the {visit.landmark}")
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
