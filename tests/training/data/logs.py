"""The flight of `bags.py` as a video, and as the logs that autopilots and people write."""

import struct
from fractions import Fraction

import av
import numpy as np
from pymavlink.dialects.v20 import ardupilotmega

from training.data import bags

BOOT = 95.0  # seconds on the autopilot's clock at the first pose
METRES_IN_A_DEGREE = (111_200.0, 74_625.0)  # of latitude and of longitude at 48 degrees north


def flown(rate=20):
    """Seconds and (x, y, z, yaw), with a rest of one second at either end."""
    poses = bags.route()
    knots = 1 + bags.CONTROL_TIME * np.arange(len(poses))
    times = np.arange(0, knots[-1] + 1 + 1e-6, 1 / rate)
    return times, np.column_stack([np.interp(times, knots, axis) for axis in poses.T])


def navigation(flight=None):
    """Rows of seconds, north, east, down, and the heading clockwise from north."""
    times, poses = flight or flown()
    return np.column_stack([times, poses[:, 1], poses[:, 0], -poses[:, 2], np.pi / 2 - poses[:, 3]]).tolist()


def degrees(north, east):
    return 48 + north / METRES_IN_A_DEGREE[0], (179.9998 + east / METRES_IN_A_DEGREE[1] + 180) % 360 - 180


def write_video(path, pictures=None, rate=10, codec="libx264", skip=0, **options):
    if pictures is None:
        pictures = (np.full((48, 64, 3), bags.colour(pose), np.uint8) for pose in flown(rate)[1][skip:])
        options = {"qmax": "2"} if codec == "mjpeg" else {"crf": "1"}
    with av.open(str(path), "w", options={"movflags": "faststart"}) as movie:
        stream = movie.add_stream(codec, rate, options=options)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number, picture in enumerate(pictures):
            if not number:
                stream.height, stream.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = number, Fraction(1, rate)
            movie.mux(stream.encode(frame))
        movie.mux(stream.encode())
    return path


def write_ulog(path, flight=None):
    def record(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    topics = {
        b"vehicle_local_position": b"uint64_t timestamp;float x;float y;float z;bool xy_valid;",
        b"vehicle_attitude": b"uint64_t timestamp;float[4] q;",
    }
    parts = [b"ULog\x01\x12\x35\x01", bytes(8)]
    parts += [record(b"F", name + b":" + fields) for name, fields in topics.items()]
    parts += [record(b"A", struct.pack("<BH", 0, number) + name) for number, name in enumerate(topics)]
    for time, north, east, down, heading in navigation(flight):
        stamp = round((BOOT + time) * 1e6)
        parts.append(record(b"D", struct.pack("<HQ3f?", 0, stamp, north, east, down, True)))
        turn = np.cos(heading / 2), 0, 0, np.sin(heading / 2)
        parts.append(record(b"D", struct.pack("<HQ4f", 1, stamp, *turn)))
    path.write_bytes(b"".join(parts))
    return path


def write_dataflash(path, flight=None, gps=True):
    formats = {  # the number, ArduPilot's letters, `struct`'s, and the columns
        "POS": (1, "QLLf", "<Qiif", "TimeUS,Lat,Lng,Alt"),
        "ATT": (2, "QC", "<QH", "TimeUS,Yaw"),
        "XKF1": (3, "QBCfff", "<QBHfff", "TimeUS,C,Yaw,PN,PE,PD"),
    }

    def record(name, *values):
        return b"\xa3\x95" + bytes([formats[name][0]]) + struct.pack(formats[name][2], *values)

    parts = [
        b"\xa3\x95\x80"
        + struct.pack(
            "<BB4s16s64s", number, 3 + struct.calcsize(layout), *map(str.encode, (name, letters, columns))
        )
        for name, (number, letters, layout, columns) in formats.items()
    ]
    for time, north, east, down, heading in navigation(flight):
        stamp, yaw = round((BOOT + time) * 1e6), round(np.degrees(heading) % 360 * 100)
        parts += [record("XKF1", stamp, 0, yaw, north, east, down), record("XKF1", stamp, 1, 0, 0, 0, 0)]
        if gps:
            place = (round(angle * 1e7) for angle in degrees(north, east))
            parts += [record("POS", stamp, *place, 400 - down), record("ATT", stamp, yaw)]
    path.write_bytes(b"".join(parts))
    return path


def write_dataflash_text(path):
    lines = ["FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns"]
    lines += ["FMT, 3, 26, XKF1, QBCfff, TimeUS,C,Yaw,PN,PE,PD"]
    for time, north, east, down, heading in navigation():
        lines += [
            f"XKF1, {round((BOOT + time) * 1e6)}, 0, {np.degrees(heading):.2f}, {north}, {east}, {down}"
        ]
    path.write_text("\r\n".join([*lines, ""]))
    return path


def write_telemetry(path, flight=None):
    link = ardupilotmega.MAVLink(None, srcSystem=1, srcComponent=1)
    with path.open("wb") as file:
        for time, north, east, down, heading in navigation(flight):
            stamp = round((BOOT + time) * 1e3)
            for message in (
                link.local_position_ned_encode(stamp, north, east, down, 0, 0, 0),
                link.attitude_encode(stamp, 0, 0, heading, 0, 0, 0),
            ):
                file.write(struct.pack(">Q", round((bags.EPOCH + time) * 1e6)) + message.pack(link))
    return path


def write_table(path, header, cells, flight=None):
    """`cells` makes a row of seconds, x, y, z and yaw."""
    times, poses = flight or flown()
    rows = (cells(time, *pose) for time, pose in zip(times.tolist(), poses.tolist(), strict=True))
    path.write_text("\n".join([header, *rows]) + "\n")
    return path
