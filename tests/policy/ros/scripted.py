"""A decider without a network, for tests of what surrounds it."""

import numpy as np

from xfly_core.geometry import poses_after
from xfly_policy.mission.decider import Proposal


class Straight:
    """Flies 3 m a control until it says STOP, and remembers what it was given."""

    def __init__(self, stop_at=None):
        self.stop_at = stop_at
        self.seen, self.executed = [], []

    def accept(self, instruction, last_flight):
        self.last_flight = last_flight

    def begin(self, instruction, pose):
        self.instruction, self.pose = instruction, pose

    def decide(self, rgb, camera):
        self.seen.append((rgb, camera))
        stop = len(self.seen) == self.stop_at
        return Proposal(poses_after(self.pose, np.tile([3.0, 0, 0, 0], (8, 1))), float(stop), stop)

    def advance(self, executed):
        self.executed.append(executed)
        self.pose = executed[-1]


class StopsAtOnce(Straight):
    def __init__(self):
        super().__init__(stop_at=1)
