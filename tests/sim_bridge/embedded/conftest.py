import numpy as np
import pytest

from xfly_sim_bridge.embedded import simulator as embedded
from xfly_sim_bridge.embedded.city import ground
from xfly_sim_bridge.embedded.city.outlines import Outlines, walls_of
from xfly_sim_bridge.embedded.city.scene import build_scene
from xfly_sim_bridge.simulator import Views


def square(west, south, side):
    return np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * side + (west, south)


@pytest.fixture
def yard(monkeypatch):
    """A simulator of the scene "yard", 400 m square, with no roof features.

    Building 0 is red, 13 m high, and covers x 200..220, y 90..110. Building 1 is 12 m high and covers
    x 100..160, y 200..260, around a courtyard at x 120..140, y 220..240. A tree stands at (300, 300).
    """
    random, extent = np.random.RandomState(0), (400.0, 400.0)
    footprints = Outlines.of(
        [walls_of(square(200, 90, 20)), walls_of(square(100, 200, 60), square(120, 220, 20)[::-1])]
    )
    heights, trees, terrain = np.array([13.0, 12.0]), np.array([(300.0, 300.0)]), ground.paved(extent, random)
    scene = build_scene("yard", extent, (5, 20), footprints, heights, terrain, trees, random, [(0, "red")])
    monkeypatch.setattr(embedded, "load_scene", {"yard": scene}.get)
    return embedded.EmbeddedSimulator("yard")


@pytest.fixture
def views():
    def make(scenes, poses, pitch=0.0, roll=0.0, fov=90.0, light=0, size=(101, 101), aspect=None):
        poses = np.array(poses, float).reshape(-1, 4)
        scenes = [scenes] * len(poses) if isinstance(scenes, str) else scenes
        each = (np.broadcast_to(value, len(poses)) for value in (pitch, roll, fov, light))
        return Views(scenes, poses, *each, *size, aspect or size[0] / size[1])

    return make
