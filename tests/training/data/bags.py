"""Bags of known flights, written by `rosbags` and `mcap`. Each frame's colour tells where it was taken."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from transforms3d.euler import euler2mat
from transforms3d.quaternions import mat2quat

from xfly_core.cli import main
from xfly_core.geometry import controls_between, poses_after
from xfly_training.data.training_set import TrainingSet

STORE = get_typestore(Stores.ROS2_HUMBLE)
ODOMETRY = """uint64 timestamp\nuint64 timestamp_sample\nuint8 pose_frame\nfloat32[3] position\nfloat32[4] q
uint8 velocity_frame\nfloat32[15] others\nuint8 reset_counter\nint8 quality"""
STORE.register(get_types_from_msg(ODOMETRY, "px4_msgs/msg/VehicleOdometry"))
EPOCH = 1_700_000_000
FORWARD, LEFT, UP, HOVER = (3, 0, 0, 0), (0, 0, 0, np.radians(30)), (0, 0, 3, 0), (0, 0, 0, 0)
CONTROLS = np.array([FORWARD] * 5 + [LEFT] * 2 + [FORWARD] * 3 + [UP] + [FORWARD] * 2, float)
CONTROL_TIME = 0.6
NED = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])
FRD, OPTICAL = euler2mat(np.pi, 0, 0), euler2mat(-np.pi / 2, 0, -np.pi / 2)


def new(kind, *fields):
    return STORE.types[kind.replace("/", "/msg/")](*fields)


def header(seconds, frame="map"):
    return new("std_msgs/Header", new("builtin_interfaces/Time", *divmod(round(seconds * 1e9), 10**9)), frame)


def pose_message(seconds, pose, frame="map"):
    turn = new("geometry_msgs/Quaternion", 0.0, 0.0, np.sin(pose[3] / 2), np.cos(pose[3] / 2))
    placed = new("geometry_msgs/Pose", new("geometry_msgs/Point", *pose[:3]), turn)
    return new("geometry_msgs/PoseStamped", header(seconds, frame), placed)


def as_odometry(message):
    zero = new("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
    twist = new("geometry_msgs/TwistWithCovariance", new("geometry_msgs/Twist", zero, zero), np.zeros(36))
    pose = new("geometry_msgs/PoseWithCovariance", message.pose, np.zeros(36))
    return new("nav_msgs/Odometry", message.header, "base_link", pose, twist)


def pose_of(message):
    position, turn = message.pose.position, message.pose.orientation
    return np.array([position.x, position.y, position.z, 2 * np.arctan2(turn.z, turn.w)])


def in_axes(world_axes, body_axes, world, body):
    """What turns a pose message into odometry in other frames."""

    def change(message):
        pose = pose_of(message)
        w, x, y, z = mat2quat(world_axes @ euler2mat(0, 0, pose[3]) @ body_axes)
        place = new("geometry_msgs/Point", *world_axes @ pose[:3])
        placed = new("geometry_msgs/Pose", place, new("geometry_msgs/Quaternion", x, y, z, w))
        moved = replace(message, header=replace(message.header, frame_id=world), pose=placed)
        return replace(as_odometry(moved), child_frame_id=body)

    return change


def link(time, parent, child, position, rotation, topic="/tf"):
    w, x, y, z = mat2quat(rotation)
    shift, turn = new("geometry_msgs/Vector3", *position), new("geometry_msgs/Quaternion", x, y, z, w)
    placed = new("geometry_msgs/Transform", shift, turn)
    stamped = new("geometry_msgs/TransformStamped", header(time, parent), child, placed)
    return time, topic, new("tf2_msgs/TFMessage", [stamped])


def px4_odometry(time, pose, boot=0.0, resets=0):
    stamps = [round((time - boot) * 1e6)] * 2
    place, turn = np.float32(NED @ pose[:3]), np.float32(mat2quat(NED @ euler2mat(0, 0, pose[3]) @ FRD))
    message = new("px4_msgs/VehicleOdometry", *stamps, 1, place, turn, 1, np.zeros(15, np.float32), resets, 0)
    return time, "/fmu/out/vehicle_odometry", message


def image_message(stamp, pixels, encoding="rgb8"):
    height, width = pixels.shape[:2]
    data = np.ascontiguousarray(pixels).view(np.uint8).ravel()
    return new("sensor_msgs/Image", stamp, height, width, encoding, 0, data.size // height, data)


def camera_info(width, height, focal):
    k = np.array([focal, 0, width / 2, 0, focal, height / 2, 0, 0, 1])
    region = new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    fields = (height, width, "plumb_bob", np.zeros(5), k, np.zeros(9), np.zeros(12), 0, 0, region)
    return new("sensor_msgs/CameraInfo", header(0), *fields)


def report(seconds, **values):
    pairs = [new("diagnostic_msgs/KeyValue", key, str(value)) for key, value in values.items()]
    status = new("diagnostic_msgs/DiagnosticStatus", 0, "xfly", "", "", pairs)
    return new("diagnostic_msgs/DiagnosticArray", header(seconds), [status])


def status(seconds, mission, state, source="expert"):
    message = report(seconds, mission=mission, instruction=f"Fly {mission}", source=source, state=state)
    return seconds, "/xfly/status", message


def colour(pose):
    return np.array([4 * pose[0], 4 * pose[1], 80 * pose[3]]).round() % 256


def route(controls=CONTROLS):
    start = np.array([2.0, 2.0, 30.0, 0.1])
    return np.vstack([start, poses_after(start, np.array(controls, float))])


def flight(start=EPOCH, controls=CONTROLS, rest=1.0, camera_rate=10, size=(16, 12), noise=0.0):
    """(log time, topic, message) of poses and frames, with a rest before and after the controls."""
    poses = route(controls)
    poses[:, 3] = np.unwrap(poses[:, 3])
    times = rest + CONTROL_TIME * np.arange(len(poses))
    random = np.random.default_rng(0)

    def sampled(rate, offset):
        for time in np.arange(offset, times[-1] + rest + 1e-6, 1 / rate):
            yield start + time, np.array([np.interp(time, times, axis) for axis in poses.T])

    events = [
        (time, "/pose", pose_message(time, pose + random.normal(0, noise, 4) * [1, 1, 1, 0.1]))
        for time, pose in sampled(20, 0)
    ]
    for time, pose in sampled(camera_rate, 0):
        pixels = np.full((size[1], size[0], 3), colour(pose), np.uint8)
        events.append((time + 0.07, "/camera/image_raw", image_message(header(time), pixels)))
    return events


def missions(count=3, start=EPOCH, source="expert"):
    """Ten seconds each: `m0`, `m1` and so on fly `CONTROLS`, with a teleport between them."""
    events = []
    for number in range(count):
        at, name = start + 10 * number, f"m{number}"
        events += flight(at)
        events += [
            status(at + t, name, s, source) for t, s in ((0.5, "waiting"), (1, "flying"), (9, "stopped"))
        ]
    return events


def changed(events, topic, change):
    return [(time, name, change(message) if name == topic else message) for time, name, message in events]


def renamed(events, old, new_name):
    return [(time, name.replace(old, new_name, 1), message) for time, name, message in events]


def _serialized(events):
    for time, topic, message in (
        sorted(events, key=lambda event: event[0]) if isinstance(events, list) else events
    ):
        yield round(time * 1e9), topic, message.__msgtype__, STORE.serialize_cdr(message, message.__msgtype__)


def write_bag(folder, events, storage="mcap", compression=None):
    writer = Writer(folder, version=8, storage_plugin=StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for time, topic, kind, data in _serialized(events):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            writer.write(connections[topic], time, data)
    return folder


def write_mcap(file, events, compression="none", **options):
    file.parent.mkdir(exist_ok=True)
    writer, channels = McapWriter(str(file), compression=CompressionType[compression.upper()], **options), {}
    writer.start("ros2")
    for time, topic, kind, data in _serialized(events):
        if topic not in channels:
            channels[topic] = writer.register_channel(
                topic, "cdr", writer.register_schema(kind, "ros2msg", b"")
            )
        writer.add_message(channels[topic], time, bytes(data), time)
    writer.finish()
    return file


def write_ros1(file, events, compression=None):
    writer, connections = rosbag1.Writer(file), {}
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        for time, topic, kind, data in _serialized(events):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            writer.write(connections[topic], time, STORE.cdr_to_ros1(data, kind))
    return file


def write_splits(folder, splits):
    for number, events in enumerate(splits):
        write_mcap(folder / f"{folder.name}_{number}.mcap", events)
    names = "".join(f"    - {folder.name}_{number}.mcap\n" for number in range(len(splits)))
    (folder / "metadata.yaml").write_text(f"rosbag2_bagfile_information:\n  relative_file_paths:\n{names}")
    return folder


def between(events, start, end):
    return [event for event in events if start <= event[0] - EPOCH < end]


class Imported:
    """What `xfly import` makes of some arguments."""

    def __init__(self, folder, *arguments):
        self.out = Path(folder) / f"set{len(list(Path(folder).glob('set*.json')))}"
        summary = self.out.with_suffix(".json")
        assert main(["import", *map(str, arguments), "--out", str(self.out), "--json", str(summary)]) == 0
        self.summary = json.loads(summary.read_text())
        self.skipped = "\n".join(f"{skip['name']}: {skip['reason']}" for skip in self.summary["skipped"])
        self.set = TrainingSet(self.out)
        self.episodes = [self.set.episode(index) for index in range(len(self.set))]
        self.stopped = {episode.task.instruction: episode.stopped for episode in self.episodes}

    def frames(self, index=0):
        return self.set.frames(index, self.episodes[index].frame_steps)


def piloted(folder, events, *arguments):
    return Imported(folder, write_mcap(folder / "a.mcap", events), "--instruction", "Go", *arguments)


def assert_frames_match(imported):
    """Each frame was taken where its pose says. Only the way from the start counts, since origins differ."""
    episode = imported.episodes[0]
    poses = episode.task.poses[episode.frame_steps] - episode.task.poses[0] + route()[0]
    np.testing.assert_allclose(imported.frames()[:, 0, 0], [colour(pose) for pose in poses], atol=4)


def assert_flown(imported):
    """The set is `flight`'s one episode, from end to end."""
    assert [(episode.task.instruction, episode.stopped) for episode in imported.episodes] == [("Go", True)]
    flown = controls_between(imported.episodes[0].task.poses).sum(axis=0)
    np.testing.assert_allclose(flown, CONTROLS.sum(axis=0), atol=0.15)
    assert_frames_match(imported)


def refusal(folder, capsys, *arguments):
    """The one line with which `xfly import` refuses, leaving nothing behind."""
    assert main(["import", *map(str, arguments), "--out", str(folder / "refused")]) == 2
    assert not list(folder.glob("refused*"))
    (line,) = capsys.readouterr().err.splitlines()
    return line
