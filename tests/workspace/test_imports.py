"""Which package may import what."""

import ast
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

SOURCE = Path(__file__).parents[2] / "src"
MAY_USE = {
    "xfly_core": set(),
    "xfly_policy": {"xfly_core"},
    "xfly_sim_bridge": {"xfly_core"},
    "xfly_training": {"xfly_core", "xfly_policy", "xfly_sim_bridge"},
}
OPTIONAL = {"px4_msgs"}  # users build the release that matches their PX4, so rosdep must not fetch one


def imports(package):
    """(file, top-level module) for each import statement of a package, those inside functions too."""
    folder = SOURCE / package / package
    for file in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((file.relative_to(folder), name.name.partition(".")[0]) for name in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield file.relative_to(folder), node.module.partition(".")[0]


def is_ros(module):
    return module == "rclpy" or module.endswith(("_msgs", "_srvs", "_interfaces"))


@pytest.mark.parametrize("package", MAY_USE)
def test_packages_import_one_way(package):
    forbidden = MAY_USE.keys() - MAY_USE[package] - {package}
    assert [(file, module) for file, module in imports(package) if module in forbidden] == []


@pytest.mark.parametrize("package", MAY_USE)
def test_ros_is_imported_only_in_the_ros_folder(package):
    assert [file for file, module in imports(package) if is_ros(module) and file.parts[0] != "ros"] == []


def test_the_core_needs_no_torch():
    modules = {module for _, module in imports("xfly_core")}
    assert "numpy" in modules
    assert not modules & {"torch", "transformers"}


@pytest.mark.parametrize("package", MAY_USE)
def test_the_manifest_names_every_ros_package_imported(package):
    declared = {tag.text for tag in ElementTree.parse(SOURCE / package / "package.xml").iter("exec_depend")}
    assert {module for _, module in imports(package) if is_ros(module)} | MAY_USE[
        package
    ] <= declared | OPTIONAL


def test_training_imports_no_particular_world():
    worlds = re.compile(r"^\s*(from|import) xfly_sim_bridge\.(embedded|mesh|sketch|remote)", re.MULTILINE)
    files = (SOURCE / "xfly_training").rglob("*.py")
    assert [file.name for file in files if worlds.search(file.read_text())] == []
