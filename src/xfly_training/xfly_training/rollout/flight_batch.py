"""The batch of flights that a rollout fills in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from xfly_core.compiled import cached_njit
from xfly_core.geometry import CONTROL_BUDGET
from xfly_training.rollout.flight import Flight


@dataclass(frozen=True)
class FlightBatch:
    k: int  # decision d was made at control d k
    tracks: np.ndarray  # (B, budget + 1, 4); the last pose repeats after a flight's end
    lengths: np.ndarray  # (B,) controls flown
    decisions: np.ndarray  # (B,) made
    stop_logit: np.ndarray  # (B, D)
    stop_probability: np.ndarray  # (B, D); zero where no legal decision was made
    collided: np.ndarray  # (B,)
    failed: np.ndarray  # (B,)
    gave_up: np.ndarray  # (B,) at its last decision

    @classmethod
    def at(cls, starts: np.ndarray, k: int) -> "FlightBatch":
        count, depths = len(starts), math.ceil(CONTROL_BUDGET / k)
        tracks = np.repeat(starts[:, None].astype(float), CONTROL_BUDGET + 1, axis=1)
        lengths, decisions = np.zeros((2, count), int)
        logit, probability = np.zeros((2, count, depths))
        collided, failed, gave_up = np.zeros((3, count), bool)
        return cls(k, tracks, lengths, decisions, logit, probability, collided, failed, gave_up)

    @classmethod
    def joined(cls, parts: Sequence["FlightBatch"]) -> "FlightBatch":
        names = [field.name for field in fields(cls)[1:]]
        return cls(parts[0].k, *(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @property
    def anchors(self) -> np.ndarray:
        """(B, D, 4) poses."""
        return self.tracks[:, : CONTROL_BUDGET : self.k]

    @property
    def made(self) -> np.ndarray:
        """(B, D): the decisions that were made."""
        return np.arange(self.stop_logit.shape[1]) < self.decisions[:, None]

    @property
    def legal(self) -> np.ndarray:
        """(B, D): those that could have been STOP."""
        depths = np.arange(self.stop_logit.shape[1])
        return (depths > 0) & (depths < (self.decisions - self.gave_up)[:, None])

    def decide(self, rows: np.ndarray, stop_logit: np.ndarray, stop_probability: np.ndarray) -> None:
        self.stop_logit[rows, self.decisions[rows]] = stop_logit
        self.stop_probability[rows, self.decisions[rows]] = stop_probability
        self.decisions[rows] += 1

    def move(self, rows: np.ndarray, poses: np.ndarray, hits: np.ndarray) -> None:
        """Extend flights by (R, n, 4) poses, up to the first of their (R, n) collisions."""
        clear = np.where(hits.any(axis=1), hits.argmax(axis=1), poses.shape[1])
        _extend(self.tracks, self.lengths, rows, np.ascontiguousarray(poses), clear)
        self.lengths[rows] += clear
        self.collided[rows] = hits.any(axis=1)

    def flight(self, row: int) -> Flight:
        made = self.decisions[row]
        return Flight(
            self.tracks[row, : self.lengths[row] + 1],
            self.k * np.arange(made),
            self.stop_probability[row, :made],
            bool(self.collided[row]),
            bool(self.failed[row]),
            bool(self.gave_up[row]),
        )


@cached_njit()
def _extend(
    tracks: np.ndarray, lengths: np.ndarray, rows: np.ndarray, poses: np.ndarray, clear: np.ndarray
) -> None:
    for index in np.flatnonzero(clear):
        ahead = tracks[rows[index], lengths[rows[index]] + 1 :]
        for step in range(len(ahead)):
            for axis in range(4):
                ahead[step, axis] = poses[index, min(step, clear[index] - 1), axis]
