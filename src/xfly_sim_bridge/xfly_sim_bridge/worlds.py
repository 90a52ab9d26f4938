"""Opens the simulator that the command line or a launch file names."""

from xfly_core.errors import require
from xfly_core.options import World
from xfly_sim_bridge.simulator import Simulator


def open_simulator(world: World, device: str = "cpu") -> Simulator:
    require(world.sim != "none", "--sim none has no frames to render")
    if world.sim == "embedded":
        from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator

        require(not world.endpoints, "--endpoints needs --sim airsim or --sim unrealcv")
        return EmbeddedSimulator(world.scene, device)

    from xfly_sim_bridge.remote.airsim import AirSimConnection
    from xfly_sim_bridge.remote.endpoints import parse_endpoints
    from xfly_sim_bridge.remote.pool import RemoteSimulator
    from xfly_sim_bridge.remote.unrealcv import UnrealCvConnection

    connect = AirSimConnection if world.sim == "airsim" else UnrealCvConnection
    return RemoteSimulator(connect, parse_endpoints(world.endpoints or [connect.DEFAULT_ENDPOINT]))
