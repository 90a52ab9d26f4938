import math

import numpy as np
import pytest
import torch

from xfly_core.camera import Camera
from xfly_policy.backbones.map_layout import CHANNELS, LENS, MATCH, SIDE
from xfly_policy.model import ray_memory as grid

POINTS = grid.grid_points(torch.device("cpu"))
VIEWS, WORST = 0, 4  # of the statistics


def frame_showing(point, pose, camera):
    """Maps that match only in the cell where a point shows, by a projection that shares no code."""
    (half_width, half_height), pitch = camera.half_extent, math.radians(camera.pitch)
    east, north, up = np.subtract(point, pose[:3])
    level = math.hypot(east, north)
    ahead, left = (level * f(math.atan2(north, east) - pose[3]) for f in (math.cos, math.sin))
    depth, above = (
        ahead * math.cos(pitch) + up * math.sin(pitch),
        up * math.cos(pitch) - ahead * math.sin(pitch),
    )
    row, column = (int(SIDE / 2 * (1 - side / depth)) for side in (above / half_height, left / half_width))
    maps = torch.zeros(SIDE, SIDE, CHANNELS)
    maps[..., LENS] = torch.tensor([half_width, half_height, pitch])
    maps[row, column, MATCH] = 1
    return maps.flatten(0, 1)


def recalled(frames, poses):
    real = torch.tensor([[*pose, 1.0] for pose in poses])
    memory = grid.recall(frames[-1][None], torch.stack(frames)[None], real[None], POINTS)
    return memory.view(grid.STATISTICS, -1)


@pytest.mark.parametrize("seed", range(8))
def test_the_rays_of_two_frames_meet_at_the_landmark_through_any_lens(seed):
    rng = np.random.default_rng(seed)
    camera = Camera(rng.choice([1, 4 / 3, 16 / 9]), rng.uniform(75, 120), rng.uniform(-35, -15))
    index = (POINTS[:, :3] - torch.tensor([65, rng.uniform(-20, 20), -29])).norm(dim=1).argmin()
    landmark = POINTS[index, :3].numpy()
    poses = [(10.0, -60.0, 0.0, 0.8), (0.0, 0.0, 0.0, 0.0)]
    memory = recalled([frame_showing(landmark, pose, camera) for pose in poses], poses)
    agreed = (memory[WORST] > 0.5) & (memory[VIEWS] > 0.5)  # in both frames
    assert agreed[index]
    assert (POINTS[agreed] - POINTS[index]).norm(dim=1).median() < 20


def test_a_spare_slot_changes_nothing():
    frame = frame_showing((50, 5, -20), (0, 0, 0, 0), Camera())
    poses = torch.tensor([[[0.0, 0, 0, 0, 1], [0, 0, 0, 0, 0]]])
    padded = grid.recall(frame[None], torch.stack([frame, torch.zeros_like(frame)])[None], poses, POINTS)
    torch.testing.assert_close(padded.view(grid.STATISTICS, -1), recalled([frame], [(0.0, 0, 0, 0)]))
