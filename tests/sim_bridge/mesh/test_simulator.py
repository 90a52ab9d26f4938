"""Colour, depth and collisions in a site, against known answers and against brute force."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from numba import njit

from sim_bridge.mesh.yard import GROUND, QUARTERS
from xfly_core.errors import InputError
from xfly_sim_bridge.mesh.conversion import build_site
from xfly_sim_bridge.mesh.layout import DEPTH
from xfly_sim_bridge.mesh.readers.parts import GREY, Part
from xfly_sim_bridge.mesh.render.shading import traced_pixel
from xfly_sim_bridge.mesh.render.views import NOISE, pack
from xfly_sim_bridge.mesh.simulator import MeshSimulator
from xfly_sim_bridge.simulator import Views


def views(site, poses, pitch=0.0, roll=0.0, light=0, size=(65, 65), aspect=1.0):
    each = np.ones(len(poses))
    lights = (light * each).astype(int)
    return Views(
        [site.name] * len(poses),
        np.array(poses, float),
        pitch * each,
        roll * each,
        90 * each,
        lights,
        *size,
        aspect,
    )


@pytest.fixture(scope="module")
def shards():
    """Triangles of all sizes at random, and the site that they make."""
    random = np.random.default_rng(0)
    corners = random.uniform(0, 60, (300, 1, 3)) + random.normal(size=(300, 3, 3)) * random.uniform(
        0.2, 8, (300, 1, 1)
    )
    part = Part(corners.reshape(-1, 3), np.arange(900).reshape(-1, 3), GREY)
    return corners, replace(build_site("site_shards", [part]), floor=-100)


def test_depth_is_along_the_optical_axis_and_the_sky_has_none(site):
    depth = MeshSimulator(site).render(views(site, [(0, 50, GROUND + 10, 0)])).depth[0]
    assert depth[32, 26:39] == pytest.approx(40, abs=1e-3)  # the barn's wall
    assert depth[64] == pytest.approx(10 * 65 / 64, abs=1e-3)  # the field, 45 degrees down
    assert np.isinf(depth[0]).all()


@pytest.mark.parametrize(("roll", "top_left"), [(0, (-1, 1)), (90, (1, 1))])
def test_looking_down_shows_the_texture_the_right_way_round(site, roll, top_left):
    rgb = MeshSimulator(site).render(views(site, [(0, 0, GROUND + 30, np.pi / 2)], -90, roll)).rgb[0]
    assert rgb[5, 5].tolist() == pytest.approx(QUARTERS[top_left], abs=16)


def test_each_view_may_have_its_own_aspect(site):
    both = views(site, [(0, 0, GROUND + 10, 0)] * 2, aspect=np.array([1, 2]))
    assert MeshSimulator(site).render(both).depth[:, 64, 32] == pytest.approx(np.array([10, 20]) * 65 / 64)


def test_the_sky_follows_the_seed_and_a_plain_lies_beyond_the_edge(site):
    outward = views(site, [(199, 0, GROUND + 10, 0)] * 9, light=np.array([0, *range(8)]))
    frames = MeshSimulator(site).render(outward)
    assert (frames.rgb[0] == frames.rgb[1]).all()
    assert len({frame[:30].tobytes() for frame in frames.rgb}) == 8
    assert frames.depth[0, 64, 32] == pytest.approx(10 * 65 / 64)


def test_a_pose_that_is_no_number_fails_alone_and_another_scene_is_refused(site):
    batch = views(site, [(np.nan, 0, 80, 0), (0, 0, 80, 0)])
    assert MeshSimulator(site).render(batch).failed.tolist() == [True, False]
    with pytest.raises(InputError, match="city_grid_0"):
        MeshSimulator(site).render(replace(batch, scenes=["city_grid_0"] * 2))


@njit
def traced(mesh, noise, records, depth):
    stack = np.empty(DEPTH, np.uint32)
    for index, row, column in np.ndindex(depth.shape):
        pixel = traced_pixel(mesh, noise, records[index], np.float32(row), np.float32(column), stack)
        depth[index, row, column] = pixel[3]


@pytest.mark.parametrize("threads", [1, 16])
def test_the_rasteriser_draws_what_the_gpus_rays_find(shards, threads):
    site, random = shards[1], np.random.default_rng(1)
    batch = views(site, random.uniform(0, 60, (8, 4)), *random.uniform(-90, 90, (2, 8)), size=(97, 40))
    simulator, expected = MeshSimulator(site), np.empty((8, 40, 97), np.float32)
    simulator._device.threads = threads
    traced(site.mesh, NOISE, pack(batch, site)[0], expected)
    assert np.isclose(simulator.render(batch).depth, expected, rtol=1e-3).mean() > 0.999


def test_cuda_draws_what_the_cpu_does(site):
    if not pytest.importorskip("numba.cuda").is_available():
        pytest.skip("no CUDA device")
    batch = views(site, [(0, 0, 80, yaw) for yaw in range(6)], -20, 5, np.arange(6))
    ours, reference = MeshSimulator(site, "cuda").render(batch), MeshSimulator(site).render(batch)
    assert (np.abs(ours.rgb.cpu().numpy().astype(int) - reference.rgb) <= 2).mean() > 0.995


@pytest.mark.parametrize(
    ("start", "end", "hit"),
    [
        ((-160, 20, 80), (0, 20, 80), True),  # right through the thin mast
        ((-160, 21.1, 80), (0, 21.1, 80), True),
        ((-160, 21.3, 80), (0, 21.3, 80), False),
        ((50, 50, 70.9), (50, 50, 70.9), True),  # hovering over the barn
        ((50, 50, 71.1), (50, 50, 71.1), False),
        ((900, 0, 60), (900, 0, 50.5), True),  # into the plain
        ((0, 0, 80), (np.nan, 0, 80), True),
    ],
)
def test_the_vehicle_is_a_metre_in_radius(site, start, end, hit):
    assert MeshSimulator(site).collides([site.name], np.array([[start, end]], float)).tolist() == [[hit]]


def test_swept_collisions_agree_with_brute_force(shards):
    corners, site = shards
    random = np.random.default_rng(2)
    paths = random.uniform(0, 60, (100, 1, 3)) + random.uniform(-2, 2, (100, 2, 3))
    gaps = []
    for start, end in paths:
        points = np.linspace(start, end, 30).repeat(len(corners), axis=0)
        nearest = trimesh.triangles.closest_point(np.tile(corners, (30, 1, 1)), points)
        gaps.append(np.linalg.norm(nearest - points, axis=1).min())
    clear_cut = np.abs(np.array(gaps) - 1) > 0.02
    hits = site.blocked(paths, 1)[:, 0]
    assert 10 < hits.sum() < 90
    assert (hits == (np.array(gaps) < 1))[clear_cut].all()
