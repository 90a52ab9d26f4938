"""The one description of the graph, from which `fly.launch.py` and `xfly fly` start the same processes.

`ros2 launch` imports this under the system's Python, so it needs neither torch nor numba.
"""

import os
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

import xfly_core
from xfly_core.errors import require
from xfly_core.options import World
from xfly_core.processes import NodeProcess, read_parameter_file
from xfly_core.settings import Settings, setting
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.mission.settings import NAME_A_CHECKPOINT, SHIPPED, DriverSettings, PolicySettings

POLICY, FOLLOWER = "xfly_policy.ros.policy_node", "xfly_policy.ros.follower_node"
BRIDGE = "xfly_sim_bridge.ros.bridge_node"
FAST_DDS_PROFILE = Path(xfly_core.__file__).parent / "ros" / "fastdds.xml"
NAME = r"[A-Za-z_][A-Za-z0-9_]*(?:/[A-Za-z_][A-Za-z0-9_]*)*"  # of a topic or a namespace
MAX_INSTRUCTION = 10_000  # characters; it travels on a command line

SETTINGS: dict[str, list] = {"policy": [DriverSettings, PolicySettings], "follower": [FollowerSettings]}
AUTOPILOTS = {
    "none": {},
    "mavros": {
        "pose": "mavros/local_position/pose",
        "xfly/setpoint": "mavros/setpoint_position/local",
        "odom": "mavros/local_position/odom",
    },
    "aerostack2": {"pose": "self_localization/pose", "xfly/setpoint": "motion_reference/pose"},
}


