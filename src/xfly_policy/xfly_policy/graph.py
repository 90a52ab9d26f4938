"""The one description of the graph, from which `fly.launch.py` and `xfly fly` start the same processes.

`ros2 launch` imports this under the system's Python, so it needs neither torch nor numba.
"""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

import xfly_core
from xfly_core.errors import require
from xfly_core.options import World
from xfly_core.processes import NodeProcess
from xfly_core.settings import Settings, setting

POLICY, FOLLOWER = "xfly_policy.ros.policy_node", "xfly_policy.ros.follower_node"
BRIDGE = "xfly_sim_bridge.ros.bridge_node"
FAST_DDS_PROFILE = Path(xfly_core.__file__).parent / "ros" / "fastdds.xml"
MAX_INSTRUCTION = 10_000  # characters; it travels on a command line

AUTOPILOTS = {
    "none": {},
    "mavros": {"pose": "mavros/local_position/pose", "xfly/setpoint": "mavros/setpoint_position/local"},
    "aerostack2": {"pose": "self_localization/pose", "xfly/setpoint": "motion_reference/pose"},
}


@dataclass(frozen=True, kw_only=True)
class Graph(World, Settings):
    """Each field is a launch argument, and an option of `xfly fly`."""

    instruction: str = setting("", "What to do. On a simulator, the task's own instruction by default")
    index: int = setting(0, "Which task of the task file to fly", 0, 10**7)
    checkpoint: str = setting("", "A checkpoint folder. Only the embedded simulator has a default")
    device: str = setting("cpu", "The torch device of the policy")
    k: int = setting(8, "Controls flown between decisions", 1, 8)
    cruise_speed: float = setting(5.0, "Metres a second", 0.1, 20)
    speedup: float = setting(1.0, "Simulated seconds in a real one, at most", 0.01, 1000)
    camera_width: int = setting(0, "Of the simulated camera, in pixels; 0 follows the height", 0, 4096)
    camera_height: int = setting(448, "Of the simulated camera, in pixels", 16, 4096)
    camera_pitch: float = setting(0.0, "Degrees that the camera looks above the horizon", -90, 90)
    autopilot: Literal["none", "mavros", "aerostack2"] = setting("none", "Use its topics, and no simulator")
    remap: str = setting("", "Topic remappings with spaces between, as in camera/image_raw:=/front/image")
    use_compressed: bool = setting(False, "Read camera/image_raw/compressed")
    use_odometry: bool = setting(False, "Read odom in place of pose")
    idle: Literal["hold", "silent"] = setting("hold", "What the follower sends between missions")
    namespace: str = setting("", "Of all nodes and topics")
    use_sim_time: Literal["auto", "true", "false"] = setting("auto", "Follow /clock; auto: on a simulator")
    params_file: str = setting("", "A ROS parameter file for all nodes")
    autostart: bool = setting(True, "Configure and activate the policy without a lifecycle manager")

    @property
    def simulated(self) -> bool:
        return self.sim != "none" and self.autopilot == "none"

    def nodes(self) -> list[NodeProcess]:
        """The policy, then the follower and the bridge."""
        require(
            self.checkpoint or (self.simulated and self.sim == "embedded"),
            "name a checkpoint: the shipped one has seen only the embedded simulator's synthetic cities",
        )
        require(
            len(self.instruction) <= MAX_INSTRUCTION,
            f"the instruction has {len(self.instruction)} characters; the limit is {MAX_INSTRUCTION}",
        )
        names = (
            "instruction checkpoint device k cruise_speed camera_pitch use_compressed use_odometry autostart"
        )
        # Idle OpenMP threads would otherwise spin on the cores that the follower needs.
        policy = self.node(POLICY, self._changed(names), {"OMP_WAIT_POLICY": "PASSIVE"})
        return [policy, *self.vehicle_nodes()]

    def vehicle_nodes(self) -> list[NodeProcess]:
        """The follower, and on a simulator the bridge: all that a mission's driver needs."""
        steering = self._changed("cruise_speed camera_pitch use_odometry idle")
        if self.simulated and self.sim != "embedded":
            steering["min_altitude"] = -10_000.0  # z = 0 is not the ground in OpenFly's scenes
        follower = self.node(FOLLOWER, {**steering, "enabled": self.simulated})
        if not self.simulated:
            require(not (self.tasks or self.scene or self.endpoints), "tasks and scenes need a simulator")
            return [follower]
        require(
            not (self.use_compressed or self.use_odometry),
            "use_compressed and use_odometry are for a real graph; the bridge sends raw images and poses",
        )
        require(self.tasks or not self.index, "index needs a task file")
        parameters = self._changed("sim index speedup camera_width camera_height camera_pitch")
        world = {"endpoints": " ".join(self.endpoints), "scene": self.scene, "tasks": self.tasks}
        parameters |= {name: str(value) for name, value in world.items() if value}
        if self.instruction:
            parameters["announce_task"] = False
        profile = {  # Fast DDS reads the first name before version 3, and the second from then on
            name: str(FAST_DDS_PROFILE)
            for name in ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
        }
        environment = {
            "OMP_WAIT_POLICY": "PASSIVE",
            **({} if profile.keys() & os.environ.keys() else profile),
        }
        return [follower, self.node(BRIDGE, parameters, environment)]

    def node(self, module: str, parameters: dict, environment: dict[str, str] | None = None) -> NodeProcess:
        """Any node, with this graph's namespace, topics, clock and parameter file."""
        sim_time = self.simulated if self.use_sim_time == "auto" else self.use_sim_time == "true"
        require(sim_time or self.speedup == 1, "speedup needs a simulator's clock")
        file = Path(self.params_file).expanduser() if self.params_file else None
        require(file is None or file.is_file(), f"there is no parameter file {file}")
        # The bridge is the source of simulated time, so it cannot also wait for it.
        clock = {"publish_clock" if module == BRIDGE else "use_sim_time": sim_time}
        return NodeProcess(
            module, parameters | clock, self.remappings(), self.namespace, file, environment or {}
        )

    def remappings(self) -> dict[str, str]:
        rules = [rule.partition(":=") for rule in self.remap.split()]
        require(all(map(all, rules)), f"each remapping must read FROM:=TO, but {self.remap!r} was given")
        own_clock = {"/clock": "clock"} if self.simulated else {}  # one for each namespace's simulator
        return own_clock | AUTOPILOTS[self.autopilot] | {name: target for name, _, target in rules}

    def _changed(self, names: str) -> dict:
        """Those of these fields that differ from their defaults; the rest are left to the parameter file."""
        defaults = {entry.name: entry.default for entry in fields(Graph)}
        return {name: getattr(self, name) for name in names.split() if getattr(self, name) != defaults[name]}
