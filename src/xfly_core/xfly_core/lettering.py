"""Draws users' text into pictures, in any script: each character in the first system font that has it."""

import functools
import re
import subprocess
import sys
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class _Face:
    file: str  # empty for the one built into Pillow
    index: int
    codes: tuple[range, ...]

    def has(self, character: str) -> bool:
        return any(ord(character) in codes for codes in self.codes)


_BUILT_IN = _Face("", 0, (range(0x20, 0x7F),))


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
    for face, run in _runs(text):
        font = _font(face, size)
        pen.text((left, baseline), run, colour, font, "ls", stroke_width=2 if edge else 0, stroke_fill=edge)
        left += font.getlength(run)


def text_width(text: str, size: int) -> float:
    return sum(_font(face, size).getlength(run) for face, run in _runs(text))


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
                return [*lines[:-1], lines[-1][:-3] + "..."]
    return lines


def _runs(text: str) -> list[tuple[_Face, str]]:
    """Stretches of text, each with its font, from left to right."""
    runs: list[tuple[_Face, str]] = []
    for character in unicodedata.normalize("NFC", re.sub("[\ud800-\udfff]", "?", text)):
        # A space or a mark stays with its word, which is shaped as a whole.
        stays = runs and not character.isalpha() and runs[-1][0].has(character)
        face = runs[-1][0] if stays else _face_for(character)
        if runs and runs[-1][0] is face:
            runs[-1] = face, runs[-1][1] + character
        else:
            runs.append((face, character))
    first_letter = next((character for character in text if character.isalpha()), "a")
    return runs[::-1] if unicodedata.bidirectional(first_letter) in ("R", "AL") else runs


@functools.cache
def _face_for(character: str) -> _Face:
    for face in _faces():
        if face.has(character):
            return face
    _report_missing(unicodedata.name(character, "unnamed").split()[0])
    return _faces()[0]


@functools.cache
def _report_missing(script: str) -> None:
    print(
        f"No installed font has the {script} characters of this text, so they are drawn as boxes. "
        "Install fontconfig and the Noto fonts, as by `apt install fontconfig fonts-noto`.",
        file=sys.stderr,
    )


@functools.cache
def _faces() -> list[_Face]:
    """The system's fonts, in the order in which fontconfig falls back on them."""
    columns = "%{file}\t%{index}\t%{outline}\t%{charset}\n"
    try:
        listing = subprocess.check_output(
            ["fc-match", "--sort", "--format", columns, "sans-serif"], text=True
        )
    except (OSError, subprocess.CalledProcessError):
        listing = ""
    faces = []
    for file, index, outline, charset in (line.split("\t") for line in listing.splitlines()):
        spans = [span.split("-") for span in charset.split()]  # as in "20-7e a0"
        codes = tuple(range(int(span[0], 16), int(span[-1], 16) + 1) for span in spans)
        if outline == "True":  # a bitmap font has only its own sizes
            faces.append(_Face(file, int(index), codes))
    return [*faces, _BUILT_IN]


@functools.cache
def _font(face: _Face, size: int) -> Any:
    return ImageFont.truetype(face.file, size, face.index) if face.file else ImageFont.load_default(size)
