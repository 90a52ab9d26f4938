"""A bag into a training set, in two passes: plan the episodes, then decode only the frames that they use."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import InputError, require
from xfly_core.geometry import MAX_STEP, wrap_angle
from xfly_core.images import to_rgb
from xfly_core.tasks import Task
from xfly_training.data.importers import resampling
from xfly_training.data.importers.bag_files import Bag, Damage, RawMessage
from xfly_training.data.importers.bag_index import BagIndex, Series, deserialize, index_bag
from xfly_training.data.importers.bag_timeline import BagTimeline, Span, clock_runs
from xfly_training.data.importers.options import ImportOptions
from xfly_training.data.importers.time_ranges import TimeRange
from xfly_training.data.threads import map_in_threads
from xfly_training.data.training_set import Episode, PartWriter, Skip, encode_frame

DOMAIN = "bags"
ROUNDED = 1.0  # seconds by which a table's last range may outlast a whole bag
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Plan:
    span: Span
    poses: np.ndarray  # (controls + 1, 4)
    frames: dict[int, int]  # a step, and the place of its image in the bag


@dataclass(frozen=True)
class _Frame:
    location: tuple[int, int]
    shape: tuple[int, ...]


def import_bag(
    bag: Bag, ranges: Sequence[TimeRange], options: ImportOptions, part: PartWriter
) -> Iterator[Skip]:
    """Add a bag's episodes to a part, yielding what had to be left out."""
    index = index_bag(bag)
    try:
        status = index.status(options.status_topic)
        namespace = status.topic.removesuffix("xfly/status") if status else None
        camera = index.camera(options.camera_topic, namespace)
        pose = index.pose(options.pose_topic, namespace)
        for series in (camera, pose):
            require(series.stamps, series.complaint())
    except InputError as error:
        yield Skip(str(bag.path), str(error))
        return
    losses = [reason for _, reason in index.damage]
    losses += [series.complaint() for series in (camera, pose, status) if series and series.refused]
    yield from (Skip(str(bag.path), loss) for loss in losses)

    plans = []
    runs = clock_runs(pose)
    for places in runs:
        try:
            require(
                len(runs) == 1 or (status and not ranges),
                f"the header stamps on {pose.topic} jump back, so its times are ambiguous",
            )
            recording = BagTimeline(pose, camera, places)
            missions = (
                list(recording.missions(status, index.topics.get(f"{namespace}xfly/progress")))
                if status
                else []
            )
            spans = _spans(recording, missions, ranges, options, _lost_ends(index, pose))
        except InputError as error:
            yield Skip(str(bag.path), str(error))
            continue
        if holes := recording.holes:
            more = f" and {len(holes) - 3} more" if holes[3:] else ""
            yield Skip(str(bag.path), f"{pose.topic} has holes: {', '.join(holes[:3])}{more}")
        for span in spans:
            name = f"{bag.name}/{span.name}"
            try:
                plan, loss = _plan(recording, replace(span, name=name), options)
                plans.append(plan)
            except InputError as error:
                loss = str(error)
            if loss:
                yield Skip(name, loss)
    if plans:
        yield from _store(bag, plans, _lens(bag, index, camera, options), options, part)


def _lost_ends(index: BagIndex, pose: Series) -> tuple[bool, bool]:
    """Whether damage took the recording's start, and its end."""
    places = [place for place, _ in index.damage]
    return any(place < pose.numbers[0] for place in places), any(place > pose.numbers[-1] for place in places)


def _spans(
    recording: BagTimeline,
    missions: list[Span],
    ranges: Sequence[TimeRange],
    options: ImportOptions,
    lost_ends: tuple[bool, bool],
) -> list[Span]:
    if missions and not ranges:
        return missions
    require(
        ranges or options.instruction,
        "no row of the table names it"
        if options.table
        else "it holds no mission on xfly/status; for a piloted flight give --instruction or --table",
    )
    lost_start, lost_end = lost_ends
    require(not lost_start, "its start is lost, so the time and the place where it began are unknown")
    first, last = recording.stamps[[0, -1]].tolist()
    if not ranges:
        start = max(first, recording.frame_stamps[0])
        return [Span("0", options.instruction or "", start, np.inf if lost_end else last, stopped=True)]
    spans = []
    for row in ranges:
        start, end = row.stamps(first)
        end = min(end, last) if end < last + ROUNDED and not lost_end else end
        by_policy = any(m.source == "policy" and m.start < end and start < m.end for m in missions)
        source = "policy" if by_policy else "pilot"
        spans.append(Span(f"{row.start:.15g}-{row.end:.15g}", row.instruction, start, end, True, source))
    return spans


