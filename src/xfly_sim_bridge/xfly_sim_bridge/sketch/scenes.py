"""A sketch scene is made for one flight: a start above the origin, a camera, a landmark and other things.

The name `sketch_<key>` fixes all of it. Heights are above the sloping ground.
"""

import functools
import math
import re
from typing import Any

import numpy as np
from numpy.random import choice, normal, random, uniform

from xfly_core.compiled import cached_njit
from xfly_core.errors import InputError
from xfly_sim_bridge.sketch.boxes import THING, meet
from xfly_sim_bridge.sketch.likeness import LOOKALIKES, STYLE, draw_likenesses

THINGS = 48  # the first is the landmark, or a plain thing where the landmark is absent
SCENE = np.dtype(
    [
        *((name, "f4") for name in ("height", "yaw", "aspect", "fov", "pitch", "wobble")),
        *((name, "f4") for name in ("slope_x", "slope_y", "absent")),
        ("key", "u4"),
        ("style", STYLE),
        ("things", THING, (THINGS,)),
    ]
)
ABSENT_SHARE = 0.2
REACH = 240.0  # metres from the start, within which things stand

FLAT, BUILDING, SMALL, TOWER, MAST, HILL, HALL = range(7)
# Of each kind: the least and most length, and height, in metres.
SIZES = np.array(
    [
        (15, 130, 0.1, 1),
        (12, 150, 4, 30),
        (4, 12, 2, 10),
        (10, 60, 28, 85),
        (1, 5, 25, 80),
        (80, 220, 20, 110),
        (60, 190, 8, 26),
    ]
)
LANDMARK_KINDS = np.array([FLAT] * 6 + [BUILDING] * 7 + [HALL] * 3 + [SMALL] + [TOWER] * 2 + [MAST] * 2)
LOW_KINDS = np.array([FLAT] * 3 + [BUILDING] * 5 + [SMALL] * 2)
TALL_KINDS = np.array([TOWER] * 6 + [MAST] * 2 + [HILL] * 2)


@functools.lru_cache(maxsize=2**16)
def load_scene(name: str) -> np.ndarray:
    """One record of `SCENE`, in an array of length 1."""
    named = re.fullmatch(r"sketch_(\d{1,10})", name)
    if not named:
        raise InputError(f"unknown scene {name!r}: the sketch world takes sketch_<number>")
    scene = np.zeros(1, SCENE)
    _generate(scene, int(named[1]) % 2**32)
    return scene


@cached_njit()
def _generate(records: np.ndarray, key: int) -> None:
    np.random.seed(key)
    scene = records[0]
    scene.key = key
    scene.absent = random() < ABSENT_SHARE
    scene.yaw = uniform(-math.pi, math.pi)
    scene.wobble = 5 * random() ** 3  # degrees of tilt that the policy is not told of
    steepness = 0.25 * random() ** 3
    scene.slope_x, scene.slope_y = steepness * uniform(-1, 1), steepness * uniform(-1, 1)
    _draw_camera(scene)
    for _ in range(100):
        _place_landmark(scene)
        if _shows_from_start(scene):
            break
    tall_share = 0.25 * random() ** 3
    for index in range(1, THINGS):
        share = 0.15 if index < LOOKALIKES else tall_share
        _place_thing(scene, scene.things[index], share, in_the_way=index == LOOKALIKES and random() < 0.3)
    draw_likenesses(scene.style, scene.things, scene.absent > 0)


@cached_njit()
def _draw_camera(scene: Any) -> None:
    if random() < 0.4:  # the commonest
        scene.aspect, scene.fov = 1.0, 90.0
        scene.pitch = 0.0 if random() < 0.6 else -30.0
    else:
        scene.aspect, scene.fov = choice(np.array([1, 4 / 3, 16 / 9])), uniform(55, 120)
        scene.pitch = 0.0 if random() < 0.25 else uniform(-45, 0)


