"""Views of the stand-ins' city, and what they should show."""

import numpy as np

from sim_bridge.remote.stand_ins import CITY, LIGHT, StandIn, drawing
from xfly_core.options import World
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.simulator import Views
from xfly_sim_bridge.worlds import open_simulator


def views_of(count, size=(64, 64), aspect=1.0, pitch=0.0, roll=0.0, fov=90.0, scenes=(CITY,)):
    poses = np.random.default_rng(0).uniform([700, 700, 140, -np.pi], [1500, 1500, 160, np.pi], (count, 4))
    angles = (np.full(count, angle) for angle in (pitch, roll, fov))
    return Views(np.resize(scenes, count).tolist(), poses, *angles, np.full(count, LIGHT), *size, aspect)


def errors(frames, views):
    """For each frame, its mean distance in grey levels from what the embedded simulator draws."""
    with drawing:
        direct = EmbeddedSimulator().render(views).rgb
    return np.abs(frames.rgb.astype(int) - direct).mean(axis=(1, 2, 3))


def simulator_on(*servers: StandIn):
    return open_simulator(World(sim=servers[0].sim, endpoints=tuple(server.endpoint for server in servers)))
