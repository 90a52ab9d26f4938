"""`xfly import` on each source, at two sizes: 640x480 frames read per second, and peak memory.

python benchmarks/import_sources.py [FRAMES]
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from import_bags import RATE, SPEED, events, views
from import_timing import timed_import

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from training.data import bags, logs

FRAMES = int(sys.argv[1]) if sys.argv[1:] else 900  # in the smaller input
FLAGS = ("--instruction", "Fly on.", "--camera-fov", "90")
LOGS = {
    "ulg": logs.write_ulog,
    "bin": logs.write_dataflash,
    "tlog": logs.write_telemetry,
    "csv": lambda path, flight: logs.write_table(path, "t,x,y,z,yaw", lambda *row: str(row)[1:-1], flight),
}


def on_tf(time: float, pose: np.ndarray) -> tuple:
    return bags.link(time, "odom", "base_link", pose[:3], np.eye(3))


def with_poses_as(event_of: Callable, frames: int) -> Iterator[tuple]:
    for time, topic, message in events(frames, compressed=True):
        yield event_of(time, bags.pose_of(message)) if topic == "/pose" else (time, topic, message)


def measure(name: str, frames: int, source: Path, *flags: str) -> None:
    seconds, megabytes, summary = timed_import(source, source.with_name(name), *FLAGS, *flags)
    print(
        f"{name:24}{frames:6} read {summary['frames']:5} kept {frames / seconds:6.0f}/s {megabytes:5.0f} MB"
    )


def measure_all(frames: int, folder: Path) -> None:
    measure("ROS 1, JPEG", frames, bags.write_ros1(folder / "a.bag", events(frames, compressed=True)))
    for name, event_of in {"tf, JPEG": on_tf, "PX4 odometry, JPEG": bags.px4_odometry}.items():
        measure(name, frames, bags.write_mcap(folder / "a.mcap", with_poses_as(event_of, frames)))

    panorama = np.hstack(views()[::5])
    pictures = (np.roll(panorama, 3 * frame, axis=1)[:, :640] for frame in range(frames))
    video = logs.write_video(folder / "a.mp4", pictures, RATE, preset="veryfast", b="4M")
    times = np.arange(frames) / RATE
    flight = times, np.outer(times, (SPEED, 0, 0, 0))
    for suffix, write in LOGS.items():
        measure(f"H264 with {suffix}", frames, video, "--log", str(write(folder / f"a.{suffix}", flight)))
    measure("H264, every frame", frames, video, "--log", str(folder / "a.ulg"), "--step", "0.2")


if __name__ == "__main__":
    for count in (FRAMES, 10 * FRAMES):
        with tempfile.TemporaryDirectory() as scratch:
            measure_all(count, Path(scratch))
