"""One server's camera, as the pool sees it."""

import importlib
from dataclasses import dataclass
from types import ModuleType
from typing import Protocol

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import InputError


@dataclass(frozen=True)
class CameraRequest:
    position: np.ndarray  # (3,) metres, ENU
    yaw: float  # degrees anticlockwise from +x
    roll: float  # degrees; positive lowers the right side
    camera: Camera
    size: tuple[int, int]  # width and height in pixels


class BadFrame(Exception):
    """The server answered, but with no picture of the view. Asking again may help."""


class CameraServer(Protocol):
    """Made, used and closed by one thread. Any error but `BadFrame` ends it, and no call waits for ever."""

    def aim(self, view: CameraRequest) -> None: ...

    def look(self, view: CameraRequest) -> np.ndarray:
        """The (height, width, 3) RGB picture of the view last aimed at, at the view's size."""
        ...

    def close(self) -> None: ...


def import_client(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(
            f"its client needs the module {error.name!r}: run `make setup`, or see docs/install.md"
        ) from None
