"""200 missions through one follower, each with a random fault at a random time."""

import gc
import sys
from collections import Counter, deque
from dataclasses import replace

import numpy as np

from policy.follower.rig import DOWN, DT, FORWARD, HOVER, LEFT, RIGHT, UP, Rig, Vehicle
from xfly_core.geometry import distance
from xfly_core.missions import SECOND

MISSIONS, DECISIONS = 200, 2
CONTROLS = np.array([FORWARD, HOVER, LEFT, RIGHT, UP, DOWN])
LIMITS = {"fence_radius": 14.0, "max_climb": 5.0, "max_descent": 5.0}
SKY, WALL = np.full((8, 8), np.inf, np.float32), np.full((8, 8), 1.0, np.float32)


def freeze_pose(rig):
    state = np.append(rig.vehicle.pose, (0, 0))
    rig.send_pose = lambda: rig.follower.add_pose(rig.now, "map", state, rig.now)


def move_estimate(rig):
    rig.vehicle.pose = rig.vehicle.pose + np.array([*rig.random.uniform(3, 30, 2), 0, 0])


def send_spoiled(**changes):
    return lambda rig: rig.follower.add_chunk(replace(rig.decide([HOVER] * 8, 0), **changes))


FAULTS = [
    lambda rig: None,
    lambda rig: setattr(rig, "send_pose", lambda: None),
    lambda rig: setattr(rig, "send_pose", lambda: rig.true_pose(delay=2)),
    lambda rig: setattr(rig, "send_pose", lambda: rig.senses.refuse_pose("NaN")),
    lambda rig: setattr(rig, "send_pose", lambda: rig.true_pose(frame="odom")),
    freeze_pose,
    move_estimate,
    lambda rig: setattr(rig, "now", rig.now - 3 * SECOND),
    lambda rig: setattr(rig, "beating", False),
    lambda rig: setattr(rig, "depth", None),
    lambda rig: setattr(rig, "depth", lambda pose: WALL),
    lambda rig: setattr(rig.vehicle, "sticks", tuple(rig.random.uniform(-3, 3, 3))),
    lambda rig: rig.follower.enable(False),
    lambda rig: rig.say("holding", "camera_silent"),
    send_spoiled(poses=np.full((8, 4), np.nan)),
    send_spoiled(poses=np.full((8, 4), 1e4)),
    send_spoiled(mission="mission 0"),
]


class SoakRig(Rig):
    """Checks every setpoint as it comes."""

    start = None

    def tick(self):
        before, flying = self.setpoint, self.follower.state == "flying"
        super().tick()
        if self.setpoint is None:
            assert self.senses.pose_watchdog.age > self.settings.pose_timeout
            return
        assert np.isfinite(self.setpoint).all()
        seen = self.senses.vehicle
        assert distance(self.setpoint, seen.pose) < 3.2 + 1.2 * np.linalg.norm(seen.velocity) or not seen
        if before is not None and distance(before, self.setpoint) > 5 * DT + 1e-6:
            # Only a hold moves it faster, and never away from the vehicle.
            assert self.follower.state != "flying"
            assert distance(self.setpoint, seen.pose) <= distance(before, seen.pose)
        elif flying and self.follower.state == "flying" and self.start is not None:
            assert np.linalg.norm(self.setpoint[:2] - self.start[:2]) < 14.5
            assert abs(self.setpoint[2] - self.start[2]) < 5.5

    def heal(self):
        self.send_pose, self.beating, self.vehicle.sticks = self.true_pose, True, None
        self.depth = lambda pose: SKY
        self.follower.enable(True)


def fly_with_a_fault(rig, fault):
    """Drives a mission as the policy node would. Returns the names of the reasons that were given."""
    rig.begin()
    rig.start, names, decisions = None, set(), 0
    begins = rig.random.integers(10, 100)
    ends = begins + rig.random.integers(10, 130)
    for tick in range(round(45 / DT)):
        if tick == begins:
            fault(rig)
        if tick == ends:
            rig.heal()
            rig.say("flying")
        progress = rig.progress
        names.add(progress.reason.partition(":")[0])
        if progress.aborted:
            return names
        due = not decisions or progress.dropped or progress.completed == 8
        if due and not progress.reason and not begins <= tick <= ends:
            if decisions == DECISIONS:
                rig.stop()
                return names | {"stopped"}
            rig.start = rig.start if decisions else rig.vehicle.pose
            rig.send(CONTROLS[rig.random.choice(6, 8, p=[0.3, 0.58, 0.03, 0.03, 0.03, 0.03])], latency=0.1)
            decisions += 1
        rig.tick()
    raise AssertionError(f"mission {rig.missions} hangs: {rig.progress}")


def test_200_missions_with_random_faults_end_safely_in_flat_memory():
    rig = SoakRig(Vehicle(wind=(0.5, 0.3, 0)), noise=0.03, **LIMITS)
    rig.log = deque(maxlen=1)
    names, blocks = Counter(), []
    for mission in range(MISSIONS):
        rig.heal()
        rig.run(0.1)
        rig.until(lambda: np.linalg.norm(rig.vehicle.velocity) < 0.7)
        names.update(fly_with_a_fault(rig, FAULTS[rig.random.integers(len(FAULTS))]))
        rig.start = None
        if mission in (MISSIONS // 2, MISSIONS - 1):
            rig.heal()
            rig.run(11)  # the pose history is full
            gc.collect()
            blocks.append(sys.getallocatedblocks())

    assert blocks[1] - blocks[0] < 100  # under one object a mission
    assert names["stopped"] > 40
    assert set(names) >= {
        *("pose_silent", "pose_late", "pose_invalid", "pose_frozen", "pose_frame", "pose_jump", "pose_lost"),
        *("clock_jump", "policy_silent", "bad_chunk", "foreign_chunk", "depth_silent", "obstacle"),
        *("not_following", "disabled", "fence", "altitude"),
    }
