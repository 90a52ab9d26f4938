import json
import os
import subprocess
import sys

import pytest

from xfly_core.errors import InputError
from xfly_core.files import atomic, require_apart, write_json
from xfly_core.text_files import json_records


def test_json_is_written_as_utf8_into_new_folders(tmp_path):
    path = tmp_path / "new/folder/result.json"
    write_json(path, {"instruction": "Stop at the café"})
    assert "café".encode() in path.read_bytes()
    assert list(path.parent.iterdir()) == [path]


def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "flight.mp4"
    path.write_text("old")
    with atomic(path) as scratch:
        scratch.write_text("new")
        assert (path.read_text(), scratch.suffix) == ("old", ".mp4")  # writers choose a format by suffix
    assert path.read_text() == "new"


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_process_that_dies_while_writing_leaves_the_old_file(tmp_path):
    path = tmp_path / "result.json"
    path.write_text("old")
    script = (
        "import os, pathlib, sys; from xfly_core.files import atomic\n"
        "with atomic(pathlib.Path(sys.argv[1])) as scratch: scratch.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_text() == "old"


def test_a_folder_appears_whole_or_not_at_all_and_never_replaces_a_full_one(tmp_path):
    folder = tmp_path / "run"
    with pytest.raises(RuntimeError), atomic(folder) as scratch:
        write_json(scratch / "config.json", 1)
        raise RuntimeError
    assert not list(tmp_path.iterdir())
    with atomic(folder) as scratch:
        write_json(scratch / "config.json", 2)
    with pytest.raises(OSError), atomic(folder) as scratch:
        write_json(scratch / "config.json", 3)
    assert (list(tmp_path.iterdir()), (folder / "config.json").read_text()) == ([folder], "2\n")


def test_a_link_is_written_through(tmp_path):
    link, target = tmp_path / "latest.json", tmp_path / "elsewhere/result.json"
    write_json(target, "old")
    link.symlink_to(target)
    write_json(link, "new")
    assert link.is_symlink()
    assert json.loads(target.read_text()) == "new"


def test_a_pipe_is_written_into_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_json(pipe, {"sr": 50})
        assert json.load(reader) == {"sr": 50}
    assert pipe.is_fifo()


def test_a_full_disk_keeps_the_old_file_and_names_it(tmp_path):
    path = tmp_path / "result.json"
    path.write_text("old")
    script = (
        "import pathlib, resource, sys; from xfly_core.files import write_json\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)); write_json(pathlib.Path(sys.argv[1]), [0] * 99)"
    )
    failure = subprocess.run([sys.executable, "-B", "-c", script, path], capture_output=True, text=True)
    assert failure.stderr.endswith(f"File too large: '{path}'\n")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("run/config.json", "would replace the checkpoint"),
        ("run/../map.osm", "would replace the scene"),
        ("link.json", "would replace the scene"),
        ("hard.json", "would replace the scene"),
        ("store/weights", "would replace the checkpoint"),
        ("latest/new/score.json", "would land inside the checkpoint"),
        ("report.html", "named for two outputs"),
    ],
)
def test_no_output_touches_an_input(tmp_path, monkeypatch, output, cause):
    monkeypatch.chdir(tmp_path)
    for name in ("run/config.json", "map.osm", "store/weights"):
        write_json(tmp_path / name, 0)
    os.link("map.osm", "hard.json")
    for link, target in {"link.json": "map.osm", "latest": "run", "run/weights": "store/weights"}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    inputs = {"checkpoint": [tmp_path / "run"], "scene": "map.osm", "city": "grid_7", "tasks": None}
    require_apart(tmp_path / "store/score.json", tmp_path / "report.html", None, **inputs)
    with pytest.raises(InputError, match=cause):
        require_apart(tmp_path / output, tmp_path / "report.html", **inputs)


def test_half_a_character_spoils_only_its_own_record():
    whole, half, escaped = json_records(r'[{"a": "\ud83d\ude81"}, {"a": "go \ud83d"}, {"a": "\\ud83d"}]')
    assert (whole, escaped) == ({"a": "\N{HELICOPTER}"}, {"a": "\\ud83d"})
    assert isinstance(half, InputError) and "lone surrogate" in str(half)
