"""When the vehicle may move: aborts, takeovers, long waits, repeats and words that mean stop."""

import numpy as np
import pytest

from policy.follower.rig import PX4, START, Vehicle
from policy.mission.crew import Crew
from policy.ros.scripted import Straight
from xfly_core.missions import AutopilotState
from xfly_core.reasons import Reason

STILL = 0.05  # metres

# Each makes an instruction wait somewhere, and then lets it go on.
WAITS = {
    "loading": (lambda crew: crew.restart_policy(loaded=False), Crew.load),
    "hung policy": (lambda crew: setattr(crew, "hung", True), lambda crew: setattr(crew, "hung", False)),
    "disabled": (lambda crew: crew.follower.enable(False), lambda crew: crew.follower.enable(True)),
    "no camera": (
        lambda crew: setattr(crew, "camera_period", None),
        lambda crew: setattr(crew, "camera_period", 0),
    ),
}
each_wait = pytest.mark.parametrize("wait", WAITS)
IN_FLIGHT = ["hung policy", "disabled", "no camera"]


def waiting(wait, in_flight=False, **options):
    """A crew whose mission waits, and the call that ends the wait."""
    crew, (begin, end) = Crew(**options), WAITS[wait]
    if in_flight:
        crew.under_way()
    begin(crew)
    crew.run(1.2)
    if not in_flight:
        crew.publish("Go")
    crew.run(4)
    return crew, lambda: end(crew)


@each_wait
def test_after_a_short_wait_the_mission_is_flown(wait):
    crew, go_on = waiting(wait)
    assert crew.vehicle.pose.tolist() == list(START)
    go_on()
    assert crew.metres_in(4) > 5


@each_wait
@pytest.mark.parametrize(
    ("cancel", "name"), [(Crew.abort, "abort"), (lambda c: c.publish("stop"), "cancelled")]
)
def test_an_abort_cancels_what_waits_and_only_that(wait, cancel, name):
    crew, go_on = waiting(wait)
    cancel(crew)
    go_on()
    assert crew.metres_in(3) < STILL
    assert crew.outcome == ("aborted", name)
    crew.publish("Go")
    assert crew.metres_in(4) > 5


@pytest.mark.parametrize(
    ("wait", "in_flight"), [*((wait, False) for wait in WAITS), *((wait, True) for wait in IN_FLIGHT)]
)
def test_a_takeover_ends_the_mission_in_any_state(wait, in_flight):
    crew, go_on = waiting(wait, in_flight)
    crew.pilot((0, 4, 0), 2)
    go_on()
    assert crew.metres_in(4) < 0.3
    assert crew.outcome == ("aborted", "not_following")


@pytest.mark.parametrize("sticks", [(0.3, 0, 0), (0, 0, -0.3)])
def test_a_slow_takeover_is_one_too(sticks):
    crew, go_on = waiting("disabled")
    crew.pilot(sticks, 12)
    go_on()
    crew.run(0.5)
    assert crew.outcome == ("aborted", "not_following")


def test_a_pilot_who_only_turns_the_vehicle_has_taken_over():
    crew, _ = waiting("disabled")
    crew.vehicle.sticks = (0, 0, 0)
    for _ in range(50):
        crew.vehicle.pose = crew.vehicle.pose + np.array([0, 0, 0, 0.03])
        crew.tick()
    assert crew.outcome == ("aborted", "not_following")


def test_a_takeover_while_the_pose_was_lost_is_found_when_it_returns():
    crew = Crew()
    crew.pose_period = None
    crew.run(2)
    crew.publish("Go")
    crew.pilot((0, 4, 0), 3)
    crew.pose_period = 0
    assert crew.metres_in(3) < 0.3
    assert crew.outcome == ("aborted", "not_following")


@pytest.mark.parametrize("speed", [5.0, 8.0])
@pytest.mark.parametrize("linked", [False, True])
def test_braking_for_a_hold_is_no_takeover(speed, linked):
    vehicle = Vehicle(**PX4, linked=linked)
    crew = Crew(vehicle=vehicle, cruise_speed=speed, driver={"cruise_speed": speed}).under_way()
    crew.run(4)
    crew.follower.enable(False)
    crew.run(10)
    assert crew.outcome == ("holding", "disabled")


