import subprocess
import sys

import numpy as np
import pytest
import shapely

from xfly_sim_bridge.embedded.city import appearance
from xfly_sim_bridge.embedded.city.cities import load_scene
from xfly_sim_bridge.embedded.city.outlines import signed_distance
from xfly_sim_bridge.embedded.maps import top_down
from xfly_sim_bridge.embedded.osm.tags import colour_of
from xfly_sim_bridge.embedded.render.raycast import first_hit
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator

CITY = "city_warped_1"
FACING_RED = (150, 100, 5, 0)  # 50 m west of the yard's building 0


def span(mask):
    """The first and last row, then the first and last column."""
    rows, columns = np.nonzero(mask)
    return rows.min(), rows.max(), columns.min(), columns.max()


def poses_over(count, low=22, high=60):
    return np.random.default_rng(0).uniform((400, 400, low, -np.pi), (1900, 1900, high, np.pi), (count, 4))


def test_a_wall_projects_where_a_pinhole_puts_it(yard, views):
    frames = yard.render(views("yard", FACING_RED, size=(200, 200)))
    wall = frames.building[0] == 0
    # 2 pixels a metre at 50 m: 8 m above the eye, 5 below, and 10 each side.
    assert span(wall) == (84, 109, 80, 119)
    np.testing.assert_allclose(frames.depth[0][wall], 50, rtol=1e-5)
    assert frames.depth[0, 199, 0] == pytest.approx(5 / 0.995, rel=1e-5)
    assert np.isposinf(frames.depth[0, 0]).all()
    red, green, blue = frames.rgb[0][wall].mean(axis=0)
    assert red > 1.5 * max(green, blue)
    assert (frames.rgb.dtype, frames.depth.dtype, frames.building.dtype) == (np.uint8, np.float32, np.int32)


@pytest.mark.parametrize(
    ("camera", "expected"),
    [
        ({"size": (200, 100)}, (34, 59, 80, 119)),
        ({"size": (200, 200), "aspect": 2.0}, (68, 119, 80, 119)),
        ({"size": (200, 200), "fov": 2 * np.degrees(np.arctan(0.5))}, (68, 119, 60, 139)),
    ],
)
def test_size_aspect_and_field_of_view(yard, views, camera, expected):
    assert span(yard.render(views("yard", FACING_RED, **camera)).building[0] == 0) == expected


def test_signs_of_yaw_pitch_and_roll(yard, views):
    turned_left = yard.render(views("yard", (150, 100, 5, np.arctan(0.6))))
    assert turned_left.building[0, 50, 80] == 0
    looking_down = yard.render(views("yard", (20, 20, 10, 0), pitch=-30.0))
    assert looking_down.depth[0, 50, 50] == pytest.approx(20, rel=1e-5)
    right_side_down = np.isfinite(yard.render(views("yard", (20, 20, 10, np.pi), roll=30.0)).depth[0])
    assert right_side_down[30, 100] and not right_side_down[70, 0]


def test_straight_down_onto_a_roof_a_courtyard_and_a_tree(yard, views):
    frames = yard.render(
        views("yard", [(110, 230, 50, 0), (130, 230, 50, 0), (300, 300, 50, 0)], pitch=-90.0)
    )
    assert frames.building[:, 50, 50].tolist() == [1, -1, -1]
    assert frames.depth[:2, 50, 50] == pytest.approx([38, 50])
    assert 41 < frames.depth[2, 50, 50] < 45


def test_from_a_courtyard_and_from_beyond_the_map(yard, views):
    frames = yard.render(views("yard", [(133, 230, 5, 0), (-100, 100, 5, 0)]))
    assert frames.building[:, 50, 50].tolist() == [1, 0]
    assert frames.depth[:, 50, 50] == pytest.approx([7, 300])


def test_a_pose_that_is_not_finite_fails_alone(yard, views):
    frames = yard.render(views("yard", [(np.nan, 0, 5, 0), FACING_RED, (0, 0, 5, np.inf), (1e30, 0, 5, 3)]))
    assert frames.failed.tolist() == [True, False, True, False]
    assert frames.building[1, 50, 50] == 0


def test_a_mixed_batch_equals_its_views_drawn_alone(views):
    scenes, poses = ["city_grid_1", CITY, "city_radial_1", CITY], poses_over(4)
    together = EmbeddedSimulator().render(views(scenes, poses, light=np.arange(4)))
    for index, scene in enumerate(scenes):
        alone = EmbeddedSimulator().render(views(scene, poses[index], light=index))
        np.testing.assert_array_equal(together.rgb[index], alone.rgb[0])
        np.testing.assert_array_equal(together.building[index], alone.building[0])


