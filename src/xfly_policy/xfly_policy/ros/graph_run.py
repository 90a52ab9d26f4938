"""Starts a graph's processes, shows the flight's progress, and reports how it ended."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from rich.console import Console
from rich.text import Text

from xfly_core.briefing import Briefing
from xfly_core.errors import InputError, require
from xfly_core.files import require_apart, write_json
from xfly_core.images import to_rgb
from xfly_core.message_values import stamp_of
from xfly_core.missions import Status
from xfly_core.processes import NodeProcess, started
from xfly_core.ros import separation, topics
from xfly_policy.graph import BRIDGE, CAMERA, Graph
from xfly_policy.ros.monitor import Monitor, watching
from xfly_policy.viz.video import Video

DISCOVERY_TIME = 3.5  # seconds in which another graph is found: DDS repeats a missed announcement after 3
REFRESH = 0.1  # seconds
PATIENCE = 3.0  # seconds of waiting before its reason is worth a line
STAYING = "The nodes keep running. Take over, then press Ctrl-C."


def fly(graph: Graph, json: Path | None, video: Path | None) -> int:
    """The exit status: 0 after STOP."""
    with (
        tempfile.TemporaryDirectory(prefix="xfly-") as name,
        watching(graph) as monitor,
        ExitStack() as stack,
    ):
        run = GraphRun(graph, monitor, Path(name), stack, json, video)
        run.start()
        # A real vehicle needs its setpoints after the mission too, and may be given further ones.
        if not graph.simulated and (graph.autopilot != "none" or not graph.instruction):
            run.serve()
        run.follow()
        stack.close()
        require(monitor.status.reason.name != "bad_instruction", monitor.status.reason.detail)
        run.report()
        return 0 if run.stopped else 1


class PatientConsole(Console):
    def on_broken_pipe(self) -> None:
        """A reader that has gone, as after `| head`, must not end the flight."""
        self.quiet = True


class GraphRun:
    def __init__(
        self,
        graph: Graph,
        monitor: Monitor,
        folder: Path,
        stack: ExitStack,
        json: Path | None,
        video: Path | None,
    ) -> None:
        self._graph, self._monitor, self._folder, self._stack = graph, monitor, folder, stack
        self._console = PatientConsole(highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._processes: dict[str, subprocess.Popen] = {}
        self._briefing: Briefing | None = None
        self._video = Video()
        self._outputs = json, video
        self._filming = video is not None
        self._failure = ""  # a process has died
        self._reported = ""  # the last mission whose end was reported
        self._collided = False  # and whether the vehicle had collided by then
        self._shown: dict[str, object] = {}
        self._status_time = time.monotonic()
        monitor.on_status = self._on_status
        if self._filming:
            topics.OVERLAY.subscribe(monitor.node, self._on_overlay)

    @property
    def stopped(self) -> bool:
        return self._monitor.status.state == "stopped" and not self._monitor.collided

    def say(self, text: str, style: str | None = None) -> None:
        with suppress(OSError):  # a full disk, or a terminal that has gone
            self._console.print(text, style=style)

    def start(self) -> None:
        """Once the topics prove free. A simulation's policy looks for itself, and loads meanwhile."""
        nodes = self._graph.nodes()
        if self._graph.simulated:
            self._start(nodes.pop(0))
        began = time.monotonic()
        while time.monotonic() - began < (separation.DISCOVERY if self._graph.simulated else DISCOVERY_TIME):
            time.sleep(REFRESH)
            self._require_no_other_graph(own_followers=0)
        for other in nodes:
            if other.module in (BRIDGE, CAMERA):
                briefing: dict = {
                    "briefing_file": str(self._folder / "briefing.pickle"),
                    "briefing_map": self._filming,
                }
                other = replace(other, parameters={**other.parameters, **briefing})
            self._start(other)

    def serve(self) -> NoReturn:
        """Report mission after mission. No error ends the setpoints that a vehicle may hang on."""
        while True:
            try:
                self.follow()
                self.report()
            except Exception as error:
                if not self._monitor.streamed:
                    raise
                self.say(f"Error: {error}", "bold red")
                time.sleep(REFRESH)
            self.say(STAYING)

    def follow(self) -> None:
        """Until a mission ends, the vehicle collides, or a process dies."""
        monitor, refreshed = self._monitor, 0.0
        self._failure = ""
        with self._console.status("starting") as spinner:
            while not self._has_ended():
                monitor.spin()
                if time.monotonic() - refreshed > REFRESH:
                    refreshed = time.monotonic()
                    if self._graph.simulated and not self._briefing:
                        self._require_no_other_graph(own_followers=1)
                    self._check_processes()
                    self._show_news()
                    spinner.update(Text(self._activity()))
        self._show_news()
        self._reported, self._collided = monitor.status.mission, monitor.collided

    def report(self) -> None:
        json, video = self._outputs
        monitor, gap = self._monitor, self._distance_to_goal()
        cause = "a collision" if monitor.collided else self._failure or monitor.status.reason
        result = "STOP" if self.stopped else f"No STOP ({cause})"
        result += f" after {monitor.decisions} decisions" + (
            "" if gap is None else f", {gap:.1f} m from the goal"
        )
        self.say(f"{result}.", "bold green" if self.stopped else "bold red")
        if json:
            record = {
                "instruction": monitor.status.instruction,
                "stopped": self.stopped,
                "collided": monitor.collided,
                "decisions": monitor.decisions,
                "final_position": None if monitor.place is None else monitor.place[:3].tolist(),
                "distance_to_goal": gap,
            }
            write_json(json, record)
        if video and self._video:
            frames, self._video = self._video, Video()
            frames.write(video, self._briefing, monitor.status.instruction, result)
        elif video:
            self.say(f"Nothing was flown, so {video} was not written.")

    def _has_ended(self) -> bool:
        monitor = self._monitor
        if self._failure or (monitor.collided and not self._collided and self._briefing):
            return True
        # Until our own simulator has started, what is heard may be another graph's.
        ours = self._briefing or not self._graph.rendered
        return bool(ours) and monitor.finished and monitor.status.mission != self._reported

    def _require_no_other_graph(self, own_followers: int) -> None:
        node = self._monitor.node
        if self._graph.harmless:
            separation.refuse_real_graph(node)
        require(
            node.count_publishers(node.resolve_topic_name(topics.PROGRESS.name)) <= own_followers,
            "another X-Fly graph runs on these topics; give this one a --namespace or a ROS_DOMAIN_ID",
        )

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
        if self._briefing is None and (file := self._folder / "briefing.pickle").exists():
            self._take_briefing(Briefing.load(file))
        ready = self._briefing or not self._graph.rendered
        if status.instruction and ready:
            self._say_once("instruction", status.instruction, f"Instruction: {status.instruction}", "bold")
        if monitor.caution:
            self._say_once("caution", monitor.caution, f"Caution: {monitor.caution}", "yellow")
        long_wait = status.state == "waiting" and time.monotonic() - self._status_time > PATIENCE
        if status.reason and ready and (status.state == "holding" or long_wait):
            self._say_once("status", status, f"  {status.state}: {status.reason}", "yellow")
        if status.step:
            self._say_once("step", (status.mission, status.step), f"Step {status.step}", "bold")
        if monitor.decisions:
            chance = f"STOP {monitor.stop_probability:4.0%}"
            line = ", ".join(filter(None, [f"  decision {monitor.decisions}: {chance}", self._whereabouts()]))
            self._say_once("decision", (status.mission, monitor.decisions), line)

    def _take_briefing(self, briefing: Briefing) -> None:
        self._briefing, self._status_time = briefing, time.monotonic()
        outputs, self._outputs = self._outputs, (None, None)  # a flight may go on after this refusal
        require_apart(*outputs, scene=briefing.files)  # only the bridge knows a site's tiles
        self._outputs = outputs
        self._require_no_other_graph(own_followers=1)
        self.say(briefing.welcome)
        require(
            self._graph.instruction or briefing.task.instruction,
            'name something in that view, as in "Fly to the red barn.", or give --landmarks',
        )

    def _say_once(self, topic: str, value: object, text: str, style: str | None = None) -> None:
        if self._shown.get(topic) != value:
            self._shown[topic] = value
            self.say(text, style)

    def _activity(self) -> str:
        """For the spinner."""
        status = self._monitor.status
        if self._monitor.decisions:
            return self._whereabouts()
        return f"{status.state}: {status.reason}" if status.reason else "starting"

    def _whereabouts(self) -> str:
        monitor, gap = self._monitor, self._distance_to_goal()
        if monitor.place is None:
            return ""
        x, y, z, _ = monitor.place
        return f"at ({x:.0f}, {y:.0f}, {z:.0f})" + ("" if gap is None else f", {gap:.0f} m from the goal")

    def _distance_to_goal(self) -> float | None:
        place = self._monitor.place
        return None if self._briefing is None or place is None else self._briefing.distance_to_goal(place)

    def _on_status(self, _: Status) -> None:
        self._status_time = time.monotonic()

    def _on_overlay(self, message: Any) -> None:
        monitor = self._monitor
        if monitor.decisions and monitor.status.mission != self._reported and monitor.place is not None:
            self._video.add(stamp_of(message), to_rgb(message), monitor.place)
