"""A flight's video: the drone's view with the chunk on it, beside a map of the expert's and its own path."""

import math
import textwrap
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from xfly_core.briefing import Briefing
from xfly_core.files import atomic
from xfly_core.geometry import SUCCESS_RADIUS
from xfly_core.missions import SECOND
from xfly_policy.viz.overlay import FLOWN, OUTLINE

SIDE = 384  # pixels: the height of the view, and the map's side
RATE = 10  # frames a second
MAX_ANIMATION_FRAMES = 120  # a longer .gif or .webp plays faster, since both are built in memory
LAST_FRAME_SECONDS = 2
EXPERT, TEXT = (255, 190, 40), (240, 240, 240)
CAPTION_LINES, LINE_HEIGHT, FONT_SIZE = 4, 19, 15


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
        frames = self._frames(shown, seconds, _Map(briefing, np.array(self._poses)), instruction, result)
        with atomic(path) as scratch:
            if movie:
                _write_movie(scratch, frames)
            else:
                durations = [1000 // RATE] * (len(shown) - 1) + [1000 * LAST_FRAME_SECONDS]
                first, *rest = frames
                first.save(scratch, save_all=True, append_images=rest, duration=durations, loop=0, quality=60)

    def _frames(
        self, shown: list[int], seconds: np.ndarray, chart: "_Map", instruction: str, result: str
    ) -> Iterator[Image.Image]:
        width = self._width + SIDE
        lines = textwrap.wrap(instruction, round(width / FONT_SIZE * 2), max_lines=CAPTION_LINES)
        page = Image.new("RGB", (width, SIDE + 2 * ((len(lines) + 1) * LINE_HEIGHT // 2) + 12), OUTLINE)
        font = ImageFont.load_default(FONT_SIZE)
        for row, line in enumerate(lines):
            ImageDraw.Draw(page).text((8, SIDE + 5 + row * LINE_HEIGHT), line, TEXT, font)
        footer = SIDE + 5 + len(lines) * LINE_HEIGHT
        if chart.has_route:
            ImageDraw.Draw(page).text((width - 70, footer), "expert", EXPERT, font, anchor="ra")
        ImageDraw.Draw(page).text((width - 8, footer), "policy", FLOWN, font, anchor="ra")
        for number, index in enumerate(shown, 1):
            frame = page.copy()
            view = np.asarray(cv2.imdecode(self._jpegs[index], cv2.IMREAD_COLOR))
            frame.paste(Image.fromarray(np.hstack([view, chart.at(index)])))
            text = result if number == len(shown) else f"{seconds[index]:.0f} s"
            ImageDraw.Draw(frame).text((8, footer), text, FLOWN, font)
            yield frame


def _write_movie(path: Path, frames: Iterator[Image.Image]) -> None:
    writer = None
    for frame in frames:
        writer = writer or cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), RATE, frame.size)
        pixels = cv2.cvtColor(np.asarray(frame), cv2.COLOR_RGB2BGR)
        writer.write(pixels)
    if writer:
        for _ in range(RATE * LAST_FRAME_SECONDS):
            writer.write(pixels)
        writer.release()


class _Map:
    """North up. It shows the whole flight, also where that leaves the simulator's map."""

    def __init__(self, briefing: Briefing | None, poses: np.ndarray) -> None:
        self._poses = poses
        self.has_route = briefing is not None and briefing.goal is not None
        margin = SUCCESS_RADIUS * (1 if self.has_route else 3)  # wide enough to show the landmark
        seen = [poses[:, :2] - margin, poses[:, :2] + margin]
        if briefing:
            seen += [briefing.route[:, :2] - 2 * SUCCESS_RADIUS, briefing.route[:, :2] + 2 * SUCCESS_RADIUS]
        low, high = np.vstack(seen).min(axis=0), np.vstack(seen).max(axis=0)
        self._centre, self._scale = (low + high) / 2, SIDE / (high - low).max()  # pixels a metre

        self._ground = np.full((SIDE, SIDE, 3), 70, np.uint8)
        if briefing and briefing.map_rgb.size:
            zoom = briefing.map_bounds[2] / len(briefing.map_rgb) * self._scale
            left, top = self._pixels(briefing.map_bounds[None, :2])[0]
            placing = np.array([[zoom, 0, left], [0, zoom, top]])
            cv2.warpAffine(
                briefing.map_rgb, placing, (SIDE, SIDE), self._ground, borderMode=cv2.BORDER_TRANSPARENT
            )
        if briefing and self.has_route:
            route = self._pixels(briefing.route)
            _draw_path(self._ground, route, EXPERT)
            cv2.circle(
                self._ground, route[-1].tolist(), round(SUCCESS_RADIUS * self._scale), EXPERT, 2, cv2.LINE_AA
            )

    def at(self, index: int) -> np.ndarray:
        picture, path = self._ground.copy(), self._pixels(self._poses[: index + 1])
        _draw_path(picture, path, FLOWN)
        angles = self._poses[index, 3] + np.radians([0, 140, 220])
        arrow = (path[-1] + 10 * np.stack([np.cos(angles), -np.sin(angles)], axis=1)).astype(np.int32)
        cv2.fillConvexPoly(picture, arrow, TEXT, cv2.LINE_AA)
        cv2.polylines(picture, [arrow], True, OUTLINE, 1, cv2.LINE_AA)
        return picture

    def _pixels(self, positions: np.ndarray) -> np.ndarray:
        return (SIDE / 2 + (positions[:, :2] - self._centre) * (1, -1) * self._scale).round().astype(np.int32)


def _draw_path(picture: np.ndarray, pixels: np.ndarray, colour: tuple[int, int, int]) -> None:
    cv2.polylines(picture, [pixels], False, OUTLINE, 4, cv2.LINE_AA)
    cv2.polylines(picture, [pixels], False, colour, 2, cv2.LINE_AA)
