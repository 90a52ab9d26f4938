"""Text in pictures."""

import shutil
import subprocess

import pytest
from PIL import Image

from xfly_core import lettering
from xfly_core.lettering import draw_text, text_width, wrapped


def drawn(text):
    image = Image.new("RGB", (40, 40))
    draw_text(image, (8, 20), text, (255, 255, 255), 20)
    return image.tobytes()


@pytest.mark.parametrize("letters", ["éñ", "ờł", "жд", "πλ", "بش", "塔红", "탑빨", "लव"])
def test_a_script_has_its_own_letters_where_the_machine_has_a_font(letters):
    if not (
        shutil.which("fc-list") and subprocess.check_output(["fc-list", f":charset={ord(letters[0]):x}"])
    ):
        pytest.skip("no font for this script is installed")
    assert len({drawn(letter) for letter in [*letters, "\U0010ffff", " "]}) == 4


def test_what_no_font_has_is_reported(capsys):
    lettering._report_missing.cache_clear()
    drawn("\U0010fffe")
    assert "fonts-noto" in capsys.readouterr().err
    assert drawn("e\u0301") == drawn("é") and drawn("\ud800") == drawn("?")


@pytest.mark.parametrize("text", ["Fly to the red barn. " * 3, "飞到红色的塔" * 8])
def test_lines_fit_and_lose_nothing(text):
    lines = wrapped(text, 15, 150, most=9)
    assert len(lines) > 2 and all(text_width(line, 15) <= 150 for line in lines)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert wrapped(text, 15, 150, most=2)[1].endswith("...")
