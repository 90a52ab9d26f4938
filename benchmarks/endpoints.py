"""Frames a second from one slow simulator and from four: `python benchmarks/endpoints.py`.

The servers are the tests' loopback stand-ins, each held to 10 frames a second, as Unreal scenes can be.
"""

import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from sim_bridge.remote.scenery import simulator_on, views_of
from sim_bridge.remote.stand_ins import AirSim, Cosys, StandIn, UnrealCv

SECONDS_A_FRAME = 0.1
FRAMES = 48


def frames_a_second(kind: type[StandIn], endpoints: int) -> float:
    with ExitStack() as stack:
        servers = [stack.enter_context(closing(kind(delay=SECONDS_A_FRAME))) for _ in range(endpoints)]
        simulator = stack.enter_context(closing(simulator_on(*servers)))
        simulator.render(views_of(2 * endpoints, (224, 224)))  # by now every server is connected
        views = views_of(FRAMES, (224, 224))
        start = time.perf_counter()
        drawn = (~simulator.render(views).failed).sum()
        return drawn / (time.perf_counter() - start)


if __name__ == "__main__":
    for kind in (AirSim, Cosys, UnrealCv):
        one, four = frames_a_second(kind, 1), frames_a_second(kind, 4)
        print(
            f"{kind.__name__:<9} 1 endpoint {one:5.1f} frames/s, 4 endpoints {four:5.1f}: {four / one:.2f}x"
        )
