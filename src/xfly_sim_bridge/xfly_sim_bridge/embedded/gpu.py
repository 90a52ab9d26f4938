"""Draws views on CUDA, straight into torch tensors, without ever waiting for the GPU."""

from typing import Any

import numpy as np
import torch
from numba import cuda
from numpy import float32 as f32
from numpy import uint32

from xfly_sim_bridge.embedded.renderer import Arrays, pixel
from xfly_sim_bridge.embedded.views import VIEW

TILE = (8, 16)  # columns and rows of a block; a warp's 8 x 4 rays mostly meet the same things
MOST_VIEWS = 65535  # in one launch


def kernel(
    cells: Any, solids: Any, walls: Any, texels: Any, views: Any, rgb: Any, depth: Any, building: Any
) -> None:
    column, row = cuda.grid(2)
    index, row, column = uint32(cuda.blockIdx.z), uint32(row), uint32(column)
    if row < depth.shape[1] and column < depth.shape[2]:
        red, green, blue, depth[index, row, column], building[index, row, column] = pixel(
            Arrays(cells, solids, walls, texels), views[index], f32(row), f32(column)
        )
        rgb[index, row, column, 0], rgb[index, row, column, 1], rgb[index, row, column, 2] = red, green, blue


_draw = cuda.jit(fastmath=True)(kernel)


class Gpu:
    def __init__(self, device: str) -> None:
        self.device = torch.empty(0, device=device).device  # "cuda" becomes "cuda:N"
        self.arrays: list[Any] = []

    def hold(self, arrays: Arrays) -> None:
        with cuda.gpus[self.device.index]:
            self.arrays = [_lend(self._upload(array), array.shape, array.dtype) for array in arrays]
        torch.cuda.synchronize(self.device)  # so that any stream may read them

    def draw(self, views: np.ndarray, width: int, height: int) -> tuple[Any, Any, Any]:
        shape = (len(views), height, width)
        rgb = torch.empty((*shape, 3), dtype=torch.uint8, device=self.device)
        depth = torch.empty(shape, dtype=torch.float32, device=self.device)
        building = torch.empty(shape, dtype=torch.int32, device=self.device)
        with cuda.gpus[self.device.index]:
            stream = cuda.external_stream(torch.cuda.current_stream(self.device).cuda_stream)
            for start in range(0, len(views), MOST_VIEWS):
                some = slice(start, start + MOST_VIEWS)
                records = _lend(self._upload(views[some]), views[some].shape, VIEW)
                images = [
                    _lend(image[some], image[some].shape, np.dtype(kind))
                    for image, kind in ((rgb, "u1"), (depth, "f4"), (building, "i4"))
                ]
                blocks = -(-width // TILE[0]), -(-height // TILE[1]), len(records)
                _draw[blocks, TILE, stream](*self.arrays, records, *images)
        return rgb, depth, building

    def _upload(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array.view(np.uint8)).pin_memory().to(self.device, non_blocking=True)


def _lend(tensor: torch.Tensor, shape: tuple[int, ...], dtype: np.dtype) -> Any:
    """A tensor's memory as a Numba device array."""
    interface = {"shape": tuple(shape), "typestr": dtype, "data": (tensor.data_ptr(), False), "version": 3}
    return cuda.from_cuda_array_interface(interface, owner=tensor, sync=False)
