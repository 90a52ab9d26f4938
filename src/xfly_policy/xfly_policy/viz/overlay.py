"""The drone's view with the chunk drawn on it."""

import math

import cv2
import numpy as np

from xfly_core.camera import Camera
from xfly_core.geometry import distance, relative

FLOWN, TO_FLY, OUTLINE = (60, 230, 90), (0, 230, 255), (20, 30, 40)  # RGB: green, cyan, near black
MAX_HEIGHT = 480  # pixels; larger frames are shrunk
# From the camera itself, level flight is one dot and the flown part is behind, so the chunk is drawn as
# a chase camera would see it: this many metres behind the anchor, and above it.
BEHIND, ABOVE = 7.0, 5.0
NEAR = 1.0  # metres


def draw_chunk(
    rgb: np.ndarray, camera: Camera | None, pose: np.ndarray, points: np.ndarray, completed: int
) -> np.ndarray:
    """`points` is (9, 4): the anchor, then the chunk. The first `completed` controls have been flown."""
    height = min(len(rgb), MAX_HEIGHT)
    width = max(round(rgb.shape[1] * height / len(rgb)), 1)
    picture = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
    camera = camera or Camera(aspect=min(max(width / height, 0.1), 10))

    forward, left, up, _ = relative(pose, points).T
    forward, up = forward + BEHIND + distance(pose, points[0]), up - ABOVE
    cos, sin = math.cos(math.radians(camera.pitch)), math.sin(math.radians(camera.pitch))
    depth, up = cos * forward + sin * up, cos * up - sin * forward
    plane = np.stack([left, up], axis=1) / np.maximum(depth, NEAR)[:, None] / camera.half_extent
    pixels = np.clip((1 - plane) * (width, height) / 2, -10_000, 10_000).astype(int).tolist()

    stroke = max(height // 150, 1)
    for index in range(len(points) - 1, 0, -1):  # far to near
        if min(depth[index - 1 : index + 1]) > NEAR:
            colour = FLOWN if index <= completed else TO_FLY
            cv2.line(picture, pixels[index - 1], pixels[index], colour, stroke, cv2.LINE_AA)
            radius = stroke + round(height / 11 / max(depth[index], BEHIND))
            cv2.circle(picture, pixels[index], radius + 1, OUTLINE, -1, cv2.LINE_AA)
            cv2.circle(picture, pixels[index], radius, colour, -1, cv2.LINE_AA)
    return picture
