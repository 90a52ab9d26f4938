"""The picture from which a user writes a landmarks file: a top view with coordinates, and outlines so far."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from xfly_core.lettering import draw_text
from xfly_core.maps import MapFrame
from xfly_sim_bridge.mesh.landmarks import Landmark
from xfly_sim_bridge.mesh.site import Site
from xfly_sim_bridge.mesh.top_view import top_view

BORDER = 56  # pixels around the map, for the numbers
_PAPER, _INK, _GRID, _OUTLINE = (255, 255, 255), (20, 30, 40), (255, 255, 255, 90), (255, 235, 60)
_MOST_LINES = 16  # of the grid, each way
_FONT_SIZE = 15


def draw_chart(site: Site, frame: MapFrame, landmarks: Sequence[Landmark] = ()) -> Image.Image:
    view = Image.fromarray(top_view(site, frame))
    pen = ImageDraw.Draw(view, "RGBA")
    page = Image.new("RGB", (frame.size + 2 * BORDER,) * 2, _PAPER)
    far_side = BORDER + frame.size

    step = _grid_step(frame.span)
    for x in _multiples(step, frame.west, frame.west + frame.span):
        column = frame.pixels(np.array([x, 0]))[0]
        pen.line([(column, 0), (column, frame.size)], _GRID)
        for row in (BORDER - 12, far_side + 12):
            draw_text(page, (BORDER + column, row), f"{x:g}", _INK, _FONT_SIZE, align="centre")
    for y in _multiples(step, frame.north - frame.span, frame.north):
        row = frame.pixels(np.array([0, y]))[1]
        pen.line([(0, row), (frame.size, row)], _GRID)
        draw_text(page, (BORDER - 5, BORDER + row), f"{y:g}", _INK, _FONT_SIZE, align="right")
        draw_text(page, (far_side + 5, BORDER + row), f"{y:g}", _INK, _FONT_SIZE)
    legend = "Metres: x to the right, y up" + (", which are east and north" if site.origin else "")
    draw_text(page, (BORDER, 16), legend, _INK, _FONT_SIZE)

    for landmark in landmarks:
        if landmark.outline is not None:
            corners = frame.pixels(landmark.outline)
            pen.line([*map(tuple, corners), tuple(corners[0])], _OUTLINE, 2)
            above = corners[:, 0].mean(), corners[:, 1].min() - 12
            draw_text(view, above, landmark.phrase, _OUTLINE, _FONT_SIZE, align="centre", edge=_INK)
    page.paste(view, (BORDER, BORDER))
    return page


def _grid_step(span: float) -> float:
    """1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10(span / _MOST_LINES))
    return next(factor * power for factor in (1, 2, 5, 10) if span / (factor * power) <= _MOST_LINES)


def _multiples(step: float, low: float, high: float) -> list[float]:
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
