"""The poses in an autopilot's log: PX4's ULog, ArduPilot's DataFlash, or a ground station's telemetry."""

import io
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from xfly_core.errors import InputError, require
from xfly_core.frames import rotation_matrices
from xfly_training.data.importers.options import ImportOptions
from xfly_training.data.importers.poses import PoseTrack
from xfly_training.data.importers.stamps import between_restarts, steady_clocks
from xfly_training.data.importers.timeline import HOLE
from xfly_training.data.importers.videos.coordinates import from_degrees, from_ned
from xfly_training.data.importers.videos.pose_tables import read_pose_table

LOG_SUFFIXES = (".ulg", ".ulog", ".bin", ".tlog", ".log", ".csv", ".tsv", ".txt")
LONGEST_HOLE = 60.0  # seconds; a time that leaps further is from another clock
AUTOPILOT = 1  # its MAVLink component

_DATAFLASH_FIELDS = {
    "POS": ("TimeUS", "Lat", "Lng", "Alt"),  # the estimate that ArduPilot flies by
    "ATT": ("TimeUS", "Yaw"),
    "XKF1": ("TimeUS", "PN", "PE", "PD", "Yaw"),  # each filter's own, which exists without a GPS too
    "NKF1": ("TimeUS", "PN", "PE", "PD", "Yaw"),
}
_TELEMETRY_FIELDS = {
    "LOCAL_POSITION_NED": ("time_boot_ms", "x", "y", "z"),
    "GLOBAL_POSITION_INT": ("time_boot_ms", "lat", "lon", "alt"),
    "ATTITUDE": ("time_boot_ms", "yaw"),
}


def read_flight_log(path: Path, options: ImportOptions) -> tuple[PoseTrack, list[str]]:
    """A log's upright poses, and what was left out of them."""
    with path.open("rb") as file:
        head = file.read(16)
    read: Callable[[Path], PoseTrack]
    if head.startswith(b"ULog"):
        read = _read_ulog
    elif head.startswith((b"\xa3\x95", b"FMT,")):
        read = _read_dataflash
    elif path.suffix.lower() == ".tlog":
        read = _read_telemetry
    else:
        require(
            path.suffix.lower() not in (".ulg", ".ulog", ".bin"), f"{path} does not start as such logs do"
        )
        return _usable(read_pose_table(path, options))
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):  # they print each bad byte
            return _usable(read(path))
    except InputError:
        raise
    except Exception as error:  # `pymavlink` raises the bare class
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error})") from None


def _usable(track: PoseTrack) -> tuple[PoseTrack, list[str]]:
    rows = np.flatnonzero(np.isfinite(track.poses).all(axis=1) & np.isfinite(track.stamps))
    require(len(rows) > 1, f"{track.name} holds no flight: its estimator never had a valid position")
    stamps = track.stamps[rows] - track.stamps[rows].min() + 1  # here a time of zero is a time like any other
    steps = np.diff(stamps, prepend=stamps[0])
    passed = np.cumsum(steps * ((steps > 0) & (steps < LONGEST_HOLE)))  # a log has no second clock to tell
    runs = between_restarts(stamps, steady_clocks(stamps, passed))
    require(len(runs) == 1, f"the times in {track.name} jump back, so it holds several flights; split it")
    rows = rows[runs[0]]
    rows = rows[np.unique(track.stamps[rows], return_index=True)[1]]
    lost = len(track.stamps) - len(rows)
    resets = None if track.resets is None else track.resets[rows]
    loss = (
        f"{lost} of the {len(track.stamps)} poses in {track.name} are invalid, or their times stray or repeat"
    )
    return PoseTrack(track.name, track.stamps[rows], track.poses[rows], resets=resets), [loss] * bool(lost)


