"""The real policy node, with a script in place of the network. The instruction chooses the script."""

import time
from pathlib import Path

import numpy as np

from xfly_core.geometry import CHUNK, poses_after
from xfly_policy.mission.decider import Proposal
from xfly_policy.ros.policy_node import PolicyNode, main

CRUISE, SHORT, HOVER = (3, 0, 0, 0), (0.6, 0, 0, 0), (0, 0, 0, 0)
SCRIPTS = {  # the control that fills each chunk; the last one repeats
    "cruise": [CRUISE],
    "arrive": [SHORT, "stop"],
    "run out of memory": [SHORT, MemoryError("out of memory")],
    "fail at once": [RuntimeError("no device")],
    "give NaN": [SHORT, (np.nan, 0, 0, 0)],
    "climb": [(0, 0, 1, 0), "stop"],
    "think for long": [CRUISE, 3.0],  # seconds
    "leap": [SHORT, (40, 0, 0, 0)],
    "leave the fence": [SHORT, (9, 0, 0, 0)],
    "climb away": [SHORT, (0, 0, 9, 0)],
    "spend the budget": [HOVER] * 15 + [SHORT],
}


class Script:
    def accept(self, instruction, last_flight):
        pass

    def begin(self, instruction, pose):
        self._steps, self._pose = list(SCRIPTS[instruction]), pose

    def advance(self, executed):
        self._pose = executed[-1]

    def decide(self, rgb, camera):
        step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        if isinstance(step, Exception):
            raise step
        if isinstance(step, float):
            time.sleep(step)
            step = CRUISE
        stop = step == "stop"
        return Proposal(poses_after(self._pose, np.tile(HOVER if stop else step, (CHUNK, 1))), stop, stop)


class ScriptedPolicyNode(PolicyNode):
    def load(self):
        while Path(self._settings.checkpoint).exists():  # a test ends the loading by deleting this file
            time.sleep(0.05)
        return Script(), lambda *camera: ""


if __name__ == "__main__":
    main(ScriptedPolicyNode)
