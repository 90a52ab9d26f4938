"""Spans of a recording into a training set: plan the episodes, then decode only the frames that they use."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import InputError, require
from xfly_core.geometry import CHUNK, MAX_STEP, wrap_angle
from xfly_core.tasks import Task
from xfly_training.data.importers import resampling
from xfly_training.data.importers.options import ImportOptions
from xfly_training.data.importers.time_ranges import TimeRange
from xfly_training.data.importers.timeline import Span, Timeline
from xfly_training.data.threads import map_in_threads
from xfly_training.data.training_set import Episode, PartWriter, Skip, encode_frame

DOMAIN = "bags"
ROUNDED = 1.0  # seconds by which a table's last range may outlast a whole recording

# A picture's place in its source, and a call that gives its RGB pixels and camera, or an `InputError`.
Picture = tuple[int, Callable[[], tuple[np.ndarray, Camera]]]


@dataclass(frozen=True)
class EpisodePlan:
    span: Span
    poses: np.ndarray  # (controls + 1, 4)
    frames: dict[int, int]  # a step, and the place of its picture


@dataclass(frozen=True)
class _Frame:
    location: tuple[int, int]  # in the part
    form: tuple[tuple[int, ...], Camera]  # its shape and camera, which must not change in an episode


def table_spans(ranges: Sequence[TimeRange], zero: float, last: float | None) -> Iterator[Span]:
    """A table's rows, whose times count from `zero`. `last` is the recording's end, unless that is lost."""
    for row in ranges:
        start, end = row.stamps(zero)
        if last is not None and end < last + ROUNDED:
            end = min(end, last)
        yield Span(f"{row.start:.15g}-{row.end:.15g}", row.instruction, start, end, stopped=True)


def plan_episodes(
    source: str, timeline: Timeline, spans: Iterable[Span], options: ImportOptions
) -> Generator[Skip, None, list[EpisodePlan]]:
    """Yield what is lost from the spans, and return the plans of the rest."""
    plans = []
    for span in spans:
        name = f"{source}/{span.name}"
        try:
            plan, loss = _plan(timeline, replace(span, name=name), options)
            plans.append(plan)
        except InputError as error:
            loss = str(error)
        if loss:
            yield Skip(name, loss)
    return plans


def store_episodes(
    plans: Sequence[EpisodePlan],
    pictures: Callable[[set[int]], Iterable[Picture]],
    options: ImportOptions,
    part: PartWriter,
) -> Iterator[Skip]:
    """Add planned episodes to a part. `pictures` gives those at some places."""
    wanted = {place for plan in plans for place in plan.frames.values()}
    stored: dict[int, _Frame] = {}
    refusal = "they cannot be decoded, or the camera changed its resolution or its lens"
    for place, result in map_in_threads(_encode, pictures(wanted) if wanted else ()):
        if isinstance(result, InputError):
            refusal = str(result)
        else:
            stored[place] = _Frame(part.add_frame(result[0]), result[1])

    for plan in plans:
        frames = {step: stored[place] for step, place in plan.frames.items() if place in stored}
        form = next((frame.form for frame in frames.values()), None)
        frames = {step: frame for step, frame in frames.items() if frame.form == form}
        if lost := len(plan.frames) - len(frames):
            yield Skip(plan.span.name, f"{lost} of its {len(plan.frames)} frames are unusable: {refusal}")
        if form:
            camera = replace(form[1], pitch=options.camera_pitch)
            task = Task(plan.span.name, plan.span.instruction, plan.poses, camera=camera)
            episode = Episode(task, np.array(list(frames)), DOMAIN, plan.span.stopped, options.success_radius)
            part.add_episode(episode, [frame.location for frame in frames.values()])


def _plan(timeline: Timeline, span: Span, options: ImportOptions) -> tuple[EpisodePlan, str]:
    """An episode's poses and frames, and what was lost from its span, if anything."""
    require(not span.flaw, span.flaw)
    require(
        span.source != "policy" or options.policy_flights,
        "the policy flew it, so it is no demonstration; --policy-flights imports it all the same",
    )
    require(span.instruction.strip(), "its instruction is empty")
    flight, fault = timeline.flight(span, options.step or MAX_STEP)
    start, end = np.clip([span.start, span.end], flight.stamps[0], flight.stamps[-1]).tolist()
    cuts = None if options.step else resampling.by_reports(flight, start, end, span.completions)
    if cuts is None or cuts[0] not in flight.frame_stamps:
        cuts = resampling.by_motion(flight, start, end)
    require(len(cuts) > 1, f"the vehicle does not move{f' before {fault}' if fault else ''}")
    frames = timeline.frames
    rows = np.searchsorted(frames.stamps, cuts).clip(max=len(frames.stamps) - 1)
    steps = np.flatnonzero(frames.stamps[rows] == cuts)
    require(0 in steps, "no frame was taken at its start")
    poses = flight.at(cuts)
    poses[:, 3] = wrap_angle(poses[:, 3])
    places = dict(zip(steps.tolist(), frames.places[rows[steps]].tolist(), strict=True))
    plan = EpisodePlan(replace(span, stopped=span.stopped and not fault), poses, places)
    if fault:
        return plan, f"all after {fault} is left out; the {len(cuts) - 1} controls before have no STOP label"
    if (blind := np.diff([*steps, len(cuts)]).max() - 1) >= CHUNK / 2:
        return plan, f"the camera has no frame for {blind} of its controls in a row"
    return plan, ""


def _encode(picture: Picture) -> tuple[int, tuple[bytes, tuple[tuple[int, ...], Camera]] | InputError]:
    place, decode = picture
    try:
        rgb, camera = decode()
    except InputError as error:
        return place, error
    return place, (encode_frame(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)), (rgb.shape, camera))
