"""The wheel and both kinds of colcon build, made from a copy of the workspace."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SYSTEM_PYTHON = sys._base_executable
EXECUTABLES = {
    "xfly_policy": {"policy", "follower", "action_server", "mavlink", "px4"},
    "xfly_sim_bridge": {"bridge", "camera"},
    "xfly_training": {"expert", "recorder", "bc", "dagger", "grpo"},
}
PACKAGES = ["xfly_core", *EXECUTABLES]


def files_under(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    return {file.relative_to(folder) for file in files}


def copy_workspace(target):
    for folder in ("src", "launch"):
        skipped = shutil.ignore_patterns("__pycache__", "*.egg-info")
        shutil.copytree(ROOT / folder, target / folder, symlinks=True, ignore=skipped)
    for file in ("pyproject.toml", "colcon.meta", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, target)
    return target


def run(command, folder, **environment):
    environment = {**os.environ, "VIRTUAL_ENV": "", **environment}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def run_sourced(workspace, *command, **environment):
    """Run a command outside the workspace, after sourcing its install."""
    script = f'source "{workspace}/install/setup.bash" && exec "$@"'
    return run(["bash", "-c", script, "-", *command], workspace.parent, **environment)


@pytest.fixture(scope="module", params=[[], ["--symlink-install"]], ids=["plain", "symlink"])
def workspace(request, tmp_path_factory):
    """A workspace built by a colcon that runs on the system's Python, as one from apt does."""
    folder = copy_workspace(tmp_path_factory.mktemp("workspace"))
    with_colcon = os.pathsep.join([sysconfig.get_path("purelib"), os.environ.get("PYTHONPATH", "")])
    options = [*request.param, "--packages-ignore", "xfly_interfaces"]  # the action's own test builds that
    build = run([SYSTEM_PYTHON, "-m", "colcon", "build", *options], folder, PYTHONPATH=with_colcon)
    assert build.returncode == 0, build.stdout + build.stderr
    return folder


def test_colcon_installs_every_module_and_data_file(workspace):
    code = f"for name in {PACKAGES}: print(__import__(name).__path__[0])"
    folders = run_sourced(workspace, sys.executable, "-c", code).stdout.splitlines()
    assert len(folders) == len(PACKAGES)
    for package, folder in zip(PACKAGES, map(Path, folders), strict=True):
        assert folder.relative_to(workspace).parts[0] in ("install", "build")
        assert files_under(folder) == files_under(workspace / "src" / package / package)


def test_ros_finds_the_executables_and_launch_files(workspace):
    code = (
        f"import ament_index_python as index\nfor name in {PACKAGES}: print(index.get_package_prefix(name))"
    )
    found = run_sourced(workspace, sys.executable, "-c", code).stdout.splitlines()
    prefixes = dict(zip(PACKAGES, map(Path, found), strict=True))
    for package, names in EXECUTABLES.items():
        folder = prefixes[package] / "lib" / package
        assert {file.name for file in folder.iterdir() if os.access(file, os.X_OK)} == names
    for package in ("xfly_policy", "xfly_training"):
        installed = prefixes[package] / "share" / package / "launch"
        assert files_under(installed) == files_under(workspace / "launch")


def test_an_executable_moves_to_the_active_environment(workspace):
    answer = run_sourced(workspace, "xfly", "tasks", "--help", VIRTUAL_ENV=sys.prefix)
    assert answer.returncode == 0, answer.stderr
    assert "--split" in answer.stdout


def test_without_its_libraries_a_node_says_how_to_build(workspace):
    policy = workspace / "install/xfly_policy/lib/xfly_policy/policy"
    answer = run_sourced(workspace, SYSTEM_PYTHON, "-S", policy)
    assert answer.returncode == 2
    (line,) = answer.stderr.splitlines()
    assert "has no module" in line and "source .venv/bin/activate" in line


def test_the_wheel_holds_all_four_packages_whole(tmp_path):
    build = run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], ROOT)
    assert build.returncode == 0, build.stderr
    (wheel,) = tmp_path.glob("xfly-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    for package in PACKAGES:
        assert files_under(tmp_path / package) == files_under(ROOT / "src" / package / package)
