"""`xfly collect`: the nodes of `collect.launch.py`, for machines without `ros2 launch`."""

import signal
import sys
import tempfile
import time
from contextlib import ExitStack

from xfly_core.errors import InputError, require
from xfly_core.options import parse
from xfly_core.processes import require_ros, started
from xfly_core.task_files import read_tasks
from xfly_training.collection import Collection


def main(arguments: list[str]) -> int:
    options = parse(Collection, "collect", arguments)
    *helpers, expert = options.nodes()
    if options.tasks:  # a bad file is refused before a bag is begun
        count = len(read_tasks(options.tasks))
        require(options.index < count, f"--index {options.index} is beyond the last task, {count - 1}")
    require_ros()
    if not options.out:
        print("Nothing is recorded here: run `ros2 bag record` beside this, or give --out.", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:  # it ends the recorder last
        logs = [stack.enter_context(tempfile.TemporaryFile("w+", errors="replace")) for _ in helpers]
        processes = [stack.enter_context(started(node, log)) for node, log in zip(helpers, logs, strict=True)]
        flying = stack.enter_context(started(expert))
        while flying.poll() is None:
            for node, process, log in zip(helpers, processes, logs, strict=True):
                if process.poll() is not None:
                    log.seek(0)
                    lines = log.read().splitlines()
                    if process.returncode == 2 and lines:
                        raise InputError(lines[-1])
                    print(*lines[-20:], f"The {node.name} has died.", sep="\n", file=sys.stderr)
                    return 1
            time.sleep(0.1)
    return flying.returncode if flying.returncode >= 0 else 1
