"""The sketch world's tasks: one a scene."""

import math
from typing import get_args

import numpy as np

from xfly_core.camera import Camera
from xfly_core.geometry import MAX_STEP
from xfly_core.tasks import Split, Task
from xfly_sim_bridge.sketch.scenes import load_scene

INSTRUCTION = "Fly to the landmark."  # the maps already show what it means
SPLITS = get_args(Split)


def sketch_tasks(split: Split, count: int, seed: int) -> list[Task]:
    """No two splits share a scene."""
    draws = np.random.default_rng(seed).integers(2**32 // len(SPLITS), size=count)
    return [sketch_task(f"sketch_{key}") for key in draws * len(SPLITS) + SPLITS.index(split)]


def sketch_task(name: str) -> Task:
    """Its route is only the straight line to the landmark; an expert finds a way that can be flown."""
    scene = load_scene(name)[0]
    x, y, cos, sin, half_length, half_width = scene["things"][0].item()[:6]
    sides = np.array([(cos * half_length, sin * half_length), (-sin * half_width, cos * half_width)])
    outline = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) @ sides + (x, y)
    steps = math.ceil(math.hypot(x, y) / MAX_STEP)
    poses = np.arange(steps + 1)[:, None] / steps * (x, y, 0, 0) + (0, 0, scene["height"], scene["yaw"])
    camera = Camera(float(scene["aspect"]), float(scene["fov"]), float(scene["pitch"]))
    absent = bool(scene["absent"])
    return Task(f"{name}/0", INSTRUCTION, poses, (), camera, None if absent else outline, absent)
