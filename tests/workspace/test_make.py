"""`make` beside a sourced ROS 2, on a system whose own Python packages would break ours."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
SYSTEM_PACKAGES = ["scipy", "coverage", "pandas"]
CREATED = ".venv/ros-jazzy"


def test_the_environment_sees_ros_and_none_of_the_systems_packages(tmp_path):
    # Python shows the user's folder to an environment exactly when it shows it the system's.
    system = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": tmp_path / "system"}))
    sourced = tmp_path / "opt"
    for folder, names in ((system, SYSTEM_PACKAGES), (sourced, ["my_msgs"])):
        for name in names:
            (folder / name).mkdir(parents=True)
            (folder / name / "__init__.py").touch()
    environment = os.environ | {
        "ROS_VERSION": "2",
        "ROS_DISTRO": "jazzy",
        "PYTHONUSERBASE": str(tmp_path / "system"),
        "PYTHONPATH": os.pathsep.join([str(sourced), os.environ.get("PYTHONPATH", "")]),
    }

    def run(*command):
        answer = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert answer.returncode == 0, answer.stderr
        return answer.stdout

    def visible():
        names = ["my_msgs", *SYSTEM_PACKAGES]
        code = f"from importlib.util import find_spec; print(*filter(find_spec, {names}))"
        return run(".venv/bin/python", "-c", code).split()

    # An environment that an earlier `make` left open is closed, too.
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", ".venv")
    (tmp_path / CREATED).touch()
    os.utime(tmp_path / CREATED, (0, 0))
    assert visible() == ["my_msgs", *SYSTEM_PACKAGES]

    shutil.copy(ROOT / "Makefile", tmp_path)
    run("make", CREATED, f"PYTHON={sys.executable}")
    assert visible() == ["my_msgs"]
