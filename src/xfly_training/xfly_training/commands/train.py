"""`xfly train`"""

import os
from dataclasses import dataclass
from typing import Literal

import tyro

from xfly_core.options import parse
from xfly_training.job import Job


@dataclass(frozen=True, kw_only=True)
class TrainOptions(Job):
    __doc__ = Job.__doc__

    stage: tyro.conf.Positional[Literal["landmarks", "bc", "dagger", "grpo", "all"]] = "all"
    """The stage to run, or all in turn. `landmarks` comes first on a site, and needs no GPU."""


def main(arguments: list[str]) -> int:
    options = parse(TrainOptions, "train", arguments)
    from xfly_training.engine.progress import progress_bars
    from xfly_training.training import train

    first_rank = os.environ.get("RANK", "0") == "0"
    with progress_bars(shown=first_rank) as show:
        try:
            folder = train(options.stage, options, show)
        except FloatingPointError as error:
            raise SystemExit(f"xfly train: {error}") from None
    if first_rank:
        print(f"Trained {folder}. Curves: tensorboard --logdir {options.out}")
    return 0