def _read_ulog(path: Path) -> PoseTrack:
    from pyulog import ULog

    with path.open("rb") as file:
        log = ULog(file, ["vehicle_local_position", "vehicle_attitude"])
    topics = {topic.name: topic.data for topic in log.data_list if topic.multi_id == 0}
    require("vehicle_local_position" in topics, f"{path} holds no vehicle_local_position")
    local = topics["vehicle_local_position"]
    attitude = topics.get("vehicle_attitude")
    stamps = local["timestamp"] / 1e6
    if attitude:
        rotations = rotation_matrices(np.column_stack([attitude[f"q[{n}]"] for n in range(4)]).astype(float))
        headings = np.arctan2(rotations[:, 1, 0], rotations[:, 0, 0])
        headings = _headings_at(stamps, attitude["timestamp"] / 1e6, headings)
    else:
        headings = local["heading" if "heading" in local else "yaw"]
    poses = from_ned(local["x"], local["y"], local["z"], headings)
    for flag in {"xy_valid", "z_valid"}.intersection(local):
        poses[local[flag] == 0] = np.nan
    counters = [local.get(f"{part}_reset_counter", np.zeros(len(stamps))) for part in ("xy", "z", "heading")]
    return PoseTrack(path.name, stamps, poses, resets=np.sum(counters, axis=0, dtype=float))


def _read_dataflash(path: Path) -> PoseTrack:
    from pymavlink import DFReader

    with path.open("rb") as file:
        is_text = file.read(4) == b"FMT,"
    with closing((DFReader.DFReader_text if is_text else DFReader.DFReader_binary)(str(path))) as log:
        messages = iter(lambda: log.recv_match(type=list(_DATAFLASH_FIELDS)), None)
        first_filter = (message for message in messages if not getattr(message, "C", 0))
        columns = _columns(first_filter, _DATAFLASH_FIELDS)
    if "POS" in columns and "ATT" in columns:
        (times, latitude, longitude, altitude), (yaw_times, yaw) = columns["POS"], columns["ATT"]
        headings = _headings_at(times / 1e6, yaw_times / 1e6, np.radians(yaw))
        return PoseTrack(path.name, times / 1e6, from_degrees(latitude, longitude, altitude, headings))
    if (filtered := columns.get("XKF1", columns.get("NKF1"))) is not None:
        times, north, east, down, yaw = filtered
        return PoseTrack(path.name, times / 1e6, from_ned(north, east, down, np.radians(yaw)))
    raise InputError(f"{path} holds no poses: neither POS with ATT, nor XKF1 or NKF1")


def _read_telemetry(path: Path) -> PoseTrack:
    from pymavlink import mavutil

    with closing(mavutil.mavlogfile(str(path))) as log:
        messages = iter(lambda: log.recv_match(type=list(_TELEMETRY_FIELDS)), None)
        columns = _columns(_of_one_vehicle(messages), _TELEMETRY_FIELDS)
    kind = next((kind for kind in ("LOCAL_POSITION_NED", "GLOBAL_POSITION_INT") if kind in columns), None)
    if not (kind and "ATTITUDE" in columns):
        raise InputError(f"{path} holds no ATTITUDE with LOCAL_POSITION_NED or GLOBAL_POSITION_INT")
    (times, x, y, z), (yaw_times, yaw) = columns[kind], columns["ATTITUDE"]
    headings = _headings_at(times / 1e3, yaw_times / 1e3, yaw)
    if kind == "LOCAL_POSITION_NED":
        return PoseTrack(path.name, times / 1e3, from_ned(x, y, z, headings))
    return PoseTrack(path.name, times / 1e3, from_degrees(x / 1e7, y / 1e7, z / 1e3, headings))


def _of_one_vehicle(messages: Iterable[Any]) -> Iterator[Any]:
    systems = set()
    for message in messages:
        if message.get_srcComponent() <= AUTOPILOT:  # a gimbal sends an attitude, too
            systems.add(message.get_srcSystem())
            require(len(systems) == 1, f"the log holds several vehicles: systems {sorted(systems)}")
            yield message


def _columns(messages: Iterable[Any], fields: dict[str, Any]) -> dict[str, np.ndarray]:
    """For each type of message, a row for each of its fields."""
    values: dict[str, array] = defaultdict(lambda: array("d"))
    for message in messages:
        kind = message.get_type()
        values[kind].extend([getattr(message, name) for name in fields[kind]])
    return {kind: np.reshape(flat, (-1, len(fields[kind]))).T for kind, flat in values.items()}


def _headings_at(stamps: np.ndarray, times: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """Headings that were logged at other times; NaN where none lies near."""
    known = np.isfinite(headings)
    times, rows = np.unique(times[known], return_index=True)
    nearest = times[np.searchsorted((times[1:] + times[:-1]) / 2, stamps)]
    interpolated = np.interp(stamps, times, np.unwrap(headings[known][rows]))
    return np.where(abs(nearest - stamps) <= HOLE[0], interpolated, np.nan)
