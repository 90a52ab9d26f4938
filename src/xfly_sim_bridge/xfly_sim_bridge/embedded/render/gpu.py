"""Draws views on CUDA, straight into torch tensors, without waiting for the GPU."""

import functools
import warnings
from typing import Any

import numpy as np
import torch
from numba import cuda
from numpy import float32 as f32
from numpy import uint32

from xfly_sim_bridge.embedded.render.renderer import Arrays, look, paint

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
            self.held = [self._upload(array) for array in arrays]
            self.arrays = [
                _lend(held.data_ptr(), array.shape, array.dtype)
                for held, array in zip(self.held, arrays, strict=True)
            ]
            torch.cuda.synchronize()  # so that any stream may read them

    def draw(self, views: np.ndarray, width: int, height: int) -> tuple[Any, Any, Any]:
        shape = (len(views), height, width)
        rgb = torch.empty((*shape, 3), dtype=torch.uint8, device=self.device)
        depth = torch.empty(shape, dtype=torch.float32, device=self.device)
        building = torch.empty(shape, dtype=torch.int32, device=self.device)
        with torch.cuda.device(self.device):
            stream = _stream(self.device, torch.cuda.current_stream().cuda_stream)
            for start in range(0, len(views), MOST_VIEWS):
                some = views[start : start + MOST_VIEWS]
                records = self._upload(some)
                images = [
                    _lend(image[start].data_ptr(), (len(some), *image.shape[1:]), dtype)
                    for image, dtype in [(rgb, "u1"), (depth, "f4"), (building, "i4")]
                ]
                blocks = -(-width // TILE[0]), -(-height // TILE[1]), len(some)
                kernel[blocks, TILE, stream](
                    *self.arrays, _lend(records.data_ptr(), some.shape, some.dtype), *images
                )
        return rgb, depth, building

    def _upload(self, records: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(records.view(np.uint8)).pin_memory().to(self.device, non_blocking=True)


# Both are kept, because making them takes longer than a launch, and torch hands out the same addresses again.
@functools.lru_cache(1024)
def _lend(address: int, shape: tuple[int, ...], dtype: np.dtype | str) -> Any:
    """Memory that a tensor owns, as a Numba device array."""
    interface = {"shape": shape, "typestr": dtype, "data": (address, False), "version": 3}
    return cuda.from_cuda_array_interface(interface, sync=False)


@functools.cache
def _stream(device: torch.device, handle: int) -> Any:
    return cuda.external_stream(handle)
