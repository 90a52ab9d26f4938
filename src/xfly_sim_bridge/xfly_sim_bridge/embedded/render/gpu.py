"""Draws views of cities on CUDA."""

from typing import Any

from numba import cuda
from numpy import float32 as f32
from numpy import uint32

from xfly_sim_bridge.cuda_renderer import CudaRenderer
from xfly_sim_bridge.embedded.render.renderer import Arrays, look, paint


@cuda.jit(fastmath=True)
def kernel(
    cells: Any, solids: Any, walls: Any, texels: Any, views: Any, rgb: Any, depth: Any, building: Any
) -> None:
    column, row = cuda.grid(2)  # type: ignore[call-arg, var-annotated]
    index, y, x = uint32(cuda.blockIdx.z), uint32(row), uint32(column)
    if row < depth.shape[1] and column < depth.shape[2]:
        arrays, view = Arrays(cells, solids, walls, texels), views[index]
        hit = look(arrays, view, f32(y), f32(x))
        red, green, blue, depth[index, y, x], building[index, y, x] = paint(arrays, view, f32(y), f32(x), hit)
        rgb[index, y, x, 0], rgb[index, y, x, 1], rgb[index, y, x, 2] = red, green, blue


def gpu_renderer(device: str) -> CudaRenderer:
    return CudaRenderer(device, kernel, layers=["float32", "int32"])  # depth, and the building
