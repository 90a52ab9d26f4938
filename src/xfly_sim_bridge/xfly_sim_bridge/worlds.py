"""Opens the simulator that the command line or a launch file names."""

from xfly_core.errors import InputError
from xfly_core.options import World
from xfly_sim_bridge.simulator import Simulator


def open_simulator(world: World, device: str = "cpu") -> Simulator:
    if world.sim == "embedded":
        from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator

        return EmbeddedSimulator(world.scene, device)
    raise InputError(f"--sim {world.sim} has no frames to render")