def test_an_autopilot_that_leaves_its_mode_ends_the_mission_at_once():
    crew = Crew()
    crew.follower.add_autopilot(AutopilotState("OFFBOARD"))
    crew.under_way()
    crew.follower.add_autopilot(AutopilotState("POSCTL", Reason("takeover", "the mode is POSCTL")))
    crew.tick()
    assert crew.outcome == ("aborted", "takeover")
    crew.pilot((0, 0, 0), 1)
    np.testing.assert_allclose(crew.setpoint, crew.vehicle.pose, atol=0.01)
    crew.follower.add_autopilot(AutopilotState("OFFBOARD"))
    assert crew.metres_in(2) < STILL


@pytest.mark.parametrize(
    ("wait", "in_flight"), [*((wait, False) for wait in WAITS), *((wait, True) for wait in IN_FLIGHT)]
)
def test_no_mission_starts_or_resumes_long_after_it_was_asked_for(wait, in_flight):
    crew, go_on = waiting(wait, in_flight, driver={"hold_timeout": 6.0})
    crew.run(5)
    go_on()
    assert crew.metres_in(3) < STILL
    assert crew.status.state == "aborted"
    assert "6 s" in crew.status.reason


def test_a_simulation_may_take_its_time_to_load():
    crew, go_on = waiting("loading", driver={"hold_timeout": 2.0, "simulated": True})
    go_on()
    assert crew.metres_in(4) > 5


@pytest.mark.parametrize("period", [0.1, 1, 4])
@pytest.mark.parametrize("cancel", [Crew.abort, lambda crew: crew.publish("hover here")])
def test_a_repeat_is_no_new_mission_and_an_abort_sticks(period, cancel):
    def repeat(seconds):
        for _ in range(round(seconds / period)):
            crew.publish("Go")
            crew.run(period)

    crew = Crew()
    repeat(8)
    assert len({status.mission for status, _ in crew.statuses} - {""}) == 1
    cancel(crew)
    repeat(4)
    held = crew.setpoint
    crew.restart_policy()
    repeat(4)
    np.testing.assert_array_equal(crew.setpoint, held)
    crew.run(5 * period + 3)
    crew.under_way()


def test_a_program_may_ask_for_the_same_thing_twice():
    crew = Crew()
    crew.request("Go")
    crew.abort()
    crew.request("Go")
    assert crew.metres_in(4) > 5


def test_a_program_may_ask_for_what_an_aborted_stream_has_repeated():
    crew = Crew()
    for _ in range(3):
        crew.publish("Go")
        crew.run(1)
    crew.abort()
    crew.request("Go")
    crew.run(1)
    assert crew.outcome == ("flying", "")


@pytest.mark.parametrize("words", ["stop", "STOP!", "hover here", "hold position"])
@pytest.mark.parametrize("policy", ["deciding", "hung"])
def test_words_to_stop_hold_at_once_whatever_the_policy_does(words, policy):
    crew = Crew(driver={"k": 1}).under_way()
    crew.decision_time = 20
    crew.until(lambda: crew.control.busy)
    crew.hung = policy == "hung"
    crew.publish(words)
    held, crew.hung = crew.setpoint, False
    crew.run(0.1)
    np.testing.assert_array_equal(crew.setpoint, held)
    assert crew.outcome == ("aborted", "cancelled")
    assert "stopped" not in {status.state for status, _ in crew.statuses}


def test_a_slow_decision_holds_nothing_but_one_that_never_comes_ends_the_mission():
    crew = Crew(Straight(stop_at=3), driver={"hold_timeout": 8.0})
    crew.decision_time = 3
    crew.publish("Go")
    crew.until(lambda: crew.status.ended)
    assert [status.state for status, _ in crew.statuses][-2:] == ["flying", "stopped"]
    assert "holding" not in {status.state for status, _ in crew.statuses}
    crew.decision_time = 9
    crew.publish("Go on")
    crew.run(20)
    assert crew.outcome == ("aborted", "expired") and len(crew.chunks) == 3


@pytest.mark.parametrize(
    ("sensor", "period", "remedy"),
    [("pose", 1, "Onboard"), ("pose", 0.5, "Onboard"), ("camera", 1, "raise its rate")],
)
def test_a_slow_sensor_is_named_with_its_remedy_and_the_words_stay(sensor, period, remedy):
    crew = Crew()
    setattr(crew, f"{sensor}_period", period)
    crew.run(3)
    crew.publish("Go")
    crew.run(0.2)
    said = len(crew.statuses)
    assert crew.metres_in(6) < STILL and len(crew.statuses) == said
    assert crew.outcome == ("waiting", f"{sensor}_slow") and remedy in crew.status.reason
    assert crew.setpoint is not None
    setattr(crew, f"{sensor}_period", 0)
    assert crew.metres_in(5) > 5
