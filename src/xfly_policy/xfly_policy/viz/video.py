"""A flight's video: the drone's view with the chunk on it, beside a map of the expert's and its own path."""

import io
import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from xfly_core.briefing import Briefing
from xfly_core.files import atomic
from xfly_core.lettering import draw_text, wrapped
from xfly_core.missions import SECOND
from xfly_policy.viz.flight_map import EXPERT, TEXT, FlightMap
from xfly_policy.viz.overlay import FLOWN, OUTLINE

SIDE = 384  # pixels: the height of the view, and the map's side
RATE = 10  # frames a second
MAX_ANIMATION_FRAMES = 120  # a longer .gif or .webp plays faster, since both are built in memory
LAST_FRAME_SECONDS = 2
CAPTION_LINES = 4
FONT_SIZE, LINE_HEIGHT, MARGIN = 15, 20, 8  # pixels; H.264 needs the last two to be even


class Video:
    def __init__(self) -> None:
        self._stamps: list[int] = []
        self._jpegs: list[np.ndarray] = []
        self._poses: list[np.ndarray] = []
        self._width = 0

    def __len__(self) -> int:
        return len(self._stamps)

    def add(self, stamp: int, overlay: np.ndarray, pose: np.ndarray) -> None:
        if self._stamps and stamp - self._stamps[-1] < 0.9 * SECOND / RATE:
            return
        self._width = self._width or 2 * round(overlay.shape[1] * SIDE / len(overlay) / 2)
        view = cv2.resize(overlay, (self._width, SIDE), interpolation=cv2.INTER_AREA)
        self._stamps.append(stamp)
        self._jpegs.append(cv2.imencode(".jpg", view)[1])
        self._poses.append(pose)

    def write(self, path: Path, briefing: Briefing | None, instruction: str, result: str) -> None:
        """As .mp4 in flight time, or as .gif or .webp."""
        movie = path.suffix.lower() == ".mp4"
        seconds = (np.array(self._stamps) - self._stamps[0]) / SECOND
        pace = 1 if movie else max(math.ceil(seconds[-1] * RATE / MAX_ANIMATION_FRAMES), 1)
        shown = [*np.searchsorted(seconds, np.arange(0, seconds[-1], pace / RATE)), len(seconds) - 1]
        captions = [*(f"{seconds[index]:.0f} s" for index in shown[:-1]), result]
        frames = self._frames(shown, captions, FlightMap(briefing, np.array(self._poses), SIDE), instruction)
        encoded = io.BytesIO()  # encoders hide a full disk, or report it as an error of their own
        if movie:
            _encode_movie(encoded, frames)
        else:
            _encode_animation(encoded, frames, kind=path.suffix.removeprefix("."))
        with atomic(path) as scratch:
            scratch.write_bytes(encoded.getbuffer())

    def _frames(
        self, shown: list[int], captions: list[str], chart: FlightMap, instruction: str
    ) -> Iterator[Image.Image]:
        width = self._width + SIDE
        lines = wrapped(instruction, FONT_SIZE, width - 2 * MARGIN, CAPTION_LINES)
        page = Image.new("RGB", (width, SIDE + (len(lines) + 1) * LINE_HEIGHT + MARGIN), OUTLINE)
        *rows, footer = SIDE + (MARGIN + LINE_HEIGHT) / 2 + LINE_HEIGHT * np.arange(len(lines) + 1)
        for row, line in zip(rows, lines, strict=True):
            draw_text(page, (MARGIN, row), line, TEXT, FONT_SIZE)
        if chart.has_route:
            draw_text(page, (width - 70, footer), "expert", EXPERT, FONT_SIZE, align="right")
        draw_text(page, (width - MARGIN, footer), "policy", FLOWN, FONT_SIZE, align="right")
        for index, caption in zip(shown, captions, strict=True):
            frame = page.copy()
            view = np.asarray(cv2.imdecode(self._jpegs[index], cv2.IMREAD_COLOR))
            frame.paste(Image.fromarray(np.hstack([view, chart.at(index)])))
            draw_text(frame, (MARGIN, footer), caption, FLOWN, FONT_SIZE)
            yield frame


def _encode_movie(file: io.BytesIO, frames: Iterator[Image.Image]) -> None:
    """H.264, which browsers play."""
    import av  # the flight-only install leaves it out

    with av.open(file, "w", format="mp4") as movie:
        stream = movie.add_stream("libx264", RATE, options={"preset": "veryfast"})
        for number, frame in enumerate(frames):
            if not number:
                stream.width, stream.height = frame.size
            movie.mux(stream.encode(av.VideoFrame.from_image(frame)))
        for _ in range(RATE * LAST_FRAME_SECONDS):
            movie.mux(stream.encode(av.VideoFrame.from_image(frame)))
        movie.mux(stream.encode())


def _encode_animation(file: io.BytesIO, frames: Iterator[Image.Image], kind: str) -> None:
    if kind.lower() == "gif":  # Pillow's own choice of a palette takes half a second for each photograph
        frames = (frame.quantize(method=Image.Quantize.FASTOCTREE) for frame in frames)
    first, *rest = frames
    durations = [1000 // RATE] * len(rest) + [1000 * LAST_FRAME_SECONDS]
    first.save(file, kind, save_all=True, append_images=rest, duration=durations, loop=0, quality=60)
