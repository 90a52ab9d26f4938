"""What a policy is made of. A checkpoint stores this beside its weights."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from xfly_core.camera import Camera
from xfly_core.errors import require

MAX_INSTRUCTION_TOKENS = 400  # OpenFly's longest instruction has 213 words


class BackboneKind(NamedTuple):
    backbone: str  # its class, as MODULE:NAME
    network: str  # the class of the trainable network that reads it
    presets: str  # whose settings suit that network
    keyframes: bool  # whether it reads any


_TOKEN_NETWORK = "xfly_policy.model.token_network:TokenNetwork"
_MAP_NETWORK = "xfly_policy.model.map_network:MapNetwork"
BACKBONES = {
    "vlm": BackboneKind("xfly_policy.backbones.vlm:Vlm", _TOKEN_NETWORK, "small or paper", True),
    "encoders": BackboneKind("xfly_policy.backbones.encoders:Encoders", _TOKEN_NETWORK, "lite", False),
    "maps": BackboneKind("xfly_policy.backbones.maps:LandmarkMaps", _MAP_NETWORK, "open", True),
}


@dataclass(frozen=True)
class BackboneConfig:
    """The frozen models, each a hub name or a local folder. The defaults are the paper's."""

    kind: str = "vlm"  # a key of BACKBONES
    model: str = "Qwen/Qwen3.5-4B"  # the VLM, or the image encoder of a pair
    text_model: str | None = None  # the text encoder of a pair
    layer: int = -4  # whose states are the slow tokens; -1 is the last
    image_size: int = 448
    keyframes: int = 4
    keyframe_period: int = 16  # executed controls

    def __post_init__(self) -> None:
        require(
            self.kind in BACKBONES, f"`backbone.kind` must be {' or '.join(BACKBONES)}, not {self.kind!r}"
        )
        reads_keyframes = BACKBONES[self.kind].keyframes
        require(
            (self.keyframes > 0) == reads_keyframes,
            f"{self.kind} reads {'keyframes' if reads_keyframes else 'none'}, but was given {self.keyframes}",
        )
        size, period = self.image_size, self.keyframe_period
        require(size > 0, f"image_size must be above 0, not {size}")
        require(period > 0, f"keyframe_period must be above 0, not {period}")


@dataclass(frozen=True)
class NetworkConfig:
    """The trainable parts. The defaults are the paper's."""

    width: int = 768
    heads: int = 12
    blocks: int = 3
    mlp_ratio: int = 4
    dropout: float = 0.1
    queries: int = 48  # per bank; 0 passes every token on instead
    text_blocks: int = 0  # self-attention over the instruction, for a text encoder too small to parse it
    trail: bool = False  # remember the whole flight's motion, in place of keyframes
    controller_width: int = 256
    controller_heads: int = 8
    controller_blocks: int = 2
    flow_steps: int = 6

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            least = 0 if name in ("dropout", "queries", "text_blocks", "trail") else 1
            require(value >= least, f"network.{name} must be at least {least}, not {value}")
        require(self.dropout < 1, f"network.dropout must be below 1, not {self.dropout}")
        for width, heads in (self.width, self.heads), (self.controller_width, self.controller_heads):
            require(width % heads == 0, f"width {width} is no multiple of {heads} heads")


@dataclass(frozen=True)
class PolicyConfig:
    backbone: BackboneConfig = BackboneConfig()
    network: NetworkConfig = NetworkConfig()
    control_scale: tuple[float, ...] = (3.0, 1.0, 1.0, 0.2)  # metres and radians in one network unit
    noise_scale: float = 1.0  # of the noise that the flow starts from in flight
    camera: Camera = Camera()  # noqa: RUF009 (frozen)
    fov_range: tuple[float, ...] = (90.0, 90.0)  # degrees seen in training
    pitch_range: tuple[float, ...] = (0.0, 0.0)
    reads: Literal["instructions", "steps"] = "instructions"  # whole, or one planned step at a time
    give_up_above: float = 0.5  # the chance that the thing named is not there, for a network that searches
    training: list[dict[str, Any]] = field(default_factory=list)  # one record per stage

    def __post_init__(self) -> None:
        scale = self.control_scale
        require(
            len(scale) == 4 and all(s > 0 for s in scale), f"control scale {scale} is not 4 sizes above 0"
        )
        require(0 < self.give_up_above <= 1, f"give_up_above must be from 0 to 1, not {self.give_up_above}")


ENCODERS = BackboneConfig(
    kind="encoders",
    model="microsoft/resnet-18",
    text_model="sentence-transformers/all-MiniLM-L6-v2",
    layer=2,
    image_size=176,
    keyframes=0,
)
POLICIES = {
    "paper": PolicyConfig(),
    "small": PolicyConfig(
        BackboneConfig(model="HuggingFaceTB/SmolVLM-256M-Instruct", image_size=512),
        NetworkConfig(width=384, heads=6),
    ),
    "lite": PolicyConfig(
        ENCODERS,
        NetworkConfig(
            width=256,
            heads=4,
            mlp_ratio=3,
            dropout=0.0,
            queries=0,
            text_blocks=2,
            trail=True,
            controller_width=128,
            controller_heads=4,
        ),
        noise_scale=0.5,
    ),
    "open": PolicyConfig(
        BackboneConfig(
            kind="maps", model="google/siglip2-base-patch16-224", layer=-1, keyframes=16, keyframe_period=8
        ),
        NetworkConfig(
            width=192, heads=4, blocks=2, dropout=0.0, queries=0, controller_width=128, controller_heads=4
        ),
        control_scale=(2.0, 0.7, 0.7, 0.15),
        noise_scale=0.5,
        reads="steps",
    ),
}
