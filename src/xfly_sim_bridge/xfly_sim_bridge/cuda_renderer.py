"""Runs a renderer's kernel on CUDA, straight into torch tensors, without waiting for the GPU."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import cuda

TILE = (8, 16)  # columns and rows of a block; a warp's 8 x 4 rays mostly meet the same things
MOST_VIEWS = 65535  # in one launch

warnings.filterwarnings("ignore", ".*Grid size .* under-utilization")  # a small image is no mistake


class CudaRenderer:
    """The kernel has a thread for each pixel. It takes the held arrays, the views, colour, and each layer."""

    def __init__(self, device: str, kernel: Any, layers: Sequence[str]) -> None:
        """`layers` are the types of the images besides colour, such as "float32" for depth."""
        self.device = torch.empty(0, device=device).device  # "cuda" becomes "cuda:N"
        self.kernel = kernel
        self.types = ["uint8", *layers]

    def hold(self, arrays: Sequence[np.ndarray]) -> None:
        with torch.cuda.device(self.device):
            self.held = [self._upload(array) for array in arrays]
            self.arrays = [
                _lend(held.data_ptr(), array.shape, array.dtype)
                for held, array in zip(self.held, arrays, strict=True)
            ]
            torch.cuda.synchronize()  # so that any stream may read them

    def draw(self, views: np.ndarray, width: int, height: int) -> list[torch.Tensor]:
        shapes = [(height, width, 3)] + [(height, width)] * (len(self.types) - 1)
        images = [
            torch.empty((len(views), *shape), dtype=getattr(torch, kind), device=self.device)
            for shape, kind in zip(shapes, self.types, strict=True)
        ]
        with torch.cuda.device(self.device):
            stream = _stream(self.device, torch.cuda.current_stream().cuda_stream)
            for start in range(0, len(views), MOST_VIEWS):
                some = views[start : start + MOST_VIEWS]
                records = self._upload(some)
                lent = [
                    _lend(image[start].data_ptr(), (len(some), *shape), np.dtype(kind))
                    for image, shape, kind in zip(images, shapes, self.types, strict=True)
                ]
                blocks = -(-width // TILE[0]), -(-height // TILE[1]), len(some)
                self.kernel[blocks, TILE, stream](
                    *self.arrays, _lend(records.data_ptr(), some.shape, some.dtype), *lent
                )
        return images

    def _upload(self, records: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(records.view(np.uint8)).pin_memory().to(self.device, non_blocking=True)


# Both are kept, because making them takes longer than a launch, and torch hands out the same addresses again.
@functools.lru_cache(1024)
def _lend(address: int, shape: tuple[int, ...], dtype: np.dtype) -> Any:
    """Memory that a tensor owns, as a Numba device array."""
    interface = {"shape": shape, "typestr": dtype, "data": (address, False), "version": 3}
    return cuda.from_cuda_array_interface(interface, sync=False)


@functools.cache
def _stream(device: torch.device, handle: int) -> Any:
    return cuda.external_stream(handle)
