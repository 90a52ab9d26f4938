"""The same flight in ROS 1 bags, on /tf, in PX4's messages and as H.264."""

import av
import numpy as np
import pytest
from rosbags.typesys import get_types_from_msg
from transforms3d.euler import euler2mat

from training.data import bags
from training.data.bags import EPOCH, Imported, assert_flown, between, changed, link, new, piloted, refusal

CAMERA = "/camera/image_raw"
FLIGHT = bags.flight()
FRAMES = [event for event in FLIGHT if event[1] == CAMERA]
POSES = [(time, bags.pose_of(message)) for time, topic, message in FLIGHT if topic == "/pose"]
POSITION = "uint64 timestamp\nbool xy_valid\nfloat32 x\nfloat32 y\nfloat32 z\nfloat32 heading"
VIDEO = "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
bags.STORE.register(get_types_from_msg(VIDEO, "foxglove_msgs/msg/CompressedVideo"))
bags.STORE.register(get_types_from_msg(POSITION, "px4_msgs/msg/VehicleLocalPosition"))


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_a_ros1_bag(tmp_path, compression):
    events = [*FLIGHT, (EPOCH, "/camera/camera_info", bags.camera_info(16, 12, 8 * 3**0.5))]
    imported = Imported(
        tmp_path, bags.write_ros1(tmp_path / "a.bag", events, compression), "--instruction", "Go"
    )
    assert_flown(imported)
    assert imported.episodes[0].task.camera.fov == pytest.approx(60)


def test_the_dated_splits_of_a_ros1_recording_are_one_flight(tmp_path):
    for number, second in enumerate((0, 5)):
        file = tmp_path / f"field_2024-05-01-10-00-0{second}_{number}.bag"
        bags.write_ros1(file, between(FLIGHT, second, second + 5))
    assert_flown(Imported(tmp_path, tmp_path, "--instruction", "Go"))


def test_a_cut_ros1_bag_says_how_to_mend_it(tmp_path, capsys):
    file = bags.write_ros1(tmp_path / "a.bag", FLIGHT)
    file.write_bytes(file.read_bytes()[:50_000])
    assert "rosbag reindex" in refusal(tmp_path, capsys, file, "--instruction", "Go")


def moving(parent, child, axes=None):
    axes = np.eye(3) if axes is None else axes
    return [link(time, parent, child, pose[:3], euler2mat(0, 0, pose[3]) @ axes) for time, pose in POSES]


MARKERS = euler2mat(1.5, 0.3, 2)
TREES = {
    "a map that jumps": [
        *moving("odom", "base_link"),
        *(link(EPOCH + time, "map", "odom", (3.0 * time, 0, 0), np.eye(3)) for time in range(10)),
        *(link(time, "base_link", "rotor", (0, 0, 0), euler2mat(0, 0, time)) for time, _ in POSES),
    ],
    "a vehicle that hangs from its markers": [
        *moving("/world", "/markers", MARKERS),
        link(0, "markers", "drone/base_link", (0, 0, 0), MARKERS.T, "/tf_static"),
    ],
    "position and heading on two links": [
        *(link(time, "map", "footprint", pose[:3], np.eye(3)) for time, pose in POSES),
        *(link(time, "footprint", "base_link", (0, 0, 0), euler2mat(0, 0, pose[3])) for time, pose in POSES),
    ],
    "one frame that moves": moving("map", "camera_optical_frame", bags.OPTICAL),
}


@pytest.mark.parametrize("tree", TREES)
def test_the_pose_comes_from_tf(tmp_path, tree):
    assert_flown(piloted(tmp_path, FRAMES + TREES[tree]))


def test_one_of_several_vehicles_on_tf_is_named(tmp_path, capsys):
    events = FRAMES + moving("map", "red") + moving("map", "blue", euler2mat(0, 0, 1))
    bag = bags.write_ros1(tmp_path / "a.bag", events)
    assert "map -> blue; name the world and the vehicle with --tf-frames" in refusal(tmp_path, capsys, bag)
    assert_flown(Imported(tmp_path, bag, "--instruction", "Go", "--tf-frames", "map", "red"))


def px4_odometry(clock=0.0, reset_at=99.0):
    for time, pose in POSES:
        resets = int(time - EPOCH > reset_at)
        yield bags.px4_odometry(time, pose + np.array([0, 0, 0, 0.08 * resets]), clock, resets)


def test_px4_odometry_needs_no_definition_in_the_bag(tmp_path):
    sent = bags.renamed(list(px4_odometry()), "/out/vehicle", "/in/vehicle_visual")
    assert_flown(piloted(tmp_path, [*FRAMES, *px4_odometry(), *sent]))


def test_px4_may_count_from_its_boot(tmp_path):
    frames = [(time - 0.07, *rest) for time, *rest in FRAMES]
    assert_flown(piloted(tmp_path, [*frames, *px4_odometry(clock=EPOCH - 80)]))


def test_a_small_reset_that_px4_counts_ends_the_episode(tmp_path):
    assert piloted(tmp_path, [*FRAMES, *px4_odometry(reset_at=3)]).stopped == {"Go": False}


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_px4s_local_position_is_read_by_the_bags_own_definition(tmp_path, storage):
    kind, topic = "px4_msgs/VehicleLocalPosition", "/fmu/out/vehicle_local_position_v1"
    events = [
        (time, topic, new(kind, round(time * 1e6), True, y, x, -z, np.pi / 2 - yaw))
        for time, (x, y, z, yaw) in POSES
    ]
    assert_flown(
        Imported(tmp_path, bags.write_bag(tmp_path / "bag", FRAMES + events, storage), "--instruction", "Go")
    )


@pytest.mark.parametrize(
    ("codec", "form"), [("libx264", "h264"), ("libx265", "h265"), ("libx264", "foxglove")]
)
def test_video_packets_are_decoded_in_order(tmp_path, codec, form):
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.framerate = 64, 64, "yuv420p", 10
    encoder.options = {
        "crf": "1",
        "tune": "zerolatency",
        "preset": "ultrafast",
        "x265-params": "log-level=none",
    }

    def encoded(image):
        frame = av.VideoFrame.from_ndarray(image.data.reshape(64, 64, 3), "rgb24")
        (packet,) = encoder.encode(frame)
        data = np.frombuffer(bytes(packet), np.uint8)
        if form == "foxglove":
            return new("foxglove_msgs/CompressedVideo", image.header.stamp, "camera", data, "h264")
        return new("sensor_msgs/CompressedImage", image.header, form, data)

    assert_flown(piloted(tmp_path, changed(bags.flight(size=(64, 64)), CAMERA, encoded)))
