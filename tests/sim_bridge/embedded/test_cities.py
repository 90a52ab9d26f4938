import zlib

import numpy as np
import pytest
import shapely

from xfly_core.errors import InputError
from xfly_sim_bridge.embedded.city import appearance, ground
from xfly_sim_bridge.embedded.city.cities import load_scene
from xfly_sim_bridge.embedded.city.streets import PLANS

PINNED = {"grid": 1983841699, "skewed": 3822693609, "warped": 643199962, "radial": 3274414378}


@pytest.mark.parametrize("plan", PLANS)
def test_a_name_is_the_same_city_everywhere(plan):
    scene = load_scene(f"city_{plan}_1")
    numbers = [scene.footprints.walls.ravel(), scene.height, scene.colour, scene.facade, scene.roof]
    assert zlib.crc32(np.concatenate(numbers).astype("<f4").tobytes()) == PINNED[plan]


@pytest.mark.parametrize("seed", [2, 3])
@pytest.mark.parametrize("plan", PLANS)
def test_a_city_is_large_varied_and_orderly(plan, seed):
    scene = load_scene(f"city_{plan}_{seed}")
    walls, first = scene.footprints
    assert np.ptp(walls[:, :2], axis=0).min() > 2000
    assert walls.min() > 0 and walls.max() < min(scene.extent)
    vocabulary = appearance.COLOURS, appearance.FACADES, appearance.ROOFS, appearance.SIZES
    for values, names in zip((scene.colour, scene.facade, scene.roof, scene.size), vocabulary, strict=True):
        assert np.bincount(values, minlength=len(names)).min() > 20
    assert all((scene.ground[layer] < 0).mean() > 0.01 for layer in ("road", "grass", "water"))

    each = np.split(walls.reshape(-1, 2, 2), first[1:-1])
    shapes = shapely.build_area([shapely.multilinestrings(own) for own in each])
    assert shapely.contains_xy(shapes, scene.centre).all()
    assert shapely.get_num_interior_rings(shapes).any()
    one, other = shapely.STRtree(shapes).query(shapes, "intersects")
    assert (one == other).all()
    lookup_error = ground.TEXEL_SIZE / 2**0.5
    assert ground.distance_at(scene.ground["road"], walls[:, :2]).min() > -lookup_error
    assert ground.distance_at(scene.ground["water"], scene.centre).min() > 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("city_hexagons_1", "unknown scene"),
        ("env_airsim_16", "unknown scene"),
        ("osm_a_0123", "needs --scene"),
    ],
)
def test_an_unknown_name_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        load_scene(name)
