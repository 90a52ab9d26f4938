import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

TORCHRUN = "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"
RENDEZVOUS = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """Both recipes, trained side by side: undisturbed, killed again and again, and on two ranks."""
    folder = tmp_path_factory.mktemp("runs")
    paths = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(paths), "GLOO_SOCKET_IFNAME": "lo"}
    commands = {
        "plain": ((), "plain"),
        "killed": ((), "killed"),
        "ranks": ((*TORCHRUN, *RENDEZVOUS), "plain"),
    }
    processes = {}
    try:
        for name, (launcher, mode) in commands.items():
            with (folder / f"{name}.log").open("w") as log:
                command = [sys.executable, *launcher, "-m", "training.engine.runs", mode, folder / name]
                processes[name] = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        for name, process in processes.items():
            assert process.wait() == 0, (folder / f"{name}.log").read_text()
    finally:
        for process in processes.values():
            process.terminate()
    return SimpleNamespace(**{name: folder / name for name in commands})
