"""Random operators, pilots, silences and restarts. The vehicle is steered only for a live instruction."""

import os

import numpy as np
import pytest

from policy.follower.rig import DT
from policy.mission.crew import Crew
from xfly_core.geometry import distance
from xfly_core.missions import SECOND

SEEDS = int(os.environ.get("XFLY_SEEDS", 12))
ROUNDS = 4
TIMEOUT = 5.0  # seconds


class Witness(Crew):
    """Keeps its own account of what has been asked and cancelled, and checks every tick against it."""

    def __init__(self):
        self.asked = {}  # when each text first came
        self.meant = {}  # and when it last came or was flown
        self.cancelled, self.enabled, self.stream = 0, True, None
        self.story = []
        super().__init__(driver={"hold_timeout": TIMEOUT}, fence_radius=10_000.0)

    def ask(self, send):
        text = f"Go {len(self.asked)}"
        self.asked[text] = self.meant[text] = self.now + 1
        send(text)
        return text

    def cancel(self, send):
        self.cancelled = self.now
        send()

    def enable(self, enabled):
        self.enabled = enabled
        self.follower.enable(enabled)

    def take_over(self):
        """Far enough to tell, unless this follower has never had a pose to compare with."""
        known = self.senses.vehicle.frame
        began, self.vehicle.sticks = self.now, (0, 4, 0)
        self.run(2.5)
        self.pilot((0, 0, 0), 0)
        self.cancelled = began if known else self.cancelled

    def lose_follower(self):
        self.stream = None  # with both nodes new, nothing could tell a repeat from a first message
        self.enabled = False
        self.restart_follower()

    def tick(self):
        if self.stream and self.now % SECOND == 0:
            text, asked = self.stream, self.now + 1
            self.meant[text] = asked
            self.follower.add_instruction(text, asked)
            self._instructions.append(lambda: self.control.instruct(text, asked))
        super().tick()
        reference = self.follower.reference
        if self.setpoint is not None and self.pose_period == 0 and self.senses.pose_watchdog.age < 0.1:
            assert distance(self.setpoint, self.vehicle.pose) < 9, self.story
        if not reference.velocity.any():
            return
        text = next(
            status.instruction for status, _ in reversed(self.statuses) if status.mission == reference.mission
        )
        assert self.enabled, self.story
        assert self.asked[text] > self.cancelled, self.story
        assert self.now - self.meant[text] < (TIMEOUT + 1) * SECOND, self.story
        self.meant[text] = self.now


HAPPENINGS = {
    "instruct": (4, lambda crew: crew.ask(crew.publish)),
    "request": (3, lambda crew: crew.ask(crew.request)),
    "begin to repeat": (2, lambda crew: setattr(crew, "stream", crew.ask(crew.publish))),
    "cease to repeat": (1, lambda crew: setattr(crew, "stream", None)),
    "abort": (3, lambda crew: crew.cancel(crew.abort)),
    "say stop": (1, lambda crew: crew.cancel(lambda: crew.publish("stop"))),
    "take over": (2, Witness.take_over),
    "disable": (1, lambda crew: crew.enable(False)),
    "enable": (3, lambda crew: crew.enable(True)),
    "lose the camera": (1, lambda crew: setattr(crew, "camera_period", None)),
    "regain the camera": (3, lambda crew: setattr(crew, "camera_period", 0)),
    "lose the pose": (1, lambda crew: setattr(crew, "pose_period", None)),
    "regain the pose": (3, lambda crew: setattr(crew, "pose_period", 0)),
    "hang": (1, lambda crew: setattr(crew, "hung", True)),
    "wake": (3, lambda crew: setattr(crew, "hung", False)),
    "decide slowly": (1, lambda crew: setattr(crew, "decision_time", 2)),
    "decide quickly": (2, lambda crew: setattr(crew, "decision_time", 0.1)),
    "restart the policy": (1, lambda crew: crew.restart_policy(loaded=False)),
    "finish loading": (3, lambda crew: crew.hung or crew.load()),
    "restart the follower": (1, Witness.lose_follower),
}
HEALING = ["enable", "regain the camera", "regain the pose", "wake", "finish loading", "decide quickly"]
OBSTACLES = ["disable", "lose the camera", "lose the pose", "hang", "restart the policy", "decide slowly"]
ASKING = ["instruct", "request", "begin to repeat"]
CANCELLING = ["abort", "say stop", "take over"]


def story(random):
    """Any events, and between them the likeliest way to go wrong: what is cancelled while it waits."""
    weights = np.array([weight for weight, _ in HAPPENINGS.values()])
    for _ in range(ROUNDS):
        for name in random.choice(list(HAPPENINGS), 8, p=weights / weights.sum()):
            yield name, random.choice([0, DT, 0.3, 1.5, 7], p=[0.15, 0.15, 0.3, 0.3, 0.1])
        for names in (OBSTACLES, ASKING, CANCELLING):
            yield random.choice(names), random.choice([0, DT, 0.3])
        yield from ((name, DT) for name in random.permutation(HEALING))
        yield "enable", 1.5


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_vehicle_moves_only_for_a_live_instruction_newer_than_the_last_abort_or_takeover(seed):
    crew = Witness()
    for name, pause in story(np.random.default_rng(seed)):
        crew.story.append((str(name), float(pause)))
        HAPPENINGS[name][1](crew)
        crew.run(pause)

    # Caution alone would pass all that, so it must also still fly.
    for name in ["cease to repeat", *HEALING]:
        HAPPENINGS[name][1](crew)
    crew.run(4)
    crew.ask(crew.publish)
    assert crew.metres_in(4) > 5, (crew.story, crew.status)
