"""The expert, the follower, the bridge and the recorder as real processes, and their bag imported."""

import resource
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from rosbags.highlevel import AnyReader

from training.data.bags import FORWARD, HOVER, LEFT, UP, Imported
from xfly_core.cli import main
from xfly_core.geometry import controls_between, distance, poses_after
from xfly_core.missions import SECOND
from xfly_core.ros import topics
from xfly_core.ros.messages import image_message, pose_message
from xfly_core.task_files import write_tasks
from xfly_core.tasks import Task
from xfly_training.collection import RECORDER
from xfly_training.data.importers.bags.files import group_into_bags
from xfly_training.data.importers.bags.index import index_bag
from xfly_training.experts.route_decider import Expert

XFLY = [sys.executable, "-m", "xfly_core"]
LAUNCH_FILE = Path(__file__).parents[3] / "launch/collect.launch.py"


def task(name, start, controls):
    start = np.array(start, float)
    return Task(name, f"Fly #{name}: now", np.vstack([start, poses_after(start, np.array(controls, float))]))


TASKS = [  # above the roofs
    task("city_grid_1/a", (900, 900, 200, 3), [FORWARD] * 3 + [LEFT, LEFT, HOVER, UP] + [FORWARD] * 3),
    task("city_warped_1/b", (500, 700, 180, -1), [FORWARD] * 8),
]


def assert_round_trip(imported, tasks):
    assert imported.summary["skipped"] == []
    for episode, flown in zip(imported.episodes, tasks, strict=True):
        assert (episode.task.instruction, episode.stopped) == (flown.instruction, True)
        errors = np.abs(controls_between(episode.task.poses) - controls_between(flown.poses))
        assert errors[:, :3].max() < 0.9
        assert errors[:, 3].max() < np.radians(10)
        assert distance(episode.task.poses, flown.poses).mean() < 0.3
        assert len(episode.frame_steps) == len(flown.poses)


def test_collect_then_import_gives_back_the_experts_controls(tmp_path, ros_domain):
    write_tasks(tmp_path / "tasks.json", TASKS)
    arguments = ["--tasks", "tasks.json", "--out", "bag", "--camera-height", "32", "--namespace", "uav"]
    done = subprocess.run([*XFLY, "collect", *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["1/2 city_grid_1/a: STOP", "2/2 city_warped_1/b: STOP"], done.stderr
    assert done.returncode == 0
    assert_round_trip(Imported(tmp_path, tmp_path / "bag"), TASKS)


@pytest.mark.skipif(not find_spec("ros2launch"), reason="`ros2 launch` is not installed")
def test_the_launch_file_collects_and_ends(tmp_path, ros_domain):
    write_tasks(tmp_path / "tasks.json", TASKS)
    arguments = ["tasks:=tasks.json", "index:=1", "out:=123E5", "camera_height:=32"]
    subprocess.run(["ros2", "launch", LAUNCH_FILE, *arguments], cwd=tmp_path, check=True)
    assert_round_trip(Imported(tmp_path, tmp_path / "123E5"), TASKS[1:])


def test_record_takes_a_piloted_flight_from_best_effort_topics_until_ctrl_c(tmp_path, probe):
    bag, node = tmp_path / "bag", probe.node
    poses = node.create_publisher(topics.POSE.type, "mavros/local_position/pose", qos_profile_sensor_data)
    images = node.create_publisher(topics.IMAGE.type, "front/image", qos_profile_sensor_data)
    arguments = ["--out", bag, "--autopilot", "mavros", "--remap", "camera/image_raw:=front/image"]
    process = probe.enter_context(subprocess.Popen([*XFLY, "record", *arguments]))
    probe.callback(process.terminate)
    probe.until(lambda: poses.get_subscription_count() and images.get_subscription_count())
    for tenth in range(-20, 41):  # at rest while the recorder's side of the match completes, then 12 m east
        stamp = 100 * SECOND + tenth * SECOND // 10
        poses.publish(pose_message(np.array([0.3 * max(tenth, 0), 0, 5, 0]), stamp, "map"))
        images.publish(image_message(np.full((6, 8, 3), (255, 0, 0), np.uint8), stamp, "camera"))
        probe.spin(0.02)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0

    imported = Imported(tmp_path, bag, "--instruction", "East")
    np.testing.assert_allclose(controls_between(imported.episodes[0].task.poses), [FORWARD] * 4, atol=1e-3)
    assert np.abs(imported.frames().astype(int) - (255, 0, 0)).max() <= 2
    with AnyReader([bag]) as reader:  # other tools find an index and the types
        assert set(reader.topics) == {"/mavros/local_position/pose", "/front/image"}


def test_on_a_full_disk_the_recorder_says_one_line_and_keeps_what_it_wrote(tmp_path, probe):
    images = probe.node.create_publisher(topics.IMAGE.type, topics.IMAGE.name, 10)
    command = [sys.executable, "-m", RECORDER, "--ros-args", "-p", f"bag:={tmp_path / 'bag'}"]
    process = probe.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
    probe.callback(process.terminate)
    probe.until(images.get_subscription_count)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1 << 21, 1 << 21))
    noise = np.random.default_rng(0)

    def has_ended():
        images.publish(image_message(noise.integers(0, 256, (128, 128, 3), np.uint8), SECOND, "camera"))
        return process.poll() is not None

    probe.until(has_ended)
    *_, started, last = process.stderr.read().splitlines()
    assert "recording to" in started and "bag is cut short: File too large" in last
    assert process.returncode == 2
    assert index_bag(*group_into_bags(tmp_path.glob("bag/*"))).topics["/camera/image_raw"].count > 10


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["record", "--out", "."], "exists already"),
        (["collect", "--out", "."], "exists already"),
        (["collect", "--sim", "none"], "needs a simulator"),
        (["collect", "--sim", "airsim"], "needs a task file"),
        (["collect", "--tasks", "nothing.json", "--out", "bag"], "nothing.json"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_expert_flies_again_a_control_that_a_hold_cut_short():
    route, expert = TASKS[1].poses, Expert(TASKS[1])
    expert.begin(TASKS[1].instruction, route[0])
    expert.advance(np.array([route[1], 0.8 * route[1] + 0.2 * route[2]]))
    decision = expert.decide(None, None)
    assert (decision.poses.tolist(), decision.stop) == ([*route[2:].tolist(), route[-1].tolist()], False)
    expert.advance(decision.poses)
    assert expert.decide(None, None).stop
