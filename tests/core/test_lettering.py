"""Text in pictures."""

import pytest
from PIL import Image

from xfly_core.lettering import draw_text, text_width, wrapped


def drawn(text):
    image = Image.new("RGB", (40, 40))
    draw_text(image, (8, 20), text, (255, 255, 255), 20)
    return image.tobytes()


def test_every_script_has_its_own_letters_and_no_boxes():
    letters = ["é", "ñ", "ờ", "ł", "ж", "π", "塔", "へ", "탑", "ب", "ש", "ल", "บ", "🚁", "\U0010ffff", " "]
    assert len(set(map(drawn, letters))) == len(letters)
    assert drawn("e\u0301") == drawn("é") and drawn("\ud800") == drawn("\ufffd")


@pytest.mark.parametrize("text", ["Fly to the red barn. " * 3, "飞到红色的塔" * 5])
def test_lines_fit_and_lose_nothing(text):
    lines = wrapped(text, 15, 150, most=9)
    assert len(lines) > 2 and all(text_width(line, 15) <= 150 for line in lines)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert wrapped(text, 15, 150, most=2)[1].endswith("…")
