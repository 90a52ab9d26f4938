"""The table of worlds. Each is a `Simulator` and, optionally, a source of tasks and of maps.

A world's module is imported only when it is used, since each compiles or connects to something.
"""

import importlib
from collections.abc import Iterable

from xfly_core.errors import require
from xfly_core.options import World, WorldKind
from xfly_sim_bridge.simulator import Simulator
from xfly_sim_bridge.world import WorldSource

# Each class is a `WorldSource`.
WORLDS: dict[WorldKind, str] = {
    "city": "xfly_sim_bridge.embedded.world:Cities",
    "site": "xfly_sim_bridge.mesh.world:OwnSite",
    "sketch": "xfly_sim_bridge.sketch.world:Sketches",
    "airsim": "xfly_sim_bridge.remote.world:Servers",
    "unrealcv": "xfly_sim_bridge.remote.world:Servers",
}


def open_world(world: World) -> WorldSource:
    """The world that the command line or a launch file names."""
    require(world.kind != "none", "--sim none has no frames to render")
    require(
        world.sim != "embedded" or not world.endpoints, "--endpoints needs --sim airsim or --sim unrealcv"
    )
    for_a_site = world.landmarks or world.up != "auto"
    require(
        world.kind == "site" or not for_a_site, "--landmarks and --up need a mesh or a tileset as --scene"
    )
    module, _, name = WORLDS[world.kind].partition(":")
    return getattr(importlib.import_module(module), name)(world)


def open_simulator(world: World, device: str = "cpu", scenes: Iterable[str] = ()) -> Simulator:
    """With the `scenes` that will be asked for, one that cannot be shown is refused before any work."""
    return open_world(world).simulator(device, scenes)
