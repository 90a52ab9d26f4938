import numpy as np
import pytest
import shapely

from xfly_sim_bridge.embedded.city import appearance
from xfly_sim_bridge.embedded.city.cities import load_scene
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator

SEGMENTS = {
    "stops 1.1 m short of a wall": ((150, 100, 5), (198.9, 100, 5), False),
    "stops 0.9 m short of a wall": ((150, 100, 5), (199.1, 100, 5), True),
    "passes right through": ((0, 100, 5), (399, 100, 5), True),
    "clears a corner by 1.06 m": ((194.25, 94.25, 5), (204.25, 84.25, 5), False),
    "clips a corner at 0.92 m": ((194.35, 94.35, 5), (204.35, 84.35, 5), True),
    "clears a roof": ((150, 100, 14.1), (250, 100, 14.1), False),
    "scrapes a roof": ((150, 100, 13.9), (250, 100, 13.9), True),
    "descends onto a roof": ((210, 100, 30), (210, 100, 13.5), True),
    "climbs just in time": ((190, 100, 5.2), (210, 100, 25.2), False),
    "climbs too late": ((190, 100, 3), (210, 100, 23), True),
    "hovers inside": ((210, 100, 5), (210, 100, 5), True),
    "descends into a courtyard": ((130, 230, 30), (130, 230, 1.1), False),
    "leaves a courtyard by its wall": ((130, 230, 5), (145, 230, 5), True),
    "touches the ground": ((50, 50, 5), (50, 50, 0.9), True),
    "meets a tree": ((290, 300, 4), (310, 300, 4), True),
    "clears a tree": ((290, 300, 10), (310, 300, 10), False),
    "flies beyond the map": ((-1e12, -50, 5), (1e12, -50, 5), False),
    "is not a number": ((50, 50, 5), (np.nan, 50, 5), True),
}


@pytest.mark.parametrize("case", SEGMENTS)
def test_a_segment_that(yard, case):
    start, end, expected = SEGMENTS[case]
    assert yard.collides(["yard"], np.array([[start, end, start]], float)).tolist() == [[expected] * 2]


def test_an_antenna_is_an_obstacle():
    scene = load_scene("city_grid_1")
    building = np.argmax(scene.height * (scene.roof == appearance.ANTENNA))
    (x, y), top = scene.centre[building], scene.height[building]
    paths = np.array([[(x - 6, y, top + rise), (x + 6, y, top + rise)] for rise in (18, 23)])
    assert EmbeddedSimulator().collides([scene.name] * 2, paths).tolist() == [[True], [False]]


def test_level_segments_in_mixed_cities_agree_with_shapely():
    random, names = np.random.default_rng(0), ["city_skewed_1", "city_radial_1"]
    starts = random.uniform((300, 300, 10), (2000, 2000, 12), (600, 1, 3))  # over trees, under features
    paths = np.hstack([starts, starts + random.uniform(-25, 25, (600, 1, 3)) * (1, 1, 0)])
    hits = EmbeddedSimulator().collides(names * 300, paths)[:, 0]
    for offset, scene in enumerate(map(load_scene, names)):
        walls = np.split(scene.footprints.walls.reshape(-1, 2, 2), scene.footprints.first[1:-1])
        shapes = shapely.build_area([shapely.multilinestrings(own) for own in walls])
        for path, hit in zip(paths[offset::2], hits[offset::2], strict=True):
            high = shapes[scene.height + 1 > path[0, 2]]
            assert hit == shapely.dwithin(shapely.LineString(path[:, :2]), high, 1).any()
    assert 0.2 < hits.mean() < 0.8
