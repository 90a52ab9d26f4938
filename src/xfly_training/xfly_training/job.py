"""What to train. The command line, Python and the training nodes all fill in this."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from xfly_core.errors import require
from xfly_core.options import World

STAGES = ("bc", "dagger", "grpo")
SITE_STAGES = ("landmarks", *STAGES)
Preset = Literal["auto", "lite", "open", "small", "paper", "smoke"]
Recipe = Literal["ours", "paper"]


@dataclass(frozen=True, kw_only=True)
class Job(World):
    """Train a policy. Run the same command again, and it resumes."""

    out: Path = Path("runs/mine")
    """The run's folder. It is also the checkpoint of the last stage that has finished."""
    preset: Preset = "auto"
    """The policy's size, and its settings: `open` on a site, else `lite`. `smoke` is a quick trial."""
    recipe: Recipe = "ours"
    """Whose DAgger and Flow-GRPO."""
    init: Path | None = None
    """The checkpoint to start from, `shipped` or `open`. By default the stage before; on a site, `open`."""
    data: tuple[Path, ...] = ()
    """Training sets from `xfly import`. BC learns from them, and from --tasks too if that is given."""
    mix: tuple[str, ...] = ()
    """Shares of the data's domains, such as ue=2 bags=1; `embedded` is the simulator's. Default: natural."""
    set: tuple[str, ...] = ()
    """Settings to change, such as bc.fit.rate=3e-4 or dagger.fit.minutes=5."""
    seed: int = 0
    """Fixes the tasks, the first weights and all noise."""
    device: str = "auto"
    """cpu, cuda, or auto for a GPU where there is one."""

    def __post_init__(self) -> None:
        for value, allowed in (self.preset, get_args(Preset)), (self.recipe, get_args(Recipe)):
            require(value in allowed, f"choose from {', '.join(allowed)}, not {value!r}")
        require(0 <= self.seed < 2**32, f"--seed must be from 0 to 2^32 - 1, not {self.seed}")
        require(self.sim != "none" or self.data, "training needs a simulator, or --data")
        require(self.data or not self.mix, "--mix needs --data")

    @property
    def tunes(self) -> bool:
        """Whether BC fine-tunes a `lite` checkpoint on recorded flights, which has settings of its own."""
        return bool(self.init and self.data) and self.resolved().preset == "lite"

    @property
    def learns_landmarks(self) -> bool:
        return self.kind == "site" and self.resolved().preset == "open"

    def resolved(self) -> "Job":
        """With the preset and the world that go together, where only one of them was named."""
        preset = self.preset
        if preset == "auto":
            preset = "open" if self.kind in ("site", "sketch") else "lite"
        if preset == "open" and self.kind == "city" and not self.scene:
            return replace(self, preset=preset, scene="sketch")
        require(
            preset == "open" or self.kind != "sketch", "only --preset open can read the sketch world's maps"
        )
        require(
            preset != "open" or self.kind != "city", "--preset open learns in the sketch world, or on a site"
        )
        return replace(self, preset=preset)
