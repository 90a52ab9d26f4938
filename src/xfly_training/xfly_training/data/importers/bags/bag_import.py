"""A bag into a training set."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

import numpy as np

from xfly_core.errors import InputError, require
from xfly_core.geometry import MAX_STEP
from xfly_training.data.importers.bags.clocks import Clocks
from xfly_training.data.importers.bags.files import Bag
from xfly_training.data.importers.bags.index import TF_TYPE, BagIndex, Series, index_bag
from xfly_training.data.importers.bags.missions import mission_spans
from xfly_training.data.importers.bags.pictures import BagPictures
from xfly_training.data.importers.bags.transforms import RecordedTransforms
from xfly_training.data.importers.episodes import EpisodePlan, plan_episodes, store_episodes, table_spans
from xfly_training.data.importers.options import ImportOptions
from xfly_training.data.importers.time_ranges import TimeRange
from xfly_training.data.importers.timeline import Span, Timeline
from xfly_training.data.training_set import PartWriter, Skip

_FOR_PILOTS = "for a piloted flight give --instruction or --table"


def import_bag(
    bag: Bag, ranges: Sequence[TimeRange], options: ImportOptions, part: PartWriter
) -> Iterator[Skip]:
    """Add a bag's episodes to a part, yielding what had to be left out."""
    index = index_bag(bag)
    try:
        recording = _Recording(bag, index, ranges, options)
    except InputError as error:
        yield Skip(str(bag.path), str(error))
        return
    plans = yield from recording.plans()
    pictures = BagPictures(bag, recording.camera, index.calibrations(recording.camera), options.camera_fov)
    yield from store_episodes(plans, pictures.at, options, part)
    yield from (Skip(str(bag.path), loss) for loss in recording.losses())


class _Recording:
    """A bag's chosen topics."""

    def __init__(
        self, bag: Bag, index: BagIndex, ranges: Sequence[TimeRange], options: ImportOptions
    ) -> None:
        self._bag, self._ranges, self._options, self._damage = bag, ranges, options, index.damage
        self._status = index.status(options.status_topic)
        namespace = self._status.topic.removesuffix("xfly/status") if self._status else None
        self._progress = index.topics.get(f"{namespace}xfly/progress")
        self.camera = index.camera(options.camera_topic, namespace)
        require(self.camera.stamps, self.camera.complaint())
        self._pose = self._find_pose(index, namespace)
        require(self._pose.stamps, self._pose.complaint())
        self._clocks = Clocks(self._pose, self.camera, options)

    def plans(self) -> Generator[Skip, None, list[EpisodePlan]]:
        plans: list[EpisodePlan] = []
        runs = list(self._clocks.runs())
        piloted = self._ranges or self._options.instruction or not self._status
        if runs[1:] and piloted:
            yield self._skip(f"the header stamps on {self._pose.topic} jump back, so its times are ambiguous")
            return plans
        for places, rows in runs:
            try:
                timeline = Timeline(self._clocks.poses(rows), self._clocks.frames(places, rows))
                spans = self._spans(timeline, places)
            except InputError as error:
                yield self._skip(str(error))
                continue
            yield from map(self._skip, timeline.losses)
            plans += yield from plan_episodes(self._bag.name, timeline, spans, self._options)
        return plans

    def losses(self) -> list[str]:
        topics = (self.camera, self._pose, self._status)
        complaints = [series.complaint() for series in topics if series and series.refused]
        return [*(reason for _, reason in self._damage), *complaints, *self._clocks.losses]

    def _find_pose(self, index: BagIndex, namespace: str | None) -> Series:
        options = self._options
        pose = index.pose(options.pose_topic, namespace, from_tf=bool(options.tf_frames))
        if pose.type != TF_TYPE:
            return pose
        camera_frame, _ = next(iter(self.camera.frames))
        return RecordedTransforms(self._bag, pose.topic).vehicle(options.tf_frames, camera_frame)

    def _spans(self, timeline: Timeline, places: range) -> list[Span]:
        status = self._status
        missions = list(mission_spans(status, self._progress, places, timeline.stamps)) if status else []
        if not (self._ranges or self._options.instruction):
            require(missions or not self._options.table, "no row of the table names it")
            require(missions, f"it holds no mission on xfly/status; {_FOR_PILOTS}")
            if all(mission.flaw for mission in missions):
                return [replace(mission, flaw=f"{mission.flaw}; {_FOR_PILOTS}") for mission in missions]
            return missions

        lost_start = any(place < self._pose.places[0] for place, _ in self._damage)
        lost_end = any(place > self._pose.places[-1] for place, _ in self._damage)
        require(not lost_start, "its start is lost, so the time and the place where it began are unknown")
        first, last = timeline.stamps[[0, -1]].tolist()
        if self._ranges:
            spans = list(table_spans(self._ranges, first, None if lost_end else last))
        else:
            spans = [self._whole(timeline, missions, np.inf if lost_end else last)]
        flown = [
            mission for mission in missions if mission.source == "policy" and mission.start < mission.end
        ]
        return [
            replace(span, source="policy") if any(_meet(span, mission) for mission in flown) else span
            for span in spans
        ]

    def _whole(self, timeline: Timeline, missions: list[Span], end: float) -> Span:
        instructions = {mission.instruction for mission in missions if not mission.flaw}
        require(
            len(instructions) <= 1,
            f"it holds missions with {len(instructions)} instructions, and --instruction would make them one "
            "episode; leave that out, or give --table",
        )
        start = max(timeline.stamps[0], timeline.frames.stamps[0])
        if (unseen := timeline.travel(timeline.stamps[0], start)) > (self._options.step or MAX_STEP):
            timeline.losses.append(f"the {unseen:.0f} m that it flew before the first frame are left out")
        return Span("0", self._options.instruction or "", start, end, stopped=True)

    def _skip(self, reason: str) -> Skip:
        return Skip(str(self._bag.path), reason)


def _meet(span: Span, other: Span) -> bool:
    return span.start < other.end and other.start < span.end
