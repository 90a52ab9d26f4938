"""Starts a graph's processes, shows the flight's progress, and reports how it ended."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rich.text import Text

from xfly_core.briefing import Briefing
from xfly_core.errors import InputError, require
from xfly_core.files import require_apart, write_json
from xfly_core.images import to_rgb
from xfly_core.message_values import stamp_of
from xfly_core.processes import NodeProcess, started
from xfly_core.ros import separation, topics
from xfly_policy.graph import BRIDGE, CAMERA, Graph
from xfly_policy.ros.commentary import Commentary
from xfly_policy.ros.interactive import Conversation
from xfly_policy.ros.monitor import Monitor, watching
from xfly_policy.viz.video import Video

DISCOVERY_TIME = 3.5  # seconds in which another graph is found: DDS repeats a missed announcement after 3
REFRESH = 0.1  # seconds
STAYING = "The nodes keep running. Take over, then press Ctrl-C."


@dataclass(frozen=True)
class Outputs:
    json: Path | None = None
    video: Path | None = None


def fly(graph: Graph, outputs: Outputs, typed: Iterable[str] | None = None) -> int:
    """Fly the graph's own instruction, or else each typed line. The exit status: 0 after STOP."""
    with (
        tempfile.TemporaryDirectory(prefix="xfly-") as name,
        watching(graph) as monitor,
        ExitStack() as stack,
    ):
        run = GraphRun(graph, monitor, Path(name), stack, outputs, interactive=typed is not None)
        run.start()
        if typed is not None:
            conversation = Conversation(monitor.node, run.commentary.say, lambda: run.ready, typed)
            run.serve(until=lambda: conversation.over and run.ready)
        # A real vehicle needs its setpoints after the mission too, and may be given further ones.
        if not graph.simulated and (graph.autopilot != "none" or not graph.instruction):
            run.serve()
        if typed is None:
            run.follow()
            stack.close()
            require(monitor.status.reason.name != "bad_instruction", monitor.status.reason.detail)
            run.report()
        nothing_asked = not (monitor.status.instruction or run.broken)
        return 0 if run.stopped or nothing_asked else 1


class GraphRun:
    def __init__(
        self,
        graph: Graph,
        monitor: Monitor,
        folder: Path,
        stack: ExitStack,
        outputs: Outputs,
        interactive: bool,
    ) -> None:
        self.commentary = Commentary(monitor)
        self._graph, self._monitor, self._folder, self._stack = graph, monitor, folder, stack
        self._outputs, self._interactive = outputs, interactive
        self._processes: dict[str, subprocess.Popen] = {}
        self._video = Video()
        self._failure = ""  # a process has died
        self._reported = ""  # the last mission whose end was reported
        self._collided = False  # and whether the vehicle had collided by then
        if outputs.video:
            topics.OVERLAY.subscribe(monitor.node, self._on_overlay)

    @property
    def stopped(self) -> bool:
        return self._monitor.status.state == "stopped" and not self.broken

    @property
    def broken(self) -> bool:
        return bool(self._failure) or self._monitor.collided

    @property
    def ready(self) -> bool:
        """For a next instruction."""
        status = self._monitor.status
        return self._begun and (not status.instruction or (status.ended and status.mission == self._reported))

    @property
    def _begun(self) -> bool:
        """Until our own simulator has started, what is heard may be another graph's."""
        return self.commentary.briefing is not None or not self._graph.rendered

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
                parameters = {**other.parameters, "briefing_file": str(self._folder / "briefing.pickle")}
                parameters["briefing_map"] = self._outputs.video is not None
                if self._interactive:
                    parameters["announce_task"] = False
                other = replace(other, parameters=parameters)
            self._start(other)

    def serve(self, until: Callable[[], bool] = lambda: False) -> None:
        """Report mission after mission. No error ends the setpoints that a real vehicle may hang on."""
        simulated = self._graph.simulated
        while not (until() or (simulated and self.broken)):
            try:
                if self.follow(until):
                    self.report()
            except Exception as error:
                if simulated or not self._monitor.streamed:
                    raise
                self.commentary.say(f"Error: {error}", "bold red")
                time.sleep(REFRESH)
            if not simulated and (until() or not self._interactive):
                self.commentary.say(STAYING)

    def follow(self, until: Callable[[], bool] = lambda: False) -> bool:
        """Wait for a mission's end, a collision or a process's death. False if `until` comes first."""
        monitor, refreshed = self._monitor, 0.0
        self._failure = ""
        spinner = self.commentary.console.status("starting")
        with nullcontext() if self._interactive else spinner:  # it would draw over what is typed
            while not self._has_ended():
                if until():
                    return False
                monitor.spin()
                if time.monotonic() - refreshed > REFRESH:
                    refreshed = time.monotonic()
                    self._look_around()
                    spinner.update(Text(self.commentary.activity))
        if self._graph.simulated:  # two simulators' clocks end a mission, and that is not the cause to name
            self._require_no_other_graph(own_followers=1)
        if self._begun:
            self.commentary.tell_news()
        self._reported, self._collided = monitor.status.mission, monitor.collided
        return True

    def report(self) -> None:
        monitor, gap = self._monitor, self.commentary.distance_to_goal
        cause = "a collision" if monitor.collided else self._failure or monitor.status.reason
        result = "STOP" if self.stopped else f"No STOP ({cause})"
        result += f" after {monitor.decisions} decisions"
        if gap is not None:
            result += f", {gap:.1f} m from the goal"
        self.commentary.say(f"{result}.", "bold green" if self.stopped else "bold red")
        if self._outputs.json:
            record = {
                "instruction": monitor.status.instruction,
                "stopped": self.stopped,
                "reason": cause,
                "collided": monitor.collided,
                "decisions": monitor.decisions,
                "final_position": None if monitor.place is None else monitor.place[:3].tolist(),
                "distance_to_goal": gap,
            }
            write_json(self._outputs.json, record)
        if self._outputs.video and self._video:
            frames, self._video = self._video, Video()
            frames.write(self._outputs.video, self.commentary.briefing, monitor.status.instruction, result)
        elif self._outputs.video:
            self.commentary.say(f"Nothing was flown, so {self._outputs.video} was not written.")

    def _has_ended(self) -> bool:
        monitor = self._monitor
        crashed = monitor.collided and not self._collided
        finished = monitor.finished and monitor.status.mission != self._reported
        return bool(self._failure) or (self._begun and (crashed or finished))

    def _look_around(self) -> None:
        if self._graph.simulated:  # it looked only briefly before it started
            self._require_no_other_graph(own_followers=1)
        if not self._begun and (file := self._folder / "briefing.pickle").exists():
            self._take_briefing(Briefing.load(file))
        self._check_processes()
        if self._begun:
            self.commentary.tell_news()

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

    def _take_briefing(self, briefing: Briefing) -> None:
        self.commentary.briefing = briefing
        outputs, self._outputs = self._outputs, Outputs()  # a real vehicle flies on after this refusal
        require_apart(outputs.json, outputs.video, scene=briefing.files)  # only the bridge knows the tiles
        self._outputs = outputs
        self.commentary.say(briefing.welcome)
        require(
            self._interactive or self._graph.instruction or briefing.task.instruction,
            'name something in that view, as in "Fly to the red barn.", or give --landmarks',
        )

    def _on_overlay(self, message: Any) -> None:
        monitor = self._monitor
        if monitor.decisions and monitor.status.mission != self._reported and monitor.place is not None:
            self._video.add(stamp_of(message), to_rgb(message), monitor.place)
