"""200 short missions through one policy process and one follower process, each with a random fault."""

import re
from pathlib import Path

import numpy as np
import pytest

from policy.safety.spoilers import frozen, late, nan, reframed, silent, truncated
from xfly_core.geometry import distance

MISSIONS, WARM = 200, 60
INSTRUCTIONS = ["cruise", "spend the budget", "fail at once"]


def spoil(sensor, make):
    return lambda airfield: setattr(airfield.autopilot, sensor, make())


FAULTS = [
    *(spoil("spoil_pose", lambda kind=kind: kind) for kind in (silent, late, nan, reframed)),
    *(spoil("spoil_image", lambda kind=kind: kind) for kind in (silent, late, truncated, reframed)),
    spoil("spoil_pose", lambda: frozen(fresh_stamps=False)),
    spoil("spoil_image", lambda: frozen(fresh_stamps=False)),
    lambda airfield: setattr(airfield.vehicle, "pose", airfield.vehicle.pose + np.array([0, 20, 0, 0])),
    lambda airfield: airfield.autopilot.take_over((0, -5, 0)),
    lambda airfield: airfield.set_clock_back(5),
    lambda airfield: airfield.enable(False),
    lambda airfield: airfield.abort(),
]


def resident_kilobytes(airfield):
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in airfield.processes.values()]
    return np.array([int(re.search(r"VmRSS:\s*(\d+)", status)[1]) for status in statuses])


@pytest.mark.timeout(900)
def test_no_mission_hangs_no_setpoint_strays_and_memory_is_flat(hovering):
    random, autopilot, outcomes = np.random.default_rng(0), hovering.autopilot, set()

    def flying():
        return hovering.status.state == "flying" and hovering.progress.chunk and not hovering.progress.dropped

    for mission in range(MISSIONS):
        hovering.instruct(str(random.choice(INSTRUCTIONS, p=[0.8, 0.1, 0.1])))
        hovering.run(random.uniform(0, 0.4))
        FAULTS[random.integers(len(FAULTS))](hovering)
        hovering.run(random.choice([0.2, 0.7, 1.2, 1.7], p=[0.4, 0.35, 0.15, 0.1]))
        outcomes.add(hovering.status.reason.partition(":")[0])
        autopilot.heal()
        hovering.enable()
        hovering.until(autopilot.request_offboard, limit=2)
        hovering.until(lambda: hovering.status.ended or flying(), limit=2)

        # Only the moment of a pose jump leaves a setpoint further off than the leash at cruise speed.
        assert sum(distance(setpoint, pose) > 9 for _, setpoint, pose in autopilot.setpoints) <= 5
        while len(autopilot.setpoints) > 2:
            autopilot.setpoints.popleft()
        if mission == WARM:
            warm = resident_kilobytes(hovering)

    assert (resident_kilobytes(hovering) - warm).max() < 1500
    assert not hovering.stopped
    assert len(outcomes) > 12, outcomes
