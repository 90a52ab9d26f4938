"""Starts a graph's processes, shows the flight's progress, and reports how it ended."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console

from xfly_core.briefing import Briefing
from xfly_core.errors import InputError, require
from xfly_core.files import write_json
from xfly_core.geometry import distance
from xfly_core.images import to_rgb
from xfly_core.message_values import stamp_of
from xfly_core.missions import Status
from xfly_core.processes import NodeProcess, started
from xfly_core.ros import topics
from xfly_policy.graph import BRIDGE, Graph
from xfly_policy.ros.monitor import Monitor, watching
from xfly_policy.viz.video import Video

DISCOVERY_TIME = 3.5  # seconds in which another graph is found: DDS repeats a missed announcement after 3
REFRESH = 0.1  # seconds
PATIENCE = 3.0  # seconds of waiting before its reason is worth a line


def fly(graph: Graph, json: Path | None, video: Path | None) -> int:
    """The exit status: 0 after STOP."""
    with (
        tempfile.TemporaryDirectory(prefix="xfly-") as name,
        watching(graph) as monitor,
        ExitStack() as stack,
    ):
        flight = GraphRun(graph, monitor, Path(name), stack, filming=video is not None)
        flight.start()
        # A real vehicle needs its setpoints after the mission too, and may be given further ones.
        stays = not graph.simulated and (graph.autopilot != "none" or not graph.instruction)
        while True:
            flight.follow()
            if not stays:
                stack.close()
                fault, _, detail = monitor.status.reason.partition(": ")
                require(fault != "bad_instruction", detail)
            flight.report(json, video)
            if not stays:
                return 0 if flight.stopped else 1
            flight.say("The nodes keep running for further instructions. Take over, then press Ctrl-C.")


class GraphRun:
    def __init__(self, graph: Graph, monitor: Monitor, folder: Path, stack: ExitStack, filming: bool) -> None:
        self._graph, self._monitor, self._folder, self._stack = graph, monitor, folder, stack
        self._console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._processes: dict[str, subprocess.Popen] = {}
        self._briefing: Briefing | None = None
        self._video = Video()
        self._filming = filming
        self._failure = ""  # a process has died
        self._reported = ""  # the last mission whose end was reported
        self._shown: dict[str, object] = {}
        self._status_time = time.monotonic()
        monitor.on_status = self._on_status
        if filming:
            topics.OVERLAY.subscribe(monitor.node, self._on_overlay)

    @property
    def stopped(self) -> bool:
        return self._monitor.status.state == "stopped" and not self._monitor.collided

    def say(self, text: str, style: str | None = None) -> None:
        self._console.print(text, style=style)

    def start(self) -> None:
        """The policy first, since it loads for seconds; the rest once the topics are known to be free."""
        policy, *others = self._graph.nodes()
        self._start(policy)
        monitor, began = self._monitor.node, time.monotonic()
        while time.monotonic() - began < DISCOVERY_TIME:
            time.sleep(REFRESH)
            require(
                not monitor.count_publishers(monitor.resolve_topic_name(topics.PROGRESS.name)),
                "another X-Fly graph runs on these topics; give this one a --namespace or a ROS_DOMAIN_ID",
            )
        for node in others:
            if node.module == BRIDGE:
                briefing: dict = {
                    "briefing_file": str(self._folder / "briefing.npz"),
                    "briefing_map": self._filming,
                }
                node = replace(node, parameters={**node.parameters, **briefing})
            self._start(node)

    def follow(self) -> None:
        """Until a mission ends, the vehicle collides, or a process dies."""
        monitor, refreshed = self._monitor, 0.0
        self._failure = ""
        with self._console.status("starting") as spinner:
            while not (monitor.collided or self._failure):
                monitor.spin()
                if monitor.finished and monitor.status.mission != self._reported:
                    break
                if time.monotonic() - refreshed > REFRESH:
                    refreshed = time.monotonic()
                    self._check_processes()
                    self._show_news()
                    spinner.update(self._whereabouts())
        self._show_news()
        self._reported = monitor.status.mission

    def report(self, json: Path | None, video: Path | None) -> None:
        monitor, gap = self._monitor, self._distance_to_goal()
        cause = "a collision" if monitor.collided else self._failure or monitor.status.reason
        result = "STOP" if self.stopped else f"No STOP ({cause})"
        result += f" after {monitor.decisions} decisions" + (
            "" if gap is None else f", {gap:.1f} m from the goal"
        )
        if json:
            record = {
                "instruction": monitor.status.instruction,
                "stopped": self.stopped,
                "collided": monitor.collided,
                "decisions": monitor.decisions,
                "final_position": None if monitor.pose is None else monitor.pose[:3].tolist(),
                "distance_to_goal": gap,
            }
            write_json(json, record)
        if video and self._video:
            self._video.write(video, self._briefing, monitor.status.instruction, result)
            self._video = Video()
        elif video:
            self.say(f"Nothing was flown, so {video} was not written.")
        self.say(f"{result}.", "bold green" if self.stopped else "bold red")

    def _start(self, node: NodeProcess) -> None:
        log = self._stack.enter_context((self._folder / node.name).open("wb"))
        self._processes[node.name] = self._stack.enter_context(started(node, log))

    def _check_processes(self) -> None:
        for name, process in list(self._processes.items()):
            if (status := process.poll()) is None:
                continue
            del self._processes[name]
            lines = (self._folder / name).read_text(errors="replace").splitlines()
            if status == 2 and lines:
                raise InputError(lines[-1])
            print("\n".join(lines[-20:]), file=sys.stderr)
            self._failure = f"the {name} ended with status {status}"

    def _show_news(self) -> None:
        monitor, status = self._monitor, self._monitor.status
        if self._briefing is None and (file := self._folder / "briefing.npz").exists():
            self._briefing = Briefing.load(file)
            self._status_time = time.monotonic()
            self.say(self._briefing.welcome)
        ready = self._briefing or not self._graph.simulated
        if status.instruction and ready:
            self._say_once("instruction", status.instruction, f"Instruction: {status.instruction}", "bold")
        if monitor.caution:
            self._say_once("caution", monitor.caution, f"Caution: {monitor.caution}", "yellow")
        long_wait = status.state == "waiting" and time.monotonic() - self._status_time > PATIENCE
        if status.reason and ready and (status.state == "holding" or long_wait):
            self._say_once("status", status, f"  {status.state}: {status.reason}", "yellow")
        if monitor.decisions:
            line = (
                f"  decision {monitor.decisions}: STOP {monitor.stop_probability:4.0%}, {self._whereabouts()}"
            )
            self._say_once("decision", (status.mission, monitor.decisions), line)

    def _say_once(self, topic: str, value: object, text: str, style: str | None = None) -> None:
        if self._shown.get(topic) != value:
            self._shown[topic] = value
            self.say(text, style)

    def _whereabouts(self) -> str:
        monitor, gap = self._monitor, self._distance_to_goal()
        if monitor.pose is None or not monitor.decisions:
            return (
                "starting; a first run also compiles the renderer and fetches the encoders"
                if self._graph.simulated
                else "waiting"
            )
        x, y, z, _ = monitor.pose
        return f"at ({x:.0f}, {y:.0f}, {z:.0f})" + ("" if gap is None else f", {gap:.0f} m from the goal")

    def _distance_to_goal(self) -> float | None:
        goal = self._briefing.goal if self._briefing else None
        return (
            None if goal is None or self._monitor.pose is None else float(distance(self._monitor.pose, goal))
        )

    def _on_status(self, _: Status) -> None:
        self._status_time = time.monotonic()

    def _on_overlay(self, message: Any) -> None:
        monitor = self._monitor
        if monitor.decisions and monitor.status.mission != self._reported and monitor.pose is not None:
            self._video.add(stamp_of(message), to_rgb(message), monitor.pose)
