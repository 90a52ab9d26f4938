"""The pinhole camera model that checkpoints and episodes store."""

import math
from dataclasses import dataclass

from xfly_core.errors import require


@dataclass(frozen=True)
class Camera:
    aspect: float = 1.0  # width / height of the scene shown, whatever the image was resized to
    fov: float = 90.0  # horizontal field of view, degrees
    pitch: float = 0.0  # degrees above the horizon; negative looks down

    def __post_init__(self) -> None:
        require(0.1 <= self.aspect <= 10, f"camera aspect must be from 0.1 to 10, not {self.aspect}")
        require(1 <= self.fov <= 179, f"camera field of view must be from 1 to 179 degrees, not {self.fov}")
        require(-90 <= self.pitch <= 90, f"camera pitch must be from -90 to 90 degrees, not {self.pitch}")

    @property
    def half_extent(self) -> tuple[float, float]:
        """Half the width and half the height of the image plane, one metre ahead."""
        half_width = math.tan(math.radians(self.fov) / 2)
        return half_width, half_width / self.aspect
