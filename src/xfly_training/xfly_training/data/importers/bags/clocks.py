"""A bag's poses and frames on one clock: by their header stamps, and by log time where those fail."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from xfly_core.errors import require
from xfly_core.frames import Axes, named_world
from xfly_training.data.importers.bags.index import Series
from xfly_training.data.importers.options import ImportOptions
from xfly_training.data.importers.poses import (
    FrameTrack,
    PoseTrack,
    recorded_frames,
    require_above_ground,
    upright_poses,
)
from xfly_training.data.importers.stamps import advance, between_restarts, pace, steady_clocks
from xfly_training.data.importers.timeline import HOLE

MAX_LAG = 3.0  # seconds; a camera that always trails or leads the pose by more may be on another clock
OTHER_ERA = 1e6  # seconds: from a time since boot to a date


class Clocks:
    """`losses` grows with what each call leaves out or times anew."""

    def __init__(self, pose: Series, camera: Series, options: ImportOptions) -> None:
        self.losses: list[str] = []
        self._pose, self._camera, self._options = pose, camera, options
        self._logged = np.asarray(pose.logged)
        self._stamps = np.array(pose.stamps)
        if options.clock == "log" or not advance(self._stamps):
            self._fall_back(pose, self._logged)
            self._stamps = self._logged.copy()
        self._pace = pace(self._stamps, self._logged)
        clocks = steady_clocks(self._stamps, self._logged)
        era = self._stamps[max(clocks, key=len)[0]]
        clocks = [rows for rows in clocks if abs(self._stamps[rows[0]] - era) < OTHER_ERA]
        self._note_strays(pose, self._stamps, np.concatenate(clocks))
        runs = between_restarts(self._stamps, clocks)
        self._runs = [self._bridged(rows) for rows in runs]

    def runs(self) -> Iterator[tuple[range, np.ndarray]]:
        """The places in the bag between which the clock never begins anew, each with its poses' rows."""
        starts = [self._pose.places[rows[0]] for rows in self._runs[1:]]
        for bounds, rows in zip(pairwise([0, *starts, 1 << 62]), self._runs, strict=True):
            yield range(*bounds), rows[np.unique(self._stamps[rows], return_index=True)[1]]

    def poses(self, rows: np.ndarray) -> PoseTrack:
        pose, options = self._pose, self._options
        values = np.reshape(pose.poses, (-1, 9))[rows]
        poses = np.zeros((len(rows), 4))
        for names, number in pose.frames.items():
            if (own := values[:, 7] == number).any():
                frames = recorded_frames(
                    values[own], *names, pose.topic, options.world_axes, options.body_axes
                )
                poses[own] = upright_poses(values[own], frames)
                piloted = options.instruction or options.table
                if piloted and frames == Axes() and not (options.world_axes or named_world(names[0])):
                    require_above_ground(poses[own])
        return PoseTrack(pose.topic, self._stamps[rows], poses, frames=values[:, 7], resets=values[:, 8])

    def frames(self, places: range, pose_rows: np.ndarray) -> FrameTrack:
        camera = self._camera
        own = slice(*np.searchsorted(camera.places, [places.start, places.stop]))
        stamps, logged = np.asarray(camera.stamps)[own], np.asarray(camera.logged)[own]
        require(len(stamps) > 1, f"{camera.topic} has fewer than two frames")
        pose_stamps = self._stamps[pose_rows]
        pose_logged = np.maximum.accumulate(self._logged[pose_rows])
        arrivals = logged + np.interp(logged, pose_logged, pose_stamps - pose_logged)  # on the pose's clock
        witnessed = advance(logged) and advance(pose_logged) and _overlap(logged, pose_logged) > 0.5

        rows = np.arange(len(stamps))
        if self._options.clock != "log" and advance(stamps):
            speed = max(pace(pose_stamps, pose_logged), 1)
            lags = (arrivals - stamps) / speed if witnessed else np.zeros(len(stamps))
            believed = max(between_restarts(stamps, steady_clocks(stamps, arrivals, lags)), key=len)
            if _overlap(stamps[believed], pose_stamps) > 0:
                self._require_one_clock(lags[believed])
                self._note_strays(camera, stamps, believed)
                return self._track(own, stamps, believed)
        require(
            witnessed,
            f"the header stamps of {camera.topic} ({_extent(stamps)}) and of {self._pose.topic} "
            f"({_extent(pose_stamps)}) are zero or from different clocks, and their log times do not meet",
        )
        self._fall_back(camera, logged)
        return self._track(own, arrivals, rows)

    def _require_one_clock(self, lags: np.ndarray) -> None:
        lag = lags[np.argmin(abs(lags))]
        require(
            abs(lag) < MAX_LAG or self._options.clock == "header",
            f"by their log times, the stamps of {self._camera.topic} are {abs(lag):.1f} s "
            f"{'behind' if lag > 0 else 'ahead of'} those of {self._pose.topic}; give --clock log if they "
            "are on different clocks, or --clock header if one of them only came so late",
        )

    def _track(self, own: slice, stamps: np.ndarray, rows: np.ndarray) -> FrameTrack:
        rows = rows[np.unique(stamps[rows], return_index=True)[1]]
        return FrameTrack(stamps[rows], np.asarray(self._camera.places)[own][rows])

    def _bridged(self, rows: np.ndarray) -> np.ndarray:
        """A run's rows, with those strays timed by the log whose absence would leave a hole."""
        stamps, logged, bridges = self._stamps, self._logged, []
        for before, after in pairwise(rows.tolist()):
            strays = np.arange(before + 1, after) if after > before + 1 else ()
            if len(strays) and stamps[after] - stamps[before] > HOLE[0] and self._kept_time(before, after):
                ends = [before, after]
                stamps[strays] = np.interp(logged[strays], logged[ends], stamps[ends])
                bridges.append(strays)
        if bridges:
            self.losses.append(
                f"{sum(map(len, bridges))} of those poses are timed by the log's times instead"
            )
        return np.sort(np.concatenate([rows, *bridges]))

    def _kept_time(self, before: int, after: int) -> bool:
        """Whether the log times between two rows advance, by about as much as the stamps."""
        stamped, logged = (times[after] - times[before] for times in (self._stamps, self._logged))
        return advance(self._logged[before:after]) and 0.5 < logged * self._pace / stamped < 2

    def _fall_back(self, series: Series, logged: np.ndarray) -> None:
        require(advance(logged), f"neither the header stamps on {series.topic} nor its log times advance")
        if self._options.clock != "log":
            fault = f"the header stamps on {series.topic} are zero, stand still or follow another clock"
            require(self._options.clock != "header", fault)
            self.losses.append(f"{fault}, so its log times are used")

    def _note_strays(self, series: Series, stamps: np.ndarray, kept: np.ndarray) -> None:
        zero = int((stamps <= 0).sum())
        stray = len(stamps) - len(kept) - zero
        for reason, count in {"the header stamp is zero": zero, "the stamp is off its clock": stray}.items():
            if count:
                series.refused[reason] += count


def _overlap(times: np.ndarray, others: np.ndarray) -> float:
    """How much of the shorter stretch of time lies in the other, up to 1; negative if they are apart."""
    shared = min(times.max(), others.max()) - max(times.min(), others.min())
    return float(shared / max(min(np.ptp(times), np.ptp(others)), 1e-9))


def _extent(stamps: np.ndarray) -> str:
    return f"{stamps.min():.1f} to {stamps.max():.1f} s"
