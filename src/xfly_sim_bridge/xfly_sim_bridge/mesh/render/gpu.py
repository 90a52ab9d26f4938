"""Draws views of a site on CUDA, with a ray for each pixel."""

from typing import Any

import numba
from numba import cuda
from numpy import float32 as f32
from numpy import uint32

from xfly_sim_bridge.cuda_renderer import CudaRenderer
from xfly_sim_bridge.mesh.layout import DEPTH, Mesh
from xfly_sim_bridge.mesh.render.shading import traced_pixel
from xfly_sim_bridge.mesh.render.views import NOISE


@cuda.jit(fastmath=True)
def kernel(
    nodes: Any, corners: Any, spheres: Any, skins: Any, levels: Any, texels: Any,
    noise: Any, views: Any, rgb: Any, depth: Any,
) -> None:  # fmt: skip
    column, row = cuda.grid(2)  # type: ignore[call-arg, var-annotated, unused-ignore]
    index, y, x = uint32(cuda.blockIdx.z), uint32(row), uint32(column)
    stack = cuda.local.array(DEPTH, numba.uint32)  # type: ignore[arg-type, call-arg, var-annotated, unused-ignore]
    if row < depth.shape[1] and column < depth.shape[2]:
        mesh = Mesh(nodes, corners, spheres, skins, levels, texels)
        red, green, blue, depth[index, y, x] = traced_pixel(mesh, noise, views[index], f32(y), f32(x), stack)
        rgb[index, y, x, 0], rgb[index, y, x, 1], rgb[index, y, x, 2] = red, green, blue


def gpu_renderer(mesh: Mesh, device: str) -> CudaRenderer:
    renderer = CudaRenderer(device, kernel, layers=["float32"])
    renderer.hold([*mesh, NOISE])
    return renderer
