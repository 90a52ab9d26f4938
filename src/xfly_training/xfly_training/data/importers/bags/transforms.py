"""The vehicle's pose from a bag's /tf and /tf_static."""

from array import array
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from xfly_core.errors import InputError, require
from xfly_core.frames import rotation_matrices, words_in
from xfly_training.data.importers.bags.files import Bag, Damage
from xfly_training.data.importers.bags.index import Series
from xfly_training.data.importers.bags.messages import deserialize
from xfly_training.data.importers.poses import recorded_frames

_LINK_TYPE = "geometry_msgs/msg/TransformStamped"
STILL = 1e-6  # a link that changes by less is fixed, on whichever topic it came


class RecordedTransforms:
    """Each frame's link to its parent, as a series of poses."""

    def __init__(self, bag: Bag, topic: str) -> None:
        self._topic = topic
        self._parents: dict[str, str] = {}
        self._links: dict[str, Series] = defaultdict(lambda: Series(topic, _LINK_TYPE))
        for place, raw in enumerate(bag.messages()):
            if not isinstance(raw, Damage) and raw.channel.topic in (topic, f"{topic}_static"):
                with suppress(InputError):  # an unreadable message shows as a hole
                    for transform in deserialize(raw).transforms:
                        self._add(place, raw.logged, transform)
        self._moving = {frame for frame in self._parents if np.ptp(self._rows(frame)[:, :7], 0).max() > STILL}

    def vehicle(self, named: tuple[str, str] | None, camera_frame: str) -> Series:
        """The poses of the named body in the named world, or else of the one vehicle in the tree."""
        links = ", ".join(f"{parent} -> {child}" for child, parent in self._parents.items()) or "nothing"
        advice = f"{self._topic} holds {links}; name the world and the vehicle with --tf-frames"
        if named:
            world, body = (frame.lstrip("/") for frame in named)
            chain = self._ancestry(body)
            require(world in chain[1:], f"{body} does not hang from {world}: {advice}")
            return self._compose(chain[: chain.index(world) + 1])

        carried = [frame for frame in self._parents if self._moving.intersection(self._ancestry(frame))]
        bodies = [frame for frame in carried if frame.endswith("base_link")]
        bodies = bodies or [frame for frame in sorted(self._moving) if not _is_world(frame)]
        camera_frame = camera_frame.lstrip("/")
        bodies = [body for body in bodies if body in self._ancestry(camera_frame)] or bodies
        require(len(bodies) == 1, f"which frame is the vehicle is not certain: {advice}")
        poses = self._compose(self._up_to_world(bodies[0]))
        try:
            recorded_frames(np.reshape(poses.poses, (-1, 9)), *next(iter(poses.frames)))
        except InputError:  # markers may sit on a vehicle at any angle, but its camera's frame is named
            if camera_frame in carried:
                return self._compose(self._up_to_world(camera_frame))
        return poses

    def _add(self, place: int, logged: int, transform: Any) -> None:
        child, parent = transform.child_frame_id.lstrip("/"), transform.header.frame_id.lstrip("/")
        link = self._links[child]
        link.count += 1
        try:
            require(self._parents.get(child, parent) == parent, f"{child} has a second parent, {parent}")
            link.add(place, logged, transform)
            self._parents[child] = parent
        except InputError as error:
            link.refused[str(error)] += 1

    def _rows(self, frame: str) -> np.ndarray:
        return np.reshape(self._links[frame].poses, (-1, 9))

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while chain[-1] in self._parents and self._parents[chain[-1]] not in chain:
            chain.append(self._parents[chain[-1]])
        return chain

    def _up_to_world(self, body: str) -> list[str]:
        """The frames from a body to the first steady world above it: `map` jumps against `odom` (REP 105)."""
        chain = self._ancestry(body)
        for length, frame in enumerate(chain, 1):
            steady = "map" in words_in(frame) or ("odom" in words_in(frame) and frame in self._moving)
            if steady and self._moving.intersection(chain[: length - 1]):
                return chain[:length]
        return chain

    def _compose(self, chain: list[str]) -> Series:
        """The first frame's poses in the last, at the stamps of the busiest link that moves."""
        busiest = max(chain[:-1], key=lambda frame: (frame in self._moving, len(self._links[frame].stamps)))
        stamps = np.asarray(self._links[busiest].stamps)
        positions = np.zeros((len(stamps), 3))
        turns = np.tile([1.0, 0, 0, 0], (len(stamps), 1))
        for frame in chain[:-1]:
            link = self._rows(frame) if frame == busiest else self._at(frame, stamps)
            positions = link[:, :3] + np.einsum("nij,nj->ni", rotation_matrices(link[:, 3:7]), positions)
            turns = _product(link[:, 3:7], turns)
        rows = np.column_stack([positions, turns, np.zeros((len(stamps), 2))])
        series = replace(self._links[busiest], topic=f"{self._topic} ({chain[-1]} -> {chain[0]})")
        return replace(series, poses=array("d", rows.tobytes()), frames={(chain[-1], chain[0]): 0})

    def _at(self, frame: str, stamps: np.ndarray) -> np.ndarray:
        """A link's (N, 7) poses, interpolated."""
        times, order = np.unique(self._links[frame].stamps, return_index=True)
        rows = self._rows(frame)[order, :7]
        flips = np.where((rows[1:, 3:] * rows[:-1, 3:]).sum(axis=1) < 0, -1, 1)  # q and -q are one rotation
        rows[1:, 3:] *= np.cumprod(flips)[:, None]
        return np.column_stack([np.interp(stamps, times, column) for column in rows.T])


def _is_world(frame: str) -> bool:
    return frame.rpartition("/")[2] in ("odom", "map")


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of (N, 4) quaternions, w first."""
    w = a[:, :1] * b[:, :1] - (a[:, 1:] * b[:, 1:]).sum(axis=1, keepdims=True)
    return np.hstack([w, a[:, :1] * b[:, 1:] + b[:, :1] * a[:, 1:] + np.cross(a[:, 1:], b[:, 1:])])
