"""Watches the policy fly to a landmark that is then to be flown over, past or around."""

import math

import shapely

from xfly_core.camera import Camera
from xfly_policy.language.plans import Visit
from xfly_policy.mission.decider import Proposal
from xfly_policy.steps.cockpit import Cockpit
from xfly_policy.steps.sightings import Estimate, Sightings

NEAR = 8.0  # metres from the outline; further than the follower coasts
SURE = 0.5  # the match from which a landmark is believed without the policy's STOP
LOOKING_ROUND = 3.0  # metres: a chunk that ends nearer than this flies at nothing yet


class Approach:
    def __init__(self, cockpit: Cockpit, visit: Visit) -> None:
        self._cockpit, self._visit = cockpit, visit
        self.start = cockpit.pose
        self.sightings = Sightings()

    def watch(self, proposal: Proposal) -> bool:
        """Note what a decision saw, and tell whether the approach must end before its chunk.

        The policy flies on over a low landmark before it stops. Past and around must stay outside.
        """
        cockpit = self._cockpit
        if proposal.match is None or (points := cockpit.look()) is None:
            return False
        self.sightings.add(points, proposal.match, cockpit.pose, cockpit.camera or Camera())
        if self._visit.action not in ("fly_past", "circle") or not proposal.landmark:
            return False
        if math.dist(proposal.poses[-1, :2], cockpit.pose[:2]) < LOOKING_ROUND:
            return False
        estimate = self.sightings.estimate(proposal.landmark)
        comes_near = estimate.outline.distance(shapely.LineString(proposal.poses[:, :2])) < NEAR
        return comes_near and estimate.best_match > SURE

    def estimate(self, arrival: Proposal) -> Estimate | None:
        """None if the policy cannot tell where the landmark is."""
        if not arrival.landmark:
            return None
        if self._visit.radius:  # a generous outline would refuse a circle that fits
            return Estimate.of_circle(arrival.landmark)
        return self.sightings.estimate(arrival.landmark)
