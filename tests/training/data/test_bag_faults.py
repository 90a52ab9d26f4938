"""Bags that were once misread without a word: other frames, stray stamps, estimator resets and lenses."""

from dataclasses import replace

import numpy as np
import pytest
from transforms3d.euler import euler2mat

from training.data import bags
from training.data.bags import CONTROLS, EPOCH, Imported, assert_flown, changed, piloted, refusal, write_mcap
from xfly_core.cli import main
from xfly_core.geometry import controls_between
from xfly_training.data.importers.resets import find_resets
from xfly_training.data.importers.stamps import between_restarts, steady_clocks

CAMERA = "/camera/image_raw"
FLIGHT = bags.flight()


def refused(tmp_path, capsys, events, *arguments):
    return refusal(
        tmp_path, capsys, write_mcap(tmp_path / "a.mcap", events), "--instruction", "Go", *arguments
    )


@pytest.mark.parametrize(
    ("world", "body", "world_axes", "body_axes", "arguments"),
    [
        ("odom_ned", "base_link_frd", bags.NED, bags.FRD, []),
        ("map", "left_optical", np.eye(3), euler2mat(0, 0.7, 0) @ bags.OPTICAL, []),
        ("world", "kinect", np.eye(3), bags.OPTICAL, []),  # unnamed, but it flies along its z
        ("world", "body", bags.NED, bags.FRD, ["--world-axes", "ned"]),
        ("world", "body", np.eye(3), bags.FRD, ["--body-axes", "frd"]),
    ],
)
def test_poses_in_other_axes(tmp_path, world, body, world_axes, body_axes, arguments):
    events = changed(FLIGHT, "/pose", bags.in_axes(world_axes, body_axes, world, body))
    assert_flown(piloted(tmp_path, events, *arguments))


@pytest.mark.parametrize(
    ("world_axes", "body_axes"),
    [
        (np.eye(3), euler2mat(np.pi / 2, 0, 0)),  # on its side
        (np.eye(3), euler2mat(-np.pi / 2, 0, 0)),  # y down as in an optical frame, but x ahead
        (np.eye(3), bags.FRD),
        (bags.OPTICAL.T, bags.OPTICAL),  # in the frame of the first picture
    ],
)
def test_axes_that_are_not_certain_are_refused(tmp_path, capsys, world_axes, body_axes):
    events = changed(FLIGHT, "/pose", bags.in_axes(world_axes, body_axes, "world", "rig"))
    assert "--body-axes" in refused(tmp_path, capsys, events)


def restamped(topic, start, end, change):
    def restamp(message):
        time = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        return replace(message, header=bags.header(change(time))) if start <= time - EPOCH < end else message

    return changed(FLIGHT, topic, restamp)


STRAYS = {
    "ahead": lambda time: time + 2.3,
    "behind": lambda time: time - 0.8,
    "since boot": lambda time: time - EPOCH + 500,
    "at random": lambda time: time * 7919 % 1e6,
    "zero": lambda time: 0,
}


@pytest.mark.parametrize("stray", STRAYS)
@pytest.mark.parametrize("topic", [CAMERA, "/pose"])
def test_stray_stamps_in_flight_cost_nothing(tmp_path, topic, stray):
    imported = piloted(tmp_path, restamped(topic, 2.25, 2.79, STRAYS[stray]))
    assert_flown(imported)
    assert f"messages on {topic} are unusable" in imported.skipped


@pytest.mark.parametrize("stray", ["ahead", "since boot"])
@pytest.mark.parametrize("topic", [CAMERA, "/pose"])
@pytest.mark.parametrize("when", [(0, 0.45), (9.3, 99)])
def test_stray_stamps_at_either_end_cost_nothing(tmp_path, topic, stray, when):
    assert_flown(piloted(tmp_path, restamped(topic, *when, STRAYS[stray])))


def test_frames_after_a_step_of_the_cameras_clock_are_left_out(tmp_path):
    imported = piloted(tmp_path, restamped(CAMERA, 5, 99, lambda time: time + 1.2))
    bags.assert_frames_match(imported)
    assert "off its clock (49)" in imported.skipped and "the camera has no frame for" in imported.skipped


@pytest.mark.parametrize("change", [STRAYS["zero"], STRAYS["since boot"], lambda time: EPOCH])
@pytest.mark.parametrize("topic", [CAMERA, "/pose"])
def test_log_times_stand_in_for_useless_stamps(tmp_path, topic, change):
    events = [
        (time - 0.07 * (name == CAMERA), name, message)
        for time, name, message in restamped(topic, 0, 99, change)
    ]
    imported = piloted(tmp_path, events)
    assert_flown(imported)
    assert "log times are used" in imported.skipped


def test_a_steady_offset_between_the_clocks_is_not_guessed(tmp_path, capsys):
    events = restamped(CAMERA, 0, 99, lambda time: time + 4)
    assert "--clock log" in refused(tmp_path, capsys, events)
    events = [(time - 0.07 * (name == CAMERA), name, message) for time, name, message in events]
    assert_flown(piloted(tmp_path, events, "--clock", "log"))


def test_holes_are_not_strays_whatever_the_log_times_say():
    stamps = 1 + np.concatenate([np.arange(0, 5, 0.1), np.arange(7, 90, 0.1), np.arange(92, 99, 0.1)])
    (rows,) = between_restarts(stamps, steady_clocks(stamps, np.zeros(len(stamps))))
    assert len(rows) == len(stamps)


