"""Draws the sketch world's maps on CUDA."""

import warnings
from typing import Any

import numpy as np
import torch
from numba import cuda

from xfly_sim_bridge.sketch.drawing import CHANNELS, SIDE, draw_cell

warnings.filterwarnings("ignore", ".*Grid size .* under-utilization")  # a small batch is no mistake


@cuda.jit(fastmath=True)
def kernel(scenes: Any, views: Any, maps: Any) -> None:
    index, row, column = cuda.blockIdx.x, cuda.blockIdx.y, cuda.threadIdx.x
    draw_cell(scenes[views[index].scene], views[index], row, column, maps[index, row, column])


def draw(scenes: np.ndarray, views: np.ndarray, device: str) -> torch.Tensor:
    maps = torch.empty((len(views), SIDE, SIDE, CHANNELS), device=device)
    with cuda.gpus[maps.device.index]:
        kernel[(len(views), SIDE), SIDE](
            cuda.to_device(scenes), cuda.to_device(views), cuda.as_cuda_array(maps)
        )
        cuda.synchronize()
    return maps
