"""What the decider is told of a flight, and when."""

import numpy as np
import pytest

from policy.ros.scripted import Straight
from xfly_core.missions import SECOND, Progress
from xfly_core.pose_history import PoseHistory
from xfly_core.reasons import Fault
from xfly_policy.mission.mission import Mission
from xfly_policy.mission.senses import View
from xfly_policy.viz.overlay import FLOWN, TO_FLY, draw_chunk

TENTH = SECOND // 10


def drifting(stamp):
    """A vehicle that flies at 10 m/s, and off to the left of what was predicted."""
    return np.array([10, 1, 0, 0]) * stamp / SECOND


def view(stamp):
    return View(stamp, np.zeros((2, 2, 3), np.uint8), None, drifting(stamp), "map")


def decide(mission, view):
    return mission.answer(mission.ask(mission.decider, view)(), Progress())


def begun(decider, k=8):
    mission = Mission("id", "Go", k, cruise_speed=5.0)
    mission.decider = decider
    decide(mission, view(0))
    return mission


def report(mission, completed, stamp, **fields):
    poses = PoseHistory()
    for time in range(stamp - TENTH, stamp + TENTH + 1, TENTH):
        poses.add(time, drifting(time))
    mission.note_progress(Progress(mission.id, mission.chunk.stamp, completed, **fields), stamp)
    mission.note_poses(poses)


def test_the_decider_gets_executed_poses_and_the_anchor_last():
    mission = begun(decider := Straight(), k=3)
    for completed in (1, 2):
        report(mission, completed, 3 * TENTH * completed)
    assert mission.due is None
    report(mission, 4, 9 * TENTH)
    assert mission.due == 9 * TENTH
    chunk = decide(mission, view(SECOND))
    np.testing.assert_allclose(decider.executed[0][:, :2], [[3, 0.3], [6, 0.6], [10, 1]])
    np.testing.assert_allclose(chunk.poses[0], [13, 1, 0, 0])
    np.testing.assert_allclose(chunk.times, 0.6 * np.arange(1, 9))
    assert mission.controls == 3


@pytest.mark.parametrize(
    ("completed", "held_at", "executed"), [(1, 5, [3, 5]), (1, 4, [4]), (0, 2, [2]), (0, 1, [])]
)
def test_a_control_that_a_hold_cuts_short_counts_if_most_of_it_was_flown(completed, held_at, executed):
    mission = begun(decider := Straight())
    report(mission, completed, min(held_at, 3) * TENTH, dropped=True)
    chunk = decide(mission, view(held_at * TENTH))
    assert [pose[0] for poses in decider.executed for pose in poses] == pytest.approx(executed)
    np.testing.assert_allclose(chunk.poses[0], [held_at + 3, held_at / 10, 0, 0])
    assert mission.controls == len(executed)


def test_progress_on_another_chunk_counts_for_nothing():
    mission = begun(Straight())
    mission.note_progress(Progress(mission.id, chunk=123, completed=8), SECOND)
    assert mission.due is None and mission.controls == 0


def test_the_last_chunk_is_cut_to_the_budget():
    mission = begun(Straight(), k=5)
    for second in range(1, 26):
        report(mission, 8, second * SECOND)
        decide(mission, view(second * SECOND))
    report(mission, 8, 26 * SECOND)
    assert mission.controls == 128


def test_stop_leads_back_to_its_anchor():
    mission = begun(Straight(stop_at=2))
    report(mission, 8, SECOND)
    chunk = decide(mission, view(SECOND))
    assert mission.stopping
    np.testing.assert_array_equal(chunk.poses, [drifting(SECOND)] * 8)
    assert (np.diff(chunk.times) > 0).all()


def test_a_chunk_that_is_not_finite_is_never_sent():
    mission = Mission("id", "Go", 8, 5.0)
    mission.decider = Straight()
    with pytest.raises(Fault, match="bad_chunk"):
        decide(mission, View(1, np.zeros((2, 2, 3)), None, np.array([0, 0, np.nan, 0]), "map"))
    assert mission.chunk is None


def test_poses_are_interpolated_the_short_way_round_but_not_across_a_hole():
    poses = PoseHistory()
    for stamp, x, yaw in [(10, 0, 3.0), (12, 4, -3.0), (30, 9, 0.0)]:
        poses.add(stamp * TENTH, np.array([x, 0, 0, yaw], float))
    np.testing.assert_allclose(np.abs(poses.at(11 * TENTH)), [2, 0, 0, np.pi])
    assert [poses.at(stamp * TENTH) for stamp in (9, 20, 31)] == [None] * 3


def test_the_overlay_shows_flown_points_below_those_ahead_and_left_on_the_left():
    points = np.array([[3 * step, max(step - 4, 0) * 2, 0, 0] for step in range(9)], float)
    picture = draw_chunk(np.zeros((1080, 1920, 3), np.uint8), None, points[3], points, completed=3)
    flown, ahead = (np.argwhere((picture == colour).all(axis=2)).mean(axis=0) for colour in (FLOWN, TO_FLY))
    assert picture.shape == (480, 853, 3)
    assert flown[0] > ahead[0] > 240 and ahead[1] < flown[1] == pytest.approx(426, abs=2)
