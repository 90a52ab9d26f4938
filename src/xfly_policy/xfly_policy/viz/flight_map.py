"""The map in a flight's video: the goal, the expert's route, and the path flown so far. North is up."""

import cv2
import numpy as np

from xfly_core.briefing import Briefing
from xfly_core.geometry import SUCCESS_RADIUS
from xfly_core.maps import Map, MapFrame, goal_region
from xfly_policy.viz.overlay import FLOWN, OUTLINE

EXPERT, TEXT = (255, 190, 40), (240, 240, 240)
_BLANK = 70  # grey, where the world has no map
_ARROW = 10  # pixels from the drone to its arrow's corners


class FlightMap:
    """It shows the whole flight, also where that leaves the simulator's map."""

    def __init__(self, briefing: Briefing | None, poses: np.ndarray, size: int) -> None:
        self._poses = poses
        task = briefing.task if briefing and briefing.goal is not None else None
        self.has_route = task is not None
        if task:
            region = goal_region(task, SUCCESS_RADIUS)
            shown = np.vstack([poses[:, :2], task.poses[:, :2], region])
            self._frame = MapFrame.around(shown, size, margin=SUCCESS_RADIUS)
        else:
            self._frame = MapFrame.around(poses, size, margin=3 * SUCCESS_RADIUS)  # to show the landmark

        self._ground = np.full((size, size, 3), _BLANK, np.uint8)
        if briefing and briefing.map:
            self._paste(briefing.map)
        if task:
            _draw_path(self._ground, self._pixels(task.poses), EXPERT)
            cv2.polylines(self._ground, [self._pixels(region)], True, EXPERT, 2, cv2.LINE_AA)
            if task.outline is not None:
                cv2.polylines(self._ground, [self._pixels(task.outline)], True, TEXT, 1, cv2.LINE_AA)

    def at(self, index: int) -> np.ndarray:
        picture, path = self._ground.copy(), self._pixels(self._poses[: index + 1])
        _draw_path(picture, path, FLOWN)
        angles = self._poses[index, 3] + np.radians([0, 140, 220])
        arrow = (path[-1] + _ARROW * np.stack([np.cos(angles), -np.sin(angles)], axis=1)).astype(np.int32)
        cv2.fillConvexPoly(picture, arrow, TEXT, cv2.LINE_AA)
        cv2.polylines(picture, [arrow], True, OUTLINE, 1, cv2.LINE_AA)
        return picture

    def _paste(self, drawn: Map) -> None:
        zoom = drawn.metres_per_pixel / self._frame.metres_per_pixel
        left, top = self._frame.pixels(np.array([drawn.west, drawn.north]))
        placing = np.array([[zoom, 0, left], [0, zoom, top]])
        sides = (self._frame.size,) * 2
        cv2.warpAffine(drawn.rgb, placing, sides, self._ground, borderMode=cv2.BORDER_TRANSPARENT)

    def _pixels(self, positions: np.ndarray) -> np.ndarray:
        return self._frame.pixels(positions).round().astype(np.int32)


def _draw_path(picture: np.ndarray, pixels: np.ndarray, colour: tuple[int, int, int]) -> None:
    cv2.polylines(picture, [pixels], False, OUTLINE, 4, cv2.LINE_AA)
    cv2.polylines(picture, [pixels], False, colour, 2, cv2.LINE_AA)
