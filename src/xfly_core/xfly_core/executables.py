"""What the executables of a `colcon build` run.

colcon writes its own Python into each script. That is often the system's, while torch is in a virtual
environment. This module imports the standard library only, so that it can hand over to that environment.
"""

import importlib
import os
import sys
from pathlib import Path

# Each module has `main()`, which reads `sys.argv` and may return an exit status.
MODULES = {
    "xfly": "xfly_core.cli",
    "policy": "xfly_policy.ros.policy_node",
    "follower": "xfly_policy.ros.follower_node",
    "action_server": "xfly_policy.ros.action_node",
    "mavlink": "xfly_policy.ros.mavlink_node",
    "px4": "xfly_policy.ros.px4_node",
    "bridge": "xfly_sim_bridge.ros.bridge_node",
    "camera": "xfly_sim_bridge.ros.camera_node",
    "expert": "xfly_training.ros.expert_node",
    "recorder": "xfly_training.ros.recorder_node",
    "bc": "xfly_training.ros.bc_node",
    "dagger": "xfly_training.ros.dagger_node",
    "grpo": "xfly_training.ros.grpo_node",
}


def main() -> int | None:
    name = Path(sys.argv[0]).name
    active = os.environ.get("VIRTUAL_ENV")
    if active and Path(active, "pyvenv.cfg").exists() and sys.prefix == sys.base_prefix:
        python = str(Path(active, "bin", "python"))
        os.execv(python, [python, *sys.argv])
    try:
        return importlib.import_module(MODULES[name]).main()
    except ModuleNotFoundError as error:
        print(
            f"{name}: {sys.executable} has no module {error.name!r}. In the X-Fly checkout run `make setup`, "
            "`source .venv/bin/activate` and `colcon build`, and keep that environment active.",
            file=sys.stderr,
        )
        return 2
