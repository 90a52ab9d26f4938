"""What a mission driver publishes for people: `xfly/path` and `xfly/overlay`."""

import numpy as np
from rclpy.node import Node

from xfly_core.ros import topics
from xfly_core.ros.messages import image_message, path_message
from xfly_policy.mission.mission import Mission
from xfly_policy.mission.senses import MissionSenses
from xfly_policy.viz.overlay import draw_chunk


class Display:
    def __init__(self, node: Node, senses: MissionSenses) -> None:
        self._senses = senses
        self._path, self._overlay = topics.PATH.publisher(node), topics.OVERLAY.publisher(node)
        self._path_shown = ("", 0, 0)
        self._image_shown = 0

    def show(self, mission: Mission | None, time: int) -> None:
        """Publish what has changed. The overlay is drawn only while someone watches."""
        if mission and mission.chunk:
            watched = self._path.get_subscription_count() > 0
            state = (mission.id, mission.decisions, len(mission.flown) if watched else 0)
            if state != self._path_shown:
                self._path_shown = state
                self._path.publish(path_message(mission.flown, time, mission.chunk.frame))
        if self._overlay.get_subscription_count() and (view := self._senses.newest_view(self._image_shown)):
            self._image_shown = view.stamp
            points, completed = view.pose[None], 0
            if mission and mission.chunk and not mission.stopping:
                points, completed = np.vstack([mission.path[-1], mission.chunk.poses]), mission.completed
            picture = draw_chunk(view.rgb, view.camera, view.pose, points, completed)
            self._overlay.publish(image_message(picture, view.stamp, self._senses.image_frame))
