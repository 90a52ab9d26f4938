"""The bridge as only a camera, which renders at the pose of an autopilot in software-in-the-loop.

The scene is laid around the vehicle: where the autopilot is first handed over is the task's start.
"""

from dataclasses import replace

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped

from xfly_core.errors import InputError
from xfly_core.frames import read_state
from xfly_core.geometry import poses_after, relative
from xfly_core.message_values import read_autopilot, read_progress, stamp_of
from xfly_core.ros import topics
from xfly_core.ros.nodes import run
from xfly_sim_bridge.ros.stage import StageNode

CALLED_OFF = ("abort", "cancelled")


class CameraNode(StageNode):
    def __init__(self) -> None:
        super().__init__(topics.SCENE_POSE)
        self.announcement = self.world.instruction or self.announcement
        self._handed_over = self._obeying = False
        self.place(self.task.start)
        newest_pose = replace(topics.POSE, depth=1)  # more would queue up behind a slow frame
        self._pose_topic = newest_pose.subscribe(self, self._on_pose).topic_name
        topics.PROGRESS.subscribe(self, self._on_progress)
        self._autopilot_topic = topics.AUTOPILOT.subscribe(self, self._on_autopilot).topic_name

    def place(self, pose: np.ndarray) -> None:
        """The vehicle is the autopilot's, so the scene moves."""
        self._pose = self._start = pose
        self._origin: np.ndarray | None = None  # the autopilot's pose at that start

    def _on_pose(self, message: PoseStamped) -> None:
        try:
            state, _ = read_state(message, self._pose_topic)
        except InputError:
            return  # the follower reports it
        if self._origin is None or not self._handed_over:
            self._origin = state[:4]
        before = self._pose
        self._pose = poses_after(self._start, relative(self._origin, state[None, :4]))[0]
        self.hits(before, self._pose)
        pitch, roll = state[4:]
        self.sensors.publish_pose(self._pose, pitch, roll, stamp_of(message))
        self.sensors.publish_camera(self.scene, self._pose, pitch, roll, stamp_of(message))

    def _on_autopilot(self, message: DiagnosticArray) -> None:
        self._obeying = not read_autopilot(message).reason

    def _on_progress(self, message: DiagnosticArray) -> None:
        progress = read_progress(message)
        if progress.canceller.name in CALLED_OFF:
            self.announcement = ""
        # A follower that has just started may have a pose, and not yet the link's word.
        obeying = self._obeying or not self.count_publishers(self._autopilot_topic)
        can_fly = obeying and not progress.reason and self._origin is not None
        self._handed_over |= can_fly
        if can_fly and self.announcement and self.status.reason.name == "idle":
            self.announce(age=0.0)  # handing over is what asks for it


def main() -> int:
    return run(CameraNode)


if __name__ == "__main__":
    raise SystemExit(main())
