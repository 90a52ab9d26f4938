"""A `Job` as ROS parameters and launch arguments, which are all single values.

`ros2 launch` imports this under the system's Python, so it needs neither torch nor numba.
"""

import shlex
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from xfly_core.errors import InputError, require
from xfly_core.options import World, WorldParameters
from xfly_core.processes import NodeProcess
from xfly_core.settings import Settings, setting
from xfly_training.job import STAGES, Job, Preset, Recipe


@dataclass(frozen=True, kw_only=True)
class _Shared(Settings):
    out: str = setting("", "The run's folder; started again, a run resumes")
    preset: Preset = setting("auto", "The policy's size and settings: open on a site, else lite")  # noqa: RUF009
    recipe: Recipe = setting("ours", "Whose DAgger and Flow-GRPO")  # noqa: RUF009
    init: str = setting("", "The checkpoint to start from, or `shipped`; by default the stage before")
    data: str = setting("", "Training sets from `xfly import`, with spaces between")
    mix: str = setting("", "Shares of the data's domains, such as `ue=2 bags=1`")
    set: str = setting("", "Settings to change, such as `bc.fit.rate=3e-4 dagger.fit.minutes=5`")
    seed: int = setting(0, "Fixes the tasks, the first weights and all noise", 0, 2**32 - 1)
    device: str = setting("auto", "cpu, cuda, or auto for a GPU where there is one")


@dataclass(frozen=True, kw_only=True)
class TrainingParameters(_Shared, WorldParameters):
    def job(self) -> Job:
        require(self.out, "`out` must name the run's folder")
        return Job(
            out=Path(self.out).expanduser(),
            preset=self.preset,
            recipe=self.recipe,
            init=Path(self.init).expanduser() if self.init else None,
            data=tuple(Path(folder).expanduser() for folder in self._words("data")),
            mix=self._words("mix"),
            set=self._words("set"),
            seed=self.seed,
            device=self.device,
            **vars(self.world),
        )

    def _words(self, name: str) -> tuple[str, ...]:
        try:
            return tuple(shlex.split(getattr(self, name)))
        except ValueError as error:
            raise InputError(f"`{name}` is split as a shell would split it: {error}") from None


@dataclass(frozen=True, kw_only=True)
class TrainingLaunch(World, _Shared):
    stage: Literal["bc", "dagger", "grpo", "all"] = setting("all", "The stage to run, or all three in turn")

    def nodes(self) -> list[NodeProcess]:
        """To be run one after another."""
        parameters: dict[str, Any] = {entry.name: getattr(self, entry.name) for entry in fields(_Shared)}
        parameters |= self.world_parameters()
        TrainingParameters(**parameters).job()  # bad input is refused before any node starts
        return [
            NodeProcess(f"xfly_training.ros.{stage}_node", parameters | ({"init": ""} if later else {}))
            for later, stage in enumerate(STAGES if self.stage == "all" else [self.stage])
        ]
