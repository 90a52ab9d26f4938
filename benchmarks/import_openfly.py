"""`xfly import` and the training set at OpenFly's size, on generated routes with tiny frames.

    python benchmarks/import_openfly.py [ROUTES]

The default of 100,000 routes takes minutes and 3 GB of disk. A few routes of 1080p frames follow.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from import_timing import timed_import

from xfly_training.data.training_set import TrainingSet

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from training.data import routes

KINDS = 100  # different routes; the others are links to their frames
SAMPLES = 500


def many_routes(root: Path, count: int) -> Path:
    random = np.random.default_rng(0)
    kinds = []
    for kind in range(KINDS):
        actions = random.choice([9, 9, 9, 9, 9, 8, 1, 2, 3], random.integers(4, 26)).tolist()
        record, _ = routes.route([*actions, 0], f"kinds/{kind}")
        kinds.append((record, routes.write_pngs(root, record)))
    (root / "Image/env_ue_a").mkdir()
    for number in range(count):
        (root / f"Image/env_ue_a/{number}").symlink_to(kinds[number % KINDS][1])
    records = [kinds[n % KINDS][0] | {"image_path": f"env_ue_a/{n}"} for n in range(count)]
    return routes.write_annotations(root, records)


def large_frames(root: Path) -> Path:
    scene = cv2.resize(np.random.default_rng(0).integers(0, 256, (135, 240, 3), np.uint8), (1920, 1080))
    png = cv2.imencode(".png", scene)[1].tobytes()
    made = [routes.route(name=f"env_ue_a/{number}") for number in range(12)]
    for record, dense in made:
        routes.write_parquet(root, record, dense, lambda _: png)
    return routes.write_annotations(root, [record for record, _ in made])


def measure(name: str, annotations: Path, out: Path) -> None:
    seconds, megabytes, summary = timed_import(annotations, out)
    episodes, frames = summary["episodes"], summary["frames"]
    print(f"{name}: {episodes} routes, {frames} frames in {seconds:.1f} s, {megabytes:.0f} MB")
    began = time.perf_counter()
    data = TrainingSet(out)
    opened = time.perf_counter()
    for index in np.random.default_rng(0).integers(len(data), size=SAMPLES):
        data.frames(index, data.episode(index).frame_steps[-1:])
    rate = SAMPLES / (time.perf_counter() - opened)
    print(f"  opens in {opened - began:.3f} s; one thread reads {rate:.0f} random frames a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        count = int(sys.argv[1]) if sys.argv[1:] else 100_000
        measure("32x18 PNG", many_routes(folder / "many", count), folder / "many set")
        measure("1080p parquet", large_frames(folder / "large"), folder / "large set")
