"""Draws users' text into pictures."""

from typing import Literal

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]


def draw_text(
    image: Image.Image,
    place: tuple[float, float],
    text: str,
    colour: Colour,
    size: int,
    align: Literal["left", "centre", "right"] = "left",
    edge: Colour | None = None,
) -> None:
    """One line, whose middle is level with `place`. An `edge` keeps it legible on any background."""
    anchor = {"left": "lm", "centre": "mm", "right": "rm"}[align]
    font = ImageFont.load_default(size)
    ImageDraw.Draw(image).text(
        place, text, colour, font, anchor, stroke_width=2 * bool(edge), stroke_fill=edge
    )
