"""Times a generated site of 1.7M textured triangles: `python benchmarks/mesh_renderer.py [cpu|cuda]`.

On the CPU it also times Embree's rays alone, if `embreex` is installed. On CUDA it also checks the pixels.
"""

import argparse
import io
import time
from functools import partial
from importlib.util import find_spec

import numpy as np
from PIL import Image
from renderer import seconds

from xfly_sim_bridge.mesh.conversion import build_site
from xfly_sim_bridge.mesh.readers.parts import GREY, Part
from xfly_sim_bridge.mesh.render.views import NOISE, pack
from xfly_sim_bridge.mesh.simulator import MeshSimulator
from xfly_sim_bridge.mesh.site import Site
from xfly_sim_bridge.simulator import Views

SIDE = 630.0  # metres
TILES, CELLS, TEXELS = 9, 103, 1024  # tiles along the site, and cells and texels along a tile
SIZE = 448  # pixels


def generated_site() -> Site:
    """Like a survey: one rough sheet, draped over hills, blocks and tree tops, in tiles with a JPEG each."""
    random, points = np.random.default_rng(0), TILES * CELLS + 1
    y, x = np.mgrid[0 : SIDE : points * 1j, 0 : SIDE : points * 1j]
    z = 6 * np.sin(x / 90) * np.cos(y / 70) + random.normal(0, 0.1, x.shape)
    for row, column, deep, wide, height in random.integers(
        (0, 0, 15, 15, 5), (points, points, 70, 70, 24), (120, 5)
    ):
        z[row : row + deep, column : column + wide] = height + 6
    z += (np.tile(NOISE, (4, 4))[:points, :points] > 0.8) * random.uniform(4, 7, x.shape)

    numbers = np.arange((CELLS + 1) ** 2).reshape(CELLS + 1, -1)
    a, b, c, d = numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    uv = np.stack(np.meshgrid(*[np.linspace(0, 1, CELLS + 1)] * 2), axis=-1).reshape(-1, 2)
    vertices, parts = np.dstack([x, y, z]), []
    for row, column in CELLS * np.mgrid[:TILES, :TILES].reshape(2, -1).T:
        jpeg = io.BytesIO()
        Image.fromarray(random.integers(256, size=(96, 96, 3), dtype=np.uint8)).resize((TEXELS,) * 2).save(
            jpeg, "jpeg"
        )
        tile = vertices[row : row + CELLS + 1, column : column + CELLS + 1].reshape(-1, 3)
        parts.append(Part(tile, faces, GREY, jpeg.getvalue(), uv))
    return build_site("site_generated", parts)


def views_in_flight(site: Site, count: int) -> Views:
    """As the site benchmark flies: half level, and half pitched 30 degrees down."""
    poses = np.random.default_rng(0).uniform(
        (100, 100, 32, -np.pi), (SIDE - 100, SIDE - 100, 60, np.pi), (count, 4)
    )
    numbers = np.arange(count)
    pitch, roll, fov = -30.0 * (numbers % 2), np.zeros(count), np.full(count, 90.0)
    return Views([site.name] * count, poses, pitch, roll, fov, numbers, SIZE, SIZE, 1.0)


def on_cpu(site: Site) -> None:
    simulator, views = MeshSimulator(site), views_in_flight(site, 16)
    singles = [
        Views([site.name], *(array[[row]] for array in list(vars(views).values())[1:6]), SIZE, SIZE, 1.0)
        for row in range(16)
    ]
    print(
        f"a frame at a time: {16 / seconds(lambda: [simulator.render(one) for one in singles]):.0f} frames/s"
    )
    print(f"16 at a time: {16 / seconds(partial(simulator.render, views)):.0f} frames/s")
    paths = views_in_flight(site, 6250).poses[:, None, :3] + np.arange(9)[:, None] * (2, 1, -2)
    print(f"50,000 swept segments: {seconds(lambda: simulator.collides([site.name], paths)) * 1e3:.1f} ms")
    if find_spec("embreex"):
        print(f"Embree, on its one thread, with no colour: {embree_rate(site, views):.0f} frames/s")


def embree_rate(site: Site, views: Views) -> float:
    from embreex import mesh_construction, rtcore_scene

    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, site.mesh.corners.swapaxes(1, 2).reshape(-1, 3, 3))
    rows, columns = np.mgrid[:SIZE, :SIZE].reshape(2, -1, 1).astype(np.float32)
    rays = []
    for view in pack(views, site)[0]:
        eye, corner, right, down = np.array(view.tolist()[:12], np.float32).reshape(4, 3)
        rays.append((np.tile(eye, (SIZE**2, 1)), corner + columns * right + rows * down))
    scene.run(*rays[0])  # builds its tree
    start = time.perf_counter()
    for origins, directions in rays:
        scene.run(origins, directions, output=1)
    return len(rays) / (time.perf_counter() - start)


def on_cuda(site: Site) -> None:
    import torch

    print(torch.cuda.get_device_name())
    simulator = MeshSimulator(site, "cuda")
    for count in (1, 64, 512):
        took = seconds(partial(simulator.render, views_in_flight(site, count)), torch.cuda.synchronize)
        print(f"{count} at a time: {took * 1e3:.2f} ms a call, {count / took:,.0f} frames/s")
    views = views_in_flight(site, 16)
    ours, reference = simulator.render(views), MeshSimulator(site).render(views)
    assert ours.depth is not None and reference.depth is not None
    same = {
        "colour within 2 levels": np.abs(ours.rgb.cpu().numpy().astype(int) - reference.rgb).max(axis=3) <= 2,
        "depth within 0.1%": np.isclose(ours.depth.cpu().numpy(), reference.depth, rtol=1e-3),
    }
    for name, pixels in same.items():
        print(f"as on the CPU, {name}: {pixels.mean():.4%} of pixels")
        assert pixels.mean() > 0.995, f"CUDA and the CPU disagree on {name}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"], nargs="?", default="cpu")
    run = {"cpu": on_cpu, "cuda": on_cuda}[parser.parse_args().device]
    generated = generated_site()
    print(f"{generated.triangles:,} triangles, {len(generated.mesh.texels):,} texels, {SIZE} x {SIZE} pixels")
    run(generated)
