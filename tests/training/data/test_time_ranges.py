import pytest

from xfly_core.errors import InputError
from xfly_training.data.importers.time_ranges import TimeRange, read_time_ranges

CLEAN = 'start,end,instruction\n1.5,75,"Left, to the café"\n80,3700,Gate #3\n'
SAVED = {
    "clean": CLEAN.encode(),
    "Excel's UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": "start\tend\tinstruction\r\n1.5\t75\tLeft, to the café\r\n80\t3700\tGate #3".encode("utf-16"),
    "semicolons": "sep=;\nstart;end;instruction\n1,5;75;Left, to the café\n;;\n80;3700;Gate #3".encode(),
    "thousands": "start;end;instruction\n1,5;75;Left, to the café\n80;3.700,0;Gate #3".encode(),
    "typed": 'Monday\n\nInstruction, Start (s), end_time\n"Left, to the café", 0:01.5, 1:15\n'
    "Gate #3, 80 s, 1:01:40\n\n".encode(),
    "other units": 'Start (ms),end_min,instruction,\n1500,1.25,"Left, to the café",,\n'
    "80 s,1:01:40,Gate #3,".encode(),
    "JSON Lines": '{"start": 1.5, "end": 75, "instruction": "Left, to the café"}\n'
    '{"start": 80, "end": 3700, "instruction": "Gate #3"}'.encode(),
}


def read(tmp_path, data):
    (tmp_path / "table.csv").write_bytes(data)
    return read_time_ranges(tmp_path / "table.csv")


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == [
        TimeRange(1.5, 75, "Left, to the café"),
        TimeRange(80, 3700, "Gate #3"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,Go", "no header row"),
        ("start,end,instruction", "no time ranges"),
        ("start,end,instruction\n1,2,Go\n3,4", "line 3 has no `instruction`"),
        ("start,end,instruction\n5,2,Go", "line 2 ends at 2"),
        ("start,end,instruction\nsoon,2,Go", "`start` is 'soon'"),
        ('start,end,instruction\n1,"1,200",Go', "'1,200' is ambiguous"),
        ("start,end,instruction\n1,5,2,5,Go", "more cells than the header"),
        ("start,end,instruction,bag\n1,2,Left,then stop,", "more cells than the header"),
        ("start,end,instruction,\n1,2,Left,then stop", "more cells than the header"),
        ("start,end,instruction,notes\n1,2,Left, then stop", "may be one instruction"),
        ("start_frame,end_frame,instruction\n1,2,Go", "counts 'frame'"),
        ("Start (min),End,instruction\n1,2,Go", "`End` names no unit"),
        ('start,end,instruction\n1,2,"Go\n3,4,On', "line 2 opens a quote"),
        ("start,end,instruction\n1,2,Café", "line 2: the text is not Unicode"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text.encode("cp1252"))
