"""A follower, a lagging vehicle and a scripted driver in one loop, without ROS."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from xfly_core.geometry import CHUNK, poses_after, step_lengths
from xfly_core.missions import SECOND, Chunk, Reference, Status
from xfly_core.reasons import Reason
from xfly_policy.autopilot.feed_forward import FeedForward
from xfly_policy.autopilot.frames import Estimate
from xfly_policy.follower.follower import RATE, Follower
from xfly_policy.follower.senses import FollowerSenses
from xfly_policy.follower.settings import FollowerSettings
from xfly_sim_bridge.bridge.px4_controller import DRAG, POSITION_GAIN, YAW_GAIN, Px4Controller
from xfly_sim_bridge.bridge.vehicle import lean

DT = 1 / RATE
START = (10.0, -20.0, 30.0, 0.0)
FORWARD, HOVER = (3.0, 0, 0, 0), (0.0, 0, 0, 0)
UP, DOWN = (0.0, 0, 3, 0), (0.0, 0, -3, 0)
LEFT, RIGHT = (0.0, 0, 0, math.radians(30)), (0.0, 0, 0, math.radians(-30))
STRAIGHT = [FORWARD] * CHUNK
PX4 = {"px4": True}  # sent positions alone, as through MAVROS
PX4_LINK = {"px4": True, "linked": True}  # with feed-forward, as through our own links


@dataclass
class Vehicle:
    """A proportional position loop over a proportional velocity loop, or else the model of PX4."""

    lag: float = 0.4  # seconds: one over the position gain
    response: float = 0.1  # and over the velocity gain
    wind: tuple = (0.0, 0.0, 0.0)  # m/s that the controller does not know of
    pose: np.ndarray = field(default_factory=lambda: np.array(START))
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(3))
    sticks: tuple | None = None  # a pilot's velocity, in place of the setpoints
    px4: bool = False
    linked: bool = False
    drag: float = DRAG
    velocity_bias: tuple = (0.0, 0.0, 0.0)  # of PX4's estimator

    def __post_init__(self):
        self.controller, self.feed_forward, self.time = Px4Controller(self.drag), FeedForward(), 0

    def step(self, setpoint, dt=DT, rates=None):
        """`rates` are the setpoint's (4,) velocity and (3,) acceleration."""
        if self.px4:
            self._step_px4(setpoint, dt, *(rates if self.linked and rates else (np.zeros(4), np.zeros(3))))
            return
        wanted, turn = np.zeros(3), 0.0
        if self.sticks is not None:
            wanted = np.array(self.sticks, float)
        elif setpoint is not None:
            wanted = (setpoint[:3] - self.pose[:3]) / self.lag + self.wind
            turn = math.remainder(setpoint[3] - self.pose[3], math.tau) / 0.35
        push = (wanted - self.velocity) / self.response
        self.velocity = self.velocity + push * (dt * min(1, 6 / max(math.hypot(*push), 1e-9)))
        self.pose = self.pose + np.array([*self.velocity, turn]) * dt

    def _step_px4(self, setpoint, dt, velocity, acceleration):
        wanted, push, turn = np.array(self.sticks or (0, 0, 0), float), np.zeros(3), 0.0
        if self.sticks is None and setpoint is not None:
            sent = self.feed_forward.shape(Reference("", setpoint, velocity, acceleration), self.time)
            wanted, push = (
                POSITION_GAIN * (sent.pose[:3] - self.pose[:3]) + sent.velocity[:3],
                sent.acceleration,
            )
            turn = YAW_GAIN * math.remainder(setpoint[3] - self.pose[3], math.tau) + velocity[3]
        self.controller.step(wanted - self.velocity_bias, push, np.array(self.wind), dt)
        self.velocity = self.controller.velocity
        self.pose = self.pose + np.array([*self.velocity, turn]) * dt
        self.time += round(dt * SECOND)
        if self.linked:
            pitch, roll = lean(self.controller.thrust, self.pose[3])
            estimated = self.velocity + self.velocity_bias
            self.feed_forward.learn(Estimate(self.time, self.pose, pitch, roll, estimated))


