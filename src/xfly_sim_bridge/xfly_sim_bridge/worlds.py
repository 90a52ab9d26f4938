"""Opens the simulator that the command line or a launch file names."""

from collections.abc import Iterable

from xfly_core.errors import require
from xfly_core.options import World
from xfly_sim_bridge.simulator import Simulator


def open_simulator(world: World, device: str = "cpu", scenes: Iterable[str] = ()) -> Simulator:
    """With the `scenes` that will be asked for, one that no server shows is refused before any work."""
    require(world.sim != "none", "--sim none has no frames to render")
    if world.sim == "embedded":
        from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator

        require(not world.endpoints, "--endpoints needs --sim airsim or --sim unrealcv")
        return EmbeddedSimulator(world.scene, device)

    from xfly_sim_bridge.remote.airsim import AirSimConnection
    from xfly_sim_bridge.remote.endpoints import own_share, parse_endpoints, require_shown
    from xfly_sim_bridge.remote.pool import RemoteSimulator
    from xfly_sim_bridge.remote.unrealcv import UnrealCvConnection

    connect = AirSimConnection if world.sim == "airsim" else UnrealCvConnection
    endpoints = own_share(parse_endpoints(world.endpoints or [connect.DEFAULT_ENDPOINT]))
    require_shown(scenes, (endpoint.scene for endpoint in endpoints))
    return RemoteSimulator(connect, endpoints)
