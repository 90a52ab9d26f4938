"""Every way in which a bag or an image can be stored gives the same episodes."""

import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from training.data import bags
from training.data.bags import (
    CONTROLS,
    EPOCH,
    Imported,
    between,
    changed,
    refusal,
    write_bag,
    write_mcap,
    write_splits,
)
from xfly_core.geometry import controls_between

SHARED = Path(__file__).parents[4] / "shared/data/bags"
MISSIONS = bags.missions()
CAMERA = "/camera/image_raw"


def assert_whole(imported, count=3):
    for index, episode in enumerate(imported.episodes[:count]):
        assert (episode.task.instruction, episode.stopped) == (f"Fly m{index}", True)
        np.testing.assert_allclose(controls_between(episode.task.poses), CONTROLS, atol=1e-3)
        expected = [bags.colour(pose) for pose in episode.task.poses]
        np.testing.assert_allclose(imported.frames(index)[:, 0, 0], expected, atol=3)
    assert len(imported.episodes) >= count


def without_metadata(bag):
    (bag / "metadata.yaml").unlink()
    return bag


def without_storage_identifier(bag):
    metadata = bag / "metadata.yaml"
    metadata.write_text(re.sub("storage_identifier: .*", 'storage_identifier: ""', metadata.read_text()))
    return bag


def split_in_twelve(bag):
    return write_splits(bag, [between(MISSIONS, 2.5 * n, 2.5 * (n + 1)) for n in range(12)])


