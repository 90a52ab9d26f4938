"""Makes the next round's training tasks in another process, while this one keeps the GPU busy."""

import signal
from concurrent.futures import Future

import numpy as np
from loky import ProcessPoolExecutor  # unlike `multiprocessing`, it does not run a user's script again

from xfly_core.options import World
from xfly_core.tasks import Task
from xfly_sim_bridge.worlds import open_world

WORTH_A_PROCESS = 2048  # tasks


def _make(world: World, count: int, seed: list[int]) -> list[Task]:
    return open_world(world).training_tasks("train", count, int(np.random.default_rng(seed).integers(2**62)))


class TaskPrefetcher:
    def __init__(self, world: World) -> None:
        self._world = World(**{name: getattr(world, name) for name in World.__dataclass_fields__})
        self._worker: ProcessPoolExecutor | None = None
        self._ordered: dict[tuple[int, ...], Future[list[Task]]] = {}

    def tasks(self, count: int, seed: list[int], again: bool) -> list[Task]:
        """The seed's last number counts rounds. If there will be a round `again`, its tasks are begun."""
        ordered = self._ordered.pop((count, *seed), None)
        if again and count >= WORTH_A_PROCESS:
            # Ctrl-C is the trainer's to handle.
            self._worker = self._worker or ProcessPoolExecutor(
                1, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
            )
            following = [*seed[:-1], seed[-1] + 1]
            self._ordered = {(count, *following): self._worker.submit(_make, self._world, count, following)}
        return ordered.result() if ordered else _make(self._world, count, seed)

    def close(self) -> None:
        if self._worker:
            self._worker.shutdown(kill_workers=True)