@dataclass(frozen=True, kw_only=True)
class Graph(World, Settings):
    """Each field is a launch argument, and an option of `xfly fly`."""

    instruction: str = setting("", "What to do. On a simulator, the task's own instruction by default")
    index: int = setting(0, "Which task of the task file to fly", 0, 10**7)
    checkpoint: str = setting("", "A checkpoint folder, or `shipped`: the embedded simulator's default")
    device: str = setting("auto", "Of the policy: cpu, cuda, or auto for a GPU where there is one")
    k: int = setting(8, "Controls flown between decisions", 1, 8)
    cruise_speed: float = setting(5.0, "Metres a second", 0.2, 20)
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

    @property
    def discovery(self) -> dict[str, str]:
        """A simulated flight's instructions and setpoints must not reach a drone on the same network."""
        name = "ROS_AUTOMATIC_DISCOVERY_RANGE"
        return {name: os.environ.get(name, "LOCALHOST")} if self.simulated else {}

    def nodes(self) -> list[NodeProcess]:
        """The policy, then the follower and the bridge."""
        require(
            len(self.instruction) <= MAX_INSTRUCTION,
            f"the instruction has {len(self.instruction)} characters; the limit is {MAX_INSTRUCTION}",
        )
        require(not re.search("[\ud800-\udfff]", self.instruction), "the instruction is not valid UTF-8")
        self._check_parameter_file()
        parameters = self._changed("instruction checkpoint device k autostart")
        parameters |= self._changed("cruise_speed camera_pitch use_compressed use_odometry")
        if not (self.checkpoint or any(section.get("checkpoint") for section in self._sections.values())):
            require(self.simulated and self.sim == "embedded", NAME_A_CHECKPOINT)
            parameters["checkpoint"] = SHIPPED
        return [self.node(POLICY, parameters), *self.vehicle_nodes()]

    def vehicle_nodes(self) -> list[NodeProcess]:
        """The follower, and on a simulator the bridge: all that a mission's driver needs."""
        steering = self._changed("cruise_speed camera_pitch use_odometry idle")
        if not self.simulated:
            require(
                self.sim in ("embedded", "none") and not (self.tasks or self.scene or self.endpoints),
                "with an autopilot or no simulator there are no tasks, scenes or endpoints to choose",
            )
            return [self.node(FOLLOWER, steering)]
        require(
            not (self.use_compressed or self.use_odometry),
            "use_compressed and use_odometry are for a real graph; the bridge sends raw images and poses",
        )
        require(self.tasks or not self.index, "index needs a task file")
        steering["enabled"] = True
        if self.sim != "embedded":
            steering["min_altitude"] = -10_000.0  # z = 0 is not the ground in OpenFly's scenes
        bridge = self._changed("sim index speedup camera_width camera_height camera_pitch")
        world = {"endpoints": " ".join(self.endpoints), "scene": self.scene, "tasks": self.tasks}
        bridge |= {name: str(value) for name, value in world.items() if value}
        if self.instruction:
            bridge["announce_task"] = False
        return [
            self.node(FOLLOWER, steering),
            self.node(BRIDGE, bridge, fast_dds_profile()),
        ]

    def node(self, module: str, parameters: dict, environment: dict[str, str] | None = None) -> NodeProcess:
        """Any node, with this graph's namespace, topics, clock and parameter file."""
        require(
            re.fullmatch(f"/?({NAME}/?)?", self.namespace),
            f"the namespace {self.namespace!r} must be letters, digits and _, and start with no digit",
        )
        sim_time = self.simulated if self.use_sim_time == "auto" else self.use_sim_time == "true"
        require(self.speedup == 1 or (sim_time and self.simulated), "speedup needs a simulator and its clock")
        if module == BRIDGE:  # the source of simulated time cannot also wait for it
            parameters = parameters | {"publish_clock": sim_time, "use_sim_time": False}
        elif self.simulated or self.use_sim_time != "auto":
            parameters = parameters | {"use_sim_time": sim_time}
        file = Path(self.params_file).expanduser() if self.params_file else None
        return NodeProcess(
            module, parameters, self.remappings(), self.namespace, file, self.discovery | (environment or {})
        )

    def remappings(self) -> dict[str, str]:
        rules = [re.fullmatch(f"(/?{NAME}):=(/?{NAME})", rule) for rule in self.remap.split()]
        require(all(rules), f"each remapping must be two topic names as FROM:=TO, unlike {self.remap!r}")
        own_clock = {"/clock": "clock"} if self.simulated else {}  # one for each namespace's simulator
        return own_clock | AUTOPILOTS[self.autopilot] | {rule[1]: rule[2] for rule in rules if rule}

    def _changed(self, names: str) -> dict:
        """Those of these fields that differ from their defaults; the rest are left to the parameter file."""
        defaults = {entry.name: entry.default for entry in fields(Graph)}
        changed = {
            name: getattr(self, name) for name in names.split() if getattr(self, name) != defaults[name]
        }
        for node, section in self._sections.items():
            for name, value in changed.items():
                require(  # ROS would let the file's section for one node win, without a word
                    node == "/**" or section.get(name, value) == value,
                    f"{name} is given as {value!r}, but as {section.get(name)!r} in {self.params_file}",
                )
        return changed

    def _check_parameter_file(self) -> None:
        """ROS ignores a misspelt name or a section for another namespace, even if it sets the fence."""
        for pattern, section in self._sections.items():
            parent, _, node = pattern.rpartition("/")
            if node in SETTINGS:
                require(
                    parent or not self.namespace.strip("/"),
                    f"in a namespace, the section `{node}` of {self.params_file} must be named `/**/{node}`",
                )
                known = {"use_sim_time", *(entry.name for kind in SETTINGS[node] for entry in fields(kind))}
                unknown = ", ".join(map(str, section.keys() - known))
                require(not unknown, f"{self.params_file} sets {unknown}, which the {node} does not have")

    @property
    def _sections(self) -> dict[str, dict]:
        return read_parameter_file(Path(self.params_file).expanduser()) if self.params_file else {}


def fast_dds_profile() -> dict[str, str]:
    """The environment of a process that publishes large images, unless the user has a profile."""
    old, new = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
    if old in os.environ or new in os.environ:
        return {}
    return {
        old if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy") else new: str(FAST_DDS_PROFILE)
    }
