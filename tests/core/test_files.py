import json
import os
import subprocess
import sys

import pytest

from xfly_core.files import atomic, write_json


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
