"""Missions and faults on a running PX4 or ArduCopter in software-in-the-loop. Exits 1 if a target is missed.

python benchmarks/autopilot                       # PX4 on its usual ports; about 30 minutes
python benchmarks/autopilot --link tcp:127.0.0.1:5762 --station tcp:127.0.0.1:5760      # ArduPilot
python benchmarks/autopilot --autopilot px4       # PX4 on its own topics, through a running agent

It arms the vehicle, changes its mode and sets the parameters of docs/autopilots.md, so it refuses an
autopilot that does not show itself to be simulated.
"""

import json
import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import faults
import numpy as np
import tyro
from airfield import HEIGHT, LOWEST, Outcome, airfield
from ground_station import GroundStation

from xfly_core.errors import InputError
from xfly_core.tasks import Split
from xfly_policy.autopilot.mavlink import ARDUPILOT, PX4
from xfly_policy.autopilot.settings import DEFAULT_LINK
from xfly_policy.graph import Graph
from xfly_sim_bridge.embedded.splits import default_task, make_tasks

sys.path.append(str(Path(__file__).parents[1]))
from missions import evaluate

PARAMETERS = {
    PX4: {"COM_OBL_RC_ACT": 5},
    ARDUPILOT: {
        "GUID_TIMEOUT": 0.5,
        "WPNAV_SPEED": 1000,
        "WPNAV_ACCEL": 400,
        "WPNAV_SPEED_UP": 300,
        "WPNAV_ACCEL_Z": 400,
        "PSC_JERK_XY": 20,
        "PSC_JERK_Z": 20,
        "ANGLE_MAX": 4500,
        "PSC_VELXY_FF": 0.45,  # the drag of its simulated quadrotor
    },
}
Part = Literal["default", "missions", "faults"]


@dataclass(frozen=True)
class Options:
    autopilot: Literal["mavlink", "px4"] = "mavlink"
    link: str = DEFAULT_LINK
    """The autopilot's address for X-Fly, with `mavlink`."""
    station: str = "udpin:127.0.0.1:14550"
    """Its address for a ground station, which this benchmark plays."""
    count: int = 30
    """Missions, shared out among the speeds."""
    speeds: tuple[float, ...] = (5.0, 8.0)
    split: Split = "unseen"
    parts: tuple[Part, ...] = ("default", "missions", "faults")
    json: Path | None = None
    """Write each outcome here."""


class Benchmark:
    def __init__(self, options: Options) -> None:
        self.options, self.rows, self.missed = options, [], False
        self.station = GroundStation(options.station)
        for name, value in PARAMETERS[self.station.firmware].items():
            self.station.set_parameter(name, value)
        if self.station.estimate.pose[2] < LOWEST:
            self.station.climb_to(HEIGHT)

    def default_mission(self) -> None:
        with airfield(Graph(speedup=1000, camera_height=224)) as field:
            embedded = self.note(field.fly(default_task()), vehicle="embedded")
        with airfield(self.graph(5.0), self.station) as field:
            real = self.note(field.fly(default_task()), vehicle="autopilot")
        ratio = real.seconds / embedded.seconds
        text = f"{real.seconds:.1f} s against the embedded bridge's {embedded.seconds:.1f} s"
        self.judge(f"default mission: {text}", real.success and embedded.success and abs(ratio - 1) <= 0.1)

    def missions(self) -> None:
        speeds = self.options.speeds
        tasks = make_tasks(self.options.split, self.options.count, seed=0)
        outcomes: list[Outcome] = []
        for index, speed in enumerate(speeds):
            with airfield(self.graph(speed), self.station) as field:
                flown = [self.note(field.fly(task), speed=speed) for task in tasks[index :: len(speeds)]]
            errors, top = (
                [outcome.path_error for outcome in flown],
                max(outcome.top_speed for outcome in flown),
            )
            text = f"{max(errors):.2f} m at worst, and {np.median(errors):.2f} m in the median mission"
            self.judge(f"path error at {speed:g} m/s: {text}", max(errors) < 1)
            self.judge(f"top speed at {speed:g} m/s: {top:.2f} m/s", abs(top / speed - 1) <= 0.1)
            outcomes += flown
        rate, offline = 100 * np.mean([outcome.success for outcome in outcomes]), evaluate(tasks, "")["sr"]
        self.judge(f"SR of {len(tasks)} missions: {rate:.1f}, and {offline:.1f} offline", rate >= offline - 5)
        aborts = [outcome.ending for outcome in outcomes if outcome.ending not in ("stop", "collision")]
        self.judge(f"aborts: {aborts or 'none'}", not aborts)

    def faults(self) -> None:
        speed = max(self.options.speeds)
        with airfield(self.graph(speed), self.station) as field:
            for fault in (faults.takeover, faults.abort, faults.killed_follower):
                end = self.note(fault(field, default_task(), speed), speed=speed)
                text = f"`{end.reason}` after {end.seconds:.2f} s; {end.metres:.1f} m on, in {end.mode}"
                self.judge(f"{end.name} at {speed:g} m/s: {text}", end.as_documented)

    def graph(self, speed: float) -> Graph:
        autopilot = self.options.autopilot
        link = self.options.link if autopilot == "mavlink" else None
        return Graph(autopilot=autopilot, link=link, sitl=True, cruise_speed=speed, camera_height=224)

    def note(self, outcome, **labels):
        self.rows.append(asdict(outcome) | labels)
        print(json.dumps(self.rows[-1]), file=sys.stderr, flush=True)
        if self.options.json:
            self.options.json.write_text(json.dumps(self.rows, indent=1))
        return outcome

    def judge(self, text: str, met: bool) -> None:
        self.missed |= not met
        print(f"{'met   ' if met else 'MISSED'} {text}", flush=True)


def main(options: Options) -> int:
    os.environ.setdefault("ROS_DOMAIN_ID", "71")
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    benchmark = Benchmark(options)
    parts = {"default": benchmark.default_mission, "missions": benchmark.missions, "faults": benchmark.faults}
    for part in options.parts:
        parts[part]()
    return int(benchmark.missed)


if __name__ == "__main__":
    try:
        sys.exit(main(tyro.cli(Options)))
    except InputError as error:
        sys.exit(str(error))
