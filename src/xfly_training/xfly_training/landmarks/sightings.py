"""Views of a site, and what each cell of their maps truly shows."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from xfly_core.camera import Camera
from xfly_core.goals import goal_distance, outline_distance
from xfly_core.tasks import Task
from xfly_policy.backbones.map_layout import SIDE
from xfly_policy.sensing.depth import DepthView

APPROACH = (70.0, 40.0, 15.0)  # metres from the outline, in views from the way there
OFF_COURSE = 0.3  # of the field of view: how far the landmark may be from the nose in those
ASPECTS = (1.0, 4 / 3, 16 / 9)
FOVS, PITCHES = (55.0, 120.0), (-45.0, 0.0)  # degrees
SAMPLES = 4  # of depth, along each side of a cell
MARGIN = 1.5  # metres: walls lean out of an outline that was drawn from above
NEAR = 10.0  # metres from an outline: a flight to such a point arrives
HORIZON = 1e5  # metres: where the sky is taken to be


class Truth(NamedTuple):
    """Of one frame, for K outlines."""

    coverage: np.ndarray  # (K, side, side): the share of each cell that shows the landmark
    near: np.ndarray  # (K, side, side) bool: the cell shows some of it, or mostly what lies around it


def poses_along(task: Task, approach: Sequence[float]) -> Iterator[tuple[np.ndarray, bool]]:
    """A look round from the start, then poses that face the landmark from these metres, marked true."""
    assert task.outline is not None
    for quarter in range(4):
        yield task.start + np.array([0, 0, 0, quarter * math.pi / 2]), False
    distances = goal_distance(task, task.poses)
    for metres in approach:
        pose = task.poses[np.abs(distances - metres).argmin()].copy()
        east, north = task.outline.mean(axis=0) - pose[:2]
        pose[3] = math.atan2(north, east)
        yield pose, True


def views_of(task: Task, random: np.random.Generator) -> Iterator[tuple[np.ndarray, Camera]]:
    """Each is through another lens."""
    for pose, approaching in poses_along(task, APPROACH):
        camera = _any_camera(random)
        if approaching:
            pose[3] += OFF_COURSE * math.radians(camera.fov) * random.uniform(-1, 1)
        yield pose, camera


def truth_of(depth: np.ndarray, pose: np.ndarray, camera: Camera, outlines: Sequence[np.ndarray]) -> Truth:
    """From a square depth image, taken at a (4,) pose."""
    samples = SIDE * SAMPLES
    pixels = ((np.arange(samples) + 0.5) * len(depth) / samples).astype(int)
    rows, columns = (grid.ravel() for grid in np.meshgrid(pixels, pixels, indexing="ij"))
    view = DepthView(depth, camera, np.append(pose, [0, 0]))
    points = view.points(rows, columns, np.minimum(depth[rows, columns], HORIZON))
    metres = np.stack([outline_distance(outline, points) for outline in outlines])
    coverage = _share_of_cells(metres <= MARGIN)
    return Truth(coverage, (coverage > 0) | (_share_of_cells(metres <= NEAR) >= 0.5))


def _share_of_cells(samples: np.ndarray) -> np.ndarray:
    return samples.reshape(-1, SIDE, SAMPLES, SIDE, SAMPLES).mean(axis=(2, 4), dtype=np.float32)


def _any_camera(random: np.random.Generator) -> Camera:
    return Camera(float(random.choice(ASPECTS)), random.uniform(*FOVS), random.uniform(*PITCHES))
