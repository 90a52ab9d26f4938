"""Trains both recipes at a tiny size, also under torchrun. Its arguments: plain or killed, and a folder."""

import itertools
import multiprocessing
import os
import shutil
import signal
import sys
from pathlib import Path

from xfly_training.engine import run_dir as stage
from xfly_training.engine.optimiser import Optimiser
from xfly_training.job import Job
from xfly_training.training import train

SCENE = "city_grid_1"
TINY = (
    *("bc.fit.steps=4", "bc.fit.round_steps=2", "dagger.fit.steps=4", "dagger.fit.round_steps=2"),
    *("policy.backbone.image_size=32", "policy.network.dropout=0.1"),
    *("grpo.attempts=4", "grpo.overriding=1", "grpo.fit.rate=1e-3", "grpo.selection.osr_loss=100"),
)
FATAL_STEP = 4  # of each process: it falls within a round of every stage


def job(out, **changes):
    return Job(**{"out": out, "preset": "smoke", "scene": SCENE, "set": TINY, "device": "cpu"} | changes)


def train_and_die(run):
    steps, step = itertools.count(1), Optimiser.step

    def fatal(*arguments):
        if next(steps) == FATAL_STEP:
            os.kill(os.getpid(), signal.SIGKILL)
        return step(*arguments)

    stage.SAVE_PERIOD, Optimiser.step = 0, fatal
    train("all", run)


def in_a_fork(target, *arguments):
    """A new process that need not import torch again."""
    process = multiprocessing.get_context("fork").Process(target=target, args=arguments)
    process.start()
    process.join()
    return process.exitcode


def main(mode, folder):
    for recipe in "ours", "paper":
        run = job(Path(folder, recipe), recipe=recipe)
        if recipe == "paper" and os.environ.get("RANK", "0") == "0":  # the recipes share their BC
            shutil.copytree(Path(folder, "ours"), run.out, ignore=shutil.ignore_patterns("dagger", "grpo"))
        if mode == "plain":
            train("all", run)
            continue
        for _ in range(10):
            if (status := in_a_fork(train_and_die, run)) != -signal.SIGKILL:
                break
            print("killed", recipe)
        assert status == 0


if __name__ == "__main__":
    main(*sys.argv[1:])
