"""The graph on which the expert flies task after task, for `collect.launch.py` and `xfly collect`.

`ros2 launch` imports this under the system's Python, so it needs neither torch nor numba.
"""

from dataclasses import dataclass, fields, replace
from pathlib import Path

from xfly_core.errors import require
from xfly_core.options import World
from xfly_core.processes import NodeProcess
from xfly_core.settings import Settings, option, setting
from xfly_policy.graph import Graph

EXPERT, RECORDER = "xfly_training.ros.expert_node", "xfly_training.ros.recorder_node"
NEW_TASKS = 20
SPEEDUP = 20.0
_BRIDGE_ONLY = ("sim", "endpoints")
_OPEN_SKY = {"fence_radius": 10_000.0, "max_climb": 1000.0, "max_descent": 1000.0}


@dataclass(frozen=True, kw_only=True)
class ExpertSettings(Settings):
    index: int = setting(0, "The first task to fly", 0, 10**7)
    count: int = setting(0, f"How many tasks; 0 is all of a task file, or else {NEW_TASKS}", 0, 10**6)
    seed: int = setting(0, "Of the training tasks that are made when no task file is given", 0, 2**31 - 1)


@dataclass(frozen=True, kw_only=True)
class Collection(World, ExpertSettings):
    """Fly the expert on a ROS 2 graph, task after task. Exits 1 if no flight reaches STOP."""

    out: str = setting("", "A new folder to record a bag into; empty leaves that to `ros2 bag record`")
    speedup: float | None = option(
        float, f"Simulated seconds in a real one; {SPEEDUP:g} by default", 0.01, 1000
    )
    camera_height: int | None = option(int, "Of the simulated camera, in pixels", 16, 4096)
    namespace: str = setting("", "Of all nodes and topics")
    params_file: str = setting("", "A ROS parameter file for all nodes, such as for wind or pose noise")

    def nodes(self) -> list[NodeProcess]:
        """The recorder if there is one, the follower, the bridge, and last the expert."""
        require(self.sim != "none", "the expert needs a simulator; `xfly record` records a piloted flight")
        require(self.tasks or self.sim == "embedded", f"{self.sim} needs a task file")
        require(
            self.tasks or self.landmarks or self.kind != "site", "a site needs --landmarks, or a task file"
        )
        graph = Graph(
            **{entry.name: vars(self)[entry.name] for entry in fields(Graph) if entry.name in vars(self)}
        )
        graph = graph if self.tasks else replace(graph, index=0)
        follower, bridge = graph.vehicle_nodes()
        world = {name: text for name, text in self.world_parameters().items() if name not in _BRIDGE_ONLY}
        choice = {entry.name: vars(self)[entry.name] for entry in fields(ExpertSettings)}
        return [
            *([recorder(graph, self.out)] if self.out else []),
            replace(follower, defaults={**follower.defaults, **_OPEN_SKY}),
            replace(
                bridge,
                parameters={**bridge.parameters, "announce_task": False, "publish_depth": False},
                defaults={"speedup": SPEEDUP},
            ),
            graph.node(EXPERT, world | choice | {"await_recorder": bool(self.out)}),
        ]


def recorder(graph: Graph, bag: Path | str) -> NodeProcess:
    folder = Path(bag).expanduser()
    require(not folder.exists(), f"{folder} exists already; name a new folder")
    node = graph.node(RECORDER, {"bag": str(folder), "use_compressed": bool(graph.use_compressed)})
    return replace(node, parameters={**node.parameters, "use_sim_time": False})  # it only copies stamps
