"""The one description of the graph, from which `fly.launch.py` and `xfly fly` start the same processes.

`ros2 launch` imports this under the system's Python, so it needs neither torch nor numba.
"""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import xfly_core
from xfly_core.errors import require
from xfly_core.options import World
from xfly_core.processes import VEHICLE_VARIABLE, NodeProcess
from xfly_core.settings import Settings, option, option_for, setting
from xfly_policy.autopilot.ports import Address
from xfly_policy.autopilot.settings import LinkSettings
from xfly_policy.follower.settings import FollowerSettings, Idle
from xfly_policy.mission.settings import NAME_A_CHECKPOINT, DriverSettings, PolicySettings
from xfly_policy.parameter_file import ParameterFile

POLICY, FOLLOWER = "xfly_policy.ros.policy_node", "xfly_policy.ros.follower_node"
BRIDGE, CAMERA = "xfly_sim_bridge.ros.bridge_node", "xfly_sim_bridge.ros.camera_node"
LINKS = {"mavlink": "xfly_policy.ros.mavlink_node", "px4": "xfly_policy.ros.px4_node"}
FAST_DDS_PROFILE = Path(xfly_core.__file__).parent / "ros" / "fastdds.xml"
NAME = r"[A-Za-z_][A-Za-z0-9_]*(?:/[A-Za-z_][A-Za-z0-9_]*)*"  # of a topic or a namespace
MAX_INSTRUCTION = 10_000  # characters; it travels on a command line

Autopilot = Literal["none", "mavlink", "px4", "mavros", "aerostack2"]
AUTOPILOTS: dict[Autopilot, dict[str, str]] = {
    "none": {},
    "mavlink": {},
    "px4": {},
    "mavros": {
        "pose": "mavros/local_position/pose",
        "xfly/setpoint": "mavros/setpoint_position/local",
        "odom": "mavros/local_position/odom",
    },
    "aerostack2": {"pose": "self_localization/pose", "xfly/setpoint": "motion_reference/pose"},
}
AUTOPILOT_INPUTS = tuple(names["xfly/setpoint"] for names in AUTOPILOTS.values() if names)


