"""A video with each kind of flight log gives the flight that was flown."""

import math
import struct

import numpy as np
import pytest

from training.data import logs
from training.data.bags import EPOCH, Imported, assert_flown, assert_frames_match, refusal

GO = ("--instruction", "Go", "--camera-fov", "80")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return logs.write_video(tmp_path_factory.mktemp("video") / "flight.mp4")


LOGS = {
    "a.ulg": logs.write_ulog,
    "00000001.BIN": logs.write_dataflash,
    "indoors.bin": lambda path: logs.write_dataflash(path, gps=False),
    "a.log": logs.write_dataflash_text,
    "a.tlog": logs.write_telemetry,
}


@pytest.mark.parametrize("name", LOGS)
def test_an_autopilots_log(tmp_path, video, name):
    imported = Imported(tmp_path, video, "--log", LOGS[name](tmp_path / name), *GO)
    assert_flown(imported)
    assert imported.episodes[0].task.camera.fov == 80 and not imported.skipped


def compass(yaw):
    return (90 - math.degrees(yaw)) % 360


TABLES = {
    "t,x,y,z,yaw": lambda t, x, y, z, yaw: f"{t},{x},{y},{z},{yaw}",
    "timestamp,x,y,z,yaw": lambda t, x, y, z, yaw: f"{round(t * 1e6)},{x},{y},{z},{math.degrees(yaw)}",
    "Flight 3\nTime (ms);X [cm];Y [cm];Z [cm];Yaw (°)": lambda t, x, y, z, yaw: (
        f"{t * 1e3};{x * 100};{y * 100};{z * 100};{math.degrees(yaw)}".replace(".", ",")
    ),
    "# timestamp tx ty tz qx qy qz qw": lambda t, x, y, z, yaw: (
        f"{EPOCH + t} {x} {y} {z} 0 0 {math.sin(yaw / 2)} {math.cos(yaw / 2)}"
    ),
    "time\tnorth\teast\tdown\tyaw_deg": lambda t, x, y, z, yaw: f"{t}\t{y}\t{x}\t{-z}\t{compass(yaw)}",
    "datetime(utc),latitude,longitude,altitude(feet),compass_heading(degrees)": lambda t, x, y, z, yaw: (
        "2024-05-01T10:00:{:06.3f}Z,{},{},{},{}".format(t, *logs.degrees(y, x), z / 0.3048, compass(yaw))
    ),
}


@pytest.mark.parametrize("header", TABLES)
def test_a_table_of_poses(tmp_path, video, header):
    assert_flown(Imported(tmp_path, video, logs.write_table(tmp_path / "a.csv", header, TABLES[header]), *GO))


@pytest.mark.parametrize(
    ("header", "cells", "cause"),
    [
        ("t,x,y,z", lambda t, x, y, z, yaw: f"{t},{x},{y},{z}", "no header row names"),
        ("t,x,y,z,heading", TABLES["t,x,y,z,yaw"], "may count from north or from x"),
        ("t,x,y,z,yaw", lambda t, x, y, z, yaw: f"{t},{x},0,{z},3", "degrees or radians"),
        ("t,x,y,z,yaw", lambda t, x, y, z, yaw: f"{t},{x},{y},high,{yaw}", "line 2: `z` is 'high'"),
        ("t,x,y,z,yaw", lambda t, x, y, z, yaw: f"01/02/2024 10:00:{t},{x},{y},{z},{yaw}", "write a date as"),
        (
            "t,x,y,z,yaw",
            lambda t, x, y, z, yaw: f"{45366 + t / 86400},{x},{y},{z},{yaw}",
            "a spreadsheet's days",
        ),
    ],
)
def test_what_a_table_leaves_open_is_named(tmp_path, capsys, video, header, cells, cause):
    assert cause in refusal(tmp_path, capsys, video, logs.write_table(tmp_path / "a.csv", header, cells), *GO)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.MOV", "libx264"),
        ("a.mkv", "libx264"),
        ("a.ts", "libx264"),
        ("a.avi", "mjpeg"),
        ("a.avi", "libx264"),
    ],
)
def test_a_folder_of_videos_beside_their_logs(tmp_path, name, codec):
    (tmp_path / "in").mkdir()
    logs.write_video(tmp_path / "in" / name, codec=codec)
    logs.write_ulog(tmp_path / "in" / "a.ulg")
    assert_flown(Imported(tmp_path, tmp_path / "in", *GO))


def test_a_camera_that_hangs_upside_down(tmp_path):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[24:] = 255  # the sky, as it is stored
    video = logs.write_video(tmp_path / "a.mp4", [picture] * 99)
    level, turned = (struct.pack(">9i", one, 0, 0, 0, one, 0, 0, 0, 1 << 30) for one in (1 << 16, -1 << 16))
    before, _, after = video.read_bytes().rpartition(level)  # the track's matrix
    video.write_bytes(before + turned + after)
    frame = Imported(tmp_path, video, logs.write_ulog(tmp_path / "b.ulg"), *GO).frames()[0]
    assert frame[0].min() > 250 and frame[-1].max() < 5


def test_a_video_that_began_later_must_be_told_so(tmp_path, capsys):
    arguments = logs.write_video(tmp_path / "a.mp4", skip=8), "--log", logs.write_ulog(tmp_path / "b.ulg")
    line = refusal(tmp_path, capsys, *arguments, *GO)
    assert "--video-start" in line and "sets off at 1.1 s" in line
    assert_flown(Imported(tmp_path, *arguments, *GO, "--video-start", "0.8"))

    table = tmp_path / "table.csv"
    table.write_text("video,start,end,instruction\na,0,3.2,Ahead\na.mp4,3.2,60,On")
    imported = Imported(tmp_path, *arguments, "--table", table, "--video-start", "0.8")
    assert imported.stopped == {"Ahead": True, "On": False}
    assert imported.episodes[0].task.poses[-1] == pytest.approx(logs.flown()[1][80], abs=0.01)


@pytest.mark.parametrize("cut", ["a.mp4", "a.ulg"])
def test_a_flight_whose_end_is_lost_has_no_stop(tmp_path, cut):
    video = logs.write_video(tmp_path / "a.mp4")
    logs.write_ulog(tmp_path / "a.ulg")
    data = (tmp_path / cut).read_bytes()
    (tmp_path / cut).write_bytes(data[: int(0.8 * len(data))])
    imported = Imported(tmp_path, video, *GO, "--video-start", "0")
    assert imported.stopped == {"Go": False} and imported.skipped
    assert_frames_match(imported)


@pytest.mark.parametrize(
    ("spoilt", "cause"), [("a.mp4", "cannot be read as a video"), ("a.ulg", "does not start")]
)
def test_a_file_that_is_not_what_it_says_is_named(tmp_path, capsys, spoilt, cause):
    video = logs.write_video(tmp_path / "a.mp4")
    logs.write_ulog(tmp_path / "a.ulg")
    (tmp_path / spoilt).write_text("nothing")
    assert cause in refusal(tmp_path, capsys, video, *GO)
    assert "would replace the flight log" in refusal(
        tmp_path, capsys, video, *GO, "--json", tmp_path / "a.ulg"
    )
