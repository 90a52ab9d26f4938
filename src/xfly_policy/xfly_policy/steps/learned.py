"""Lets the policy fly, until it stops or gives up."""

from collections.abc import Callable, Generator
from dataclasses import replace

from xfly_core.reasons import Fault
from xfly_policy.mission.decider import Decider, Proposal
from xfly_policy.steps.cockpit import Cockpit

Arriving = Generator[Proposal, None, Proposal]  # it returns the proposal that ends it


def fly_learned(
    cockpit: Cockpit,
    learned: Decider,
    instruction: str,
    allows: Callable[[Proposal], bool] = lambda _: True,
    ends: Callable[[Proposal], bool] | None = None,
) -> Arriving:
    """A proposal that `allows` turns down counts as giving up. One that `ends` picks is not flown."""
    learned.begin(instruction, cockpit.pose)
    while True:
        proposal = learned.decide(cockpit.rgb, cockpit.camera)
        if not allows(proposal):
            proposal = replace(proposal, stop=False, gave_up=True)
        ends_early = ends is not None and ends(proposal)
        if proposal.stop or proposal.gave_up or ends_early:
            cockpit.aim = cockpit.pose
            return proposal
        yield proposal
        if len(cockpit.executed):
            learned.advance(cockpit.executed)


def not_found(landmark: str) -> Fault:
    return Fault("not_found", f"the policy has looked round, and does not see the {landmark}")
