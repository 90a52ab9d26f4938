"""Times one frame's maps against the stock model: python benchmarks/landmark_maps/timing.py [DEVICE] [BATCH]

The stock model is `transformers`' vision tower in float32 at 448 px, which alone makes no map. On a CPU,
`floats` is the finder as it runs without VNNI. The work does not depend on what a frame shows.
"""

import copy
import statistics
import sys
import time

import torch

from xfly_policy.backbones.siglip.finder import FRAME, LandmarkFinder
from xfly_policy.backbones.siglip.loading import load_siglip
from xfly_policy.backbones.siglip.tower import Layers, Tower

MODEL = "google/siglip2-base-patch16-224"
REPEATS = 9


def main(device_name: str = "cpu", batch: str = "1") -> None:
    device = torch.device(device_name)
    began = time.perf_counter()
    finder = LandmarkFinder(MODEL, device)
    print(f"loaded in {time.perf_counter() - began:.1f} s; {torch.get_num_threads()} threads")

    stock = load_siglip(MODEL)[0].vision_model.to(device)
    images = torch.randint(256, (int(batch), *FRAME), dtype=torch.uint8, device=device)
    pixels = images.permute(0, 3, 1, 2) / 127.5 - 1
    phrases = ["yellow warehouse"] * len(images)
    runs = {
        "stock": lambda: stock(pixels, interpolate_pos_encoding=True).pooler_output,
        "finder": lambda: finder.maps(images, 1.0, phrases),
    }
    if device.type == "cpu":
        in_floats = copy.copy(finder)
        in_floats.tower = Tower(stock, Layers(device, int8=False))
        runs["floats"] = lambda: in_floats.maps(images, 1.0, phrases)

    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(1 + REPEATS):  # in turn, so that all meet the same load; the first warms up
        for name, run in runs.items():
            began = time.perf_counter()
            run().cpu()
            seconds[name].append((time.perf_counter() - began) / len(images))
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    for name, median in medians.items():
        print(f"{name}: {1000 * median:.1f} ms a frame, {medians['stock'] / median:.1f}x stock")


if __name__ == "__main__":
    main(*sys.argv[1:])