FORMS = {
    "sqlite3": lambda bag: write_bag(bag, MISSIONS, "sqlite3"),
    "mcap": lambda bag: write_bag(bag, MISSIONS),
    "sqlite3, zstd by file": lambda bag: write_bag(bag, MISSIONS, "sqlite3", "file"),
    "sqlite3, zstd by message": lambda bag: write_bag(bag, MISSIONS, "sqlite3", "message"),
    "mcap, zstd by file": lambda bag: write_bag(bag, MISSIONS, "mcap", "file"),
    "mcap, zstd by message": lambda bag: write_bag(bag, MISSIONS, "mcap", "message"),
    "bare, zstd chunks": lambda bag: write_mcap(bag / "a #1.mcap", MISSIONS, "zstd", chunk_size=9000),
    "bare, lz4 chunks": lambda bag: write_mcap(bag / "a.mcap", MISSIONS, "lz4"),
    "bare, no chunks": lambda bag: write_mcap(bag / "a.mcap", MISSIONS, use_chunking=False),
    "split": split_in_twelve,
    "split, no metadata": lambda bag: without_metadata(split_in_twelve(bag)),
    "no metadata": lambda bag: without_metadata(write_bag(bag, MISSIONS, "sqlite3")),
    "no storage identifier": lambda bag: without_storage_identifier(write_bag(bag, MISSIONS, "sqlite3")),
    "log time 170 s off": lambda bag: write_bag(bag, [(t + 170, *rest) for t, *rest in MISSIONS]),
    "odometry": lambda bag: write_bag(bag, changed(MISSIONS, "/pose", bags.as_odometry)),
    "namespace": lambda bag: write_bag(bag, bags.renamed(MISSIONS, "/", "/drone/")),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_bag_in_any_form_gives_the_same_episodes(tmp_path, form):
    imported = Imported(tmp_path, FORMS[form](tmp_path / "bag"))
    assert imported.summary == {"episodes": 3, "frames": 3 * (len(CONTROLS) + 1), "skipped": []}
    assert_whole(imported)


@pytest.mark.parametrize(
    "options", [{}, {"use_chunking": False}, {"compression": "zstd", "chunk_size": 4000}]
)
def test_a_cut_mcap_keeps_its_whole_episodes(tmp_path, options):
    file = write_mcap(tmp_path / "cut.mcap", MISSIONS, **options)
    file.write_bytes(file.read_bytes()[: int(0.7 * file.stat().st_size)])
    imported = Imported(tmp_path, file)
    assert_whole(imported, count=2)
    assert not imported.stopped.get("Fly m2")
    assert "cut.mcap is cut short" in imported.skipped


def test_a_cut_database_keeps_its_whole_episodes(tmp_path):
    (file,) = write_bag(tmp_path / "bag", MISSIONS, "sqlite3").glob("*.db3")
    file.write_bytes(file.read_bytes()[: int(0.8 * file.stat().st_size)])
    imported = Imported(tmp_path, file.parent)
    assert_whole(imported, count=2)
    assert "bag.db3 is" in imported.skipped


def test_no_label_spans_a_hole_at_a_split(tmp_path):
    bag = write_splits(tmp_path / "bag", [between(MISSIONS, 0, 13.49), between(MISSIONS, 15.44, 30)])
    imported = Imported(tmp_path, bag)
    assert imported.stopped == {"Fly m0": True, "Fly m1": False, "Fly m2": True}
    np.testing.assert_allclose(controls_between(imported.episodes[1].task.poses), CONTROLS[:4], atol=1e-3)
    assert "bag/m1: all after a hole of 2.0 s at 13." in imported.skipped


def test_a_lost_end_of_a_piloted_flight_is_no_stop(tmp_path, capsys):
    bag = write_splits(tmp_path / "bag", [between(bags.flight(), n, n + 4) for n in (0, 4, 8)])
    (bag / "bag_2.mcap").unlink()
    imported = Imported(tmp_path, bag, "--instruction", "Go")
    assert imported.stopped == {"Go": False}
    assert "bag_2.mcap is missing" in imported.skipped
    (bag / "bag_0.mcap").unlink()
    capsys.readouterr()
    assert "its start is lost" in refusal(tmp_path, capsys, bag, "--instruction", "Go")


RED = np.full((8, 8, 3), (255, 0, 0), np.uint8)
OPAQUE = np.full((8, 8, 1), 255, np.uint8)


def raw(pixels, encoding, **changes):
    return lambda message: replace(bags.image_message(message.header, pixels, encoding), **changes)


def compressed(suffix, name):
    data = cv2.imencode(suffix, RED[..., ::-1])[1].ravel()
    return lambda message: bags.new("sensor_msgs/CompressedImage", message.header, name, data)


def tiled(tile):
    return np.tile(np.array(tile, np.uint8), (4, 4, 1))


PADDED = np.pad(RED[:, :5].reshape(8, 15), [(0, 3), (0, 1)], constant_values=77).ravel()
IMAGES = {
    "rgb8": raw(RED, "rgb8"),
    "bgr8": raw(RED[..., ::-1], "bgr8"),
    "rgba8": raw(np.dstack([RED, OPAQUE]), "rgba8"),
    "bgra8": raw(np.dstack([RED[..., ::-1], OPAQUE]), "bgra8"),
    "mono8": raw(np.full((8, 8), 76, np.uint8), "mono8"),
    "bayer_rggb8": raw(tiled([[[255], [0]], [[0], [0]]]), "bayer_rggb8"),
    "bayer_bggr8": raw(tiled([[[0], [0]], [[0], [255]]]), "bayer_bggr8"),
    "bayer_grbg8": raw(tiled([[[0], [255]], [[0], [0]]]), "bayer_grbg8"),
    "bayer_gbrg8": raw(tiled([[[0], [0]], [[255], [0]]]), "bayer_gbrg8"),
    "yuv422": raw(tiled([[[90, 81], [240, 81]]] * 2), "yuv422"),
    "yuv422_yuy2": raw(tiled([[[81, 90], [81, 240]]] * 2), "yuv422_yuy2"),
    "jpeg": compressed(".jpg", "jpeg"),
    "png": compressed(".png", "png"),
    "image_transport": compressed(".jpg", "rgb8; jpeg compressed bgr8"),
    "padded rows and extra rows": raw(RED[:, :5], "rgb8", step=16, data=PADDED),
}
SHORT_FLIGHT = bags.flight(controls=CONTROLS[:2], rest=0.2)


@pytest.mark.parametrize("form", IMAGES)
def test_red_stays_red(tmp_path, form):
    bag = write_mcap(tmp_path / "a.mcap", changed(SHORT_FLIGHT, CAMERA, IMAGES[form]))
    frames = Imported(tmp_path, bag, "--instruction", "Go").frames()
    assert frames.shape == (3, 8, 5 if "padded" in form else 8, 3)
    assert np.abs(frames.astype(int) - (76 if form == "mono8" else (255, 0, 0))).max() <= 3


def unstamped(message):
    return replace(message, header=bags.header(0))


def with_pose(**changes):
    return lambda message: replace(message, pose=replace(message.pose, **changes))


NAN = with_pose(position=bags.new("geometry_msgs/Point", np.nan, 0.0, 0.0))
UNSET = with_pose(orientation=bags.new("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 0.0))


@pytest.mark.parametrize(
    ("topic", "change", "cause"),
    [
        (CAMERA, raw(RED, "rgb8", data=RED.ravel()[:100]), "buffer is short"),
        ("/pose", NAN, "NaN"),
        ("/pose", UNSET, "(0, 0, 0, 0)"),
    ],
)
def test_unusable_messages_are_refused_by_name(tmp_path, capsys, topic, change, cause):
    bag = write_mcap(tmp_path / "a.mcap", changed(SHORT_FLIGHT, topic, change))
    assert cause in refusal(tmp_path, capsys, bag, "--instruction", "Go", "--camera-fov", "90")


@pytest.mark.parametrize(
    ("topic", "cause"), [(CAMERA, "log times do not meet"), ("/pose", "nor its log times")]
)
def test_zero_stamps_are_refused_where_the_log_times_are_no_better(tmp_path, capsys, topic, cause):
    events = [(EPOCH, *rest) for _, *rest in changed(SHORT_FLIGHT, topic, unstamped)]
    assert cause in refusal(tmp_path, capsys, write_mcap(tmp_path / "a.mcap", events), "--instruction", "Go")


def test_a_few_unusable_messages_cost_no_episode(tmp_path):
    """As under `use_sim_time` before `/clock` is heard, and from an estimator that is starting."""
    early = [(t - 5, topic, unstamped(m)) for t, topic, m in between(MISSIONS, 0, 0.4)]
    pose = bags.pose_message(EPOCH + 3.01, np.zeros(4))
    broken = [(EPOCH + 3, "/pose", change(pose)) for change in (NAN, UNSET)]
    imported = Imported(tmp_path, write_bag(tmp_path / "bag", early + broken + MISSIONS))
    assert_whole(imported)
    assert all(cause in imported.skipped for cause in ("stamp is zero (8)", "NaN", "(0, 0, 0, 0)"))


@pytest.mark.skipif(not SHARED.exists(), reason="the real bags are not in ../shared")
@pytest.mark.parametrize(
    ("name", "held"),
    [
        ("talker_mcap", "/topic (std_msgs/msg/String, 10)"),
        ("talker_sqlite3", "/topic (std_msgs/msg/String, 10)"),
        ("cub_stabilize_2025_11_13.mcap", "/cub1/pose (geometry_msgs/msg/PoseStamped, 19703)"),
    ],
)
def test_real_bags_without_a_camera_list_what_they_hold(tmp_path, capsys, name, held):
    line = refusal(tmp_path, capsys, SHARED / name)
    assert "no camera topic" in line
    assert held in line
