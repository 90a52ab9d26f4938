"""Makes the next round's training tasks in another process, while this one keeps the GPU busy.

It is a plain subprocess because `multiprocessing` would run a user's training script a second time.
"""

import os
import pickle
import signal
import subprocess
import sys

import numpy as np

from xfly_core.tasks import Task
from xfly_sim_bridge.embedded.splits import make_tasks

WORTH_A_PROCESS = 2048  # tasks


def _make(count: int, seed: list[int], scene: str | None) -> list[Task]:
    return make_tasks("train", count, int(np.random.default_rng(seed).integers(2**62)), scene)


class TaskPrefetcher:
    def __init__(self, scene: str | None) -> None:
        self.scene = scene
        self.process: subprocess.Popen[bytes] | None = None
        self.ordered: tuple[int, list[int], str | None] | None = None

    def tasks(self, count: int, seed: list[int], again: bool) -> list[Task]:
        """The seed's last number counts rounds."""
        if count < WORTH_A_PROCESS or not again:
            return _make(count, seed, self.scene)
        if self.process is None:
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            command = [sys.executable, "-m", __name__]
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
            )
        assert self.process.stdin and self.process.stdout
        made = pickle.load(self.process.stdout) if self.ordered else []
        foreseen = self.ordered == (count, seed, self.scene)
        self.ordered = count, [*seed[:-1], seed[-1] + 1], self.scene
        pickle.dump(self.ordered, self.process.stdin)
        self.process.stdin.flush()
        return made if foreseen else _make(count, seed, self.scene)

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the trainer's to handle
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        sys.stdout.buffer.write(pickle.dumps(_make(*pickle.load(sys.stdin.buffer))))
        sys.stdout.flush()
