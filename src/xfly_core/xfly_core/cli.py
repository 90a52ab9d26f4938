"""The `xfly` command. A verb's module is imported only when it is called, so help is instant."""

import importlib
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from xfly_core.errors import InputError

# Each module has `main(arguments: list[str]) -> int`.
VERBS = {
    "fly": ("xfly_policy.commands.fly", "fly an instruction on a ROS 2 graph"),
    "plan": ("xfly_policy.commands.plan", "show how an instruction would be flown"),
    "site": ("xfly_sim_bridge.commands.site", "draw your own site from above, to name things in it"),
    "tasks": ("xfly_sim_bridge.commands.tasks", "write tasks in the embedded city, or in a site"),
    "eval": ("xfly_training.commands.evaluate", "score a policy on tasks or on recorded flights"),
    "compare": ("xfly_training.commands.compare", "compare two runs, flight by flight"),
    "train": ("xfly_training.commands.train", "train by BC, Recovery DAgger and Flow-GRPO"),
    "collect": ("xfly_training.commands.collect", "fly the expert on a ROS 2 graph, task after task"),
    "record": ("xfly_training.commands.record", "write an MCAP bag where `ros2 bag` is missing"),
    "import": ("xfly_training.commands.import_data", "turn bags or OpenFly data into a training set"),
    "export": ("xfly_training.commands.export", "write a checkpoint as a folder that flies without torch"),
    "bench": ("xfly_training.commands.bench", "time the product on this machine"),
}
HELP = "\n".join(
    [
        "usage: xfly VERB [options]\n\nFly a drone by a plain-language instruction.\n",
        *(f"  {verb:<9}{summary}" for verb, (_, summary) in VERBS.items()),
        "\nRun `xfly VERB --help` for a verb's options.",
    ]
)


def main(argv: Sequence[str] | None = None) -> int:
    verb, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if verb in ("-h", "--help"):
        print(HELP)
        return 0
    if verb not in VERBS:
        print(f"xfly: unknown verb {verb!r}; choose from {', '.join(VERBS)}", file=sys.stderr)
        return 2
    module, _ = VERBS[verb]
    if module not in sys.modules and not find_spec(module.partition(".")[0]):
        print(f"xfly {verb}: this flight-only install has only `fly` and `plan`", file=sys.stderr)
        return 2
    try:
        return importlib.import_module(module).main(arguments)
    except (InputError, OSError) as error:
        print(f"xfly {verb}: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
