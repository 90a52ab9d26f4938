"""A length in minutes, turned into steps."""

from xfly_training.engine.train_state import TrainState


def flown(state, round_steps, first_seconds, seconds_a_step):
    """The steps of each round."""
    rounds = []
    while not state.ended:
        rounds.append(min(round_steps, state.steps - state.done))
        state.done += rounds[-1]
        state.clock(rounds[-1], seconds_a_step * rounds[-1] if rounds[1:] else first_seconds)
    return rounds


def test_the_first_round_is_free_and_the_last_is_as_long_as_the_time_left():
    assert flown(TrainState.of(5, minutes=1), 50, first_seconds=1000, seconds_a_step=0.5) == [50, 50, 50, 20]


def test_no_round_is_cut_short_when_it_overruns():
    assert flown(TrainState.of(None, minutes=1), 50, first_seconds=1, seconds_a_step=9) == [50, 50]


def test_a_number_of_steps_takes_no_notice_of_the_clock():
    assert flown(TrainState.of(120, minutes=None), 50, first_seconds=1, seconds_a_step=99) == [50, 50, 20]
