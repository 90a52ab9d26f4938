"""The mission's machine and the follower around one vehicle, without ROS. One clock serves as both."""

from collections import deque
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np

from policy.follower.rig import Rig
from policy.ros.scripted import Straight
from xfly_core.geometry import distance
from xfly_core.missions import SECOND, Status
from xfly_core.reasons import Reason
from xfly_policy.follower.follower import Follower
from xfly_policy.follower.senses import FollowerSenses
from xfly_policy.mission.control import MissionControl
from xfly_policy.mission.senses import MissionSenses
from xfly_policy.mission.settings import DriverSettings


def image(stamp):
    """Unlike the one before it."""
    time = SimpleNamespace(sec=stamp // SECOND, nanosec=stamp % SECOND)
    header, data = SimpleNamespace(stamp=time, frame_id="camera"), bytes([stamp // 20_000_000 % 251] * 12)
    return SimpleNamespace(
        header=header, width=2, height=2, step=6, encoding="rgb8", is_bigendian=0, data=data
    )


class Crew(Rig):
    control = None

    def __init__(self, decider=None, loaded=True, driver=None, **settings):
        self.decider = decider or Straight()
        self.driver_settings = DriverSettings(**{"camera_fov": 90.0, **(driver or {})})
        self.camera_period = self.pose_period = 0.0  # seconds; None for silence
        self.decision_time = 0.1
        self.hung = False  # the policy's process does not run, and its messages queue
        self.statuses, self.chunks = [], []
        self._sent = {}
        super().__init__(**settings)
        self.send_pose = self._send_pose
        self.restart_policy(loaded)
        self.run(0.5)

    @property
    def status(self):
        return self.statuses[-1][0] if self.statuses else Status()

    @property
    def outcome(self):
        return self.status.state, self.status.reason.name

    def restart_policy(self, loaded=True):
        self.eyes = MissionSenses(self.driver_settings, "/pose", "/camera/image_raw", "/camera/depth")
        self.control = MissionControl(self.driver_settings, "policy", self.eyes, self, lambda: self.now)
        self._jobs, self._instructions, self._inputs = deque(), deque(), deque(maxlen=50)
        self.hung = False
        if loaded:
            self.load()

    def restart_follower(self):
        self.senses = FollowerSenses(self.settings, "/pose", "/camera/depth")
        self.follower = Follower(self.settings, self.senses, wall=lambda: self.now)
        self.follower.enable(False)
        if self.statuses:  # it is latched
            self.follower.add_status(*self.statuses[-1])

    def load(self):
        self.control.activate(self.decider)

    def publish(self, text):
        """On xfly/instruction."""
        asked = self.now + 1
        self.follower.add_instruction(text, asked)
        self._instructions.append(lambda: self.control.instruct(text, asked))
        self.tick()

    def request(self, text):
        asked = self.now + 1
        self.follower.add_instruction(text, asked, str(asked))
        self._instructions.append(lambda: self.control.start(text, asked, str(asked)))
        self.tick()

    def abort(self):
        self.follower.cancel(Reason("abort", "xfly/abort was called"))
        self.tick()

    def under_way(self, text="Go"):
        self.publish(text)
        self.until(lambda: np.linalg.norm(self.vehicle.velocity) > 4)
        return self

    def pilot(self, sticks, seconds):
        """Take over, fly, come to rest and hand back."""
        self.vehicle.sticks = sticks
        self.run(seconds)
        self.vehicle.sticks = (0, 0, 0)
        self.run(1.5)
        self.vehicle.sticks = None

    def metres_in(self, seconds):
        start = self.vehicle.pose
        self.run(seconds)
        return distance(self.vehicle.pose, start)

    def tick(self):
        self.beating = bool(self.control and self.control.decider and not self.hung)
        super().tick()
        if self.control is None:
            return
        now, progress = self.now, self.progress
        if self._due("image", self.camera_period, 0.1):
            self._inputs.append(lambda: self.eyes.add_image(image(now), self.now))
        self._inputs.append(lambda: self.control.add_progress(progress, now))
        if self.hung:
            return
        for queue in (self._instructions, self._inputs):
            while queue:
                queue.popleft()()
        while self._jobs and self._jobs[0][0] <= now:
            self._finish(*self._jobs.popleft()[1:])
        self.control.update(now)

    def submit(self, work):
        begins = self._jobs[-1][0] if self._jobs else self.now
        self._jobs.append((begins + self.decision_time * SECOND, work, Future()))
        return self._jobs[-1][2]

    def send_status(self, status):
        self.statuses.append((status, self.now))
        self.follower.add_status(status, self.now)

    def send_chunk(self, chunk, stop_probability):
        self.chunks.append(chunk)
        self.follower.add_chunk(chunk)

    def _finish(self, work, job):
        if job.set_running_or_notify_cancel():
            try:
                job.set_result(work())
            except Exception as error:
                job.set_exception(error)

    def _send_pose(self):
        if self._due("pose", self.pose_period, 0.04):
            now, state = self.now, np.array([*self.vehicle.pose, 0, 0])
            self.follower.add_pose(now, "map", state, now)
            self._inputs.append(lambda: self.eyes.add_pose(now, "map", state, self.now))

    def _due(self, name, period, usual):
        due = period is not None and self.now - self._sent.get(name, 0) >= (period or usual) * SECOND
        if due:
            self._sent[name] = self.now
        return due
