"""A frozen backbone and a trainable network, on one device. `Pilot` flies one."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_policy import checkpoint
from xfly_policy.backbones import load_backbone
from xfly_policy.config import PolicyConfig
from xfly_policy.devices import find_device, to_device
from xfly_policy.network import Network
from xfly_policy.pilot import Pilot
from xfly_policy.preparation import crop_fractions, prepare


class Policy:
    def __init__(self, config: PolicyConfig, device: str = "cpu") -> None:
        """A policy with untrained weights."""
        self.config = config
        self.device = find_device(device)
        self.backbone = load_backbone(config.backbone, self.device)
        self.network = Network(config.network, self.backbone).to(self.device).eval()

    @classmethod
    def load(
        cls, folder: Path | str | None = None, device: str = "cpu", config: PolicyConfig | None = None
    ) -> "Policy":
        """Open a checkpoint; by default, the one shipped in this package. A `config` replaces its own."""
        folder = Path(folder or checkpoint.SHIPPED)
        config, weights = config or checkpoint.read_config(folder), checkpoint.read_weights(folder)
        policy = cls(config, device)
        try:
            policy.network.load_state_dict(weights)
        except RuntimeError as error:
            mismatch = str(error).splitlines()[1].strip()[:200]
            raise InputError(f"the weights in {folder} do not fit its config: {mismatch}") from None
        return policy

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        weights = {name: weight.to("cpu", dtype) for name, weight in self.network.state_dict().items()}
        checkpoint.write_checkpoint(folder, self.config, weights)

    def prepare(self, images: np.ndarray | Tensor, camera: Camera | None = None) -> Tensor:
        """(B, H, W, 3) uint8 RGB frames of any size, as the backbone reads them."""
        return prepare(
            to_device(images, self.device), camera, self.config.camera, self.config.backbone.image_size
        )

    def frame_size(self, camera: Camera) -> tuple[int, int]:
        """The width and height at which this camera's frames need no resizing."""
        keep_x, keep_y = crop_fractions(camera, self.config.camera)
        return round(self.config.backbone.image_size / keep_x), round(
            self.config.backbone.image_size / keep_y
        )

    def autocast(self) -> torch.autocast:
        """bf16 on a GPU; full precision on a CPU."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.device.type == "cuda")

    def warm_up(self) -> None:
        """Pay now for everything that is slow the first time."""
        pilot = Pilot(self, ["Fly to the tower."], np.zeros((1, 4)), [0])
        for _ in range(2):
            pilot.advance(pilot.decide(self.prepare(np.zeros((1, 480, 640, 3), np.uint8))).poses)
