"""A mission's decider for any checkpoint: it plans the instruction, and flies one step after another."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from xfly_core.camera import Camera
from xfly_core.geometry import distance
from xfly_core.reasons import Fault
from xfly_policy.language.planner import only_forbids, plan
from xfly_policy.language.plans import Hold, Move, Return, Step, Turn, Visit
from xfly_policy.mission.decider import Decider, Proposal
from xfly_policy.steps import courses
from xfly_policy.steps.cockpit import Cockpit, Flying, Look
from xfly_policy.steps.exact import fly_course, hold, hover, settle
from xfly_policy.steps.guided import CityGuide
from xfly_policy.steps.learned import fly_learned
from xfly_policy.steps.manoeuvres import depth_points, needs_depth
from xfly_policy.steps.visual import fly_visit
from xfly_policy.steps.vocabulary import TURNS, Vocabulary

MOVED_AWAY = 12.0  # metres from the end of a flight: someone else has flown the vehicle since


def _is_measured(step: Step) -> bool:
    """Whether a step leaves nothing for a checkpoint to have learnt."""
    return not isinstance(step, Visit) and not (isinstance(step, Turn) and step.rough)


def _with_its_turn(steps: Sequence[Step]) -> Visit | None:
    """For "turn left and fly to the barn" as one step, in which the landmark decides how far to turn."""
    match steps:
        case [Turn(degrees, rough=True), Visit(bearing=None) as visit] if degrees in TURNS:
            return replace(visit, bearing=degrees)
    return None


def _guide_for(learned: Decider, checkpoint: Path) -> CityGuide | None:
    if not (vocabulary := Vocabulary.beside(checkpoint)):
        return None
    from xfly_policy.mission.learned_decider import LearnedDecider
    from xfly_policy.mission.spotter import Spotter

    return CityGuide(vocabulary, Spotter(cast(LearnedDecider, learned).policy).spot)


class PlanDecider:
    """One serves all missions, since `return` needs the earlier ones."""

    def __init__(self, learned: Decider, checkpoint: Path, look: Look, clock: Callable[[], float]) -> None:
        """`checkpoint` is the folder of `learned`, and `clock` gives seconds."""
        self._learned, self._look, self._clock = learned, look, clock
        self._guide = _guide_for(learned, checkpoint)
        self._reads_steps = bool(self._guide) or getattr(learned, "reads", "") == "steps"
        self._steps: Sequence[Step] = ()  # none where the checkpoint is given the instruction whole
        self._last_flight = np.empty((0, 4))
        self._all_flights = np.empty((0, 4))  # end to end, since the vehicle was last moved by someone else
        self._label = ""

    def accept(self, instruction: str, last_flight: np.ndarray) -> None:
        self._remember(last_flight)
        planned = plan(instruction)
        if planned.steps == (Hold(),):
            raise Fault("cancelled", "told to stop")
        if planned.refusal and (self._reads_steps or only_forbids(instruction)):
            raise Fault(planned.refusal.name, planned.refusal.detail)
        self._steps = planned.steps if self._reads_steps or all(map(_is_measured, planned.steps)) else ()
        for step in self._steps:
            if self._guide and isinstance(step, Visit):
                self._guide.vocabulary.check(step.landmark)

    def begin(self, instruction: str, pose: np.ndarray) -> None:
        self._cockpit = Cockpit([pose], pose, self._look, self._clock)
        self._flying = self._fly_steps() if self._steps else self._fly_whole(instruction)

    def decide(self, rgb: np.ndarray, camera: Camera | None) -> Proposal:
        self._cockpit.rgb, self._cockpit.camera = rgb, camera
        proposal = next(self._flying)
        self._cockpit.executed = np.empty((0, 4))
        return replace(proposal, step=self._label)

    def advance(self, executed: np.ndarray) -> None:
        self._cockpit.executed = executed
        self._cockpit.path.extend(executed)

    def _fly_whole(self, instruction: str) -> Flying:
        self._label = ""
        last = yield from fly_learned(self._cockpit, self._learned, instruction)
        while True:
            yield last

    def _fly_steps(self) -> Flying:
        cockpit, steps = self._cockpit, list(self._steps)
        self._label = f"1/{len(steps)}: {steps[0]}"
        if any(isinstance(step, Visit) for step in steps) and hasattr(self._learned, "check_camera"):
            self._learned.check_camera(cockpit.camera)
        if any(isinstance(step, Visit) and needs_depth(step) for step in steps):
            yield from depth_points(cockpit)  # refuse now, rather than at the landmark
        for index, step in enumerate(steps):
            self._label = f"{index + 1}/{len(steps)}: {step}"
            if isinstance(step, Hold):
                yield from hold(cockpit, step.seconds)
            elif self._guide and (visit := _with_its_turn(steps[index : index + 2])):
                steps[index + 1] = visit
            elif isinstance(step, Visit):
                turned = index > 0 and isinstance(steps[index - 1], Turn)
                yield from fly_visit(cockpit, self._learned, self._guide, step, turned)
            else:
                course, *others = self._courses(steps[index:])
                later = np.vstack([course[:0], *others])
                yield from fly_course(cockpit, course, later)
                if _is_measured(step) or index + 1 == len(steps):
                    yield from settle(cockpit, later)
        while True:
            yield replace(hover(cockpit.aim), stop_probability=1.0, stop=True)

    def _courses(self, steps: Sequence[Step]) -> list[np.ndarray]:
        """Of these steps, up to the first that the camera leads."""
        path, here, planned = np.array(self._cockpit.path), self._cockpit.aim, []
        for step in steps:
            if isinstance(step, Visit):
                break
            if isinstance(step, Move):
                planned.append(courses.moving(here, step))
            elif isinstance(step, Turn):
                planned.append(courses.turning(here, math.radians(step.degrees)))
            elif isinstance(step, Return):
                planned.append(courses.retracing(here, self._way_here(step, path)))
            if planned and len(planned[-1]) and not isinstance(step, Hold):
                path, here = np.vstack([path, planned[-1]]), planned[-1][-1]
        return planned

    def _way_here(self, step: Return, path: np.ndarray) -> np.ndarray:
        """The path to retrace. It is this mission's own, once that has moved."""
        moved = distance(path, path[0]).max() > courses.SAME_PLACE
        earlier = self._all_flights if step.home else self._last_flight
        joins = len(earlier) and distance(earlier[-1], path[0]) < MOVED_AWAY
        if moved and not (step.home and joins):
            return path
        if not len(earlier):
            raise Fault("unsupported", '"return": no mission has been flown that it could return along')
        if not joins:
            raise Fault("unsupported", '"return": the vehicle has been moved since the last mission ended')
        return np.vstack([earlier, path])

    def _remember(self, flight: np.ndarray) -> None:
        if np.array_equal(flight[:1], self._last_flight[:1]) and len(flight) == len(self._last_flight):
            return
        joins = (
            len(flight) and len(self._all_flights) and distance(self._all_flights[-1], flight[0]) < MOVED_AWAY
        )
        self._all_flights = np.vstack([self._all_flights, flight]) if joins else flight
        self._last_flight = flight
