"""Draws users' text into pictures, in any script: each character in the first Noto font that has it."""

import functools
import re
import unicodedata
from importlib.resources import files
from typing import Literal

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
_PACKAGES = ("manimgx_fonts", "manimgx_fonts_cjk")  # which hold nothing but the fonts
_FIRST = "NotoSans[wght].ttf"
_PROBE_SIZE = 16
_NO_CHARACTER = "\U0010ffff"  # every font draws its box for this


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
    pen, baseline = ImageDraw.Draw(image), place[1] + 0.35 * size
    left = place[0] - text_width(text, size) * {"left": 0, "centre": 0.5, "right": 1}[align]
    for file, run in _runs(text):
        font = _font(file, size)
        pen.text((left, baseline), run, colour, font, "ls", stroke_width=2 if edge else 0, stroke_fill=edge)
        left += font.getlength(run)


def text_width(text: str, size: int) -> float:
    return sum(_font(file, size).getlength(run) for file, run in _runs(text))


def wrapped(text: str, size: int, width: float, most: int) -> list[str]:
    """At most `most` lines of `width` pixels. They break at spaces, or anywhere in text that has none."""
    lines = [""]
    for word in re.findall(r"\S+", text):
        pieces = [word] if text_width(word, size) <= width else list(word)
        for number, piece in enumerate(pieces):
            longer = lines[-1] + (" " if lines[-1] and not number else "") + piece
            if text_width(longer, size) <= width:
                lines[-1] = longer
            elif len(lines) < most:
                lines.append(piece)
            else:
                return [*lines[:-1], lines[-1][:-2] + "\u2026"]
    return lines


def _runs(text: str) -> list[tuple[str, str]]:
    """Stretches of text, each with its font's file, from left to right."""
    runs: list[tuple[str, str]] = []
    for character in unicodedata.normalize("NFC", re.sub("[\ud800-\udfff]", "\ufffd", text)):
        if runs and not character.isalpha() and _has(runs[-1][0], character):
            file = runs[-1][0]  # a space or a mark stays with its word, which is shaped as a whole
        else:
            file = next((file for file in _files() if _has(file, character)), _files()[0])
        if runs and runs[-1][0] == file:
            runs[-1] = file, runs[-1][1] + character
        else:
            runs.append((file, character))
    first_letter = next((character for character in text if character.isalpha()), "a")
    return runs[::-1] if unicodedata.bidirectional(first_letter) in ("R", "AL") else runs


@functools.cache
def _files() -> list[str]:
    found = [file for package in _PACKAGES for file in files(package).iterdir()]
    upright = [file for file in found if file.name.endswith((".ttf", ".ttc")) and "Italic" not in file.name]
    return [str(file) for file in sorted(upright, key=lambda file: (file.name != _FIRST, file.name))]


@functools.cache
def _font(file: str, size: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(file, size)
    font.set_variation_by_axes([400])  # the regular weight
    return font


@functools.cache
def _has(file: str, character: str) -> bool:
    return _glyph(file, character) != _glyph(file, _NO_CHARACTER)


@functools.cache
def _glyph(file: str, character: str) -> bytes:
    unshaped = ImageFont.truetype(file, _PROBE_SIZE, layout_engine=ImageFont.Layout.BASIC)
    return bytes(unshaped.getmask(character))