def test_light_changes_colours_only(views):
    frames = EmbeddedSimulator().render(
        views(CITY, [(1000, 1000, 150, 0)] * 2, light=np.array([1, -(2**62)]))
    )
    np.testing.assert_array_equal(frames.depth[0], frames.depth[1])
    assert np.abs(frames.rgb[0].astype(int) - frames.rgb[1]).mean() > 1


def test_level_rays_agree_with_shapely():
    scene = load_scene(CITY)
    walls, first = scene.footprints
    lines = shapely.linestrings(walls.reshape(-1, 2, 2))
    owner = np.repeat(np.arange(len(scene.height)), np.diff(first))
    compared = 0
    for x, y, z, yaw in poses_over(300, 9, 13):  # over the trees and under every roof feature
        cos, sin = np.cos(yaw), np.sin(yaw)
        if any(signed_distance(walls[first[b] : first[b + 1]], x, y) < 0 for b in near(scene, x, y)):
            continue
        ray = shapely.LineString([(x, y), (x + 300 * cos, y + 300 * sin)])
        crossed = np.flatnonzero((scene.height[owner] > z) & shapely.intersects(ray, lines))
        gaps = shapely.distance(shapely.Point(x, y), shapely.intersection(ray, lines[crossed]))
        if len(crossed):
            expected = owner[crossed[gaps.argmin()]], gaps.min()
            assert first_hit(scene.geometry, x, y, z, cos, sin, 0.0, 300.0) == pytest.approx(
                expected, abs=0.02
            )
            compared += 1
    assert compared > 150


def near(scene, x, y):
    return np.flatnonzero(np.linalg.norm(scene.centre - (x, y), axis=1) < 150)


def test_a_large_frame_shows_what_a_ray_for_each_pixel_would(views):
    simulator, poses = EmbeddedSimulator(), poses_over(4)
    large, small = (
        simulator.render(views(CITY, poses, pitch=-10.0, roll=5.0, size=(side, side))) for side in (1000, 200)
    )
    assert (large.building[:, 2::5, 2::5] == small.building).mean() > 0.9995
    assert np.isclose(large.depth[:, 2::5, 2::5], small.depth, rtol=1e-3).mean() > 0.9995


def test_colours_keep_their_names_in_any_light(views):
    scene, named = load_scene(CITY), []
    frames = EmbeddedSimulator().render(views(CITY, poses_over(80), light=np.arange(80), size=(160, 160)))
    for rgb, depth, building in zip(frames.rgb, frames.depth, frames.building, strict=True):
        for index in np.flatnonzero(np.bincount(building[(building >= 0) & (depth < 150)]) > 300):
            seen = np.minimum(np.median(rgb[building == index], axis=0) / 0.88, 255).astype(np.uint8)
            name = colour_of({"building:colour": f"#{seen.tobytes().hex()}"})  # 0.88 is the mean light
            named.append(name == appearance.COLOURS[scene.colour[index]])
    assert len(named) > 200 and np.mean(named) > 0.9


def test_a_map_has_north_up(yard):
    chart = top_down(yard, "yard", np.array([(100, 100), (200, 200)]), size=100, margin=50)
    assert chart.pixels(np.array([(50, 250, 9), (210, 100, 9)])).tolist() == [[0, 0], [80, 75]]
    red, green, blue = chart.rgb[75, 80]
    assert red > 2 * max(int(green), int(blue))


def test_the_cpu_renderer_needs_neither_torch_nor_shapely():
    code = (
        "import sys; from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator; "
        "EmbeddedSimulator('city_grid_0'); sys.exit('torch' in sys.modules or 'shapely' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_cuda_draws_what_the_cpu_does(views):
    if not pytest.importorskip("numba.cuda").is_available():
        pytest.skip("no CUDA device")
    batch = views([CITY, "city_grid_1"] * 4, poses_over(8), pitch=-10.0, roll=5.0, light=np.arange(8))
    ours, reference = EmbeddedSimulator(device="cuda").render(batch), EmbeddedSimulator().render(batch)
    assert (np.abs(ours.rgb.cpu().numpy().astype(int) - reference.rgb) <= 2).mean() > 0.999
    assert (ours.building.cpu().numpy() == reference.building).mean() > 0.999
