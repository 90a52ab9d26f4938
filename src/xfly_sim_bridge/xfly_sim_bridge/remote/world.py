"""AirSim and UnrealCV servers in the table of worlds."""

from collections.abc import Iterable

from xfly_core.options import World
from xfly_sim_bridge.remote.airsim import AirSimConnection
from xfly_sim_bridge.remote.endpoints import own_share, parse_endpoints, require_shown
from xfly_sim_bridge.remote.pool import RemoteSimulator
from xfly_sim_bridge.remote.unrealcv import UnrealCvConnection
from xfly_sim_bridge.world import WorldSource


class Servers(WorldSource):
    has_pixels = True

    def __init__(self, options: World) -> None:
        super().__init__(options)
        self.place = f"on {options.sim}"

    def simulator(self, device: str = "cpu", scenes: Iterable[str] = ()) -> RemoteSimulator:
        connect = AirSimConnection if self.options.sim == "airsim" else UnrealCvConnection
        endpoints = own_share(parse_endpoints(self.options.endpoints or [connect.DEFAULT_ENDPOINT]))
        require_shown(scenes, (endpoint.scene for endpoint in endpoints))
        return RemoteSimulator(connect, endpoints)
