"""Which stretches of a bag become episodes, and with what labels."""

import numpy as np
import pytest

from training.data import bags
from training.data.bags import (
    CONTROLS,
    EPOCH,
    FORWARD,
    HOVER,
    Imported,
    between,
    piloted,
    refusal,
    status,
    write_bag,
    write_mcap,
)
from xfly_core.camera import Camera
from xfly_core.cli import main
from xfly_core.geometry import controls_between, step_lengths


def controls_of(imported, index=0):
    return controls_between(imported.episodes[index].task.poses)


@pytest.mark.parametrize("state", ["flying", "holding", "stopped"])
def test_a_latched_status_from_before_the_recording_is_no_episode(tmp_path, state):
    latched = (EPOCH + 3, *status(EPOCH + 1, "m0", state)[1:])
    imported = Imported(tmp_path, write_bag(tmp_path / "bag", [latched, *between(bags.missions(2), 3, 20)]))
    assert imported.stopped == {"Fly m1": True}
    assert "bag/m0: it began before the recording" in imported.skipped


@pytest.mark.parametrize(
    "ending", [[], [status(EPOCH + 9, "a", "aborted")], [status(EPOCH + 9, "b", "waiting")]]
)
def test_a_mission_that_never_stopped_has_no_stop_label(tmp_path, ending):
    events = [*bags.flight(), status(EPOCH + 1, "a", "flying"), *ending]
    imported = Imported(tmp_path, write_bag(tmp_path / "bag", events))
    assert imported.stopped == {"Fly a": False}
    np.testing.assert_allclose(controls_of(imported), CONTROLS, atol=1e-3)


def test_the_policys_own_flights_are_taken_only_on_request(tmp_path, capsys):
    bag = write_bag(tmp_path / "bag", bags.missions(1, source="policy"))
    (tmp_path / "table.csv").write_text("start,end,instruction\n0,9,Go")
    for arguments in ([], ["--instruction", "Go"], ["--table", tmp_path / "table.csv"]):
        assert "the policy flew it" in refusal(tmp_path, capsys, bag, *arguments)
    assert Imported(tmp_path, bag, "--policy-flights").stopped == {"Fly m0": True}


def test_a_restarted_simulator_loses_no_mission(tmp_path):
    again = [(time + 30, *rest) for time, *rest in bags.missions(1)]
    imported = Imported(tmp_path, write_bag(tmp_path / "bag", bags.missions(2) + again))
    assert [episode.task.name for episode in imported.episodes] == ["bag/m0", "bag/m1", "bag/m0"]
    np.testing.assert_allclose(controls_of(imported, 2), CONTROLS, atol=1e-3)