class Rig:
    def __init__(self, vehicle=None, noise=0.0, seed=0, **settings):
        self.settings = FollowerSettings(**{"enabled": True, **settings})
        self.senses = FollowerSenses(self.settings, "/pose", "/camera/depth")
        self.now = 100 * SECOND
        self.follower = Follower(self.settings, self.senses, wall=lambda: self.now)
        self.vehicle = vehicle or Vehicle()
        self.random, self.noise = np.random.default_rng(seed), noise
        self.mission, self.missions = "", 0
        self.setpoint = None
        self.beating = True
        self.send_pose = self.true_pose  # replace it to inject a fault
        self.depth = None  # or a function from the vehicle's pose to a depth image
        self.log = deque(maxlen=20_000)  # (setpoint, vehicle's pose, vehicle's speed) of each tick
        self.run(0.1)

    @property
    def progress(self):
        return self.follower.progress

    @property
    def setpoints(self):
        return np.array([row[0] for row in self.log if row[0] is not None])

    @property
    def poses(self):
        return np.array([row[1] for row in self.log])

    def true_pose(self, frame="map", delay=0.0):
        state = np.array([*self.vehicle.pose.tolist(), 0, 0])
        if self.noise:
            state[:4] += self.random.normal(0, self.noise, 4) * (1, 1, 1, 0.1)
        self.follower.add_pose(self.now - round(delay * SECOND), frame, state, self.now)

    def tick(self):
        self.now += SECOND // RATE
        self.vehicle.step(self.setpoint, rates=self.follower._setpoint.rates)
        self.send_pose()
        if self.depth and self.now % (SECOND // 10) == 0:
            self.senses.add_depth(self.now, self.depth(self.vehicle.pose), self.now)
        if self.beating:
            self.follower.add_heartbeat()
        self.setpoint = self.follower.tick(self.now)
        self.log.append((self.setpoint, self.vehicle.pose, math.hypot(*self.vehicle.velocity)))

    def run(self, seconds):
        for _ in range(round(seconds * RATE)):
            self.tick()

    def until(self, condition, limit=40.0):
        """The seconds that pass before a condition holds."""
        for ticks in range(round(limit * RATE)):
            if condition():
                return ticks * DT
            self.tick()
        raise AssertionError(f"still waiting after {limit} s: {self.progress}")

    def say(self, state, reason=""):
        self.follower.add_status(Status(self.mission, "fly", "policy", state, Reason.read(reason)), self.now)

    def begin(self):
        self.missions += 1
        self.mission = f"mission {self.missions}"
        self.say("waiting")
        self.say("flying")
        return self

    def decide(self, controls, latency=0.3):
        """A chunk anchored at the present pose, as it would be `latency` seconds later."""
        stamp, anchor = self.now, self.vehicle.pose
        poses = poses_after(anchor, np.array(controls, float))
        times = np.cumsum(
            np.maximum(step_lengths(np.vstack([anchor, poses])) / self.settings.cruise_speed, 0.1)
        )
        self.run(latency)
        return Chunk(self.mission, stamp, "map", poses, times)

    def send(self, controls, latency=0.3):
        chunk = self.decide(controls, latency)
        self.follower.add_chunk(chunk)
        self.tick()
        return chunk

    def fly(self, controls, latency=0.3, k=CHUNK):
        """Fly k controls. Returns the chunk's poses, and the vehicle's as each control was reported done."""
        chunk, executed = self.send(controls, latency), []
        while len(executed) < k:
            done = len(executed)
            self.until(lambda done=done: self.progress.completed > done or self.progress.reason)
            assert not self.progress.reason
            executed += [self.vehicle.pose] * (self.progress.completed - done)
        return chunk.poses[:k], np.array(executed[:k])

    def stop(self):
        """Decide STOP here; returns the anchor."""
        anchor = self.send([HOVER] * CHUNK).poses[0]
        self.say("stopped")
        return anchor

    def cruise(self):
        """Begin a mission, and return at full speed in its first chunk."""
        self.begin().send(STRAIGHT)
        self.run(2.5)
        return self
