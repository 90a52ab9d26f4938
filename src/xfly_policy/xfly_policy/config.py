"""What a policy is made of. A checkpoint stores this beside its weights."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_core.validation import Count, Positive, PositiveShare, Share, Size, Whole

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
    image_size: Count = 448
    keyframes: Whole = 4
    keyframe_period: Count = 16  # executed controls

    def __post_init__(self) -> None:
        require(
            self.kind in BACKBONES, f"`backbone.kind` must be {' or '.join(BACKBONES)}, not {self.kind!r}"
        )
        reads_keyframes = BACKBONES[self.kind].keyframes
        require(
            (self.keyframes > 0) == reads_keyframes,
            f"{self.kind} reads {'keyframes' if reads_keyframes else 'none'}, but was given {self.keyframes}",
        )
        require(self.text_model or self.kind != "encoders", "encoders need a `backbone.text_model`")


@dataclass(frozen=True)
class NetworkConfig:
    """The trainable parts. The defaults are the paper's."""

    width: Count = 768
    heads: Count = 12
    blocks: Count = 3
    mlp_ratio: Count = 4
    dropout: Share = 0.1
    queries: Whole = 48  # per bank; 0 passes every token on instead
    text_blocks: Whole = 0  # self-attention over the instruction, for a text encoder too small to parse it
    trail: bool = False  # remember the whole flight's motion, in place of keyframes
    controller_width: Count = 256
    controller_heads: Count = 8
    controller_blocks: Count = 2
    controller_time_ratio: Count = 4  # of the hidden layer that embeds flow time, to the controller's width
    flow_steps: Count = 6

    def __post_init__(self) -> None:
        require(self.dropout < 1, f"network.dropout must be below 1, not {self.dropout}")
        for width, heads in (self.width, self.heads), (self.controller_width, self.controller_heads):
            require(width % heads == 0, f"width {width} is no multiple of {heads} heads")


@dataclass(frozen=True)
class PolicyConfig:
    backbone: BackboneConfig = BackboneConfig()
    network: NetworkConfig = NetworkConfig()
    # Metres and radians in one network unit.
    control_scale: tuple[Positive, Positive, Positive, Positive] = (3.0, 1.0, 1.0, 0.2)
    noise_scale: Size = 1.0  # of the noise that the flow starts from in flight
    camera: Camera = Camera()  # noqa: RUF009 (frozen)
    fov_range: tuple[float, float] = (90.0, 90.0)  # degrees seen in training
    pitch_range: tuple[float, float] = (0.0, 0.0)
    reads: Literal["instructions", "steps"] = "instructions"  # whole, or one planned step at a time
    give_up_above: PositiveShare = 0.5  # the chance that the thing named is absent, if the policy searches
    least_match: Share = 0.0  # it gives up, in place of STOP, if no map has matched so well
    stops_at_rest: bool = False  # STOP counts only where the chunk hovers
    hover_bias: Size = 0.0  # added to the STOP logit where it does
    training: list[dict[str, Any]] = field(default_factory=list)  # one record per stage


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
            controller_time_ratio=1,
        ),
        noise_scale=0.5,
    ),
    "open": PolicyConfig(
        BackboneConfig(
            kind="maps", model="google/siglip2-base-patch16-224", layer=-1, keyframes=16, keyframe_period=8
        ),
        NetworkConfig(
            width=192,
            heads=4,
            blocks=2,
            dropout=0.0,
            queries=0,
            controller_width=128,
            controller_heads=4,
            controller_time_ratio=1,
        ),
        control_scale=(2.0, 0.7, 0.7, 0.15),
        noise_scale=0.5,
        reads="steps",
        # Chosen on the `tune` sites, where the STOP head is less sure than in the sketch world.
        give_up_above=0.45,
        least_match=0.3,
        stops_at_rest=True,
        hover_bias=3.0,
    ),
}
