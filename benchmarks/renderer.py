"""Times the embedded city: `python benchmarks/renderer.py [cpu|cuda]`. On CUDA, also checks the pixels."""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from xfly_sim_bridge.embedded.city.cities import ALTITUDE, SIDE, load_scene
from xfly_sim_bridge.embedded.city.streets import PLANS
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.simulator import Views

CITIES = [f"city_{plan}_{seed}" for plan in PLANS for seed in range(15)]


def views_in_flight(count: int, width: int, height: int) -> Views:
    """Cameras in free air, well inside a mix of all the cities."""
    random, tries = np.random.default_rng(0), 2 * count + 8
    scenes = random.choice(CITIES, tries).tolist()
    low, high = (300, 300, ALTITUDE[0], -np.pi), (SIDE - 300, SIDE - 300, ALTITUDE[1], np.pi)
    poses = random.uniform(low, high, (tries, 4))
    free = np.flatnonzero(~EmbeddedSimulator().collides(scenes, np.stack([poses, poses], axis=1)))[:count]
    pitch, roll, fov = random.uniform((-10, -5, 80), (5, 5, 100), (count, 3)).T
    return Views(
        [scenes[i] for i in free], poses[free], pitch, roll, fov, free, width, height, width / height
    )


def seconds(work: Callable[[], object], wait: Callable[[], object] = lambda: None) -> float:
    """The median time of one call, over rounds of four, after a first call that may compile."""
    work()
    wait()
    rounds = []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(4):
            work()
        wait()
        rounds.append((time.perf_counter() - start) / 4)
    return float(np.median(rounds))


def time_frames(simulator: EmbeddedSimulator, batches: list[int], wait: Callable[[], object]) -> None:
    for count, width, height in [*((batch, 224, 224) for batch in batches), (1, 640, 480), (1, 1920, 1080)]:
        views = views_in_flight(count, width, height)
        took = seconds(partial(simulator.render, views), wait)
        print(f"{count} x {width}x{height}: {took * 1e3:.2f} ms a call, {count / took:,.0f} frames/s")


def on_cpu() -> None:
    load_scene(CITIES[0])
    start = time.perf_counter()
    for name in CITIES[1:]:
        load_scene(name)
    print(f"generating a city: {(time.perf_counter() - start) / (len(CITIES) - 1) * 1e3:.0f} ms")
    simulator = EmbeddedSimulator()
    time_frames(simulator, [1, 64], lambda: None)
    views = views_in_flight(6250, 1, 1)
    heading = np.stack([np.cos(views.poses[:, 3]), np.sin(views.poses[:, 3]), np.zeros(6250)], axis=1)
    paths = views.poses[:, None, :3] + 3 * np.arange(9)[:, None] * heading[:, None]
    print(f"50,000 swept segments: {seconds(lambda: simulator.collides(views.scenes, paths)) * 1e3:.1f} ms")


def on_cuda() -> None:
    import torch

    print(torch.cuda.get_device_name())
    simulator, views = EmbeddedSimulator(device="cuda"), views_in_flight(64, 224, 224)
    ours, reference = simulator.render(views), EmbeddedSimulator().render(views)
    assert ours.depth is not None and ours.building is not None and reference.depth is not None
    same = {
        "colour within 2 levels": np.abs(ours.rgb.cpu().numpy().astype(int) - reference.rgb).max(axis=3) <= 2,
        "depth within 0.1%": np.isclose(ours.depth.cpu().numpy(), reference.depth, rtol=1e-3),
        "building": ours.building.cpu().numpy() == reference.building,
    }
    for name, pixels in same.items():
        print(f"as on the CPU, {name}: {pixels.mean():.4%} of pixels")
        assert pixels.mean() > 0.999, f"CUDA and the CPU disagree on {name}"
    time_frames(simulator, [1, 512, 4096], torch.cuda.synchronize)
    views = views_in_flight(512, 224, 224)
    print(f"host time of a call with 512 views: {seconds(lambda: simulator.render(views)) * 1e3:.2f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"], nargs="?", default="cpu")
    {"cpu": on_cpu, "cuda": on_cuda}[parser.parse_args().device]()