def test_a_camera_that_is_wrong_for_most_of_a_flight_keeps_its_right_frames(tmp_path):
    imported = piloted(tmp_path, restamped(CAMERA, 1.95, 7.95, lambda time: time + 2))
    bags.assert_frames_match(imported)
    assert "off its clock (60)" in imported.skipped


def test_a_take_off_into_the_ground_is_refused(tmp_path, capsys):
    events = changed(bags.flight(controls=[bags.UP] * 2 + [bags.FORWARD] * 9), "/pose", from_the_ground)
    assert "--world-axes ned" in refused(tmp_path, capsys, events)
    climb = controls_between(piloted(tmp_path, events, "--world-axes", "ned").episodes[0].task.poses)[:, 2]
    assert climb.sum() == pytest.approx(6, abs=0.1)


def from_the_ground(message):
    x, y, z, yaw = bags.pose_of(message)
    return replace(message, pose=bags.pose_message(0, np.array([y, x, 30 - z, np.pi / 2 - yaw])).pose)


def reset(start, end, jump, noise=0.0):
    events = bags.flight(noise=noise)
    return [
        (time, topic, bags.pose_message(time, bags.pose_of(message) + jump))
        if topic == "/pose" and start <= time - EPOCH < end
        else (time, topic, message)
        for time, topic, message in events
    ]


@pytest.mark.parametrize(
    "jump", [(0, 0, 0, 0.25), (0, 0, 0, -3), (0, 1, 0, 0), (0, 0, -1.2, 0), (2, 0, 0, 0)]
)
def test_a_reset_ends_the_episode_without_stop(tmp_path, jump):
    imported = piloted(tmp_path, reset(2.83, 99, jump, noise=0.01))
    assert imported.stopped == {"Go": False} and " jump of " in imported.skipped
    flown = controls_between(imported.episodes[0].task.poses).sum(axis=0)
    np.testing.assert_allclose(flown, (9, 0, 0, 0), atol=0.1)


@pytest.mark.parametrize("when", [(0, 0.6), (2.42, 2.47)], ids=["before take-off", "one pose"])
def test_a_reset_that_hides_no_motion_costs_nothing(tmp_path, when):
    assert_flown(piloted(tmp_path, reset(*when, (4, 0, 0, 1))))


@pytest.mark.parametrize("seed", range(12))
def test_hard_flying_noise_and_a_slow_fix_are_no_reset(seed):
    random = np.random.default_rng(seed)
    stamps = np.arange(0, 30, 1 / random.choice([5, 30, 100]))
    waves = np.sin(stamps[:, None] * random.uniform(0.3, 1, 4) + random.uniform(0, 6, 4))
    poses = waves * (9, 9, 3, 2) + random.normal(0, 1, waves.shape) * (0.05, 0.05, 0.1, 0.01)
    held = np.arange(len(stamps)) // (1 + seed % 2 * 2) * (1 + seed % 2 * 2)  # published thrice
    assert not find_resets(stamps, poses[held], np.zeros(len(stamps) - 1, bool)).any()


def test_a_calibration_of_other_images_is_refused_unless_passed_over(tmp_path, capsys):
    events = [*FLIGHT, (EPOCH, "/camera/camera_info", bags.camera_info(32, 18, 20))]
    line = refused(tmp_path, capsys, events)
    assert all(part in line for part in ("16x12", "32x18", "--camera-fov"))
    assert_flown(piloted(tmp_path, events, "--camera-fov", "70"))


def test_a_setpoint_is_not_taken_for_the_pose(tmp_path):
    wishes = [(time, "/mavros/setpoint_position/local", message) for time, _, message in FLIGHT[:20]]
    assert_flown(piloted(tmp_path, FLIGHT + wishes))


def test_linked_bags_are_imported_once_and_a_broken_link_is_listed(tmp_path):
    folder = tmp_path / "bags"
    bags.write_bag(folder / "near", FLIGHT)
    links = {
        "far": bags.write_bag(tmp_path / "disk", FLIGHT),
        "again": "near",
        "loop": "..",
        "gone": "nowhere",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    imported = Imported(tmp_path, folder, "--instruction", "Go")
    assert sorted(episode.task.name for episode in imported.episodes) == ["disk/0", "near/0"]
    assert "gone: it links to nowhere" in imported.skipped


@pytest.mark.parametrize("state", ["stopped", "flying"])
def test_an_old_latched_status_does_not_stand_in_the_instructions_way(tmp_path, state):
    latched = (EPOCH, *bags.status(EPOCH - 300, "old", state, "policy")[1:])
    assert_flown(piloted(tmp_path, [latched, *FLIGHT]))


def test_an_instruction_replaces_that_of_one_mission_but_never_joins_several(tmp_path, capsys):
    assert "missions with 2 instructions" in refused(tmp_path, capsys, bags.missions(2))
    assert_flown(piloted(tmp_path, bags.missions(1)))


@pytest.mark.parametrize("flag", ["--json", "--out"])
@pytest.mark.parametrize("target", ["bag/bag.mcap", "bag/metadata.yaml", "link/new"])
def test_no_output_touches_the_bag(tmp_path, flag, target):
    bag = bags.write_bag(tmp_path / "bag", bags.flight(controls=CONTROLS[:2]))
    (tmp_path / "link").symlink_to(bag)
    before = {file: file.read_bytes() for file in bag.iterdir()}
    outputs = {"--out": tmp_path / "set", flag: tmp_path / target}
    assert main(["import", str(bag), "--instruction", "Go", *(f"{k}={v}" for k, v in outputs.items())]) == 2
    assert {file: file.read_bytes() for file in bag.iterdir()} == before
