"""A video and its flight log into a training set."""

import logging
from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from xfly_core.camera import Camera
from xfly_core.errors import InputError, require
from xfly_core.geometry import distance
from xfly_training.data.importers.episodes import Picture, plan_episodes, store_episodes, table_spans
from xfly_training.data.importers.options import ImportOptions
from xfly_training.data.importers.poses import FrameTrack, PoseTrack
from xfly_training.data.importers.time_ranges import TimeRange
from xfly_training.data.importers.timeline import Span, Timeline
from xfly_training.data.importers.videos.flight_logs import read_flight_log
from xfly_training.data.training_set import PartWriter, Skip

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".ts", ".mts", ".mpg", ".flv")
TOGETHER = 0.5  # seconds; a video and a log whose lengths differ by less were started together
MOVING = 0.5  # metres in a second
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoggedVideo:
    path: Path
    log: Path

    @property
    def files(self) -> tuple[Path, Path]:
        return self.path, self.log

    @property
    def aliases(self) -> set[str]:
        """What a table may call it."""
        return {self.path.name, self.path.stem}


def import_video(
    video: LoggedVideo, ranges: Sequence[TimeRange], options: ImportOptions, part: PartWriter
) -> Iterator[Skip]:
    """Add a video's episodes to a part, yielding what had to be left out."""
    try:
        require(
            ranges or options.instruction,
            "no row of the table names it" if options.table else "give --instruction or --table",
        )
        track, losses = read_flight_log(video.log, options)
        times, ticks, is_cut = _frame_times(video.path)
        zero = track.stamps[0] + _video_start(track, times[-1], options.video_start)
        timeline = Timeline(track, FrameTrack(zero + times, ticks))
    except InputError as error:
        yield Skip(str(video.path), str(error))
        return
    if is_cut:
        losses.append(f"the video is cut short at {times[-1]:.1f} s")
    spans = _spans(timeline, ranges, options.instruction or "", is_cut)
    plans = yield from plan_episodes(video.path.name, timeline, spans, options)
    if plans and not options.camera_fov:
        _log.warning(f"{video.path}: a video holds no calibration; assuming --camera-fov {Camera().fov:g}")
    pictures = partial(_pictures, video.path, options.camera_fov or Camera().fov)
    yield from store_episodes(plans, pictures, options, part)
    yield from (Skip(str(video.path), loss) for loss in losses + timeline.losses)


def _video_start(track: PoseTrack, video_length: float, given: float | None) -> float:
    """Seconds from the log's first pose to the first frame. Cameras' clocks are too often wrong to ask."""
    times = track.stamps - track.stamps[0]
    lengths = f"the video lasts {video_length:.1f} s and {track.name} {times[-1]:.1f} s"
    if given is not None:
        require(
            -video_length < given < times[-1], f"{lengths}, so with --video-start {given:g} they never meet"
        )
        return given
    departure = times[np.argmax(distance(track.poses, track.poses[0]) > MOVING)]
    require(
        abs(video_length - times[-1]) < TOGETHER,
        f"{lengths}; give --video-start, the seconds from the log's first pose to the first frame. "
        f"In the log the vehicle sets off at {departure:.1f} s: subtract the time when it does in the video",
    )
    return 0.0


def _spans(timeline: Timeline, ranges: Sequence[TimeRange], instruction: str, is_cut: bool) -> list[Span]:
    (first, last), (first_frame, last_frame) = timeline.stamps[[0, -1]], timeline.frames.stamps[[0, -1]]
    # A log ends at disarming, and the video may go on. One that ends in motion has lost the flight's end.
    lost_end = last_frame > last + TOGETHER and timeline.travel(last - 1, last) > MOVING
    if not ranges:
        end = last_frame if lost_end else min(last, last_frame)
        return [Span("0", instruction, max(first, first_frame), end, stopped=not is_cut)]
    spans = []
    for span in table_spans(ranges, first_frame, last_frame):
        if span.end > last_frame:
            timeline.losses.append(f"the row {span.name} outlasts the video, so it has no STOP label")
        end = min(span.end, last_frame) if lost_end else min(span.end, last_frame, max(last, span.start))
        spans.append(replace(span, end=end, stopped=span.end <= last_frame))
    return spans


def _frame_times(path: Path) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each frame's seconds from the first and its own tick, and whether the file ends before it should."""
    ticks = array("q")
    try:
        with _opened(path) as (container, stream):
            with suppress(av.FFmpegError):  # what comes before the damage is kept
                for packet in container.demux(stream):
                    if packet.size and not packet.is_discard and packet.pts is not None:
                        ticks.append(packet.pts)
            tick_length = float(stream.time_base)
            promised = _promised_length(container, stream)
    except av.FFmpegError as error:
        raise InputError(
            f"it cannot be read as a video ({error.strerror}); was its recording ended?"
        ) from None
    ordered = np.unique(ticks)
    require(len(ordered) > 1, "it holds fewer than two timed frames")
    times = (ordered - ordered[0]) * tick_length
    return times, ordered, promised > times[-1] + np.diff(times).max() + TOGETHER


def _promised_length(container: Any, stream: Any) -> float:
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def _pictures(path: Path, fov: float, wanted: set[int]) -> Iterator[Picture]:
    last = max(wanted)
    with _opened(path) as (container, stream):
        stream.thread_type = "AUTO"
        stretch = float(stream.sample_aspect_ratio or 1)  # of a pixel
        converter = VideoReformatter()  # a frame's own would be set up anew each time
        for frame in _frames(container, stream, wanted):
            if frame.pts in wanted and not frame.is_corrupt:
                rgb = converter.reformat(frame, format="rgb24").to_ndarray()
                yield frame.pts, partial(_upright_picture, rgb, frame.rotation, stretch, fov)
            if frame.pts == last:
                return


def _frames(container: Any, stream: Any, wanted: set[int]) -> Iterator[Any]:
    """The wanted frames and those that they rest on, as far as they can be decoded."""
    decoder = stream.codec_context
    is_avi = container.format.name == "avi"  # it times frames in the order of storage, not of showing
    ticks: deque[int] = deque()
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if decoder.codec.intra_only and packet.size and packet.pts not in wanted:
                continue
            if is_avi:
                ticks.append(packet.pts)
            elif decoder.name == "h264":
                decoder.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
            with suppress(av.FFmpegError):
                for frame in packet.decode():
                    frame.pts = ticks.popleft() if ticks else frame.pts
                    yield frame


def _upright_picture(rgb: np.ndarray, degrees: int, stretch: float, fov: float) -> tuple[np.ndarray, Camera]:
    """A camera that hangs upside down stores its frames so, and notes the angle for players."""
    quarter_turns = round(degrees / 90)
    aspect = stretch * rgb.shape[1] / rgb.shape[0]
    camera = Camera(1 / aspect if quarter_turns % 2 else aspect, fov)
    return np.ascontiguousarray(np.rot90(rgb, quarter_turns)), camera


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """A file's container and its main video stream."""
    with path.open("rb") as file, av.open(file, "r", metadata_errors="ignore") as container:
        require(container.streams.video, "it holds no video")
        yield container, container.streams.best("video")
