import io
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from xfly_core.cli import VERBS, main
from xfly_core.errors import InputError
from xfly_core.options import World, parse


@pytest.fixture
def verb(monkeypatch):
    """Makes a function the verb `try`."""
    monkeypatch.setitem(VERBS, "try", ("a_verb", "a test's own"))
    return lambda function: monkeypatch.setitem(sys.modules, "a_verb", SimpleNamespace(main=function))


@pytest.mark.parametrize("arguments", [[], ["-h"], ["--help"]])
def test_help_lists_the_verbs(arguments, capsys):
    assert main(arguments) == 0
    listed = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line.startswith("  ")}
    assert listed == VERBS.keys() >= {"fly", "site", "tasks", "eval", "train", "collect", "import"}


def test_every_verb_has_help_that_imports_nothing_slow():
    script = """
import contextlib, sys
from xfly_core.cli import VERBS, main
for verb in VERBS:
    with contextlib.suppress(SystemExit):
        main([verb, "--help"])
    slow = {"torch", "transformers", "numba", "rclpy"} & sys.modules.keys()
    assert not slow, f"{verb} imports {slow}"
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert [verb for verb in VERBS if f"xfly {verb}" not in done.stdout] == []


def test_an_unknown_verb_ends_the_process_with_2_and_one_line():
    done = subprocess.run([sys.executable, "-m", "xfly_core", "evaluate"], capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert "unknown verb 'evaluate'; choose from fly, " in line


def test_a_verb_gets_its_arguments_untouched_and_sets_the_exit_code(verb):
    heard = []
    verb(lambda arguments: heard.extend(arguments) or 1)
    assert main(["try", "Head to gate #3: stop", "--help", ""]) == 1
    assert heard == ["Head to gate #3: stop", "--help", ""]


@pytest.mark.parametrize(
    ("error", "code", "said"),
    [
        (InputError("two\nlines"), 2, "xfly try: two lines\n"),
        (PermissionError(13, "Denied", "out.json"), 2, "xfly try: [Errno 13] Denied: 'out.json'\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_what_users_cause_has_no_traceback(verb, capsys, error, code, said):
    def fail(arguments):
        raise error

    verb(fail)
    assert main(["try"]) == code
    assert capsys.readouterr().err == said


def test_a_fault_of_the_program_is_not_blamed_on_the_input(verb):
    verb(lambda arguments: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        main(["try"])


def test_the_options_that_choose_a_world():
    assert parse(World, "try", []) == World(sim="embedded")
    given = ["--sim", "airsim", "--endpoints", "a=one:1", "two:2", "--tasks", "my routes.json"]
    assert parse(World, "try", given) == World(
        sim="airsim", endpoints=("a=one:1", "two:2"), tasks=Path("my routes.json")
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--sim", "gazebo"], "gazebo"), (["--taks", "a.json"], "--taks"), (["--scene"], "--scene")],
)
@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_a_bad_option_is_named_in_one_plain_line(arguments, cause, encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    with pytest.raises(InputError, match=cause) as refusal:
        parse(World, "try", arguments)
    line = str(refusal.value)
    assert line.isascii() and line.isprintable() and len(line) < 140
    assert line.endswith("; see `xfly try --help`")