def _plan(recording: BagTimeline, span: Span, options: ImportOptions) -> tuple[_Plan, str]:
    """An episode's poses and frames, and what was lost from its span, if anything."""
    require(not span.flaw, span.flaw)
    require(
        span.source != "policy" or options.policy_flights,
        "the policy flew it, so it is no demonstration; --policy-flights imports it all the same",
    )
    require(span.instruction.strip(), "its instruction is empty")
    flight, fault = recording.flight(span, options.step or MAX_STEP)
    start, end = np.clip([span.start, span.end], flight.stamps[0], flight.stamps[-1]).tolist()
    cuts = None if options.step else resampling.by_reports(flight, start, end, span.completions)
    if cuts is None or cuts[0] not in flight.frame_stamps:
        cuts = resampling.by_motion(flight, start, end)
    require(len(cuts) > 1, f"the vehicle does not move{f' before {fault}' if fault else ''}")
    rows = np.searchsorted(recording.frame_stamps, cuts).clip(max=len(recording.frame_stamps) - 1)
    steps = np.flatnonzero(recording.frame_stamps[rows] == cuts)
    require(0 in steps, "no frame was taken at its start")
    poses = flight.at(cuts)
    poses[:, 3] = wrap_angle(poses[:, 3])
    frames = dict(zip(steps.tolist(), recording.frame_places[rows[steps]].tolist(), strict=True))
    plan = _Plan(replace(span, stopped=span.stopped and not fault), poses, frames)
    if fault:
        return plan, f"all after {fault} is left out; the {len(cuts) - 1} controls before have no STOP label"
    return plan, ""


def _lens(bag: Bag, index: BagIndex, camera: Series, options: ImportOptions) -> Camera | None:
    lens = None if options.camera_fov else index.lens(camera)
    if not (lens or options.camera_fov):
        _log.warning(f"{bag.path}: no calibration for {camera.topic}; assuming --camera-fov {Camera().fov:g}")
    return lens


def _store(
    bag: Bag, plans: list[_Plan], lens: Camera | None, options: ImportOptions, part: PartWriter
) -> Iterator[Skip]:
    wanted = {place for plan in plans for place in plan.frames.values()}
    images = (item for item in zip(range(max(wanted) + 1), bag.messages(), strict=False) if item[0] in wanted)
    stored: dict[int, _Frame] = {}
    refusal = "the camera changed its resolution"
    for place, result in map_in_threads(_encode, images):
        if isinstance(result, InputError):
            refusal = str(result)
        else:
            stored[place] = _Frame(part.add_frame(result[0]), result[1])

    for plan in plans:
        frames = {step: stored[place] for step, place in plan.frames.items() if place in stored}
        shape = next((frame.shape for frame in frames.values()), (1, 1))
        frames = {step: frame for step, frame in frames.items() if frame.shape == shape}
        if lost := len(plan.frames) - len(frames):
            yield Skip(plan.span.name, f"{lost} of its {len(plan.frames)} frames are unusable: {refusal}")
        if frames:
            camera = lens or Camera(shape[1] / shape[0], options.camera_fov or Camera().fov)
            camera = replace(camera, pitch=options.camera_pitch)
            task = Task(plan.span.name, plan.span.instruction, plan.poses, camera=camera)
            episode = Episode(task, np.array(list(frames)), DOMAIN, plan.span.stopped, options.success_radius)
            part.add_episode(episode, [frame.location for frame in frames.values()])


def _encode(item: tuple[int, RawMessage | Damage]) -> tuple[int, tuple[bytes, tuple[int, ...]] | InputError]:
    place, raw = item
    try:
        if isinstance(raw, Damage):
            raise InputError(raw.reason)
        rgb = to_rgb(deserialize(raw))
    except InputError as error:
        return place, error
    return place, (encode_frame(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)), rgb.shape)
