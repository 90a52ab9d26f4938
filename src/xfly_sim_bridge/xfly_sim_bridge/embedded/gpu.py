"""Draws views on CUDA, straight into torch tensors, without waiting for the GPU."""

import warnings
from typing import Any

import numpy as np
import torch
from numba import cuda
from numpy import float32 as f32
from numpy import uint32

from xfly_sim_bridge.embedded.renderer import Arrays, look, paint

TILE = (8, 16)  # columns and rows of a block; a warp's 8 x 4 rays mostly meet the same things
MOST_VIEWS = 65535  # in one launch

warnings.filterwarnings("ignore", ".*Grid size .* under-utilization")  # a small image is no mistake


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


class Gpu:
    def __init__(self, device: str) -> None:
        self.device = torch.empty(0, device=device).device  # "cuda" becomes "cuda:N"

    def hold(self, arrays: Arrays) -> None:
        with torch.cuda.device(self.device):
            self.arrays = [self._upload(array) for array in arrays]
            torch.cuda.synchronize()  # so that any stream may read them

    def draw(self, views: np.ndarray, width: int, height: int) -> tuple[Any, Any, Any]:
        shape = (len(views), height, width)
        rgb = torch.empty((*shape, 3), dtype=torch.uint8, device=self.device)
        depth = torch.empty(shape, dtype=torch.float32, device=self.device)
        building = torch.empty(shape, dtype=torch.int32, device=self.device)
        with torch.cuda.device(self.device):
            for start in range(0, len(views), MOST_VIEWS):
                some = slice(start, start + MOST_VIEWS)
                records = self._upload(views[some])
                images = _lend(rgb[some], "u1"), _lend(depth[some], "f4"), _lend(building[some], "i4")
                blocks = -(-width // TILE[0]), -(-height // TILE[1]), len(records)
                stream = cuda.external_stream(torch.cuda.current_stream().cuda_stream)
                kernel[blocks, TILE, stream](*self.arrays, records, *images)
        return rgb, depth, building

    def _upload(self, records: np.ndarray) -> Any:
        staged = torch.from_numpy(records.view(np.uint8)).pin_memory()
        return _lend(staged.to(self.device, non_blocking=True), records.dtype, records.shape)


def _lend(tensor: torch.Tensor, dtype: np.dtype | str, shape: tuple[int, ...] | None = None) -> Any:
    """A tensor's memory as a Numba device array."""
    shape = shape or tuple(tensor.shape)
    interface = {"shape": shape, "typestr": dtype, "data": (tensor.data_ptr(), False), "version": 3}
    return cuda.from_cuda_array_interface(interface, owner=tensor, sync=False)
