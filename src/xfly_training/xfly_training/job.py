"""What to train. The command line, Python and the training nodes all fill in this."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from xfly_core.errors import require
from xfly_core.options import World

STAGES = ("bc", "dagger", "grpo")
Preset = Literal["lite", "open", "small", "paper", "smoke"]
Recipe = Literal["ours", "paper"]


@dataclass(frozen=True, kw_only=True)
class Job(World):
    """Train a policy. Run the same command again, and it resumes."""

    out: Path
    """The run's folder. It is also the checkpoint of the last stage that has finished."""
    preset: Preset = "lite"
    """The policy's size, and the settings that suit it. `smoke` shows in minutes that training runs."""
    recipe: Recipe = "ours"
    """Whose DAgger and Flow-GRPO."""
    init: Path | None = None
    """The checkpoint to start from, or `shipped`. By default, the stage before in the same folder."""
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
