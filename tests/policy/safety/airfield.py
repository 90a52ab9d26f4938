"""The graph of `autopilot:=mavros` as real processes, around the stand-in autopilot.

Simulated time advances only once both nodes have answered, so a loaded machine changes no result.
"""

import math
import os
import time
import uuid
from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from policy.safety.autopilot import TICK, Autopilot
from xfly_core.message_values import nanoseconds, read_progress, read_status, stamp_of
from xfly_core.missions import SECOND, Progress, Status
from xfly_core.processes import started
from xfly_core.ros import messages, topics
from xfly_policy.graph import Graph

PATIENCE = 60  # real seconds
PARAMETERS = "follower:\n  ros__parameters:\n    fence_radius: 60\n"


class Airfield(ExitStack):
    def __init__(self, probe, folder):
        super().__init__()
        self.node = node = probe.node
        self.folder, self._executor = folder, probe.executor
        self.autopilot = Autopilot(node)
        self.processes, self.status, self.progress, self.stopped = {}, Status(), Progress(), False
        self.diagnostics = deque(maxlen=1000)  # summaries
        self.heard = {}  # the last stamp of each awaited node
        self.streaming = False
        self.chunks = topics.CHUNK.publisher(node)
        self._instructions = topics.INSTRUCTION.publisher(node)
        self._requests = topics.REQUEST.publisher(node)
        self._abort = node.create_client(Trigger, topics.ABORT_SERVICE)
        self._enable = node.create_client(SetBool, topics.ENABLE_SERVICE)
        self._lifecycle = node.create_client(ChangeState, "policy/change_state")
        topics.STATUS.subscribe(node, lambda message: setattr(self, "status", read_status(message)))
        topics.STOP.subscribe(node, self._on_stop)
        topics.PROGRESS.subscribe(node, self._on_progress)
        topics.HEARTBEAT.subscribe(node, self._on_heartbeat)
        topics.DIAGNOSTICS.subscribe(node, self._on_diagnostics)
        (folder / "parameters.yaml").write_text(PARAMETERS)

    @property
    def now(self):
        return self.autopilot.now

    @property
    def vehicle(self):
        return self.autopilot.vehicle

    def start(self, *names, loading=None, **arguments):
        """Start or restart `policy` or `follower` with launch arguments. It loads while that file exists."""
        file = str(self.folder / "parameters.yaml")
        arguments |= {"checkpoint": str(loading or "-"), "use_sim_time": "true", "params_file": file}
        graph = Graph(autopilot="mavros", **arguments)
        policy, follower = graph.nodes()
        path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
        policy = replace(
            policy,
            module="policy.safety.scripted_policy_node",
            environment={**policy.environment, "PYTHONPATH": path},
        )
        for name in names:
            self.kill(name)
            log = self.enter_context((self.folder / f"{name}.log").open("a"))
            self.processes[name] = self.enter_context(started(policy if name == "policy" else follower, log))
        self.expect(*(name for name in names if not (loading and name == "policy")))

    def expect(self, *names):
        """Let time run until these nodes are heard, and wait for them from then on."""
        began = time.monotonic()
        self.heard |= dict.fromkeys(names)
        while None in self.heard.values():
            assert time.monotonic() - began < PATIENCE, f"{names} did not start:\n{self.log()}"
            self.tick()
            time.sleep(0.02)
        # The policy looks for its camera on the wall clock, which simulated time would outrun.
        self.until(lambda: "policy" not in names or self.node.count_subscribers(topics.IMAGE.name))

    def kill(self, name):
        if process := self.processes.pop(name, None):
            process.kill()
            process.wait()
            self._drain()
        self.heard.pop(name, None)

    def log(self):
        return "".join(path.read_text() for path in sorted(self.folder.glob("*.log")))

    def tick(self):
        self.autopilot.step()
        self._drain()
        self._spin_until(self._in_step)

    def run(self, seconds):
        for _ in range(round(seconds * SECOND / TICK)):
            self.tick()

    def until(self, condition, limit=math.inf, real_pace=False):
        """`limit` is in simulated seconds. Leave it out where the wait may be for DDS discovery.

        `real_pace` keeps time from outrunning a node that it does not wait for.
        """
        began, deadline = time.monotonic(), self.now + limit * SECOND
        while not condition():
            waiting = self.now < deadline and time.monotonic() - began < PATIENCE
            assert waiting, f"still waiting: {self.status}, {self.progress}"
            self.tick()
            if real_pace:
                time.sleep(TICK / SECOND)

    def set_clock_back(self, seconds):
        self.autopilot.now -= round(seconds * SECOND)
        self.autopilot.setpoints.append((self.now, *self.autopilot.setpoints[-1][1:]))
        self.expect("policy", "follower")

    def setpoints(self, since, until=None):
        """(N, 4) setpoints, and the (N, 4) poses at which the vehicle got them."""
        rows = [row[1:] for row in self.autopilot.setpoints if since <= row[0] <= (until or self.now)]
        return np.reshape(rows, (-1, 2, 4)).swapaxes(0, 1)

    def reported(self, words):
        """Whether a reason is both on /diagnostics and in a node's log."""
        return any(words in summary for summary in self.diagnostics) and words in self.log()

    def abort(self):
        return self._call(self._abort, Trigger.Request())

    def enable(self, enabled=True):
        return self._call(self._enable, SetBool.Request(data=enabled))

    def activate_policy(self, active):
        change = Transition.TRANSITION_ACTIVATE if active else Transition.TRANSITION_DEACTIVATE
        self.heard.pop("policy", None)
        assert self._call(self._lifecycle, ChangeState.Request(transition=Transition(id=change))).success
        if active:
            self.expect("policy")

    def instruct(self, instruction):
        mission = uuid.uuid4().hex
        self._spin_until(lambda: self._requests.get_subscription_count() >= len(self.processes))
        self._requests.publish(messages.request_message(mission, instruction))
        self.until(lambda: self.status.mission == mission)

    def publish(self, text):
        """As `ros2 topic pub` does."""
        self._spin_until(lambda: self._instructions.get_subscription_count() >= len(self.processes))
        self._instructions.publish(String(data=text))

    def cruise(self):
        """Start a straight flight, and return once the vehicle is well under way."""
        self.instruct("cruise")
        self.until(lambda: self.status.state == "flying" and np.linalg.norm(self.vehicle.velocity) > 2)

    def hover(self):
        """Come to a healthy, enabled hover in offboard mode, with no mission and an empty record."""
        self.autopilot.heal()
        self.abort()
        self.enable()
        self.autopilot.take_over((0, 0, 0))
        self.autopilot.place([*(self.vehicle.pose[:2] + 100), 20, 0])
        self.run(0.3)
        self.until(self.autopilot.request_offboard)
        self.diagnostics.clear()
        self.stopped = False
        for path in self.folder.glob("*.log"):
            path.write_text("")

    def _call(self, client, request):
        self._spin_until(client.service_is_ready)
        reply = client.call_async(request)
        self._spin_until(reply.done)
        return reply.result()

    def _in_step(self):
        policy, follower = self.heard.get("policy"), self.heard.get("follower")
        if follower and self.streaming and self.autopilot.setpoints:
            on_time = self.now - self.autopilot.setpoints[-1][0] <= TICK
        else:
            on_time = not follower or self.now - follower <= 5 * TICK
        return on_time and (not policy or self.now - policy <= 5 * TICK)

    def _drain(self):
        for _ in range(4):
            self._executor.spin_once(timeout_sec=0)

    def _spin_until(self, condition):
        began = told = time.monotonic()
        while not condition():
            self._executor.spin_once(timeout_sec=0.05)
            assert time.monotonic() - began < PATIENCE, f"a node does not answer:\n{self.log()}"
            if time.monotonic() - told > 0.1:  # nodes read the clock best effort
                told = time.monotonic()
                self.autopilot.tell_time()

    def _hear(self, name, stamp):
        if name in self.heard and stamp <= self.now:
            if name == "follower" and self.heard[name] is None:
                self.streaming = False  # its predecessor's last word must not make the clock wait for it
            self.heard[name] = stamp

    def _on_heartbeat(self, message):
        self._hear("policy", nanoseconds(message.stamp))

    def _on_progress(self, message):
        self.progress = read_progress(message)
        self._hear("follower", stamp_of(message))

    def _on_stop(self, message):
        self.stopped |= message.data

    def _on_diagnostics(self, message):
        (status,) = message.status
        self.diagnostics.append(status.message)
        if status.name == "/follower":
            self.streaming = any(pair.key == "streaming" and pair.value == "true" for pair in status.values)
