"""Cameras, with their weather and the site's surroundings, packed as one record each for the renderer."""

import numpy as np

from xfly_sim_bridge.embedded.render.views import CAMERA_AND_LIGHT, LIGHTS, camera_and_light
from xfly_sim_bridge.mesh.site import Site
from xfly_sim_bridge.simulator import Views

_WEATHER = ["cloud_cover", "cloud_scale", "cloud_x", "cloud_y", "cloud_shade"]
_PLAIN = ["floor", "plain_red", "plain_green", "plain_blue"]
VIEW = np.dtype([(name, "f4") for name in CAMERA_AND_LIGHT + _WEATHER + _PLAIN], align=True)

NOISE_SIDE = 256


def _noise() -> np.ndarray:
    """(side, side) from 0 to 1, with detail at every scale. It tiles, and each value is as common as any."""
    waves = np.fft.fft2(np.random.RandomState(1).standard_normal((NOISE_SIDE, NOISE_SIDE)))
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(NOISE_SIDE, 1 / NOISE_SIDE)] * 2))
    field = np.fft.ifft2(waves / (frequency**2 + 25) ** 0.9).real
    return (field.ravel().argsort().argsort() / field.size).reshape(field.shape).astype(np.float32)


NOISE = _noise()
_WEATHERS = np.random.RandomState(2).uniform((-0.2, 10, 0, 0, 0.05), (0.9, 32, 256, 256, 0.35), (LIGHTS, 5))


def pack(views: Views, site: Site) -> tuple[np.ndarray, np.ndarray]:
    """(B,) VIEW records, and which of them are not finite."""
    numbers, failed = camera_and_light(views)
    plain = np.tile([site.floor, *site.colour], (len(numbers), 1))
    weather = _WEATHERS[np.asarray(views.light) % LIGHTS]
    return np.hstack([numbers, weather, plain], dtype=np.float32).view(VIEW)[:, 0], failed