@cached_njit()
def _shape(thing: Any, kind: int) -> None:
    shortest, longest, lowest, highest = SIZES[kind]
    thing.half_length = shortest * (longest / shortest) ** random() / 2
    thing.half_width = thing.half_length * uniform(0.35, 1)
    thing.top = lowest * (highest / lowest) ** random()
    angle = uniform(0, math.pi)
    thing.cos, thing.sin = math.cos(angle), math.sin(angle)
    thing.grain = random()
    grey, tint = uniform(0.2, 0.8), 0.2 * random() ** 2
    thing.red, thing.green, thing.blue = normal(grey, tint), normal(grey, tint / 2), normal(grey, tint)


@cached_njit()
def _place_landmark(scene: Any) -> None:
    landmark = scene.things[0]
    _shape(landmark, choice(LANDMARK_KINDS))
    usual = random() < 0.7
    scene.height = uniform(25, 60) if usual else uniform(12, 75)
    metres = landmark.half_length + (uniform(55, 150) if usual else uniform(22, 165))
    half_fov = math.radians(scene.fov) / 2
    off_nose = uniform(-half_fov, half_fov) if random() < 0.5 else uniform(-math.pi, math.pi)
    landmark.x, landmark.y = metres * math.cos(scene.yaw + off_nose), metres * math.sin(scene.yaw + off_nose)


@cached_njit()
def _shows_from_start(scene: Any) -> bool:
    """Whether some of the landmark is between the frame's top and bottom, once the camera faces it."""
    landmark = scene.things[0]
    metres = math.hypot(landmark.x, landmark.y)
    below = scene.height - scene.slope_x * landmark.x - scene.slope_y * landmark.y
    top = math.degrees(math.atan2(landmark.top - below, metres + landmark.half_width / 2))
    foot = math.degrees(math.atan2(-below, metres - landmark.half_width / 2))
    half_frame = math.degrees(math.atan(math.tan(math.radians(scene.fov) / 2) / scene.aspect))
    return below > 12 and top > scene.pitch - half_frame + 1 and foot < scene.pitch + half_frame - 1


@cached_njit()
def _place_thing(scene: Any, thing: Any, tall_share: float, in_the_way: bool) -> None:
    landmark = scene.things[0]
    while True:
        _shape(thing, choice(TALL_KINDS if in_the_way or random() < tall_share else LOW_KINDS))
        if in_the_way:
            along, aside = uniform(0.25, 0.8), normal(0, thing.half_length + 2)
            aside /= math.hypot(landmark.x, landmark.y)
            thing.x, thing.y = (
                along * landmark.x - aside * landmark.y,
                along * landmark.y + aside * landmark.x,
            )
        else:
            metres, bearing = REACH * random() ** 0.6, uniform(-math.pi, math.pi)
            thing.x, thing.y = metres * math.cos(bearing), metres * math.sin(bearing)
        if _fits(scene, thing):
            return
        in_the_way = in_the_way and random() < 0.9


@cached_njit()
def _fits(scene: Any, thing: Any) -> bool:
    """It stands clear of the start and of the landmark, and leaves some of the landmark in sight."""
    landmark, reach = scene.things[0], math.hypot(thing.half_length, thing.half_width)
    if thing.top > scene.height - 8 and math.hypot(thing.x, thing.y) < reach + 15:
        return False
    if math.hypot(thing.x - landmark.x, thing.y - landmark.y) < 0.8 * (reach + landmark.half_length):
        return False
    eye, sideways = (0.0, 0.0, 1.0 * scene.height), landmark.half_width / math.hypot(landmark.x, landmark.y)
    hidden = 0
    for side in range(-1, 2):
        aside = side * sideways
        ray = landmark.x - aside * landmark.y, landmark.y + aside * landmark.x, landmark.top - eye[2]
        hidden += meet(thing, eye, ray, 0.0) < 1
    return hidden < 2