def test_the_followers_reports_give_back_short_and_zero_controls(tmp_path):
    flown = np.array([FORWARD, (1, 0, 0, 0.2), HOVER, HOVER, (2, 0, 1, 0), *[FORWARD] * 5, *[HOVER] * 6])
    events = [
        *bags.flight(controls=flown),
        status(EPOCH + 1, "a", "flying"),
        status(EPOCH + 11, "a", "stopped"),
    ]
    for done in range(len(flown)):
        time = EPOCH + 1 + bags.CONTROL_TIME * (done + 1)
        progress = bags.report(time, mission="a", chunk=1 + done // 8, completed=1 + done % 8)
        events += [(time, "/xfly/progress", progress)] * 2
    imported = Imported(tmp_path, write_bag(tmp_path / "bag", events))
    np.testing.assert_allclose(controls_of(imported), flown[:10], atol=1e-3)


def test_a_hover_is_one_zero_control_however_long_and_noisy(tmp_path):
    flown = [FORWARD] * 4 + [HOVER] * 20 + [FORWARD] * 4
    controls = controls_of(piloted(tmp_path, bags.flight(controls=flown, rest=6, noise=0.03, camera_rate=30)))
    (hover,) = np.flatnonzero(~controls.any(axis=1))
    assert controls[:hover, 0].sum() == pytest.approx(12, abs=0.5)
    assert controls[hover:, 0].sum() == pytest.approx(12, abs=0.5)
    assert len(controls) <= 11


@pytest.mark.parametrize("camera_rate", [0.9, 3.1, 7.3, 29.97])
def test_poses_are_interpolated_to_the_frames_stamps(tmp_path, camera_rate):
    imported = piloted(tmp_path, bags.flight(camera_rate=camera_rate))
    poses, steps = imported.episodes[0].task.poses, imported.episodes[0].frame_steps
    np.testing.assert_allclose(
        imported.frames()[:, 0, 0], [bags.colour(poses[step]) for step in steps], atol=3
    )
    np.testing.assert_allclose(poses[[0, -1]], bags.route()[[0, -1]], atol=0.45)
    assert step_lengths(poses).max() <= 3.01
    assert np.abs(controls_of(imported)[:, 3]).max() <= np.radians(30.1)
    assert steps[0] == 0
    assert camera_rate < 5 or len(steps) == len(poses)


def test_a_small_field_takes_a_small_step_and_radius(tmp_path):
    events = bags.flight(controls=[(0.5, 0, 0, 0)] * 10)
    imported = piloted(tmp_path, events, "--step", "0.5")
    np.testing.assert_allclose(controls_of(imported), [(0.5, 0, 0, 0)] * 10, atol=1e-3)
    assert imported.episodes[0].radius == pytest.approx(20 / 6)
    assert piloted(tmp_path, events, "--step", "0.5", "--radius", "1").episodes[0].radius == 1


def test_a_turn_through_half_a_circle_is_short(tmp_path):
    controls = controls_of(piloted(tmp_path, bags.flight(controls=[bags.LEFT] * 9, camera_rate=30)))
    np.testing.assert_allclose(controls, [bags.LEFT] * 9, atol=1e-3)


def test_a_short_hole_while_the_vehicle_rests_is_reported_and_costs_nothing(tmp_path):
    events = bags.flight(rest=3)
    imported = piloted(tmp_path, between(events, 0, 0.52) + between(events, 2.49, 60))
    assert imported.stopped == {"Go": True}
    np.testing.assert_allclose(controls_of(imported), CONTROLS, atol=1e-3)
    assert "/pose has holes: 2.0 s at 0.5 s" in imported.skipped


def test_no_label_spans_a_pose_jump(tmp_path):
    imported = piloted(tmp_path, bags.flight() + bags.flight(EPOCH + 9.85))
    assert imported.stopped == {"Go": False}
    np.testing.assert_allclose(controls_of(imported), CONTROLS, atol=1e-3)
    assert "a pose jump of" in imported.skipped


def test_the_camera_comes_from_its_calibration_or_from_flags(tmp_path):
    events = [*bags.flight(), (EPOCH, "/camera/camera_info", bags.camera_info(16, 12, 8 * 3**0.5))]
    camera = piloted(tmp_path, events).episodes[0].task.camera
    assert (camera.aspect, camera.fov, camera.pitch) == pytest.approx((4 / 3, 60, 0))
    flagged = piloted(tmp_path, events, "--camera-fov", "110", "--camera-pitch", "-15")
    assert flagged.episodes[0].task.camera == Camera(4 / 3, 110, -15)


def test_topics_are_found_by_type_and_named_when_ambiguous(tmp_path, capsys):
    events = bags.renamed(bags.renamed(bags.flight(), "/camera/", "/front/"), "/pose", "/mavros/pose")
    depth = bags.image_message(bags.header(EPOCH), np.ones((4, 4), np.float32), "32FC1")
    twin = bags.new("sensor_msgs/CompressedImage", bags.header(EPOCH), "jpeg", np.zeros(4, np.uint8))
    events += [(EPOCH, "/front/depth", depth), (EPOCH, "/front/image_raw/compressed", twin)]
    assert piloted(tmp_path, events).summary["frames"] == len(CONTROLS) + 1

    events += bags.renamed(bags.flight(controls=CONTROLS[:3]), "/", "/other/")
    arguments = [write_mcap(tmp_path / "b.mcap", events), "--instruction", "Go"]
    capsys.readouterr()
    line = refusal(tmp_path, capsys, *arguments)
    assert all(word in line for word in ("/front/image_raw", "/other/camera/image_raw", "--camera-topic"))
    arguments += ["--camera-topic", "/other/camera/image_raw"]
    assert "(/mavros/pose, /other/pose); choose one with --pose-topic" in refusal(
        tmp_path, capsys, *arguments
    )
    assert Imported(tmp_path, *arguments, "--pose-topic", "other/pose").summary["frames"] == 4


def test_a_piloted_bag_needs_an_instruction(tmp_path, capsys):
    assert "--instruction or --table" in refusal(tmp_path, capsys, write_bag(tmp_path / "bag", bags.flight()))


def test_a_table_cuts_piloted_bags_and_each_end_means_stop(tmp_path, capsys):
    for name in ("monday", "tuesday"):
        write_bag(tmp_path / "bags" / name, bags.flight())
    table = tmp_path / "table.csv"
    rows = ["monday,0,4,Ahead", "monday,0:04,0:10,Turn", f"tuesday,{EPOCH + 1},{EPOCH + 2.2},Hop"]
    table.write_text(
        "\n".join(["bag,start,end,instruction", *rows, "tuesday,7,60,Long", "tuesday,50,60,Late"])
    )
    imported = Imported(tmp_path, tmp_path / "bags", "--table", table)
    assert imported.stopped == {"Ahead": True, "Turn": True, "Hop": True, "Long": False}
    for index, expected in enumerate([CONTROLS[:5], CONTROLS[5:], CONTROLS[:2]]):
        np.testing.assert_allclose(controls_of(imported, index), expected, atol=1e-3)
    assert "tuesday/50-60: it begins after the end of the recording" in imported.skipped

    table.write_text("start,end,instruction\n0,4,Ahead")
    capsys.readouterr()
    assert "fits 2 bags" in refusal(tmp_path, capsys, tmp_path / "bags", "--table", table)


def test_a_bad_bag_is_named_and_the_rest_are_imported_once(tmp_path):
    good = write_bag(tmp_path / "bags" / "good", bags.missions(1))
    (tmp_path / "bags" / "bad.mcap").write_text("not a bag")
    imported = Imported(tmp_path, tmp_path / "bags", good)
    assert imported.summary["episodes"] == 1
    assert "bad.mcap is damaged" in imported.skipped


def test_an_existing_set_is_never_overwritten(tmp_path, capsys):
    imported = piloted(tmp_path, bags.flight())
    before = {file: file.read_bytes() for file in imported.out.iterdir()}
    assert (
        main(["import", str(tmp_path / "a.mcap"), "--instruction", "Other", "--out", str(imported.out)]) == 2
    )
    assert "exists already" in capsys.readouterr().err
    assert {file: file.read_bytes() for file in imported.out.iterdir()} == before
