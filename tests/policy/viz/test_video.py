"""A flight's video."""

import resource
import signal

import av
import numpy as np
import pytest
from PIL import Image

from xfly_core.briefing import Briefing
from xfly_core.missions import SECOND
from xfly_core.tasks import Task
from xfly_policy.viz.flight_map import EXPERT, FlightMap
from xfly_policy.viz.video import LAST_FRAME_SECONDS, RATE, Video

POSES = np.linspace((0, 0, 30, 0), (60, 0, 30, 0), 4)
OUTLINE = np.array([(70.0, -20), (120, -20), (120, 20), (70, 20)])
BRIEFING = Briefing("", Task("site_a/1", "Fly to the café.", POSES, outline=OUTLINE))


@pytest.fixture
def video():
    video, random = Video(), np.random.default_rng(0)
    for number, pose in enumerate(POSES):
        video.add(number * SECOND // RATE, random.integers(256, size=(45, 61, 3), dtype=np.uint8), pose)
    return video


def test_each_format_holds_every_frame(video, tmp_path):
    for name in "a.mp4", "a.GIF", "a.webp":
        video.write(tmp_path / name, BRIEFING, "Fly to the café.", "STOP")
    with av.open(tmp_path / "a.mp4") as movie:
        assert len(list(movie.decode())) == len(POSES) + RATE * LAST_FRAME_SECONDS
    assert Image.open(tmp_path / "a.GIF").n_frames == Image.open(tmp_path / "a.webp").n_frames == len(POSES)


@pytest.mark.parametrize("name", ["a.mp4", "a.gif", "a.webp"])
def test_a_full_disk_leaves_the_earlier_video_whole(video, tmp_path, name):
    (tmp_path / name).write_text("earlier")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(OSError, match=name):
            video.write(tmp_path / name, None, "Fly.", "STOP")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_the_map_draws_the_region_around_an_outline():
    picture = FlightMap(BRIEFING, POSES, size=180).at(0)  # from x = -20 to 160, at a metre a pixel
    assert tuple(picture[90, 160]) == tuple(picture[50, 115]) == EXPERT
