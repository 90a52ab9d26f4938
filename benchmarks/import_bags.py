"""`xfly import` on bags of 640x480 frames: frames read per second, and peak memory on ten times as many."""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from import_timing import timed_import

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from training.data import bags

FRAMES = 500  # in the smaller bag
RATE = 30  # frames per second
SPEED = 5  # m/s


def views() -> list[np.ndarray]:
    random = np.random.default_rng(0)
    scene = cv2.resize(random.integers(0, 250, (60, 160, 3), np.uint8), (1280, 480))
    scene += random.integers(0, 4, scene.shape, np.uint8)  # sensor noise, which no codec removes
    return [scene[:, left : left + 640] for left in range(0, 640, 64)]


def events(frames: int, compressed: bool):
    pictures = views()
    jpegs = [cv2.imencode(".jpg", view)[1].ravel() for view in pictures]
    for frame in range(frames):
        time = bags.EPOCH + frame / RATE
        yield time, "/pose", bags.pose_message(time, np.array([SPEED * frame / RATE, 0, 30, 0]))
        if compressed:
            image = bags.new("sensor_msgs/CompressedImage", bags.header(time), "jpeg", jpegs[frame % 10])
        else:
            image = bags.image_message(bags.header(time), pictures[frame % 10])
        yield time, "/camera", image


def measure(name: str, frames: int, storage: str, *flags: str, compressed: bool = False) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if storage == "zstd":
            bag = bags.write_mcap(folder / "bag.mcap", events(frames, compressed), "zstd")
        else:
            bag = bags.write_bag(folder / "bag", events(frames, compressed), storage)
        flags += ("--instruction", "Fly on.", "--camera-fov", "90")
        seconds, megabytes, summary = timed_import(bag, folder / "set", *flags)
    print(
        f"{name:32}{frames:6} read {summary['frames']:5} kept {frames / seconds:6.0f}/s {megabytes:5.0f} MB"
    )


if __name__ == "__main__":
    for count in (FRAMES, 10 * FRAMES):
        measure("MCAP, raw", count, "mcap")
    measure("sqlite3, raw", 3 * FRAMES, "sqlite3")
    measure("MCAP with zstd, raw", 3 * FRAMES, "zstd")
    measure("MCAP, JPEG", 10 * FRAMES, "mcap", compressed=True)
    measure("MCAP, raw, keeping every frame", 3 * FRAMES, "mcap", "--step", "0.2")