@dataclass(frozen=True, kw_only=True)
class Graph(World, Settings):
    """Each field is a launch argument, and an option of `xfly fly`. One that is None is left to the nodes."""

    instruction: str = setting("", "What to do. On a simulator, the task's own instruction by default")
    index: int = setting(0, "Which task of the task file to fly", 0, 10**7)
    checkpoint: str = setting("", "A folder, `shipped` (the default in a city) or `open` (in a site)")
    device: str | None = option_for(PolicySettings, "device")
    k: int | None = option_for(DriverSettings, "k")
    cruise_speed: float | None = option_for(FollowerSettings, "cruise_speed")
    speedup: float | None = option(float, "Simulated seconds in a real one, at most", 0.01, 1000)
    camera_width: int | None = option(int, "Of the simulated camera, in pixels", 0, 4096)
    camera_height: int | None = option(int, "Of the simulated camera, in pixels", 16, 4096)
    camera_pitch: float | None = option_for(DriverSettings, "camera_pitch")
    camera_fov: float | None = option_for(DriverSettings, "camera_fov")
    body_frame: str | None = option_for(DriverSettings, "body_frame")
    autopilot: Autopilot = setting("none", "Fly this autopilot's vehicle, and no simulator's")  # noqa: RUF009
    link: str | None = option_for(LinkSettings, "link")
    sitl: bool = setting(False, "The autopilot is simulated, so the simulator serves as its camera")
    remap: str = setting("", "Topic remappings with spaces between, as in camera/image_raw:=/front/image")
    use_compressed: bool | None = option_for(DriverSettings, "use_compressed")
    use_odometry: bool | None = option_for(DriverSettings, "use_odometry")
    idle: Idle | None = option(str, "What the follower sends between missions")  # noqa: RUF009
    namespace: str = setting("", "Of all nodes and topics")
    use_sim_time: Literal["auto", "true", "false"] = setting("auto", "Follow /clock; auto: on a simulator")
    params_file: str = setting("", "A ROS parameter file for all nodes")
    autostart: bool | None = option_for(PolicySettings, "autostart")

    @property
    def simulated(self) -> bool:
        return self.sim != "none" and self.autopilot == "none"

    @property
    def rendered(self) -> bool:
        """The simulator is the camera."""
        return self.simulated or self.sitl

    @property
    def harmless(self) -> bool:
        """No real vehicle can be moved. Only over MAVLink can an autopilot prove that it is simulated."""
        return self.simulated or (self.sitl and self.autopilot == "mavlink")

    @property
    def discovery(self) -> dict[str, str]:
        """A simulated flight's instructions and setpoints must not reach a drone on the same network."""
        name = "ROS_AUTOMATIC_DISCOVERY_RANGE"
        return {name: os.environ.get(name, "LOCALHOST")} if self.harmless else {}

    def nodes(self) -> list[NodeProcess]:
        """The policy, then the follower and the bridge."""
        require(
            len(self.instruction) <= MAX_INSTRUCTION,
            f"the instruction has {len(self.instruction)} characters; the limit is {MAX_INSTRUCTION}",
        )
        require(not re.search("[\ud800-\udfff]", self.instruction), "the instruction is not valid UTF-8")
        vehicle_nodes = self.vehicle_nodes()
        defaults: dict = {"simulated": self.simulated}
        if self.rendered and self.default_checkpoint:
            defaults["checkpoint"] = self.default_checkpoint
        else:
            require(self.checkpoint or self.parameter_file().sets("policy", "checkpoint"), NAME_A_CHECKPOINT)
        options = self._given("instruction checkpoint device k autostart use_compressed") | self._shared()
        if self.sitl:  # the camera sends it, once the autopilot has been handed over
            options.pop("instruction", None)
        return [self._flying_node(POLICY, options, defaults), *vehicle_nodes]

    def vehicle_nodes(self) -> list[NodeProcess]:
        """The follower, and any link and bridge: all that a mission's driver needs."""
        self.parameter_file().check()
        defaults: dict = {"enabled": True} if self.harmless else {}
        if self.autopilot == "mavros":
            defaults["idle"] = "airborne"
        if self.simulated and self.kind != "city":
            defaults["min_altitude"] = -10_000.0  # elsewhere, z = 0 is not the ground
        follower = self._flying_node(FOLLOWER, self._given("idle") | self._shared(), defaults)
        return [follower, *self._links(), *self._bridges()]

    def node(self, module: str, parameters: dict, environment: dict[str, str] | None = None) -> NodeProcess:
        """Any node, with this graph's namespace, topics, clock and parameter file."""
        require(
            re.fullmatch(f"/?({NAME}/?)?", self.namespace),
            f"the namespace {self.namespace!r} must be letters, digits and _, and start with no digit",
        )
        sim_time = self.harmless if self.use_sim_time == "auto" else self.use_sim_time == "true"
        hastened = self.speedup not in (None, 1)
        require(not hastened or (sim_time and self.simulated), "speedup needs a simulator and its clock")
        if module == BRIDGE:  # the source of simulated time cannot also wait for it
            parameters = parameters | {"publish_clock": sim_time, "use_sim_time": False}
        elif module == LINKS["mavlink"] and self.sitl:
            parameters = parameters | {"publish_clock": sim_time, "use_sim_time": False, "sitl": True}
        elif module != CAMERA and (self.harmless or self.use_sim_time != "auto"):
            parameters = parameters | {"use_sim_time": sim_time}
        environment = self.discovery | (environment or {})
        if self.harmless and module != BRIDGE:  # a bridge may also stand in for a real graph's vehicle
            environment[VEHICLE_VARIABLE] = "simulated"
        file = self.parameter_file().path
        return NodeProcess(module, parameters, self.remappings(), self.namespace, file, environment)

    def remappings(self) -> dict[str, str]:
        rules = [re.fullmatch(f"(/?{NAME}):=(/?{NAME})", rule) for rule in self.remap.split()]
        require(all(rules), f"each remapping must be two topic names as FROM:=TO, unlike {self.remap!r}")
        own_clock = {"/clock": "clock"} if self.harmless else {}  # one for each namespace's simulator
        return own_clock | AUTOPILOTS[self.autopilot] | {rule[1]: rule[2] for rule in rules if rule}

    def _flying_node(self, module: str, options: dict, defaults: dict) -> NodeProcess:
        """A node that moves the vehicle, so that simulations must keep away if that is real."""
        environment = {} if self.harmless else {VEHICLE_VARIABLE: "real"}
        return replace(self.node(module, options, environment), defaults=defaults)

    def _links(self) -> list[NodeProcess]:
        require(self.autopilot == "mavlink" or self.link is None, "link is the address of autopilot:=mavlink")
        if self.autopilot not in LINKS:
            return []
        require(not self.use_odometry, f"autopilot:={self.autopilot} gives poses, so leave use_odometry out")
        require(
            self.idle in (None, "hold"), f"autopilot:={self.autopilot} knows when to stream; leave idle out"
        )
        if self.link is not None:
            Address.parse(self.link)
        return [self._flying_node(LINKS[self.autopilot], self._given("link"), {})]

    def _bridges(self) -> list[NodeProcess]:
        if not self.rendered:
            require(
                self.sim in ("embedded", "none") and self.world_parameters().keys() <= {"sim"},
                "with an autopilot or no simulator there are no tasks, scenes or endpoints to choose",
            )
            return []
        require(
            not self.sitl or "none" not in (self.sim, self.autopilot),
            "sitl needs an autopilot, such as mavlink, and a simulator for its camera",
        )
        require(
            not (self.use_compressed or self.use_odometry),
            "use_compressed and use_odometry are for a real graph; the bridge sends raw images and poses",
        )
        require(
            self.sitl or not any(target.endswith(AUTOPILOT_INPUTS) for target in self.remappings().values()),
            "a simulation must not send setpoints to an autopilot; for a real vehicle, name the autopilot",
        )
        require(self.tasks or not self.index, "index needs a task file")
        options = self._given("speedup camera_width camera_height camera_pitch")
        options |= self.world_parameters()
        if self.tasks:
            options["index"] = self.index
        if self.instruction:
            options |= {"announce_task": False, "instruction": self.instruction}
        return [self.node(CAMERA if self.sitl else BRIDGE, options, fast_dds_profile())]

    def _shared(self) -> dict:
        """The options of both the policy and the follower."""
        return self._given("cruise_speed camera_pitch camera_fov body_frame use_odometry")

    def _given(self, names: str) -> dict:
        return {name: getattr(self, name) for name in names.split() if getattr(self, name) not in (None, "")}

    def parameter_file(self) -> ParameterFile:
        return ParameterFile(
            Path(self.params_file).expanduser() if self.params_file else None, self.namespace
        )


def fast_dds_profile() -> dict[str, str]:
    """The environment of a process that publishes large images, unless the user has a profile."""
    old, new = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
    if old in os.environ or new in os.environ:
        return {}
    return {
        old if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy") else new: str(FAST_DDS_PROFILE)
    }
