"""The part of a report that shows why the worst flights failed, and how to fly each again."""

import shlex
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from html import escape
from pathlib import Path

import numpy as np

from xfly_core.options import World
from xfly_core.tasks import Task
from xfly_sim_bridge.simulator import Simulator, Views
from xfly_sim_bridge.world import WorldSource
from xfly_training.reports.maps import altitude_plot, flight_map, jpeg_source, stop_step
from xfly_training.reports.outcomes import OUTCOMES
from xfly_training.rollout.flight import Flight, route_seeds

WORST = 12  # failures that are shown
FRAMES, FRAME_WIDTH = 4, 256  # of each: how many, and pixels
_KEY = """North is up. The expert's route and a landmark's outline are white, and the goal region green. The
flight is orange: solid up to the deployed STOP, dashed where it would have gone on. A dot's area is the
chance of first stopping there, and a cross is a collision. Under the map are altitude against distance
flown, and the view at even steps from the start to the end."""


@dataclass(frozen=True)
class Rerun:
    """What it takes to see a flight again."""

    seed: int = 0  # the evaluation's, which chose each route's light
    command: tuple[str, ...] = ()  # flies a task, once its --index is added; empty if nothing can


def failures_section(
    tasks: Sequence[Task],
    flights: Sequence[Flight],
    scores: Sequence[dict[str, float]],
    radius: float,
    world: WorldSource | None,
    rerun: Rerun | None,
) -> str:
    failed = [index for index, scored in enumerate(scores) if _has_failed(scored)]
    if not failed:
        return "<h2>Failures</h2>\n<p>No flight failed.</p>\n"
    worst = sorted(failed, key=lambda index: _merit(scores[index]))[:WORST]
    rerun, figures = rerun or Rerun(), []
    with ExitStack() as stack:
        simulator = stack.enter_context(closing(world.simulator())) if world and world.has_pixels else None
        for index in worst:
            task, flight = tasks[index], flights[index]
            pictures = flight_map(task, flight, radius, world) + altitude_plot(task, flight)
            pictures += _frames(task, flight, simulator, rerun.seed) if simulator else ""
            caption = _caption(task, scores[index]) + _command(rerun, index)
            figures.append(f"<figure>{pictures}<figcaption>{caption}</figcaption></figure>\n")
    return (
        f"<h2>Failures</h2>\n<p>The worst {len(worst)} of {len(failed)}. {_KEY}</p>\n"
        f'<div class="maps">{"".join(figures)}</div>\n'
    )


def _has_failed(scored: dict[str, float]) -> bool:
    """As deployed. Where the thing named is absent, giving up is success."""
    return not scored["gave_up" if scored["absent"] else "sr_deployed"]


def _merit(scored: dict[str, float]) -> tuple[float, float]:
    """Less is worse."""
    if scored["absent"]:
        return 0, -scored["false_arrival"]
    return round(scored["sr"], 2), -scored["ne"]


def _frames(task: Task, flight: Flight, simulator: Simulator, seed: int) -> str:
    steps = np.unique(np.linspace(0, stop_step(flight), FRAMES).round().astype(int))
    count = len(steps)
    size = (FRAME_WIDTH, round(FRAME_WIDTH / task.camera.aspect))
    light = route_seeds([task], seed).repeat(count)
    views = Views.through([task.camera] * count, [task.scene] * count, flight.track[steps], light, size)
    frames = simulator.render(views)
    images = (
        f'<img alt="The view after {step} controls" src="{jpeg_source(rgb)}">'
        for step, rgb in zip(steps[~frames.failed], frames.rgb[~frames.failed], strict=True)
    )
    return f'<div class="frames">{"".join(images)}</div>'


def _caption(task: Task, scored: dict[str, float]) -> str:
    if task.absent:
        result = f"<b>Not there</b>: it {'claimed arrival' if scored['false_arrival'] else 'did not give up'}"
    else:
        outcome, _, _ = OUTCOMES[max(OUTCOMES, key=scored.__getitem__)]
        result = f"<b>{outcome}</b>: SR {100 * scored['sr']:.0f}%, {scored['ne']:.0f} m from the goal"
        result += "; it gave up" if scored["gave_up"] else ""
    caption = f"{result}<small>{escape(task.name)}</small>{escape(task.instruction)}"
    if task.legs:  # a site's instruction is the landmark's own phrase
        caption += f"<small>Landmarks: {escape('; '.join(leg.landmark for leg in task.legs))}</small>"
    return caption


def _command(rerun: Rerun, index: int) -> str:
    if not rerun.command:
        return ""
    return f"<p><code>{escape(shlex.join([*rerun.command, '--index', str(index)]))}</code></p>"


def fly_command(world: World, checkpoint: Path, k: int) -> tuple[str, ...]:
    """Flies a task as it was scored, but on a ROS 2 graph, whose timing can lead it another way."""
    words = ["xfly", "fly", "--checkpoint", str(checkpoint), "--k", str(k)]
    for name, text in world.world_parameters().items():
        words += [f"--{name}", *(world.endpoints if name == "endpoints" else [text])]
    return tuple(words)
